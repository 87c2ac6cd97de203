// Several reports on the same cases, side by side. Each is held against the first, case by case.
import { grouped } from '../../core/grouped.js';
import { differenceInterval, type Interval, meanOf } from '../../statistics/intervals.js';
import type { CaseResult, FailureKind } from '../result.js';
import { type Comparison, compareReports, type Difference, PASS_RATE, ROUNDING } from './compare.js';
import type { Checked } from './gate.js';
import type { SuiteResults } from './results.js';
import { type Measure, meanIn, measureOf, talliesOf } from './summary.js';

export interface Column {
  label: string;
  report: SuiteResults;
  /** Whether its gate passed. Null if it had none. */
  ok: boolean | null;
}

/** The mean of one variant, and its paired difference from the first. */
export interface FigureCell extends Pick<Difference, 'change' | 'interval'> {
  mean: number | null;
  /** Null unless the interval leaves out zero. */
  verdict: 'better' | 'worse' | null;
}

export interface FigureRow {
  name: string;
  unit: 'score' | 'usd' | 'ms';
  cells: FigureCell[];
}

export interface CaseCell {
  passes: number;
  runs: number;
  /** Null if every run passed. It is `agent` if any run failed by the agent's fault. */
  failure: FailureKind | null;
  /** Of the row's score. */
  value: number | null;
}

/** In the order of the table. */
const CASE_KINDS = ['passes differ', 'scores differ', 'all fail', 'all pass'] as const;

export interface CaseLine {
  id: string;
  kind: (typeof CASE_KINDS)[number];
  /** Where only the scores differ, the one that differs most. */
  score: string | null;
  /** Null where a variant did not run the case. */
  cells: (CaseCell | null)[];
}

export interface VariantTable {
  name: string;
  /** `fixed` and `broke` count cases, against the first variant. */
  variants: (Omit<Column, 'report'> & { fixed: number; broke: number })[];
  figures: FigureRow[];
  cases: CaseLine[];
  notes: string[];
}

type Usage = Record<'cost' | 'latencyMs', Pick<Difference, 'baseline' | 'current' | 'change' | 'interval' | 'pairs'>>;

/** `differenceInterval` is for values from -1 to 1, so dollars and milliseconds are scaled to that. */
function scaledInterval(changes: readonly number[]): Interval | null {
  const largest = changes.reduce((most, each) => Math.max(most, Math.abs(each)), 0);
  if (largest < ROUNDING || changes.length < 2) return null;
  // With room to spare, so that the ends are not cut off.
  const scale = 10 * largest;
  const [low, high] = differenceInterval(changes.map((change) => change / scale));
  return [low * scale, high * scale];
}

function usageOf(first: SuiteResults, other: SuiteResults, key: keyof Usage): Usage[keyof Usage] {
  const mean = (runs: readonly CaseResult[] = []): number | null =>
    meanIn(runs, (run) => run[key] ?? undefined) ?? null;
  const changes = Array.from(other.cases).flatMap(([id, runs]) => {
    const [from, to] = [mean(first.cases.get(id)), mean(runs)];
    return from === null || to === null ? [] : [to - from];
  });
  const change = changes.length > 0 ? meanOf(changes) : null;
  const [baseline, current] = [mean(first.results), mean(other.results)];
  return { baseline, current, change, interval: scaledInterval(changes), pairs: changes.length };
}

/** A comparison that also has the cost and the latency of a run. */
export function compareVariants(first: SuiteResults, other: SuiteResults): Comparison & Usage {
  const [cost, latencyMs] = [usageOf(first, other, 'cost'), usageOf(first, other, 'latencyMs')];
  return { ...compareReports(first, other), cost, latencyMs };
}

function figureOf(
  name: string,
  unit: FigureRow['unit'],
  differences: readonly (Usage[keyof Usage] | undefined)[],
  lowerIsBetter: boolean,
): FigureRow {
  const cells = differences.map((difference, column): FigureCell => {
    const { change = null, interval = null } = (column > 0 && difference) || {};
    const [rose, fell] = interval ? [interval[0] > 0, interval[1] < 0] : [];
    const verdict = rose || fell ? (rose === lowerIsBetter ? 'worse' : 'better') : null;
    return { mean: difference?.current ?? null, change, interval, verdict };
  });
  return { name: lowerIsBetter && unit === 'score' ? `${name} (lower is better)` : name, unit, cells };
}

