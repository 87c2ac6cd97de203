// What a comparison answers, for the command, the API, its page and the alerts.

import type { Range } from '../../core/time.js';
import type { Source, Subject } from '../../core/verdict.js';
import type { Interval } from '../../statistics/intervals.js';
import type { Decision } from '../../statistics/sequential.js';

/** A is what there was, and B what is on trial. */
export type Pair<Item> = Record<'a' | 'b', Item>;

export const SIDES = ['a', 'b'] as const;

export function eachSide<Item>(make: (side: 'a' | 'b') => Item): Pair<Item> {
  return { a: make('a'), b: make('b') };
}

export async function forBothSides<Item>(make: (side: 'a' | 'b') => Promise<Item>): Promise<Pair<Item>> {
  const [a, b] = await Promise.all([make('a'), make('b')]);
  return { a, b };
}

export interface ScoreName {
  group: string;
  name: string;
  subject: Subject;
  source: Source;
}

export interface SideOfScore {
  mean: number | null;
  /** How many verdicts are in the mean. */
  scored: number;
  /** The share of what was selected that has no value. */
  unscored: number;
}

export interface ComparedScore extends ScoreName, Pair<SideOfScore> {
  verdict: Decision;
  /** The mean of B less that of A. It and the interval are null when there is nothing to compare. */
  difference: number | null;
  /** It holds at 95% over all looks and all scores together. */
  interval: Interval | null;
  lowerIsBetter: boolean;
  /** While undecided, about how many more runs of B would decide it. Null if more of the same would not. */
  moreRuns: number | null;
  /** The verdict in a sentence or two. */
  reason: string;
}

/** Null where no run records it. */
export interface Usage {
  /** How many runs it was measured on. */
  runs: number;
  medianLatencyMs: number | null;
  p95LatencyMs: number | null;
  meanTokens: number | null;
  /** USD. */
  meanCost: number | null;
}

export interface ComparedPeriod extends Range {
  /** When false, the sides hardly ran at the same time, and all their runs are compared. */
  isShared: boolean;
}

export interface Comparison extends Pair<string> {
  by: string;
  margin: number;
  /** `worse` if any score is, `no_worse` if there are scores and all are, and else `undecided`. */
  verdict: Decision;
  /** The answer in one sentence. */
  summary: string;
  /** Null when a side has no runs. */
  period: ComparedPeriod | null;
  runs: Pair<number>;
  /** The worse first, then the undecided. */
  scores: ComparedScore[];
  usage: Pair<Usage> | null;
  /** What a reader should know of how it was made. */
  notes: string[];
}
