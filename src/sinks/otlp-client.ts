import { readFile } from 'node:fs/promises';
import type { Agent } from 'node:http';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { MiB } from '../core/bytes.js';
import { AaaError, messageOf } from '../core/errors.js';
import { acceptedBody, request } from '../core/http.js';
import { excerpt } from '../core/printable.js';
import { RequestError, statusOf } from '../core/request-error.js';
import type { ScoreRecord } from '../core/score-record.js';
import { encodeLogs, encodeSpans } from '../traces/otlp/encode.js';
import { protobufToJson } from '../traces/otlp/json.js';
import { messageType } from '../traces/otlp/schema.js';
import type { Signal } from '../traces/otlp/wire.js';
import { isExported, scoreEvent, scoreSpan } from './score-spans.js';
import type { Receipt } from './sink.js';

/** After a backend turns logs down, it is asked again only this much later. */
const NO_LOGS_MS = 10 * 60_000;
const MAX_ANSWER_BYTES = 4 * MiB;
const ADVICE = { credentials: 'its headers', address: 'its endpoint' };

interface Options {
  protocol: 'http/protobuf' | 'http/json';
  headers: Record<string, string>;
  caFile?: string;
  compression: 'none' | 'gzip';
  datedBy: 'run' | 'scoring';
}

type PartialSuccess = { rejected?: number; message?: string };

/** The sending half of the OTLP sink. */
export class OtlpClient {
  #takesLogs = false;
  #noLogsUntil = 0;

  private constructor(
    private readonly base: URL,
    private readonly options: Options,
    private readonly agent: Agent | undefined,
  ) {}

  static async open(base: URL, options: Options): Promise<OtlpClient> {
    const agent = options.caFile ? await trusting(options.caFile) : undefined;
    return new OtlpClient(base, options, base.protocol === 'https:' ? agent : undefined);
  }

  async sendScores(batch: readonly ScoreRecord[], signal: AbortSignal): Promise<Receipt> {
    const spans = batch.filter(isExported).map((score) => scoreSpan(score, this.#timeOf(score)));
    const answer = spans.length > 0 ? await this.#send('traces', encodeSpans(spans), signal) : {};
    return { ...answer, omitted: batch.length - spans.length };
  }

  async sendEvents(batch: readonly ScoreRecord[], signal: AbortSignal): Promise<Receipt> {
    const exported = Date.now() < this.#noLogsUntil ? [] : batch.filter(isExported);
    if (exported.length === 0) return { omitted: batch.length };
    try {
      const events = exported.map((score) => scoreEvent(score, this.#timeOf(score)));
      const answer = await this.#send('logs', encodeLogs(events), signal);
      this.#takesLogs = true;
      return { ...answer, omitted: batch.length - events.length };
    } catch (error) {
      const status = statusOf(error);
      if (this.#takesLogs || (status !== 404 && status !== 405 && status !== 501)) throw error;
      this.#noLogsUntil = Date.now() + NO_LOGS_MS;
      return { omitted: batch.length };
    }
  }

  /** Protobuf messages written one after another read as one. */
  sendSpans(requests: readonly Uint8Array[], signal: AbortSignal): Promise<Receipt> {
    return this.#send('traces', Buffer.concat(requests), signal);
  }

  /** Sends a request without spans. A backend that objects only to that has let it past its address and login. */
  async check(signal: AbortSignal): Promise<void> {
    await this.#send('traces', encodeSpans([]), signal).catch((error) => {
      const isAboutContent = statusOf(error) === 400 || statusOf(error) === 422;
      if (!isAboutContent) throw error;
    });
  }

  close(): void {
    this.agent?.destroy();
  }

  #timeOf({ run, scoredAt }: ScoreRecord): bigint {
    return this.options.datedBy === 'run' ? BigInt(run.endNs) : BigInt(Math.round(scoredAt ?? Date.now())) * 1_000_000n;
  }

  async #send(kind: Signal, message: Uint8Array, signal: AbortSignal): Promise<PartialSuccess> {
    const isJson = this.options.protocol === 'http/json';
    const headers: Record<string, string> = {
      ...this.options.headers,
      'content-type': isJson ? 'application/json' : 'application/x-protobuf',
    };
    let body = isJson ? Buffer.from(JSON.stringify(protobufToJson(kind, message))) : message;
    if (this.options.compression === 'gzip') {
      body = await promisify(gzip)(body, { level: 1 });
      headers['content-encoding'] = 'gzip';
    }
    const url = new URL(this.base);
    url.pathname = `${url.pathname.replace(/\/$/, '')}/v1/${kind}`;
    const answer = await request(url, { headers, body, signal, maxBytes: MAX_ANSWER_BYTES, agent: this.agent });
    const content = acceptedBody(answer, ADVICE);
    // A web UI answers 200 to any path, and would swallow every score.
    if (answer.headers['content-type']?.startsWith('text/html')) {
      throw new RequestError('answered with a web page, so its endpoint is probably a UI and not an OTLP port');
    }
    if (!content) throw new RequestError('answered with megabytes, so its endpoint is probably not an OTLP port');
    return partialSuccessIn(kind, content);
  }
}

function partialSuccessIn(kind: Signal, answer: Buffer): PartialSuccess {
  if (answer.length <= 2) return {};
  try {
    // Some backends answer in JSON whatever they were sent.
    const type = messageType(`${kind}Response`);
    const { partialSuccess } =
      answer[0] === 0x7b ? JSON.parse(answer.toString()) : type.toObject(type.decode(answer), { longs: Number });
    const { rejectedSpans, rejectedLogRecords, errorMessage } = partialSuccess ?? {};
    const message = errorMessage ? excerpt(String(errorMessage), 300) : undefined;
    return { rejected: Number(rejectedSpans ?? rejectedLogRecords) || 0, message };
  } catch {
    // The status said that the batch was taken, and sending it again would repeat it.
    return {};
  }
}

async function trusting(caFile: string): Promise<Agent> {
  const refuse = (why: string): never => {
    throw new AaaError('invalid_sink', { message: `The caFile ${caFile} cannot be used: ${why}.` });
  };
  const ca = await readFile(caFile, 'utf8').catch((error) => refuse(messageOf(error)));
  if (!ca.includes('-----BEGIN CERTIFICATE-----')) refuse('it holds no certificate in PEM form');
  return new (await import('node:https')).Agent({ keepAlive: true, ca });
}
