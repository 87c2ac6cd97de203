import type { Verdict } from '../../core/verdict.js';

const PREFIX = 'mean.';
/** A metric may make up its scores' names, and these sums are saved with every checkpoint. */
const MOST_NAMES = 200;

interface Sums {
  version: string;
  weight: number;
  total: number;
}

/**
 * The mean of each score over all runs, estimated from those that were selected: a run that had one chance in twenty
 * stands for twenty. A new version of a metric starts its mean afresh.
 */
export class Means {
  readonly #sums = new Map<string, Sums>();

  /** Goes on from `counts`, or from the sum of several. */
  constructor(counts: Record<string, number> = {}) {
    for (const [key, weight] of Object.entries(counts)) {
      const [, version, name] = /^mean\.weight\.(\w*)\.(.*)$/s.exec(key) ?? [];
      if (version === undefined || name === undefined) continue;
      this.#sums.set(name, { version, weight, total: counts[`${PREFIX}total.${version}.${name}`] ?? 0 });
    }
  }

  add(verdicts: readonly Verdict[], chance: number): void {
    for (const { name, version, value } of verdicts) {
      let sums = this.#sums.get(name);
      if (value === null || (!sums && this.#sums.size >= MOST_NAMES)) continue;
      if (sums?.version !== version) {
        sums = { version, weight: 0, total: 0 };
        this.#sums.set(name, sums);
      }
      sums.weight += 1 / chance;
      sums.total += value / chance;
    }
  }

  get counts(): Record<string, number> {
    const entries = [...this.#sums].flatMap(([name, { version, weight, total }]) => [
      [`${PREFIX}weight.${version}.${name}`, weight],
      [`${PREFIX}total.${version}.${name}`, total],
    ]);
    return Object.fromEntries(entries);
  }

  get byName(): Record<string, number> {
    return Object.fromEntries([...this.#sums].map(([name, { weight, total }]) => [name, total / weight]));
  }
}
