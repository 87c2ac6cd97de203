// OTLP's two gRPC methods are unary, and we want their bytes undecoded. So they are served straight from HTTP/2, where
// the token is checked before a body is read and bodies count against the same limits as those of HTTP.
import { createServer, type IncomingHttpHeaders, type ServerHttp2Session, type ServerHttp2Stream } from 'node:http2';
import type { Server } from 'node:net';
import { AaaError, messageOf } from '../../core/errors.js';
import { messageType } from '../otlp/schema.js';
import type { Signal } from '../otlp/wire.js';
import { Allowance } from './allowance.js';
import { type Payload, withPayload } from './body.js';
import { DEFAULT_MAX_REQUEST_BYTES, type OtlpHandlerOptions, partialSuccessOf, statusOf } from './otlp-http.js';

const METHODS: ReadonlyMap<string, Signal> = new Map([
  ['/opentelemetry.proto.collector.trace.v1.TraceService/Export', 'traces'],
  ['/opentelemetry.proto.collector.logs.v1.LogsService/Export', 'logs'],
]);

/** A message starts with whether it is compressed, then its length. */
const PREFIX_BYTES = 5;
const HEADERS = { ':status': 200, 'content-type': 'application/grpc', 'grpc-accept-encoding': 'identity,gzip' };
const Code = {
  ok: 0,
  invalidArgument: 3,
  denied: 7,
  exhausted: 8,
  unimplemented: 12,
  unavailable: 14,
  unauthenticated: 16,
};

/** By HTTP status. Push-back is "unavailable", since senders drop data that is refused as "exhausted". */
const CODES: Record<number, number> = {
  400: Code.invalidArgument,
  401: Code.unauthenticated,
  403: Code.denied,
  413: Code.exhausted,
  415: Code.unimplemented,
};

export interface GrpcReceiverOptions extends OtlpHandlerOptions {
  /** Throws unless the sender may come in. */
  authorize(headers: IncomingHttpHeaders): void;
}

export interface GrpcReceiver {
  server: Server;
  /** Stops taking calls, and gives those under way a while to be answered. */
  close(graceMs: number): Promise<void>;
}

export function grpcReceiver(options: GrpcReceiverOptions): GrpcReceiver {
  const { accept, authorize, onRefused, maxRequestBytes = DEFAULT_MAX_REQUEST_BYTES } = options;
  const allowance = options.allowance ?? new Allowance();

  async function answer(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<void> {
    authorize(headers);
    const signal = METHODS.get(headers[':path'] ?? '');
    if (!signal) return fail(stream, Code.unimplemented, 'Only traces and logs are received here.');
    try {
      const unwrap = (body: Buffer): Payload => payloadOf(body, headers['grpc-encoding']);
      const { rejected } = await withPayload(stream, maxRequestBytes, allowance, unwrap, (body) =>
        accept(signal, body),
      );
      await options.pace?.();
      succeed(stream, signal, rejected);
    } catch (error) {
      onRefused?.(statusOf(error), error);
      throw error;
    }
  }

  const sessions = new Set<ServerHttp2Session>();
  // The default windows of 64 KiB would make each batch take many round trips.
  const server = createServer({
    settings: { maxConcurrentStreams: 256, initialWindowSize: 1 << 20 },
    maxSessionMemory: 300,
  });
  server.on('session', (session) => {
    sessions.add(session);
    session.setLocalWindowSize(1 << 22);
    session.on('close', () => sessions.delete(session));
  });
  server.on('stream', (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => {
    // A sender that goes away is no fault of ours.
    stream.on('error', () => {});
    answer(stream, headers).catch((error) =>
      fail(stream, CODES[statusOf(error)] ?? Code.unavailable, messageOf(error)),
    );
  });
  return {
    server,
    async close(graceMs) {
      if (!server.listening) return;
      const closed = new Promise((resolve) => server.close(resolve));
      for (const session of sessions) session.close();
      let cutOff: NodeJS.Timeout | undefined;
      await Promise.race([closed, new Promise((resolve) => (cutOff = setTimeout(resolve, graceMs)))]);
      clearTimeout(cutOff);
      for (const session of sessions) session.destroy();
    },
  };
}

function payloadOf(body: Buffer, encoding: unknown): Payload {
  if (body.length < PREFIX_BYTES || body.readUInt32BE(1) !== body.length - PREFIX_BYTES) {
    throw new AaaError('not_otlp', { message: 'The call does not hold exactly one gRPC message.' });
  }
  const isGzip = body[0] !== 0;
  if (isGzip && encoding !== 'gzip') {
    throw new AaaError('unsupported_type', { message: 'This compression is not supported. Use gzip or none.' });
  }
  return { bytes: body.subarray(PREFIX_BYTES), isGzip };
}

function succeed(stream: ServerHttp2Stream, signal: Signal, rejected: number): void {
  if (stream.closed || stream.destroyed) return;
  const partial = partialSuccessOf(signal, rejected);
  const type = partial && messageType(`${signal}Response`);
  const message = partial && type ? type.encode(type.fromObject(partial)).finish() : new Uint8Array();
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(message.length, 1);
  stream.respond(HEADERS, { waitForTrailers: true });
  stream.once('wantTrailers', () => stream.sendTrailers({ 'grpc-status': Code.ok }));
  stream.end(Buffer.concat([prefix, message]));
}

function fail(stream: ServerHttp2Stream, code: number, message: string): void {
  if (stream.closed || stream.destroyed || stream.headersSent) return;
  const status = { 'grpc-status': code, 'grpc-message': encodeURI(message.slice(0, 1000).toWellFormed()) };
  stream.respond({ ...HEADERS, ...status }, { endStream: true });
  stream.resume();
}
