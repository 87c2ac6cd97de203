import { LLMError } from './client.js';

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 60_000;

/** How long to wait after failed attempt number `attempt`, counted from 0. Null when another try is no use. */
export function retryDelayMs(error: unknown, attempt: number): number | null {
  if (!(error instanceof LLMError) || !error.retryable) return null;
  if (error.retryAfterMs !== null) return error.retryAfterMs <= LONGEST_WAIT_MS ? error.retryAfterMs : null;
  return Math.min(FIRST_WAIT_MS * 2 ** attempt, LONGEST_WAIT_MS) * (0.75 + Math.random() / 4);
}

/** Reads `Retry-After`, in seconds or as a date, or the finer `retry-after-ms` that some providers add. */
export function retryAfterMs(headers: Headers, now: number = Date.now()): number | null {
  const exact = Number.parseFloat(headers.get('retry-after-ms') ?? '');
  if (exact >= 0) return exact;
  const value = headers.get('retry-after')?.trim();
  if (!value) return null;
  const wait = Number.isNaN(Number(value)) ? Date.parse(value) - now : Number(value) * 1000;
  return Number.isFinite(wait) ? Math.max(0, wait) : null;
}
