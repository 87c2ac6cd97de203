import { formatBytes } from '../../core/bytes.js';
import { type Clock, systemClock } from '../../core/clock.js';
import { AaaError } from '../../core/errors.js';
import { type Advice, acceptedBody, request } from '../../core/http.js';
import { basicAuthorization, loginIn } from '../../core/http-url.js';
import { RequestError } from '../../core/request-error.js';
import { LONGEST_RETRY_AFTER_MS, withRetries } from '../../core/retry.js';
import { isFields } from '../dialects/content/values.js';
import { MAX_VALUE_BYTES } from '../files/json-values.js';
import { reasonOf } from '../files/problems.js';
import { parseOtlpJson } from '../otlp/json.js';

const TIMEOUT_MS = 120_000;
/** A rate limit lifts by itself, so it gets more patience than an outage. */
const ATTEMPTS = { limited: 20, failing: 5 };

export interface Connection {
  /** May hold a user and password. */
  url: string;
  headers?: Record<string, string>;
}

export interface Patience {
  warn?(message: string): void;
  clock?: Clock;
}

export interface BackendQuery extends Patience {
  /** Milliseconds since the epoch. */
  since?: number;
  /** One whole trace id, as the backend spells it. */
  traceId?: string;
}

export interface Question<Answer> {
  path: string;
  parameters?: Record<string, string | undefined>;
  method?: string;
  /** Sent as JSON, in a POST. */
  body?: object;
  /** A status outside 2xx whose answer is read all the same. */
  alsoRead?: number;
  maxBytes?: number;
  /** What to do about an answer over `maxBytes`. */
  ifTooLarge?: string;
  parse?(body: Buffer): unknown;
  /** Gets the object in a 2xx answer. A web UI answers 200 to any path, so the status says little. */
  isExpected?(answer: Answer): boolean;
}

/** Speaks JSON to one backend. No message holds a credential. */
export class BackendClient {
  /** The backend, as messages name it. */
  readonly origin: string;
  readonly #base: string;
  readonly #headers: Record<string, string>;

  constructor(
    name: string,
    { url, headers }: Connection,
    private readonly advice: Advice,
  ) {
    try {
      const address = new URL(url);
      const [{ protocol, origin, pathname }, { username, password }] = [address, loginIn(address)];
      if (protocol !== 'http:' && protocol !== 'https:') throw new TypeError();
      const login = username && basicAuthorization(username, password);
      const all = new Headers({ accept: 'application/json', ...(login && { authorization: login }) });
      for (const [key, value] of Object.entries(headers ?? {})) all.set(key, value);
      this.#headers = Object.fromEntries(all);
      this.#base = origin + pathname.replace(/\/+$/, '');
      this.origin = `${name} at ${origin}`;
    } catch {
      const message = `${name} needs a URL that starts with http:// or https://, and headers of one line each. Check them.`;
      throw new AaaError('invalid_source', { message });
    }
  }

  /** Makes one attempt, and rejects with a RequestError. */
  async ask<Answer>(question: Question<Answer>, signal: AbortSignal): Promise<Answer> {
    const { path, parameters = {}, method, maxBytes = MAX_VALUE_BYTES, parse = parseOtlpJson } = question;
    const url = new URL(this.#base + path);
    for (const [key, value] of Object.entries(parameters)) if (value !== undefined) url.searchParams.set(key, value);
    const body = question.body && JSON.stringify(question.body);
    const headers = body ? { ...this.#headers, 'content-type': 'application/json' } : this.#headers;

    const answer = await request(url, { method, headers, body, signal, maxBytes });
    const refuse = (problem: string, advice = `check ${this.advice.address}`): never => {
      throw new RequestError(`${problem}, so ${advice}`, { status: answer.status });
    };
    const content = answer.status === question.alsoRead ? answer.body : acceptedBody(answer, this.advice);
    if (!content) return refuse(`answered with over ${formatBytes(maxBytes)}`, question.ifTooLarge);
    const json = this.read(() => jsonIn(content, parse));
    return isFields(json) && question.isExpected?.(json as Answer) !== false
      ? (json as Answer)
      : refuse('did not answer as its API does');
  }

  /** Waits out rate limits and short outages, for a command that must end. Any other failure is final. */
  persist<Result>(attempt: (signal: AbortSignal) => Promise<Result>, patience: Patience): Promise<Result> {
    const { clock = systemClock, warn } = patience;
    const onFailure = (error: unknown, attempts: number, waitMs: number): void => {
      if (!(error instanceof RequestError)) throw error;
      const { status, message, retryAfterMs } = error;
      const isLimited = status === 429;
      if (!isLimited && status !== null && status < 500) throw this.failure(message, { cause: error });
      const problem = isLimited ? 'is limiting the rate of requests' : message;
      if (attempts >= ATTEMPTS[isLimited ? 'limited' : 'failing'] || (retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) {
        const advice = isLimited ? 'Try again later' : 'Check its URL and that it is running';
        throw this.failure(`${problem}. ${advice}`, { cause: error, retryable: true });
      }
      if (isLimited) warn?.(`${this.origin} ${problem}. Waiting ${Math.ceil(waitMs / 1000)} s.`);
    };
    return withRetries(attempt, { clock, timeoutMs: TIMEOUT_MS, onFailure });
  }

  /** Makes something of an answer, and names the backend if that fails. */
  read<Result>(convert: () => Result): Result {
    try {
      return convert();
    } catch (cause) {
      throw this.failure(`sent data that cannot be read. ${reasonOf(cause).replace(/\.$/, '')}`);
    }
  }

  failure(problem: string, details: { cause?: unknown; retryable?: boolean } = {}): AaaError {
    return new AaaError('source_failed', { message: `${this.origin} ${problem}.`, ...details });
  }
}

export const ASK_FOR_LESS = 'ask for less, with --since or --trace';

/** Undefined for what is not JSON. */
function jsonIn(body: Buffer, parse: (body: Buffer) => unknown): unknown {
  try {
    return parse(body);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
