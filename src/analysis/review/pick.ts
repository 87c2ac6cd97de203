// Finds runs by their rank in time. The sums narrow each down to a minute, so that few runs are read.
import { grouped } from '../../core/grouped.js';
import { DAY_MS, HOUR_MS, MINUTE_MS, type Range } from '../../core/time.js';
import { sumOf } from '../../statistics/intervals.js';
import { eachFacts, type RunFacts, type StepOfVerdicts, type Store } from '../../store/store.js';
import { isInMean, isOf, type ScoreId, STRATA, type Stratum, sizeOf, stratumOf, sumsOf } from './score.js';

const WIDTHS_MS = [DAY_MS, HOUR_MS, 10 * MINUTE_MS, MINUTE_MS];
/** Reading this many runs costs about as much as asking for narrower sums. */
const FEW_RUNS = 100;
const READS_AT_ONCE = 30;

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

export interface Wanted {
  slice: Slice;
  ranks: Ranks;
}

function strataOf({ verdicts }: RunFacts, score: ScoreId): Stratum[] {
  return verdicts.filter((verdict) => isOf(score, verdict) && isInMean(verdict)).map(stratumOf);
}

/** The steps of some ranges that have verdicts. The ranges are in order and share no step, and each gets its own list. */
export async function slicesOf(
  { store, score, taken }: Frame,
  ranges: readonly Range[],
  stepMs: number,
): Promise<Slice[][]> {
  const parts = ranges.map(({ from, to }) => ({ from, to }));
  const [first, last] = [parts[0], parts.at(-1)];
  if (!first || !last) return [];
  const sums = await sumsOf(store, score, { from: first.from, to: last.to, parts, stepMs });
  const steps = [...grouped(sums, ({ step }) => step)].sort(([a], [b]) => a - b);
  return parts.map((range) => {
    const inRange = taken.filter(({ startedAt }) => startedAt >= range.from && startedAt < range.to);
    return steps.flatMap(([step, rows]) => {
      const [from, to] = [Math.max(step, range.from), Math.min(step + stepMs, range.to)];
      if (from >= to) return [];
      const own = inRange.filter(({ startedAt }) => startedAt >= from && startedAt < to);
      const used = own.flatMap((facts) => strataOf(facts, score));
      const sizes = STRATA.map((stratum) => sumOf(rows.map((row) => sizeOf(row, stratum))));
      const free = sizes.map((size, stratum) => Math.max(0, size - used.filter((each) => each === stratum).length));
      return { from, to, rows, sizes, free, taken: own };
    });
  });
}

const countOf = ({ ranks }: Wanted): number => ranks.flat().length;

/** Hands the ranks in a slice on to its parts. */
function sharedOut(ranks: Ranks, parts: readonly Slice[]): Wanted[] {
  let rest = ranks;
  return parts.map((slice) => {
    const here = rest.map((own, stratum) => own.filter((rank) => rank >= 0 && rank < (slice.free[stratum] ?? 0)));
    rest = rest.map((own, stratum) => own.map((rank) => rank - (slice.free[stratum] ?? 0)));
    return { slice, ranks: here };
  });
}

/** The slices are in order. All are narrowed together, so the store is asked for sums once for each width. */
export async function runsAt(frame: Frame, all: readonly Wanted[]): Promise<RunFacts[]> {
  let wanted = all.filter(countOf);
  for (const stepMs of WIDTHS_MS) {
    const wide = wanted
      .filter((each) => sumOf(each.slice.sizes) > FEW_RUNS * countOf(each) ** 0.5)
      .flatMap(({ slice }) => (stepMs < slice.to - slice.from ? slice : []));
    const parts = await slicesOf(frame, wide, stepMs);
    wanted = wanted.flatMap((each) => {
      const own = parts[wide.indexOf(each.slice)];
      return own ? sharedOut(each.ranks, own).filter(countOf) : each;
    });
  }
  const found: RunFacts[] = [];
  while (wanted.length > 0) {
    const reads = wanted.splice(0, READS_AT_ONCE).map(({ slice, ranks }) => readAt(frame, slice, ranks));
    found.push(...(await Promise.all(reads)).flat());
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
