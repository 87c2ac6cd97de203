// Finds runs by their rank in time. The sums narrow each down to a minute, so that few runs are read.
import { grouped } from '../../core/grouped.js';
import { DAY_MS, HOUR_MS, MINUTE_MS, type Range } from '../../core/time.js';
import { sumOf } from '../../statistics/intervals.js';
import { eachFacts, type RunFacts, type StepOfVerdicts, type Store } from '../../store/store.js';
import { isInMean, isOf, type ScoreId, STRATA, type Stratum, sizeOf, stratumOf, sumsOf } from './score.js';

const WIDTHS_MS = [DAY_MS, HOUR_MS, 10 * MINUTE_MS, MINUTE_MS];
/** Reading this many runs costs about as much as asking for narrower sums. */
const FEW_RUNS = 100;

/** The verdicts of a score, but for those on runs that were drawn before. */
export interface Frame {
  store: Store;
  score: ScoreId;
  taken: readonly RunFacts[];
}

/** A stretch of time, with how many verdicts it has of each stratum, and how many of them are in the frame. */
export interface Slice extends Range {
  rows: StepOfVerdicts[];
  sizes: number[];
  free: number[];
  taken: readonly RunFacts[];
}

/** By stratum, places among the free verdicts of a slice, counted from its start. */
type Ranks = readonly (readonly number[])[];

function strataOf({ verdicts }: RunFacts, score: ScoreId): Stratum[] {
  return verdicts.filter((verdict) => isOf(score, verdict) && isInMean(verdict)).map(stratumOf);
}

/** The steps of a range that have verdicts, in order. */
export async function slicesOf({ store, score, taken }: Frame, range: Range, stepMs: number): Promise<Slice[]> {
  const steps = grouped(await sumsOf(store, score, { from: range.from, to: range.to, stepMs }), ({ step }) => step);
  return Array.from(steps, ([step, rows]) => {
    const [from, to] = [Math.max(step, range.from), Math.min(step + stepMs, range.to)];
    const own = taken.filter(({ startedAt }) => startedAt >= from && startedAt < to);
    const used = own.flatMap((facts) => strataOf(facts, score));
    const sizes = STRATA.map((stratum) => sumOf(rows.map((row) => sizeOf(row, stratum))));
    const free = sizes.map((size, stratum) => Math.max(0, size - used.filter((each) => each === stratum).length));
    return { from, to, rows, sizes, free, taken: own };
  }).sort((a, b) => a.from - b.from);
}

export async function runsAt(frame: Frame, slice: Slice, ranks: Ranks): Promise<RunFacts[]> {
  if (ranks.flat().length === 0) return [];
  const stepMs = WIDTHS_MS.find((width) => width < slice.to - slice.from);
  if (!stepMs || sumOf(slice.sizes) <= FEW_RUNS * ranks.flat().length ** 0.5) return readAt(frame, slice, ranks);
  const found: RunFacts[] = [];
  let rest = ranks;
  for (const part of await slicesOf({ ...frame, taken: slice.taken }, slice, stepMs)) {
    const here = rest.map((own, stratum) => own.filter((rank) => rank >= 0 && rank < (part.free[stratum] ?? 0)));
    found.push(...(await runsAt(frame, part, here)));
    rest = rest.map((own, stratum) => own.map((rank) => rank - (part.free[stratum] ?? 0)));
  }
  return found;
}

async function readAt({ store, score }: Frame, { from, to, taken }: Slice, ranks: Ranks): Promise<RunFacts[]> {
  const [found, passed] = [[] as RunFacts[], STRATA.map(() => 0)];
  const excluded = new Set(taken.map(({ id }) => id));
  const { group, name, subject } = score;
  const limit = Math.max(...ranks.flat()) + 1;
  const query = { from, to, order: 'oldest' as const, scores: [[{ group, name, subject }]] };
  for await (const page of eachFacts(store, { ...query, limit: Math.min(Math.max(limit, FEW_RUNS), 1000) })) {
    for (const facts of page.filter(({ id }) => !excluded.has(id))) {
      for (const stratum of strataOf(facts, score)) {
        if (ranks[stratum]?.includes(passed[stratum] as number)) found.push(facts);
        (passed[stratum] as number)++;
      }
    }
    if (found.length === ranks.flat().length) break;
  }
  return found;
}
