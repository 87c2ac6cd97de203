// A confidence sequence on the difference of two means: an interval that holds at every look at once. It is the normal
// mixture of Waudby-Smith et al. (arXiv:2103.06476). Values are from 0 to 1, and higher is better.
import { type Interval, meanIn, varianceIn, type WeightedSums } from './intervals.js';

export type Decision = 'worse' | 'no_worse' | 'undecided';

/** Independent observations of one side. Each weighs as much as it stands for. */
export interface Observations extends WeightedSums {
  /** The most that one of them may weigh. */
  heaviest: number;
  /** The weight of those that should have a value and have none. */
  unscored: number;
}

export interface Question {
  /** The fall that `no_worse` rules out. */
  margin: number;
  /** How many comparisons share the error rate. */
  among: number;
}

export interface Difference {
  /** The mean of B less that of A. */
  difference: number;
  interval: Interval;
  /** The interval's low end if all that is unscored was at its best in A and at its worst in B. */
  worstCase: number;
  verdict: Decision;
}

/** The chance that either end of the interval is ever wrong. */
const ERROR_RATE = 0.05;
/** The mixture's prior, in observations a side. The sequence is tightest at about ten times as many. */
const PRIOR = 30;
/**
 * On passes and failures this follows the likelihood ratio's bound. With 1 it would be Wilson's, which takes one early
 * failure for proof at a pass rate near 1.
 */
const PART_OF_THE_WAY = 2 / 3;
const MOST_GROWTH = 2 ** 14;

export function noObservations(): Observations {
  return { w: 0, wv: 0, ww: 0, wwv: 0, wwvv: 0, heaviest: 0, unscored: 0 };
}

export function observe(sums: Observations, value: number, weight = 1): void {
  sums.w += weight;
  sums.wv += weight * value;
  sums.ww += weight * weight;
  sums.wwv += weight * weight * value;
  sums.wwvv += (weight * value) ** 2;
  sums.heaviest = Math.max(sums.heaviest, weight);
}

/** The same sums for one less each value. */
export function mirrored({ w, wv, ww, wwv, wwvv, heaviest, unscored }: Observations): Observations {
  return { w, wv: w - wv, ww, wwv: ww - wwv, wwvv: ww - 2 * wwv + wwvv, heaviest, unscored };
}

/**
 * How far the true mean may lie below the one seen, at `zz` squared standard errors. The variance is that of the data
 * mixed with enough zeros to go part of that way, so a streak of passes is not taken for certainty.
 */
function reachBelow(sums: Observations, zz: number): number {
  const mean = meanIn(sums);
  const variance = varianceIn(sums);
  if (mean === 0) return 0;
  const spread = (variance * sums.w * sums.w) / sums.ww;
  const k = (zz * sums.heaviest) / sums.w;
  const curve = 1 + k * PART_OF_THE_WAY ** 2;
  const slope = k * PART_OF_THE_WAY * (mean - spread / mean);
  return Math.min(mean, (slope + Math.sqrt(slope * slope + 4 * curve * zz * variance)) / (2 * curve));
}

/** The square of the number of standard errors that the difference must never stray by. */
function boundaryOf(a: Observations, b: Observations, among: number): number {
  const size = 2 / (a.ww / a.w ** 2 + b.ww / b.w ** 2);
  return (1 + PRIOR / size) * (Math.log(1 + size / PRIOR) + 2 * Math.log(among / ERROR_RATE));
}

function lowEnd(a: Observations, b: Observations, zz: number): number {
  return meanIn(b) - meanIn(a) - Math.hypot(reachBelow(b, zz), reachBelow(mirrored(a), zz));
}

function withZeros(sums: Observations): Observations {
  return { ...sums, w: sums.w + sums.unscored, ww: sums.ww + sums.unscored * sums.heaviest };
}

/** Both sides need an observation. A fall that is sure, but surely less than the margin, is `no_worse`. */
export function differenceOf(a: Observations, b: Observations, { margin, among }: Question): Difference {
  const zz = boundaryOf(a, b, among);
  const interval = [lowEnd(a, b, zz), -lowEnd(b, a, zz)] as const;
  const isWhole = a.unscored + b.unscored === 0;
  const worstCase = Math.min(interval[0], isWhole ? 1 : lowEnd(mirrored(withZeros(mirrored(a))), withZeros(b), zz));
  const verdict = worstCase > -margin ? 'no_worse' : interval[1] < 0 ? 'worse' : 'undecided';
  return { difference: meanIn(b) - meanIn(a), interval, worstCase, verdict };
}

function grown(sums: Observations, times: number): Observations {
  const { w, wv, ww, wwv, wwvv, unscored, heaviest } = sums;
  // biome-ignore format: one line of sums
  return { w: w * times, wv: wv * times, ww: ww * times, wwv: wwv * times, wwvv: wwvv * times,
    unscored: unscored * times, heaviest };
}

/** How many times the observations so far would decide it, if they went on as they are. Null if no number would. */
export function growthNeeded(a: Observations, b: Observations, question: Question, growsA = true): number | null {
  for (let times = 1; times <= MOST_GROWTH; times *= 1.05) {
    if (differenceOf(growsA ? grown(a, times) : a, grown(b, times), question).verdict !== 'undecided') return times;
  }
  return null;
}
