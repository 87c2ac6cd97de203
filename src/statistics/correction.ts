// Prediction-powered inference: a judge's mean over all runs, corrected by labels on a random few. The labels are
// regressed on the judge's values, so a poor judge costs nothing, and a good one makes each label worth several.
import { type Interval, sumOf, varianceIn, type WeightedSums, Z } from './intervals.js';

export interface LabelledValue {
  /** How many runs it stands for. */
  weight: number;
  judged: number;
  label: number;
}

/** Runs for which no label can speak. */
export interface Unknown {
  share: number;
  /** The judge's mean on them, if that is known. */
  judged?: number;
}

export interface Correction {
  mean: number;
  interval: Interval;
}

const ROUNDING = 1e-9;

const withinUnit = (value: number): number => Math.min(1, Math.max(0, value));

/** How many labels of equal weight would tell as much. */
export function effectiveCount(labels: readonly Pick<LabelledValue, 'weight'>[]): number {
  return sumOf(labels.map(({ weight }) => weight)) ** 2 / sumOf(labels.map(({ weight }) => weight ** 2)) || 0;
}

/** The weighted least-squares line from a judge's value to a label. */
function lineThrough(
  labels: readonly LabelledValue[],
): Record<'total' | 'centre' | 'spread' | 'slope' | 'level', number> {
  const total = sumOf(labels.map(({ weight }) => weight));
  const meanBy = (of: (each: LabelledValue) => number): number =>
    sumOf(labels.map((each) => each.weight * of(each))) / total;
  const centre = meanBy(({ judged }) => judged);
  const variance = meanBy(({ judged }) => (judged - centre) ** 2);
  const spread = variance < ROUNDING ? Number.POSITIVE_INFINITY : variance;
  const slope = meanBy(({ judged, label }) => (judged - centre) * label) / spread;
  return { total, centre, spread, slope, level: meanBy(({ label }) => label) };
}

/** What sampling leaves open about the judge's own mean. It is 0 when every run was judged. */
function samplingVariance(sums: WeightedSums): number {
  return varianceIn(sums) * Math.max(0, 1 - sums.w / sums.ww);
}

/**
 * The mean label of the runs that `judge` sums up. The interval is widened until it holds whatever the labels of the
 * `unknown` runs are. `times` asks what it would be with that many times the labels.
 */
export function correct(
  judge: WeightedSums,
  labels: readonly LabelledValue[],
  unknown: readonly Unknown[] = [],
  times = 1,
): Correction {
  const { total, centre, spread, slope, level } = lineThrough(labels);
  const predict = (judged: number): number => withinUnit(level + slope * (judged - centre));
  const shift = judge.wv / judge.w - centre;
  const mean = predict(centre + shift);

  // The estimate is the sum of each label times its part.
  const parts = labels.map(({ weight, judged }) => (weight / total) * (1 + (shift * (judged - centre)) / spread));
  // As in the Agresti-Coull interval, imagined passes and failures keep it from shrinking to a point.
  const imagined = Z ** 2 / (Z ** 2 + times / sumOf(parts.map((part) => part ** 2)));
  const errors = labels.map(({ judged, label }, index) => {
    const expected = (1 - imagined) * predict(judged) + imagined / 2;
    const error = (1 - imagined) * (label - expected) ** 2 + imagined * (0.25 + (expected - 0.5) ** 2);
    return error * (parts[index] as number) ** 2;
  });
  const margin = Z * Math.sqrt(((1 - imagined) * sumOf(errors)) / times + slope ** 2 * samplingVariance(judge));
  const middle = (1 - imagined) * mean + imagined / 2;

  let [low, high] = [Math.min(middle - margin, mean), Math.max(middle + margin, mean)];
  // Labels that all have one verdict say nothing of the runs that have another.
  const unseen = Number.isFinite(spread) ? [] : [{ share: Math.abs(shift) }];
  for (const { share, judged } of [...unknown, ...unseen] as Unknown[]) {
    const assumed = (judged === undefined ? [0, 1] : [judged]).map(predict);
    low -= share * Math.max(...assumed);
    high += share * (1 - Math.min(...assumed));
  }
  return { mean, interval: [withinUnit(low), withinUnit(high)] };
}

/** How many more labels would halve an interval, or null if `most` more would not. `lasting` is what they cannot cure. */
export function labelsToHalve(
  [low, high]: Interval,
  judge: WeightedSums,
  labels: readonly LabelledValue[],
  { lasting, least, most }: { lasting: readonly Unknown[]; least: number; most: number },
): number | null {
  const halves = (more: number): boolean => {
    const { interval } = correct(judge, labels, lasting, 1 + more / labels.length);
    return interval[1] - interval[0] <= (high - low) / 2;
  };
  if (most < 1 || !halves(most)) return null;
  let [tooFew, enough] = [Math.min(Math.ceil(least), most - 1), most];
  while (enough - tooFew > Math.max(1, enough / 50)) {
    const between = Math.floor((tooFew + enough) / 2);
    if (halves(between)) enough = between;
    else tooFew = between;
  }
  return enough;
}
