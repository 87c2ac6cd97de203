// Posts JSON to a webhook, such as Slack's, until it is taken.
import { acceptedBody, request } from '../core/http.js';
import { excerpt } from '../core/printable.js';
import { type Retry, withRetries } from '../core/retry.js';

const ADVICE = { credentials: "the webhook's address and headers", address: "the webhook's address" };

/** Slack reads only these three as markup that mentions or links. */
export function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** A trace's text on one line, in which no chat program finds a mention or an address: `@here` becomes `[@]here`. */
export function inert(text: string, length: number): string {
  const defused = excerpt(text, length).replace(/@|:(?=\/)|[.。．｡](?=\p{L})|(?<=\b(?:mailto|tel)):/giu, '[$&]');
  return escaped(defused.replaceAll('](', '] ('));
}

/** The message is made anew for each attempt. Its id is also a header, so that a receiver can drop a repeat. */
export function postToWebhook(
  { webhook, headers }: { webhook: string; headers: Record<string, string> },
  make: () => Promise<{ id: string; text: string }>,
  retry: Retry,
): Promise<unknown> {
  const attempt = async (signal: AbortSignal): Promise<unknown> => {
    const message = await make();
    const all = { ...headers, 'content-type': 'application/json', 'idempotency-key': message.id };
    const sent = { headers: all, body: JSON.stringify(message), signal, maxBytes: 65_536, agent: false as const };
    return acceptedBody(await request(new URL(webhook), sent), ADVICE);
  };
  return withRetries(attempt, retry);
}
