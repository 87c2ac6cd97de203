// kafkajs speaks the protocol, TLS and SASL for us. Its consumer cannot read at an offset of our choosing or keep a
// partition through a rebalance, so we use the layer below it. That layer is not public, hence the exact version.
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import kafkajs, { type ISocketFactory, type Mechanism, type SASLOptions } from 'kafkajs';
import type { Broker } from './protocol.js';
import { ownRequests, type Sender } from './requests.js';

interface RawConnection extends Sender {
  /** How long the broker lets a login last, or 0. */
  sessionLifetime: { toNumber(): number };
  authenticate(): Promise<void>;
  requestQueue: { pending: unknown[]; scheduleCheckPendingRequests(): void; destroy(): void };
}

interface ConnectionPool {
  pool: [RawConnection];
  getConnectionByRequest(): RawConnection;
}

const require = createRequire(import.meta.url);
const KafkaBroker: new (options: object) => Broker = require('kafkajs/src/broker');
const ConnectionPool: new (options: object) => ConnectionPool = require('kafkajs/src/network/connectionPool');
const openSocket: ISocketFactory = require('kafkajs/src/network/socketFactory')();

const logger = new kafkajs.Kafka({ brokers: [], logLevel: kafkajs.logLevel.NOTHING }).logger();

export const { MemberAssignment, MemberMetadata } = kafkajs.AssignerProtocol;

export type { Mechanism };

export interface Security {
  ssl: ConnectionOptions | null;
  sasl: SASLOptions | Mechanism | null;
}

const CONNECT_TIMEOUT_MS = 10_000;
/** A connection logs in again when this much of its session is left. */
const SESSION_MARGIN = { share: 0.2, mostMs: 10_000 };

/** One socket to one broker, for one request at a time. It never reconnects: once broken, it is thrown away. */
export class Connection {
  broken = false;
  readonly #broker: Broker;
  readonly #connection: RawConnection;
  #connected: Promise<void> | undefined;
  #socket: Socket | undefined;
  #closedBy: Error | undefined;
  #failRequest: (error: Error) => void = () => {};

  constructor(
    readonly address: string,
    security: Security,
  ) {
    const colon = address.lastIndexOf(':');
    const socketFactory: ISocketFactory = (options) => {
      this.#socket = openSocket(options)
        .setNoDelay()
        .on('error', (error) => this.close(error))
        .on('close', () => this.close());
      return this.#socket;
    };
    const connectionPool = new ConnectionPool({
      ssl: security.ssl,
      // A copy, since kafkajs adds a function to it, and the configuration is sent to other threads.
      sasl: security.sasl && { ...security.sasl },
      host: address.slice(0, colon).replace(/^\[|\]$/g, ''),
      port: Number(address.slice(colon + 1)),
      clientId: 'aaa-eval',
      connectionTimeout: CONNECT_TIMEOUT_MS,
      enforceRequestTimeout: false,
      socketFactory,
      logger,
    });
    const [connection] = connectionPool.pool;
    connectionPool.getConnectionByRequest = () => connection;
    stopIdleTimer(connection);
    scaleSessionMargin(connection);
    this.#connection = connection;
    this.#broker = new KafkaBroker({ connectionPool, logger, allowAutoTopicCreation: false });
    Object.assign(this.#broker, ownRequests(connection));
  }

  use<T>(request: (broker: Broker) => Promise<T>, timeoutMs: number): Promise<T> {
    const timer = setTimeout(
      () => this.close(new Error(`the broker ${this.address} did not answer within ${Math.round(timeoutMs / 1000)} s`)),
      timeoutMs,
    );
    return new Promise<T>((resolve, reject) => {
      this.#failRequest = reject;
      this.#connected ??= this.#broker.connect().catch((error: Error) => this.close(error));
      this.#connected
        // It does nothing while the session lasts. A connection whose new login has failed is of no more use.
        .then(() => (this.broken ? undefined : this.#connection.authenticate().catch((error) => this.close(error))))
        .then(() => (this.broken ? Promise.reject(this.#closedBy) : request(this.#broker)))
        .then(resolve, reject);
    }).finally(() => clearTimeout(timer));
  }

  close(reason = new Error(`the connection to ${this.address} was closed`)): void {
    this.broken = true;
    this.#closedBy ??= reason;
    this.#failRequest(reason);
    this.#connection.requestQueue.destroy();
    // kafkajs clears its timers on an error, and on nothing else that a destroyed socket emits.
    this.#socket?.destroy(reason);
  }
}

/** With its fixed margin, kafkajs would log in before each request of a short session. A broker allows that once a second. */
function scaleSessionMargin(connection: RawConnection): void {
  const { share, mostMs } = SESSION_MARGIN;
  const get = (): number => Math.min(mostMs, Math.ceil(connection.sessionLifetime.toNumber() * share));
  Object.defineProperty(connection, 'reauthenticationThreshold', { get });
}

/** After its first answer, a kafkajs connection wakes every millisecond to look at an empty queue. */
function stopIdleTimer({ requestQueue }: RawConnection): void {
  const schedule = requestQueue.scheduleCheckPendingRequests.bind(requestQueue);
  requestQueue.scheduleCheckPendingRequests = () => {
    if (requestQueue.pending.length > 0) schedule();
  };
}
