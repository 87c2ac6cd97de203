// The tokens that OAUTHBEARER logs in with: from a file, or for client credentials (RFC 6749, section 4.4).
import { readFile } from 'node:fs/promises';
import type { TokenLogin } from '../../config/kafka.js';
import { unlessAborted } from '../../core/abort.js';
import { MiB } from '../../core/bytes.js';
import type { Clock } from '../../core/clock.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { request } from '../../core/http.js';
import { basicAuthorization } from '../../core/http-url.js';
import { NO_TOKEN } from './errors.js';

/** Of a token's life. Connections log in again later than this, so they find the next token. */
const RENEW_AT_SHARE = 0.75;
const UNSTATED_LIFE_MS = 5 * 60_000;
/** Hundreds of connections may want a token at once. */
const ASK_AT_MOST_EVERY_MS = 1000;
/** How long a login waits for a new token while the old one is valid. */
const PATIENCE_MS = 1000;
const TIMEOUT_MS = 7000;
const TOKEN = /^[\x21-\x7e]+$/;

interface Token {
  value: string;
  renewAt: number;
  expiresAt: number;
}

/** One token for all connections of a process. While no new one can be had, the old one serves until it expires. */
export class TokenSource {
  #token: Token | undefined;
  #asking: Promise<Token> | undefined;
  #askAgainAt = 0;

  constructor(
    private readonly login: TokenLogin,
    private readonly clock: Pick<Clock, 'now'>,
  ) {}

  async current(): Promise<string> {
    const held = this.#token;
    if (held && this.clock.now() < held.renewAt) return held.value;
    const asking = this.#ask();
    if (!held || this.clock.now() >= held.expiresAt) return (await asking).value;
    const next = await unlessAborted(asking, AbortSignal.timeout(PATIENCE_MS)).catch(() => undefined);
    return (next ?? held).value;
  }

  /** A broker has turned it down, as after a change of the issuer's keys. */
  forget(value: string): void {
    if (this.#token?.value === value) this.#token = undefined;
  }

  #ask(): Promise<Token> {
    if (this.#asking && this.clock.now() < this.#askAgainAt) return this.#asking;
    const { tokenFile } = this.login;
    this.#askAgainAt = Number.POSITIVE_INFINITY;
    this.#asking = (tokenFile ? tokenIn(tokenFile) : issuedToken(this.login, this.clock.now()))
      .then((token) => (this.#token = token))
      .finally(() => {
        this.#askAgainAt = tokenFile ? 0 : this.clock.now() + ASK_AT_MOST_EVERY_MS;
      });
    return this.#asking;
  }
}

/** `isSetup` says that the settings are at fault, so a start need not wait for better. */
function noToken(problem: string, isSetup: boolean): AaaError {
  const message = `There is no token to log in to Kafka with: ${problem}`;
  return new AaaError(isSetup ? NO_TOKEN : 'kafka_unavailable', { message, retryable: true });
}

/** Read at each login. The last token stands in while the file is being replaced. */
async function tokenIn(file: string): Promise<Token> {
  const text = await readFile(file, 'utf8').catch((error) => {
    throw noToken(`${messageOf(error)}. Check kafka.sasl.tokenFile.`, true);
  });
  const value = text.trim();
  if (!TOKEN.test(value)) throw noToken(`${file} must hold the token alone, on one line.`, true);
  return { value, renewAt: 0, expiresAt: Number.POSITIVE_INFINITY };
}

async function issuedToken(login: TokenLogin, now: number): Promise<Token> {
  const { tokenUrl = '', clientId = '', clientSecret = '', scope, audience } = login;
  const url = new URL(tokenUrl);
  const form = { grant_type: 'client_credentials', ...(scope && { scope }), ...(audience && { audience }) };
  const { status, body } = await request(url, {
    headers: {
      authorization: basicAuthorization(encodeURIComponent(clientId), encodeURIComponent(clientSecret)),
      'content-type': 'application/x-www-form-urlencoded',
      accept: 'application/json',
    },
    body: String(new URLSearchParams(form)),
    signal: AbortSignal.timeout(TIMEOUT_MS),
    maxBytes: MiB,
    agent: false,
  }).catch((error) => {
    throw noToken(`${url.origin} ${messageOf(error)}. Check kafka.sasl.tokenUrl.`, false);
  });

  const { access_token: value, expires_in: seconds, error } = objectIn(String(body));
  if (status < 300 && typeof value === 'string' && TOKEN.test(value)) {
    const lifeMs = [Number(seconds) * 1000, expiryOf(value) - now].find((ms) => ms > 0) ?? UNSTATED_LIFE_MS;
    return { value, renewAt: now + lifeMs * RENEW_AT_SHARE, expiresAt: now + lifeMs };
  }
  // Only the standard's short code is passed on, since a description may quote the secret.
  const code = typeof error === 'string' && /^[a-z_]{1,40}$/.test(error) ? ` (${error})` : '';
  const answer = `${url.origin} answered ${status}${code}`;
  if (status >= 500 || status === 408 || status === 429) throw noToken(`${answer}.`, false);
  const suspects = [400, 401, 403].includes(status) ? 'clientId, clientSecret, scope and audience' : 'tokenUrl';
  throw noToken(`${answer} and gave no access_token. Check ${suspects} in kafka.sasl.`, true);
}

/** NaN unless it is a JWT that says when it expires. */
function expiryOf(token: string): number {
  return Number(objectIn(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()).exp) * 1000;
}

function objectIn(json: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(json));
  } catch {
    return {};
  }
}
