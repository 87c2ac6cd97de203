import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { release } from '../../core/buffers.js';
import { formatBytes } from '../../core/bytes.js';
import { AaaError, messageOf } from '../../core/errors.js';
import type { Allowance, Share } from './allowance.js';

/** In each period an upload must grow by this share of what it holds, so that neither a stall nor a drip keeps memory. */
const PACE = { periodMs: 3000, share: 0.02 };

const MOST_LOOSE_CHUNKS = 16;

/** A request without its transport's framing. */
export interface Payload {
  bytes: Buffer;
  isGzip: boolean;
}

const inflate = promisify(gunzip);

/** The most bytes of a body, and what to tell the sender of more. A bare number is `limits.maxRequestBytes`. */
type Limit = number | { maxBytes: number; advice: string };

const bytesIn = (limit: Limit): number => (typeof limit === 'number' ? limit : limit.maxBytes);

function tooLarge(limit: Limit, when = ''): AaaError {
  const advice = typeof limit === 'number' ? 'Send smaller batches, or raise limits.maxRequestBytes.' : limit.advice;
  return new AaaError('too_large', { message: `The request is over ${formatBytes(bytesIn(limit))}${when}. ${advice}` });
}

/** Gives `use` the body of an HTTP request, decompressed. */
export async function withBody<T>(
  request: IncomingMessage,
  limit: Limit,
  allowance: Allowance,
  use: (body: Buffer) => Promise<T>,
): Promise<T> {
  const encoding = request.headers['content-encoding']?.trim().toLowerCase() || 'identity';
  if (encoding !== 'identity' && encoding !== 'gzip') {
    throw new AaaError('unsupported_type', {
      message: `Content-Encoding ${encoding} is not supported. Use gzip or none.`,
    });
  }
  if (Number(request.headers['content-length']) > bytesIn(limit)) throw tooLarge(limit);
  return withPayload(request, limit, allowance, (bytes) => ({ bytes, isGzip: encoding === 'gzip' }), use);
}

/** Gives `use` what a stream holds, decompressed. Its bytes count against the allowance until `use` is done, and are then freed. */
export async function withPayload<T>(
  request: Readable,
  limit: Limit,
  allowance: Allowance,
  unwrap: (received: Buffer) => Payload,
  use: (body: Buffer) => Promise<T>,
): Promise<T> {
  const share: Share = { bytes: 0 };
  try {
    const received = await collect(request, limit, allowance, share);
    const { bytes, isGzip } = unwrap(received);
    let body = isGzip && bytes.length > 0 ? await decompress(bytes, limit) : bytes;
    if (body !== bytes && !allowance.take(share, body.length)) {
      // It waits in its small form.
      body = bytes;
      await allowance.wait(share);
      body = await decompress(body, limit);
    }
    const result = await use(body);
    release(body === received ? [body] : [received, body]);
    return result;
  } finally {
    allowance.giveBack(share);
  }
}

/** Where its length was announced, a body's chunks are joined as they come, so that it is not held twice at its end. */
class Body {
  #chunks: Buffer[] = [];
  #joined: Buffer | undefined;
  #length = 0;

  constructor(private readonly announced: number) {}

  add(chunk: Buffer): void {
    if (this.#chunks.push(chunk) >= MOST_LOOSE_CHUNKS && this.announced > 0) this.#join(this.announced);
  }

  drop(): void {
    [this.#chunks, this.#joined, this.#length] = [[], undefined, 0];
  }

  whole(): Buffer {
    if (!this.#joined && this.#chunks.length === 1) return this.#chunks[0] as Buffer;
    return this.#join(this.#chunks.reduce((total, { length }) => total + length, 0));
  }

  #join(length: number): Buffer {
    this.#joined ??= Buffer.allocUnsafe(length);
    for (const chunk of this.#chunks) this.#length += chunk.copy(this.#joined, this.#length);
    release(this.#chunks.splice(0));
    return this.#joined.subarray(0, this.#length);
  }
}

function collect(request: Readable, limit: Limit, allowance: Allowance, share: Share): Promise<Buffer> {
  let cancelWatch = (): void => {};
  return new Promise<Buffer>((resolve, reject) => {
    const body = new Body(Number((request as Partial<IncomingMessage>).headers?.['content-length']));
    let wasHeldBack = false;
    const onData = (chunk: Buffer): void => {
      body.add(chunk);
      if (share.bytes + chunk.length > bytesIn(limit)) giveUp(tooLarge(limit));
      else if (!allowance.take(share, chunk.length)) holdBack();
    };
    function holdBack(): void {
      request.pause();
      wasHeldBack = true;
      allowance.wait(share).then(() => request.resume(), giveUp);
    }
    // The rest is discarded rather than cut off, so that the sender gets to read the answer.
    function giveUp(error: unknown): void {
      request.off('data', onData).resume();
      body.drop();
      reject(error);
    }
    // It takes two slow periods in a row, since the first may be a pause of our own.
    function watch(before: number, wasSlow: boolean): void {
      wasHeldBack = request.isPaused();
      cancelWatch = allowance.clock.after(PACE.periodMs, () => {
        const isSlow = !wasHeldBack && share.bytes <= before * (1 + PACE.share);
        if (!isSlow || !wasSlow) return watch(share.bytes, isSlow);
        giveUp(new AaaError('stalled', { message: 'The upload stalled. Send it again.', retryable: true }));
      });
    }
    watch(0, false);
    request.on('data', onData).on('error', reject);
    request.on('close', () => request.readableEnded || reject(new Error('The sender went away.')));
    request.on('end', () => resolve(body.whole()));
  }).finally(() => cancelWatch());
}

let lastDecompression: Promise<unknown> = Promise.resolve();

/** One at a time, since what a body grows to is not known until it has. */
async function decompress(body: Buffer, limit: Limit): Promise<Buffer> {
  const decompression = lastDecompression.then(() =>
    inflate(body, { maxOutputLength: bytesIn(limit), chunkSize: 128 * 1024 }),
  );
  lastDecompression = decompression.then(
    () => {},
    () => {},
  );
  try {
    return await decompression;
  } catch (cause) {
    if (cause instanceof RangeError) throw tooLarge(limit, ' once decompressed');
    throw new AaaError('not_otlp', { message: `The body is not valid gzip: ${messageOf(cause)}.`, cause });
  }
}