function figuresOf(comparisons: readonly (Comparison & Usage)[]): FigureRow[] {
  const byName = grouped(
    comparisons.flatMap(({ differences }) => differences),
    ({ name }) => name,
  );
  const scores = Array.from(byName, ([name, all]) => {
    const differences = comparisons.map((each) => each.differences.find((difference) => difference.name === name));
    const lowerIsBetter = all.some((each) => each.lowerIsBetter);
    return figureOf(name, 'score', differences, lowerIsBetter);
  });
  const [cost, latency] = [comparisons.map((each) => each.cost), comparisons.map((each) => each.latencyMs)];
  return [...scores, figureOf('cost per run', 'usd', cost, true), figureOf('mean latency', 'ms', latency, true)];
}

function spreadOf(values: readonly (number | undefined)[]): number {
  const known = values.filter((value) => value !== undefined);
  const spread = Math.max(...known) - Math.min(...known);
  return spread > ROUNDING ? spread : 0;
}

function cellOf(runs: readonly CaseResult[], value: number | undefined): CaseCell {
  const failures = runs.flatMap(({ failure }) => failure ?? []);
  const failure = failures.includes('agent') ? 'agent' : (failures[0] ?? null);
  return { passes: runs.filter(({ passed }) => passed).length, runs: runs.length, failure, value: value ?? null };
}

/** Those on which the variants differ come first: by whether they pass, then by a score, the widest gap on top. */
function casesOf(reports: readonly SuiteResults[]): CaseLine[] {
  const measures = reports.map(({ results }) => {
    const tallies = Array.from(talliesOf(results));
    return new Map<string, Measure>(
      tallies.map(([name, each]) => [name, measureOf(name, each.version, each.lowerIsBetter)]),
    );
  });
  const lines = Array.from(new Set(reports.flatMap(({ cases }) => [...cases.keys()])), (id) => {
    const all = reports.map(({ cases }) => cases.get(id));
    const shares = all.map((runs) => runs && meanOf(runs.map(({ passed }) => Number(passed))));
    let widest = { spread: spreadOf(shares), score: null as string | null, values: [] as (number | undefined)[] };
    const passesDiffer = widest.spread > 0;
    const names = passesDiffer
      ? []
      : all.flatMap((runs = []) => runs.flatMap(({ scores }) => scores.map(({ name }) => name)));
    for (const score of new Set(names)) {
      const values = all.map((runs = [], column) => meanIn(runs, measures[column]?.get(score) ?? (() => undefined)));
      if (spreadOf(values) > widest.spread) widest = { spread: spreadOf(values), score, values };
    }
    const { spread, score, values } = widest;
    const alike = shares.includes(1) ? 'all pass' : 'all fail';
    const kind: CaseLine['kind'] = passesDiffer ? 'passes differ' : score === null ? alike : 'scores differ';
    const cells = all.map((runs, column) => (runs ? cellOf(runs, values[column]) : null));
    return { spread, rank: CASE_KINDS.indexOf(kind), line: { id, kind, score, cells } };
  });
  return lines.sort((a, b) => a.rank - b.rank || b.spread - a.spread).map(({ line }) => line);
}

export function variantTableOf(name: string, columns: readonly Column[]): VariantTable {
  const reports = columns.map(({ report }) => report);
  const comparisons = reports.map((report) => compareVariants(reports[0] as SuiteResults, report));
  const variants = columns.map(({ label, ok }, column) => {
    const { fixed, broke } = comparisons[column] as Comparison;
    return { label, ok, fixed: fixed.length, broke: broke.length };
  });
  const redefined = comparisons.flatMap(({ differences }) => differences.filter((each) => each.redefined));
  const notes = Array.from(new Set(redefined.map((each) => `${each.name} is not defined alike in all of them`)));
  if (comparisons.some(({ added, removed }) => added.length + removed.length > 0))
    notes.push(`they did not all run the same cases, so go by the paired differences and not by the ${PASS_RATE}`);
  const isCostPartial = ({ results }: SuiteResults): boolean =>
    new Set(results.map(({ cost }) => cost === null)).size > 1;
  if (reports.some(isCostPartial)) notes.push('the cost of some runs is unknown, and the means leave those out');
  return { name, variants, figures: figuresOf(comparisons), cases: casesOf(reports), notes };
}

/** A table for each suite that ran more than one variant. */
export function variantTablesOf(all: readonly Checked[]): VariantTable[] {
  const ran = all.filter(({ report }) => report.target !== undefined && report.results.length > 0);
  return Array.from(grouped(ran, ({ report }) => report.name))
    .filter(([, variants]) => variants.length > 1)
    .map(([name, variants]) =>
      variantTableOf(
        name,
        variants.map(({ report, gate }) => ({ label: report.target as string, report, ok: gate.ok })),
      ),
    );
}
