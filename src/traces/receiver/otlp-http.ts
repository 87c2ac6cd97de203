import type { IncomingMessage, ServerResponse } from 'node:http';
import { MiB } from '../../core/bytes.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { jsonBytesToProtobuf } from '../otlp/json.js';
import { type MessageName, messageType } from '../otlp/schema.js';
import type { Signal } from '../otlp/wire.js';
import { Allowance } from './allowance.js';
import { withBody } from './body.js';

export const DEFAULT_MAX_REQUEST_BYTES = 64 * MiB;

export const OTLP_PATHS: ReadonlyMap<string, Signal> = new Map([
  ['/v1/traces', 'traces'],
  ['/v1/logs', 'logs'],
]);

/** Takes a protobuf request. Resolves once it is safe, with how many of its items had unusable ids. */
export type Accept = (signal: Signal, request: Uint8Array) => Promise<{ rejected: number }>;

export type OtlpHandler = (signal: Signal, request: IncomingMessage, response: ServerResponse) => Promise<void>;

const PROTOBUF = 'application/x-protobuf';
const JSON_TYPE = 'application/json';

/** HTTP status and gRPC code by error code. Anything else is answered 503, since senders drop data on a 500. */
const REFUSALS: Record<string, [status: number, rpcCode: number]> = {
  not_otlp: [400, 3],
  invalid_query: [400, 3],
  invalid_score: [400, 3],
  unauthorized: [401, 16],
  forbidden: [403, 7],
  foreign_site: [403, 7],
  not_found: [404, 5],
  wrong_method: [405, 12],
  no_store: [409, 9],
  too_large: [413, 3],
  unsupported_type: [415, 3],
  overloaded: [429, 8],
};

export interface OtlpHandlerOptions {
  accept: Accept;
  maxRequestBytes?: number;
  /** For receivers that share their memory. */
  allowance?: Allowance;
  /** Awaited before a request is acknowledged, once its memory is free. */
  pace?(): Promise<void>;
  onRefused?(status: number, error: unknown): void;
}

/** Answers OTLP/HTTP requests. It never rejects. */
export function otlpHandler(options: OtlpHandlerOptions): OtlpHandler {
  const { accept, maxRequestBytes = DEFAULT_MAX_REQUEST_BYTES, onRefused } = options;
  const allowance = options.allowance ?? new Allowance();

  return async (signal, request, response) => {
    try {
      if (request.method !== 'POST') {
        response.setHeader('allow', 'POST');
        throw new AaaError('wrong_method', { message: 'OTLP requests are sent with POST.' });
      }
      const type = mediaTypeOf(request);
      if (type !== PROTOBUF && type !== JSON_TYPE) {
        throw new AaaError('unsupported_type', { message: `Content-Type must be ${PROTOBUF} or ${JSON_TYPE}.` });
      }
      const { rejected } = await withBody(request, maxRequestBytes, allowance, (body) =>
        accept(signal, type === JSON_TYPE && body.length > 0 ? jsonBytesToProtobuf(signal, body) : body),
      );
      await options.pace?.();
      respond(request, response, 200, `${signal}Response`, partialSuccessOf(signal, rejected));
    } catch (error) {
      const status = refuse(request, response, error);
      onRefused?.(status, error);
    }
  };
}

/** The answer to a request of which some items were left out, or null if none was. */
export function partialSuccessOf(signal: Signal, rejected: number): object | null {
  const errorMessage = 'A trace id must be 16 bytes and a span id 8, in JSON as hex, and neither may be all zeros.';
  const counted = signal === 'traces' ? 'rejectedSpans' : 'rejectedLogRecords';
  return rejected > 0 ? { partialSuccess: { [counted]: String(rejected), errorMessage } } : null;
}

function refusalOf(error: unknown): [status: number, rpcCode: number] {
  return (error instanceof AaaError && REFUSALS[error.code]) || [503, 14];
}

export function statusOf(error: unknown): number {
  return refusalOf(error)[0];
}

/** Answers with an error in the sender's own encoding, and returns the HTTP status. */
export function refuse(request: IncomingMessage, response: ServerResponse, error: unknown): number {
  const [status, code] = refusalOf(error);
  if (status === 429 || status === 503) response.setHeader('retry-after', '1');
  if (error instanceof AaaError && error.code === 'stalled') response.setHeader('connection', 'close');
  if (status === 401) response.setHeader('www-authenticate', 'Bearer');
  respond(request, response, status, 'failure', { code, message: messageOf(error) });
  return status;
}

function mediaTypeOf({ headers }: IncomingMessage): string | undefined {
  return headers['content-type']?.split(';', 1)[0]?.trim().toLowerCase();
}

function respond(
  request: IncomingMessage,
  response: ServerResponse,
  status: number,
  name: MessageName,
  message: object | null,
): void {
  const isProtobuf = mediaTypeOf(request) === PROTOBUF;
  let body: string | Uint8Array = isProtobuf ? '' : JSON.stringify(message ?? {});
  if (isProtobuf && message) body = messageType(name).encode(messageType(name).fromObject(message)).finish();
  response.writeHead(status, {
    'content-type': isProtobuf ? PROTOBUF : JSON_TYPE,
    'content-length': Buffer.byteLength(body),
  });
  response.end(body);
}
