/** A Collector that could not reach Kafka pauses for longer after each failure: by default, up to this long. */
const LONGEST_RETRY_MS = 45_000;
const FIRST_RETRY_MS = 7500;

/** Decides from samples of a source topic whether spans may be waiting upstream, so that silence proves nothing. */
export class LagWatch {
  /** The topic's ends at one time, which the workers have yet to reach. */
  #goal: { ends: readonly number[]; at: number } | undefined;
  #lastSample: number;
  #downSince: number | undefined;
  #recoveringUntil = 0;

  constructor(
    /** How far the workers may trail the topic, as they always do a little. */
    private readonly toleranceMs: number,
    now: number,
  ) {
    this.#lastSample = now;
  }

  /** `reached` and `ends` have an offset for each partition. */
  sample(now: number, reached: readonly number[], ends: readonly number[]): void {
    if (this.#downSince !== undefined) {
      const pauseMs = Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS + now - this.#downSince);
      this.#recoveringUntil = Math.max(this.#recoveringUntil, now + pauseMs);
      this.#downSince = undefined;
    }
    const isReached = (goal: readonly number[]): boolean => goal.every((end, index) => (reached[index] ?? 0) >= end);
    if (this.#goal === undefined || isReached(this.#goal.ends)) {
      // Workers who were late for one goal are given no fresh tolerance for the next, or a backlog would pass in part.
      const at = this.#goal && now - this.#goal.at > this.toleranceMs ? now - this.toleranceMs : now;
      this.#goal = isReached(ends) ? undefined : { ends, at };
    }
    this.#lastSample = now;
  }

  unreachable(): void {
    this.#downSince ??= this.#lastSample;
  }

  isLagging(now: number): boolean {
    if (this.#downSince !== undefined || now < this.#recoveringUntil) return true;
    return now - (this.#goal?.at ?? this.#lastSample) >= this.toleranceMs;
  }
}
