// Sums over runs and current verdicts by minute, hour and day, so that a view of any range reads few rows. They hold no
// content and name no user, session or tenant. An erased run's dimensions leave them.
import { OTHER } from '../../core/labels.js';
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../core/time.js';
import { admitCategory } from '../labels.js';
import { SUMS, type VerdictSums } from '../store.js';
import { countedCategory, countedStatus, weightOf } from '../sums.js';
import { counts, type VerdictRow } from '../verdicts.js';
import { LabelSets } from './label-sets.js';
import type { RunRow } from './run-rows.js';
import type { Sql } from './statements.js';

/** Each divides the one before it. */
export const WIDTHS_MS = [DAY_MS, HOUR_MS, MINUTE_MS] as const;
const CATEGORIES = `SELECT DISTINCT category FROM verdict_rollups
  WHERE width = ${DAY_MS} AND bucket = ? AND group_name = ? AND name = ? AND category NOT IN ('', '${OTHER}')`;

const ADD_RUNS = `INSERT INTO run_rollups VALUES (?, ?, ?, ?, ?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET count = count + excluded.count`;
const ADD_VERDICTS = `INSERT INTO verdict_rollups VALUES (${Array(26).fill('?').join()})
  ON CONFLICT DO UPDATE SET ${SUMS.map((sum) => `${sum} = ${sum} + excluded.${sum}`).join()},
    lowest = min(lowest, excluded.lowest)`;
const DROP_EMPTY = ['run_rollups', 'verdict_rollups'].map(
  (table) => `DELETE FROM ${table} WHERE (width, bucket, agent, service, version, label_set) = (?, ?, ?, ?, ?, ?)
    AND count = 0`,
);

/** 1 counts something in, and -1 takes it back. */
type Sign = 1 | -1;

interface Slice {
  minute: number;
  names: (string | number)[];
  outcomes: Map<string, number>;
  /** By a score's name. There is more than one tally only when they differ in what `isAlike` compares. */
  tallies: Map<string, Tally[]>;
  hasShrunk: boolean;
}

interface Tally extends VerdictSums {
  /** One of its verdicts. */
  sample: VerdictRow;
  /** No value is below it. It stays when a verdict is taken back, which only costs a search some time. */
  lowest: number;
}

function entryOf<Value>(map: Map<string, Value>, key: string, create: () => Value): Value {
  return map.get(key) ?? (map.set(key, create()).get(key) as Value);
}

function isAlike(a: VerdictRow, b: VerdictRow): boolean {
  return (
    a.group === b.group &&
    a.version === b.version &&
    a.status === b.status &&
    a.code === b.code &&
    a.lowerIsBetter === b.lowerIsBetter &&
    a.subject === b.subject &&
    a.source === b.source &&
    a.picked === b.picked &&
    countedCategory(a) === countedCategory(b)
  );
}

/**
 * Adds up one transaction's changes in memory, so that each rollup is written once for all of them. Tell it of each row
 * that comes, goes or moves, and write it in the same transaction.
 */
export class RollupBatch {
  readonly #slices = new Map<string, Slice>();
  #last: { run: RunRow; slice: Slice } | undefined;
  readonly #categories = new Map<string, Set<string>>();
  readonly #labels: LabelSets;

  constructor(private readonly sql: Sql) {
    this.#labels = new LabelSets(sql);
  }

  /** Sets a row's `labelSet`, before it is stored. */
  labelled(run: RunRow): RunRow {
    run.labelSet = this.#labels.idOf(run);
    return run;
  }

  /** Sets a verdict's `isOtherCategory`, before it is stored as current. */
  labelCategory(run: RunRow, verdict: VerdictRow): void {
    const { group, name, category } = verdict;
    if (!category) return;
    const key = [floorTo(run.startedAt, DAY_MS), group, name];
    const read = (): Set<string> => new Set(this.sql<string>(CATEGORIES).pluck().all(key));
    const known = entryOf(this.#categories, key.join('\n'), read);
    verdict.isOtherCategory = !admitCategory(known, category);
  }

  countWhole(run: RunRow, verdicts: readonly VerdictRow[], sign: Sign): void {
    this.countRun(run, sign);
    for (const verdict of verdicts) this.countVerdict(run, verdict, sign);
  }

  countRun(run: RunRow, sign: Sign): void {
    this.#labels.count(run.labelSet, sign);
    if (run.withdrawn || run.contentRevision === 0) return;
    const { outcomes } = this.#sliceOf(run, sign);
    outcomes.set(run.outcome ?? '', (outcomes.get(run.outcome ?? '') ?? 0) + sign);
  }

  countVerdict(run: RunRow, verdict: VerdictRow, sign: Sign): void {
    if (!counts(run, verdict)) return;
    const { name, value, passed, cost = 0 } = verdict;
    const tallies = entryOf(this.#sliceOf(run, sign).tallies, name, () => []);
    let tally = tallies.find(({ sample }) => isAlike(sample, verdict));
    if (!tally) {
      const sums = { count: 0, passes: 0, failures: 0, cost: 0, weight: 0, w: 0, wv: 0, ww: 0, wwv: 0, wwvv: 0 };
      tally = { ...sums, sample: verdict, lowest: 1 };
      tallies.push(tally);
    }
    tally.count += sign;
    tally.cost += sign * cost;
    if (passed !== null) tally[passed ? 'passes' : 'failures'] += sign;
    const weight = weightOf(verdict);
    tally.weight += sign * weight;
    if (value === null) return;
    tally.w += sign * weight;
    tally.wv += sign * weight * value;
    tally.ww += sign * weight * weight;
    tally.wwv += sign * weight * weight * value;
    tally.wwvv += sign * (weight * value) ** 2;
    tally.lowest = Math.min(tally.lowest, value);
  }

  write(): void {
    this.#labels.write();
    const { sql } = this;
    const [addRuns, addVerdicts] = [sql(ADD_RUNS), sql(ADD_VERDICTS)];
    for (const { minute, names, outcomes, tallies, hasShrunk } of this.#slices.values()) {
      for (const width of WIDTHS_MS) {
        const slice = [width, floorTo(minute, width), ...names];
        for (const [outcome, count] of outcomes) addRuns.run(slice, outcome, count);
        for (const tally of [...tallies.values()].flat()) {
          const { group, name, version, lowerIsBetter = false, subject, source } = tally.sample;
          const kind = [...countedStatus(tally.sample), +lowerIsBetter, subject, source, countedCategory(tally.sample)];
          const sums = SUMS.map((sum) => tally[sum]);
          addVerdicts.run(slice, group, name, version, kind, sums, tally.lowest);
        }
        if (hasShrunk) for (const drop of DROP_EMPTY) sql(drop).run(slice);
      }
    }
  }

  #sliceOf(run: RunRow, sign: Sign): Slice {
    if (this.#last?.run !== run) {
      const [minute, names] = [
        floorTo(run.startedAt, MINUTE_MS),
        [run.agent ?? '', run.service ?? '', run.version ?? '', run.labelSet],
      ];
      const create = (): Slice => ({ minute, names, outcomes: new Map(), tallies: new Map(), hasShrunk: false });
      this.#last = { run, slice: entryOf(this.#slices, JSON.stringify([minute, names]), create) };
    }
    if (sign < 0) this.#last.slice.hasShrunk = true;
    return this.#last.slice;
  }
}
