import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { formatBytes } from '../../core/bytes.js';
import { AaaError, messageOf } from '../../core/errors.js';

/** The bytes that all requests being read may take together. */
export interface Allowance {
  left: number;
}

const inflate = promisify(gunzip);

function tooLarge(maxBytes: number, when = ''): AaaError {
  const message = `The request is over ${formatBytes(maxBytes)}${when}. Send smaller batches, or raise limits.maxRequestBytes.`;
  return new AaaError('too_large', { message });
}

/** Gives `use` the request's body, decompressed. Its bytes count against the allowance until `use` is done. */
export async function withBody<T>(
  request: IncomingMessage,
  maxBytes: number,
  allowance: Allowance,
  use: (body: Buffer) => Promise<T>,
): Promise<T> {
  const encoding = request.headers['content-encoding']?.trim().toLowerCase() || 'identity';
  if (encoding !== 'identity' && encoding !== 'gzip') {
    throw new AaaError('unsupported_type', {
      message: `Content-Encoding ${encoding} is not supported. Use gzip or none.`,
    });
  }
  if (Number(request.headers['content-length']) > maxBytes) throw tooLarge(maxBytes);

  let taken = 0;
  const take = (bytes: number): void => {
    taken += bytes;
    allowance.left -= bytes;
    if (allowance.left >= 0) return;
    throw new AaaError('overloaded', { message: 'Too many large requests at once. Retry shortly.', retryable: true });
  };
  try {
    let body = await collect(request, (size) => {
      if (taken + size > maxBytes) throw tooLarge(maxBytes);
      take(size);
    });
    if (encoding === 'gzip' && body.length > 0) {
      body = await decompress(body, maxBytes);
      take(body.length);
    }
    return await use(body);
  } finally {
    allowance.left += taken;
  }
}

function collect(request: IncomingMessage, admit: (size: number) => void): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    const onData = (chunk: Buffer): void => {
      try {
        admit(chunk.length);
        chunks.push(chunk);
      } catch (error) {
        // The rest is discarded rather than cut off, so that the sender gets to read the answer.
        request.off('data', onData);
        chunks.length = 0;
        reject(error);
      }
    };
    request.on('data', onData).on('error', reject);
    request.on('end', () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
  });
}

let lastDecompression: Promise<unknown> = Promise.resolve();

/** One at a time, since what a body grows to is not known until it has. */
async function decompress(body: Buffer, maxBytes: number): Promise<Buffer> {
  const decompression = lastDecompression.then(() =>
    inflate(body, { maxOutputLength: maxBytes, chunkSize: 128 * 1024 }),
  );
  lastDecompression = decompression.then(
    () => {},
    () => {},
  );
  try {
    return await decompression;
  } catch (cause) {
    if (cause instanceof RangeError) throw tooLarge(maxBytes, ' once decompressed');
    throw new AaaError('not_otlp', { message: `The body is not valid gzip: ${messageOf(cause)}.`, cause });
  }
}
