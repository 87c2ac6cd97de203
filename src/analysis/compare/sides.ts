// The runs of the two sides: when they ran, how many there are, and what the store's sums say of them.
import { OTHER } from '../../core/labels.js';
import { facetOf } from '../../core/run.js';
import { ceilTo, DAY_MS, floorTo, type Range } from '../../core/time.js';
import { totalOf } from '../../statistics/intervals.js';
import { countAll, edgeOf, narrowed, type RunScope } from '../../store/scopes.js';
import type { Aggregates, RunFacts, Store } from '../../store/store.js';
import { type ComparedPeriod, eachSide, forBothSides, type Pair } from './shapes.js';

/** Sums are by the minute, which is too coarse for fewer runs than this. */
const COUNTED_ONE_BY_ONE = 2000;
/** A shared period with less than this share of either side's runs is a mere handover. */
const LEAST_SHARE = 0.1;
const FEW_RUNS = 30;

/** Whether the sums tell apart all that a scope asks for. */
async function isSummable(store: Store, scope: RunScope): Promise<boolean> {
  const { from, to, model, dimensions = {}, tenant, userId, sessionId, sessionKey, outcome } = scope;
  if (tenant || userId || sessionId || sessionKey || outcome) return false;
  if (!model && Object.keys(dimensions).length === 0) return true;
  const facets = await store.facets({ from, to });
  const asked = Object.entries(facets.dimensions).filter(([name]) => Object.hasOwn(dimensions, name));
  return !(model && facets.model.includes(OTHER)) && !asked.some(([, values]) => values.includes(OTHER));
}

export class Sides {
  readonly #sums = new Map<string, Promise<Aggregates>>();
  /** Whether the sums tell the runs of the two sides from all others. */
  isSummable = false;

  private constructor(
    readonly store: Store,
    readonly by: string,
    readonly values: Pair<string>,
    private readonly scope: RunScope,
    /** From the first run of each side to its last. */
    readonly ranges: Pair<Range | null>,
  ) {}

  static async of(store: Store, by: string, values: Pair<string>, scope: RunScope): Promise<Sides> {
    const ranges = await forBothSides(async (side) => {
      const own = narrowed(scope, by, [values[side]]);
      const [first, last] = await Promise.all([edgeOf(store, own, 'oldest'), edgeOf(store, own, 'newest')]);
      return first && last ? { from: first.startedAt, to: Math.floor(last.startedAt) + 1 } : null;
    });
    const sides = new Sides(store, by, values, scope, ranges);
    if ((ranges.a || ranges.b) && (await isSummable(store, scope))) {
      sides.isSummable = !(await sides.#aggregate(sides.whole)).runs.some(({ label }) => label === OTHER);
    }
    return sides;
  }

  /** From the first run of either side to the last. */
  get whole(): Range {
    const ranges = [this.ranges.a, this.ranges.b].filter((range) => range !== null);
    return { from: Math.min(...ranges.map(({ from }) => from)), to: Math.max(...ranges.map(({ to }) => to)) };
  }

  query({ from, to }: Range, side?: 'a' | 'b'): RunScope {
    const values = side ? [this.values[side]] : Object.values(this.values);
    return { ...narrowed(this.scope, this.by, values), from, to };
  }

  split(runs: readonly RunFacts[]): Pair<RunFacts[]> {
    return eachSide((side) => runs.filter((run) => facetOf(run, this.by) === this.values[side]));
  }

  async sums(range: Range): Promise<Pair<Aggregates>> {
    const { runs, verdicts } = await this.#aggregate(range);
    return eachSide((side) => ({
      runs: runs.filter(({ label }) => label === this.values[side]),
      verdicts: verdicts.filter(({ label }) => label === this.values[side]),
    }));
  }

  #aggregate(range: Range): Promise<Aggregates> {
    // Where nothing lies beyond an end, whole days give the same sums from far fewer rows.
    const { whole, scope, by, values } = this;
    const from = range.from > whole.from ? range.from : Math.max(floorTo(range.from, DAY_MS), scope.from ?? 0);
    const to = range.to < whole.to ? range.to : Math.min(ceilTo(range.to, DAY_MS), scope.to ?? Infinity);
    const { agent, service, version, model, dimensions } = narrowed(scope, by, [values.a, values.b, OTHER]);
    const query = { agent, service, version, model, dimensions, from, to, by, stepMs: 100_000 * DAY_MS };
    const sums = this.#sums.get(`${from} ${to}`) ?? this.store.aggregate(query);
    this.#sums.set(`${from} ${to}`, sums);
    return sums;
  }

  count(range: Range): Promise<Pair<number>> {
    return forBothSides(async (side) => {
      const rows = this.isSummable ? (await this.sums(range))[side].runs : [];
      const summed = totalOf(rows, 'runs');
      return summed > COUNTED_ONE_BY_ONE ? summed : countAll(this.store, this.query(range, side));
    });
  }

  /** The period in which both ran, unless that is a handover or rests on a few strays. Both must have runs. */
  async period(): Promise<{ period: ComparedPeriod; runs: Pair<number>; all: Pair<number> }> {
    const { a, b } = this.ranges as Pair<Range>;
    const shared = { from: Math.max(a.from, b.from), to: Math.min(a.to, b.to) };
    const all = await this.count(this.whole);
    const runs = shared.from < shared.to ? await this.count(shared) : { a: 0, b: 0 };
    const isSliver = eachSide((side) => runs[side] < LEAST_SHARE * all[side]);
    const isStray = (own: 'a' | 'b', other: 'a' | 'b'): boolean =>
      runs[own] === 0 || (isSliver[own] && runs[own] < FEW_RUNS && runs[own] < LEAST_SHARE * runs[other]);
    const isShared = !(isSliver.a && isSliver.b) && !isStray('a', 'b') && !isStray('b', 'a');
    return { period: { ...(isShared ? shared : this.whole), isShared }, runs: isShared ? runs : all, all };
  }
}
