/** Lets promises and immediates that are ready run. */
export const flush = async (turns = 5) => {
  for (let turn = 0; turn < turns; turn++) await new Promise((resolve) => setImmediate(resolve));
};

/** A clock that moves only when told to. */
export function manualClock(start = Date.UTC(2027, 0, 1)) {
  let now = start;
  const timers = new Set();
  return {
    now: () => now,
    after(ms, callback) {
      const timer = { at: now + ms, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    /** Fires the timers that fall due on the way, in order, letting their work run in between. */
    async advance(ms) {
      const until = now + ms;
      for (;;) {
        await flush();
        const [next] = [...timers].filter(({ at }) => at <= until).sort((a, b) => a.at - b.at);
        if (!next) break;
        timers.delete(next);
        now = Math.max(now, next.at);
        next.callback();
      }
      now = until;
    },
  };
}
