import { readFileSync } from 'node:fs';
import type { KafkaOptions } from '../../config/kafka.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { Connection, type Security } from './connection.js';
import { oauthBearer } from './oauth-bearer.js';
import type { Broker } from './protocol.js';

/** Enough for every claim of a worker to write at once. The broker closes those that stay idle. */
const MAX_IDLE_CONNECTIONS = 256;

export type Request<T> = (broker: Broker) => Promise<T>;

function readPem(path: string | undefined): Buffer | undefined {
  try {
    return path === undefined ? undefined : readFileSync(path);
  } catch (cause) {
    throw new AaaError('invalid_config', { message: `Cannot read a file of kafka.tls: ${messageOf(cause)}`, cause });
  }
}

function securityOf({ tls, sasl }: KafkaOptions): Security {
  const files = tls === true ? {} : tls;
  const ssl = files && { ca: readPem(files.caFile), cert: readPem(files.certFile), key: readPem(files.keyFile) };
  return {
    ssl: ssl || null,
    sasl: sasl?.mechanism === 'oauthbearer' ? oauthBearer(sasl) : ((sasl ?? null) as Security['sasl']),
  };
}

/** A broker answers a connection's requests in order, so each request has a connection to itself. */
export class ConnectionPool {
  isClosed = false;
  readonly #security: Security;
  readonly #idle = new Map<string, Connection[]>();
  readonly #busy = new Set<Connection>();

  constructor(options: KafkaOptions) {
    this.#security = securityOf(options);
  }

  async ask<T>(address: string, request: Request<T>, timeoutMs: number): Promise<T> {
    if (this.isClosed) throw new Error('the log is closed');
    const idle = this.#idle.get(address) ?? [];
    this.#idle.set(address, idle);
    let connection = idle.pop();
    while (connection?.broken) connection = idle.pop();
    connection ??= new Connection(address, this.#security);
    this.#busy.add(connection);
    try {
      return await connection.use(request, timeoutMs);
    } finally {
      this.#busy.delete(connection);
      if (!connection.broken && idle.length < MAX_IDLE_CONNECTIONS) idle.push(connection);
      else connection.close();
    }
  }

  /** Closes the connections to a broker. Returns whether that failed any request. */
  disconnect(address: string, why: string): boolean {
    const waiting = [...this.#busy].filter((connection) => connection.address === address);
    for (const connection of waiting) connection.close(new Error(why));
    for (const connection of this.#idle.get(address)?.splice(0) ?? []) connection.close();
    return waiting.length > 0;
  }

  close(): void {
    this.isClosed = true;
    for (const address of this.#idle.keys()) this.disconnect(address, 'the log is closed');
  }
}
