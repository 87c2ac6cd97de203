// Runs of one case are alike, so each function here takes one value per case.

/** A 95% confidence interval. */
export type Interval = readonly [low: number, high: number];

export const Z = 1.959964;

export function sumOf(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0);
}

export function totalOf<Column extends string>(rows: readonly Record<Column, number>[], column: Column): number {
  return rows.reduce((total, row) => total + row[column], 0);
}

export function meanOf(values: readonly number[]): number {
  return values.length === 0 ? 0 : sumOf(values) / values.length;
}

/** A normal interval after adding `weight` imagined values at each end, so that it never shrinks to a point. */
function paddedInterval(values: readonly number[], [low, high]: Interval, weight: number, quantile = Z): Interval {
  const sum = sumOf(values) + weight * (low + high);
  const squares = values.reduce((total, value) => total + value * value, weight * (low * low + high * high));
  const count = values.length + 2 * weight;
  const centre = sum / count;
  const margin = quantile * Math.sqrt(Math.max(0, squares / count - centre * centre) / count);
  const mean = meanOf(values);
  return [Math.min(centre - margin, mean), Math.max(centre + margin, mean)];
}

/** For a mean of values from 0 to 1. On passes and failures it is the Agresti-Coull interval. */
export function meanInterval(values: readonly number[]): Interval {
  const [low, high] = paddedInterval(values, [0, 1], (Z * Z) / 2);
  return [Math.max(0, low), Math.min(1, high)];
}

/** Student's counterpart of `Z`, by the first terms of its expansion. */
function studentQuantile(freedom: number): number {
  return Z + (Z ** 3 + Z) / (4 * freedom) + (5 * Z ** 5 + 16 * Z ** 3 + 3 * Z) / (96 * freedom ** 2);
}

/** With w for a weight and v for a value, `wwv` is the sum of w·w·v, and so on. */
export type WeightedSums = Record<'w' | 'wv' | 'ww' | 'wwv' | 'wwvv', number>;

export function weightedSumsOf(rows: readonly WeightedSums[]): WeightedSums {
  const of = (column: keyof WeightedSums): number => totalOf(rows, column);
  return { w: of('w'), wv: of('wv'), ww: of('ww'), wwv: of('wwv'), wwvv: of('wwvv') };
}

export function meanIn({ w, wv }: WeightedSums): number {
  return Math.min(1, Math.max(0, wv / w));
}

/** Of the mean. */
export function varianceIn(sums: WeightedSums): number {
  const { w, ww, wwv, wwvv } = sums;
  const mean = meanIn(sums);
  return Math.max(0, wwvv - 2 * mean * wwv + mean * mean * ww) / (w * w);
}

/** `meanInterval` for a sample in which a value may stand for many. The imagined values have the typical weight. */
export function weightedMeanInterval({ w, wv, ww, wwv, wwvv }: WeightedSums): Interval {
  const [imagined, typical] = [(Z * Z) / 2, ww / w];
  const total = w + 2 * imagined * typical;
  const centre = (wv + imagined * typical) / total;
  const spread =
    wwvv - 2 * centre * wwv + centre ** 2 * ww + imagined * typical ** 2 * (centre ** 2 + (1 - centre) ** 2);
  const margin = (Z * Math.sqrt(Math.max(0, spread))) / total;
  return [Math.max(0, Math.min(centre - margin, wv / w)), Math.min(1, Math.max(centre + margin, wv / w))];
}

/**
 * For a mean of paired differences: the Bonett-Price interval, widened for few cases. The imagined values are as large
 * as the largest change seen, so that a small fall in every case is not drowned.
 */
export function differenceInterval(differences: readonly number[]): Interval {
  const largest = differences.reduce((most, each) => Math.max(most, Math.abs(each)), 0) || 1;
  const [low, high] = paddedInterval(differences, [-largest, largest], 1, studentQuantile(differences.length + 1));
  return [Math.max(-1, low), Math.min(1, high)];
}

/** The chance that `k` runs drawn from `runs`, without putting any back, are all among `wanted` of them. */
export function chanceOfAll(wanted: number, runs: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k && chance > 0; drawn++) chance *= (wanted - drawn) / (runs - drawn);
  return chance;
}
