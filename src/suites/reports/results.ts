import { grouped } from '../../core/grouped.js';
import { chanceOfAll, type Interval, meanInterval, meanOf } from '../../statistics/intervals.js';
import type { CaseResult } from '../result.js';
import {
  type CategoryShare,
  caseMeans,
  categoriesOf,
  type MetricSummary,
  passMeasure,
  type RunsByCase,
  type SimulationSummary,
  simulationOf,
  summarise,
} from './summary.js';

export interface ReportParts {
  name: string;
  /** The variant's name, when the suite has `targets`. */
  target?: string;
  results: readonly CaseResult[];
  /** How many runs the suite set out to make. The default is as many as there are results. */
  planned?: number;
  /** Failures that belong to no case. Any of them fails the gate. */
  errors?: readonly string[];
}

/** A report's figures as plain JSON. */
export interface Overview {
  name: string;
  /** Only when the suite has `targets`. */
  target?: string;
  runs: number;
  complete: boolean;
  passRate: number;
  passRateInterval: Interval;
  summary: Record<string, MetricSummary>;
  /** Ids of the cases with a run that did not pass. */
  failed: string[];
  flaky: string[];
  passHatK: Record<string, number>;
  passAtK: Record<string, number>;
  judgeCost: number;
  /** Only when a score gave categories. */
  categories?: Record<string, CategoryShare[]>;
  /** Only for simulated conversations. */
  simulation?: SimulationSummary;
}

/** A suite's name, followed by its variant's if it is one. */
export function titleOf({ name, target }: Pick<ReportParts, 'name' | 'target'>): string {
  return target === undefined ? name : `${name} [${target}]`;
}

/** The results of a suite, in the order of its cases, and the figures that follow from them. */
export class SuiteResults {
  readonly name: string;
  /** The variant's name, when the suite has `targets`. */
  readonly target: string | undefined;
  readonly results: readonly CaseResult[];
  readonly planned: number;
  readonly errors: readonly string[];
  /** The runs that did not pass. */
  readonly failures: readonly CaseResult[];
  /** The most runs that any case has. */
  readonly repeats: number;
  #cases: RunsByCase | undefined;

  constructor({ name, target, results, planned = results.length, errors = [] }: ReportParts) {
    this.name = name;
    this.target = target;
    this.results = results;
    this.planned = planned;
    this.errors = errors;
    this.failures = results.filter(({ passed }) => !passed);
    this.repeats = results.reduce((most, { repeat }) => Math.max(most, repeat + 1), 1);
  }

  /** False when the suite was stopped before its end. */
  get complete(): boolean {
    return this.results.length >= this.planned;
  }

  /** The runs of each case, by its id. */
  get cases(): RunsByCase {
    this.#cases ??= grouped(this.results, (result) => result.case.id);
    return this.#cases;
  }

  /** The share of runs that passed. */
  get passRate(): number {
    const { results, failures } = this;
    return results.length === 0 ? 0 : (results.length - failures.length) / results.length;
  }

  get passRateInterval(): Interval {
    return meanInterval(caseMeans(this, passMeasure));
  }

  /** By k, the chance that k runs of a case all pass. */
  get passHatK(): Record<string, number> {
    return this.#byK(chanceOfAll);
  }

  /** By k, the chance that at least one of k runs of a case passes. */
  get passAtK(): Record<string, number> {
    return this.#byK((passes, runs, k) => 1 - chanceOfAll(runs - passes, runs, k));
  }

  /** Ids of the cases that both passed and failed. */
  get flaky(): string[] {
    return this.#failedIds().filter((id) => this.cases.get(id)?.some(({ passed }) => passed));
  }

  /** What judges spent, in USD. It is no part of any run's cost. */
  get judgeCost(): number {
    let total = 0;
    for (const { scores } of this.results) for (const { cost = 0 } of scores) total += cost;
    return total;
  }

  /** How simulated conversations ended, and what their user cost. Undefined when there were none. */
  get simulation(): SimulationSummary | undefined {
    return simulationOf(this.results);
  }

  /** The share of each category, by score name. */
  get categories(): Record<string, CategoryShare[]> {
    return categoriesOf(this.results);
  }

  /** By score name. */
  summary(): Record<string, MetricSummary> {
    return summarise(this);
  }

  overview(): Overview {
    const { name, results, complete, passRate, passRateInterval, flaky, passHatK, passAtK, judgeCost } = this;
    const { target, categories } = this;
    const figures = { passRate, passRateInterval, summary: this.summary(), failed: this.#failedIds(), flaky };
    return {
      name,
      ...(target !== undefined && { target }),
      runs: results.length,
      complete,
      ...figures,
      passHatK,
      passAtK,
      judgeCost,
      ...(Object.keys(categories).length > 0 && { categories }),
      simulation: this.simulation,
    };
  }

  #failedIds(): string[] {
    return [...new Set(this.failures.map((result) => result.case.id))];
  }

  #byK(chance: (passes: number, runs: number, k: number) => number): Record<string, number> {
    if (this.cases.size === this.results.length) return this.results.length > 0 ? { 1: this.passRate } : {};
    const groups = [...this.cases.values()];
    const passes = groups.map((runs) => runs.reduce((count, { passed }) => count + Number(passed), 0));
    const fewest = groups.reduce((least, runs) => Math.min(least, runs.length), groups[0]?.length ?? 0);
    const chances: Record<string, number> = {};
    for (let k = 1; k <= fewest; k++) {
      chances[k] = meanOf(groups.map((runs, index) => chance(passes[index] as number, runs.length, k)));
    }
    return chances;
  }
}
