/** The promise's result, or undefined as soon as `signal` aborts. Unlike a race, it leaves nothing on the signal. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const abort = (): void => resolve(undefined);
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/**
 * Runs `work` with a signal that follows these until it is done. `AbortSignal.any` would do, but Node keeps such a
 * signal for ever if a listener is left on it.
 */
export async function withLinkedSignal<T>(
  signals: readonly (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const linked = new AbortController();
  const follow = (): void => {
    const aborted = signals.find((signal) => signal?.aborted);
    if (aborted) linked.abort(aborted.reason);
  };
  follow();
  for (const signal of signals) signal?.addEventListener('abort', follow);
  try {
    return await work(linked.signal);
  } finally {
    for (const signal of signals) signal?.removeEventListener('abort', follow);
  }
}
