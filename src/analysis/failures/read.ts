// Reads the failing runs of a range, or an even sample of very many, and a sample of the others to hold them against.
import { OUTCOMES } from '../../core/run.js';
import { sumOf } from '../../statistics/intervals.js';
import { countAll } from '../../store/scopes.js';
import { eachRun, type RunQuery, type Store } from '../../store/store.js';
import { type ScoreName, type SeenRun, seenRunOf } from './runs.js';
import type { Totals } from './shapes.js';

export interface Bounds {
  /** Every failing run is read in a range of up to this many runs, and in any range with up to `failing` of them. */
  runs: number;
  failing: number;
  /** About how many failing runs are read otherwise. */
  sample: number;
  /** About how many runs are read to compare them with. */
  others: number;
}

export const BOUNDS: Bounds = { runs: 20_000, failing: 2000, sample: 1000, others: 500 };

/** A first count takes one run in so many. */
const GLANCE = { runs: 512, failing: 64 };
const ENOUGH_RUNS = 20;
const PAGE = 5000;

export interface Reading {
  /** Newest first. */
  runs: SeenRun[];
  sides: Totals[];
  isSample: boolean;
  /** The number of all runs is an estimate. */
  isRough: boolean;
}

async function countOf(store: Store, query: RunQuery): Promise<number> {
  return (await countAll(store, query)) * (query.oneIn ?? 1);
}

/** A query cannot say "or" between an outcome and a verdict. The two overlap. */
function failingQueries(scope: RunQuery, score: ScoreName | undefined): RunQuery[] {
  const failed: RunQuery = { ...scope, scores: [...(scope.scores ?? []), [{ ...score, result: 'failed' }]] };
  const outcome = (scope.outcome ?? OUTCOMES).filter((each) => each !== 'success');
  return score || outcome.length === 0 ? [failed] : [failed, { ...scope, outcome }];
}

/** Of the largest query. A closer look is taken only where the first found too few runs to tell. */
async function roughCountOf(store: Store, queries: readonly RunQuery[]): Promise<number> {
  const first = await countOf(store, { ...queries[0], oneIn: GLANCE.runs });
  const isEnough = first >= ENOUGH_RUNS * GLANCE.runs;
  const closer = queries.slice(isEnough ? 1 : 0).map((query) => countOf(store, { ...query, oneIn: GLANCE.failing }));
  return Math.max(isEnough ? first : 0, ...(await Promise.all(closer)));
}

const everyNth = (count: number, wanted: number): number | undefined =>
  count > wanted ? Math.ceil(count / wanted) : undefined;

/** `sides` has one query, or one for each side. */
export async function readRuns(
  store: Store,
  sides: readonly RunQuery[],
  score: ScoreName | undefined,
  bounds: Bounds,
): Promise<Reading> {
  const roughly = await Promise.all(sides.map((scope) => countOf(store, { ...scope, oneIn: GLANCE.runs })));
  // The glance may be off by a few of its steps, which must not cost an exact count.
  const isLarge = sumOf(roughly) > bounds.runs * 1.1;
  const reading: Reading = { runs: [], sides: [], isSample: false, isRough: false };

  for (const [side, scope] of sides.entries()) {
    const queries = failingQueries(scope, score);
    const isCounted = !isLarge || (roughly[side] as number) < bounds.runs / 5;
    const total = isCounted ? await countOf(store, scope) : (roughly[side] as number);
    const expected = isLarge ? await roughCountOf(store, queries) : 0;
    reading.isRough ||= !isCounted;
    const oneIn =
      expected > bounds.failing / sides.length ? everyNth(expected, bounds.sample / sides.length) : undefined;
    reading.isSample ||= oneIn !== undefined;

    const failing = new Map<string, SeenRun>();
    for (const query of queries) {
      for await (const found of eachRun(store, { ...query, oneIn, limit: PAGE })) {
        if (!failing.has(found.run.id)) failing.set(found.run.id, seenRunOf(found, score));
      }
    }
    const others: SeenRun[] = [];
    const othersOneIn = everyNth(total, bounds.others / sides.length);
    for await (const found of eachRun(store, { ...scope, oneIn: othersOneIn, limit: PAGE })) {
      const run = failing.has(found.run.id) ? undefined : seenRunOf(found, score);
      if (run && !run.isFailing) others.push(run);
    }

    const failures = failing.size * (oneIn ?? 1);
    const passes = Math.max(others.length, total - failures);
    for (const run of failing.values()) reading.runs.push(Object.assign(run, { side, weight: oneIn ?? 1 }));
    for (const run of others) reading.runs.push(Object.assign(run, { side, weight: passes / others.length }));
    reading.sides.push({ runs: failures + passes, failing: failures });
  }
  reading.runs.sort((a, b) => b.startedAt - a.startedAt || (a.id < b.id ? 1 : -1));
  return reading;
}
