import type { Verdict } from '../core/verdict.js';

const PREFIX = 'mean.';
/** A metric may make up its scores' names, and these sums are saved with every checkpoint. */
const MOST_NAMES = 200;
const SUMS = ['count', 'weight', 'total'] as const;

type Sums = Record<(typeof SUMS)[number], number>;

export interface ScoreSums extends Sums {
  name: string;
  version: string;
  lowerIsBetter?: true;
  /** The part of the sums that later revisions have replaced, if any. */
  replaced?: Sums;
}

/** The sums of each score in `counts`. Counts of several partitions can hold several versions of one. */
export function sumsIn(counts: Record<string, number> = {}): ScoreSums[] {
  return Object.keys(counts).flatMap((key) => {
    const [, version, name] = /^mean\.weight\.(\w*)\.(.*)$/s.exec(key) ?? [];
    if (version === undefined || name === undefined) return [];
    const saved = (sum: string): number => counts[`${PREFIX}${sum}.${version}.${name}`] ?? 0;
    const sums = (part: string): Sums => ({
      count: saved(`${part}count`),
      weight: saved(`${part}weight`),
      total: saved(`${part}total`),
    });
    const direction = saved('lower') > 0 && { lowerIsBetter: true as const };
    const replaced = saved('replaced-count') > 0 && { replaced: sums('replaced-') };
    return { name, version, ...sums(''), ...direction, ...replaced };
  });
}

function addTo(sums: Sums, value: number, chance: number): void {
  sums.count++;
  sums.weight += 1 / chance;
  sums.total += value / chance;
}

/**
 * The mean of each score over all runs, estimated from those that were selected: a run that had one chance in twenty
 * stands for twenty. A new version of a metric starts its mean afresh.
 */
export class Means {
  readonly #sums = new Map<string, ScoreSums>();

  /** Goes on from `counts`, or from the sum of several. */
  constructor(counts: Record<string, number> = {}) {
    for (const sums of sumsIn(counts)) this.#sums.set(sums.name, sums);
  }

  add(verdicts: readonly Verdict[], chance: number): void {
    for (const { name, version, value, lowerIsBetter, chance: own = chance } of verdicts) {
      let sums = this.#sums.get(name);
      if (value === null || (!sums && this.#sums.size >= MOST_NAMES)) continue;
      if (sums?.version !== version) {
        sums = { name, version, count: 0, weight: 0, total: 0 };
        this.#sums.set(name, sums);
      }
      if (lowerIsBetter) sums.lowerIsBetter = true;
      addTo(sums, value, own);
    }
  }

  /** Takes verdicts that were added out of the means again. */
  takeBack(verdicts: readonly Verdict[], chance: number): void {
    for (const { name, version, value, chance: own = chance } of verdicts) {
      const sums = this.#sums.get(name);
      if (value === null || sums?.version !== version || sums.replaced?.count === sums.count) continue;
      sums.replaced ??= { count: 0, weight: 0, total: 0 };
      addTo(sums.replaced, value, own);
    }
  }

  get counts(): Record<string, number> {
    const counts: Record<string, number> = {};
    for (const sums of this.#sums.values()) {
      const keyOf = (sum: string): string => `${PREFIX}${sum}.${sums.version}.${sums.name}`;
      for (const sum of SUMS) {
        counts[keyOf(sum)] = sums[sum];
        if (sums.replaced) counts[keyOf(`replaced-${sum}`)] = sums.replaced[sum];
      }
      if (sums.lowerIsBetter) counts[keyOf('lower')] = 1;
    }
    return counts;
  }

  get byName(): Record<string, number> {
    const means = [...this.#sums.values()].flatMap(({ name, count, weight, total, replaced }) => {
      if (replaced?.count === count) return [];
      const mean = (total - (replaced?.total ?? 0)) / (weight - (replaced?.weight ?? 0));
      return [[name, Math.min(1, Math.max(0, mean))]];
    });
    return Object.fromEntries(means);
  }
}
