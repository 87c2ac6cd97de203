// How a draw is shared out among periods and strata, and made.
import { sumOf } from './intervals.js';

/** Gives a number from 0 and below 1. */
export type Random = () => number;

export interface PeriodSizes {
  /** How many runs its judged runs stand for. */
  weight: number;
  /** How many of its runs earlier draws were expected to take. */
  earlier: number;
  /** By stratum, how many runs it has, and how many of them can still be drawn. */
  sizes: readonly number[];
  free: readonly number[];
}

/** This share of a draw is spread over all periods, so that a run which came late to an old one has a chance too. */
const SPREAD = 0.1;
/** A stratum gets labels by this power of its size, since a rare verdict is the likelier to be wrong. */
const POWER = 0.75;

/**
 * How many runs to expect from each stratum of each period, `count` in all. The periods that earlier draws served least
 * come first.
 */
export function allocate(periods: readonly PeriodSizes[], count: number): number[][] {
  const all = sumOf(periods.map(({ weight }) => weight));
  const favour = (periods[0]?.sizes ?? []).map((_, stratum) => {
    const weight = sumOf(periods.map(({ weight, sizes }) => (weight * (sizes[stratum] ?? 0)) / sumOf(sizes)));
    return weight > 0 ? weight ** (POWER - 1) : 0;
  });
  const upTo = (level: number): number[][] =>
    periods.map(({ weight, earlier, sizes, free }) => {
      const wanted = Math.max((SPREAD * count * weight) / all, (level * weight) / all - earlier);
      const claims = sizes.map((size, stratum) => size * (favour[stratum] ?? 0));
      return claims.map((claim, stratum) => Math.min(free[stratum] ?? 0, (wanted * claim) / sumOf(claims)));
    });
  let [low, high] = [0, 2 ** 40];
  for (let round = 0; round < 80; round++) {
    const level = (low + high) / 2;
    if (sumOf(upTo(level).flat()) < count) low = level;
    else high = level;
  }
  return upTo(high);
}

/** Rounds each number up or down so that it is right on average, and the sum stays whole: systematic sampling. */
export function roundedAtRandom(expected: readonly number[], random: Random): number[] {
  let reached = random();
  return expected.map((each) => {
    const before = Math.floor(reached);
    reached += each;
    return Math.floor(reached) - before;
  });
}

/** `count` different whole numbers below `limit`, in random order. */
export function randomRanks(limit: number, count: number, random: Random): number[] {
  // A Fisher-Yates shuffle that keeps only what it has moved.
  const moved = new Map<number, number>();
  return Array.from({ length: Math.min(count, limit) }, (_, place) => {
    const other = place + Math.floor(random() * (limit - place));
    const rank = moved.get(other) ?? other;
    moved.set(other, moved.get(place) ?? place);
    return rank;
  });
}
