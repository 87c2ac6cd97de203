// Reads what a comparison needs in bounded time: every run while they are few, and else the store's sums.
import { grouped } from '../../core/grouped.js';
import { facetOf, type RunHeader } from '../../core/run.js';
import { PICKED } from '../../core/verdict.js';
import { meanIn, noObservations, varianceIn } from '../../statistics/sequential.js';
import type { Aggregates, RunFacts, StepOfVerdicts } from '../../store/store.js';
import { type Evidence, evidenceIn, keyOf, type SideEvidence, unitsOf } from './observations.js';
import { eachSide, forBothSides, type Pair, SIDES } from './shapes.js';
import type { Range, Sides } from './sides.js';

/** In runs: what is always read whole, a side's sample beside the sums, and the most that is ever read. */
export const BOUNDS = { whole: 10_000, sample: 1000, most: 100_000 };
export type Bounds = typeof BOUNDS;

/** The sums cannot leave out the sessions that span both sides, so these must be less than this share of a side. */
const MOST_SPANNING = 0.01;
/** In standard errors, how far the mean of a sample's sessions may be from that of the sums. */
const MOST_DISAGREEMENT = 4;
/** Sums from which verdicts were taken back are off by far less than this. */
const ROUNDING = 1e-6;

export interface Reading {
  scores: Evidence[];
  runs: Pair<RunFacts[]>;
  /** The share of the sessions and lone runs that was read, or `sums`. */
  basis: number | 'sums';
  /** How many sessions were left out for having runs of both sides. */
  spanning: number;
}

/** The verdicts in the sums that a comparison is about, by `keyOf`. */
export function scoresAmong({ verdicts }: Aggregates): Map<string, StepOfVerdicts[]> {
  return grouped(
    verdicts.filter(({ source, code, count }) => source !== 'reviewer' && code !== PICKED && count > 0),
    keyOf,
  );
}

/** `around` may be wider than the period, to show which sessions went on beyond it on the other side. */
export async function readRuns(
  sides: Sides,
  period: Range,
  around: Range,
  share: number,
  now: number,
): Promise<Reading> {
  const all = await sides.store.sample(sides.query(around), share);
  const bySide = grouped(all, (run) => facetOf(run as unknown as RunHeader, sides.by) ?? '');
  const { spanning, ...units } = unitsOf(eachSide((side) => bySide.get(sides.values[side]) ?? []));
  const isWithin = ({ startedAt }: RunFacts): boolean => startedAt >= period.from && startedAt < period.to;
  const within = eachSide((side) => units[side].map((unit) => unit.filter(isWithin)).filter((unit) => unit.length > 0));
  const runs = eachSide((side) => (bySide.get(sides.values[side]) ?? []).filter(isWithin));
  return { scores: evidenceIn(within, now), runs, basis: share, spanning: spanning.size };
}

function summedSide(rows: StepOfVerdicts[], sampled: SideEvidence, clustering: number, runs: number): SideEvidence {
  const [sums, gaps] = [noObservations(), new Map<string, number>()];
  let scored = 0;
  for (const row of rows) {
    if (row.status === 'scored') scored += row.count;
    for (const sum of ['w', 'wv'] as const) sums[sum] += row[sum];
    // As if the verdicts of a session always agreed, which is the most that they can widen the interval.
    for (const sum of ['ww', 'wwv', 'wwvv'] as const) sums[sum] += row[sum] * clustering;
    const code = row.code || 'no value';
    if (row.weight - row.w > ROUNDING) gaps.set(code, (gaps.get(code) ?? 0) + row.weight - row.w);
  }
  sums.heaviest = sums.w > 0 ? sums.ww / sums.w : 0;
  const seen = rows.reduce((total, { weight }) => total + weight, 0);
  const { coverage } = sampled;
  const { subject, source } = rows[0] as StepOfVerdicts;
  const isOnePerRun = subject === 'run' && (source === 'code' || source === 'judge');
  const scale = isOnePerRun ? runs / coverage.units : seen / coverage.seen;
  const variance = isOnePerRun ? Math.max(0, sums.ww / clustering - sums.w) : coverage.variance * scale ** 2;
  const { units, waiting, crashed } = coverage;
  return {
    ...{ sums, scored, gaps, clustering },
    coverage: { units: units * scale, seen, variance, waiting: waiting * scale, crashed: crashed * scale },
  };
}

function agrees(summed: SideEvidence, { sums }: SideEvidence): boolean {
  if (sums.w === 0 || summed.sums.w < ROUNDING) return summed.sums.w < ROUNDING;
  const size = sums.w ** 2 / sums.ww;
  const spread = (varianceIn(summed.sums) * summed.sums.w ** 2) / summed.sums.ww;
  return Math.abs(meanIn(summed.sums) - meanIn(sums)) <= MOST_DISAGREEMENT * (Math.sqrt(spread / size) + 1 / size);
}

/**
 * The sums know nothing of sessions. A sample of whole sessions shows how far the verdicts cluster, and whether the sums
 * may stand in for the runs at all. Null if they may not.
 */
export async function readSums(
  sides: Sides,
  period: Range,
  counts: Pair<number>,
  { size, now, isWanted }: { size: number; now: number; isWanted(score: Evidence | StepOfVerdicts): boolean },
): Promise<Reading | null> {
  const shares = eachSide((side) => Math.min(1, size / counts[side]));
  const runs = await forBothSides((side) => sides.store.sample(sides.query(period, side), shares[side]));
  const { spanning, ...units } = unitsOf(runs);
  for (const side of SIDES) {
    const shared = runs[side].filter(({ sessionKey }) => spanning.has(sessionKey ?? '')).length;
    if (shared / Math.min(shares.a, shares.b) > MOST_SPANNING * counts[side]) return null;
  }
  const sampled = new Map(evidenceIn(units, now).map((score) => [keyOf(score), score]));
  const sums = await sides.sums(period);
  const summed = eachSide((side) => scoresAmong(sums[side]));
  const scores: Evidence[] = [];
  for (const key of new Set([...summed.a.keys(), ...summed.b.keys()])) {
    const [score, rows] = [sampled.get(key), eachSide((side) => summed[side].get(key) ?? [])];
    if (!isWanted((rows.a[0] ?? rows.b[0]) as StepOfVerdicts)) continue;
    if (!score || new Set([...rows.a, ...rows.b].map(({ metricVersion }) => metricVersion)).size > 1) return null;
    if (SIDES.some((side) => rows[side].length > 0 && score[side].coverage.seen === 0)) return null;
    const own = eachSide((side) =>
      rows[side].length > 0 ? summedSide(rows[side], score[side], score[side].clustering, counts[side]) : score[side],
    );
    if (!SIDES.every((side) => agrees(own[side], score[side]))) return null;
    scores.push({ ...score, ...own });
  }
  return { scores, runs, basis: 'sums', spanning: 0 };
}
