import { AaaError } from '../core/errors.js';
import { checked } from '../core/options.js';
import type { ScoreSink } from '../sinks/sink.js';
import { type Comparison, compareReports } from './reports/compare.js';
import type { ExportOptions } from './reports/export.js';
import {
  checkGate,
  fallsIn,
  type Gate,
  gateOptions,
  type Regression,
  type RegressionOptions,
  regressionOptions,
} from './reports/gate.js';
import { junitOf } from './reports/junit.js';
import { markdownOf } from './reports/markdown.js';
import { savedFor } from './reports/pairing.js';
import { SuiteResults, titleOf } from './reports/results.js';
import { parseSaved, pathOf, readSaved, type SavedReport, savedReport, saveReports } from './reports/saved.js';
import { failureLines, terminalOf } from './reports/terminal.js';

/** A report, the path of a saved one, or that file's JSON. */
export type Baseline = EvalReport | SavedReport | string | URL;

export interface GateOptions extends RegressionOptions {
  /** From 0 to 1. The default is 1. */
  minPassRate?: number;
  baseline?: Baseline;
}

/** The results of a suite, with the ways to gate, compare, show and save them. */
export class EvalReport extends SuiteResults {
  /** Reads a saved report. `name` and `target` choose among the suites and variants of a file that has several. */
  static load(source: Baseline, name?: string, target?: string): EvalReport {
    if (source instanceof EvalReport) return source;
    const isFile = typeof source === 'string' || source instanceof URL;
    const label = isFile ? pathOf(source) : 'The baseline';
    const suites = isFile ? readSaved(source) : parseSaved(source, label);
    return new EvalReport(savedFor({ name, target }, suites, label, true));
  }

  compare(baseline: Baseline): Comparison {
    return compareReports(this.#baseline(baseline), this);
  }

  /** The means that fell or vanished since the baseline, the pass rate among them. */
  regressions(baseline: Baseline, options: RegressionOptions = {}): Regression[] {
    const falls = fallsIn(this.compare(baseline), checked(regressionOptions, options, 'regressions()'));
    return [...falls.regressions, ...falls.undecided];
  }

  /** What `assertOk` would decide, without throwing. */
  check(options: GateOptions = {}): Gate {
    const { baseline, ...settings } = checked(gateOptions, options, 'The gate');
    return checkGate(this, baseline === undefined ? null : this.#baseline(baseline as Baseline), settings);
  }

  /** Throws an `AssertionError` that lists the failing cases, or an `AaaError` when the gate cannot be applied. */
  assertOk(options: GateOptions = {}): void {
    const { ok, problems, undecidable } = this.check(options);
    if (undecidable) throw undecidable;
    if (ok) return;
    const { AssertionError } = process.getBuiltinModule('node:assert');
    throw new AssertionError({ message: failureLines(this, problems).join('\n'), stackStartFn: this.assertOk });
  }

  save(file: string | URL): void {
    saveReports(file, [this]);
  }

  /** What `save` writes. */
  toJSON(): SavedReport {
    return savedReport([this]);
  }

  toJunit(options: GateOptions = {}): string {
    return junitOf([{ report: this, gate: this.check(options) }]);
  }

  /** With options, it also gives the gate's verdict and the comparison with the baseline. */
  toMarkdown(options?: GateOptions): string {
    return markdownOf(this, options ? this.check(options) : null);
  }

  override toString(options?: GateOptions): string {
    return terminalOf(this, options ? this.check(options) : null);
  }

  /** Sends the scores to sinks, with the suite's name as their group, and the spans to those that forward spans. */
  async export(sinks: readonly ScoreSink[], options: ExportOptions = {}): Promise<void> {
    await (await import('./reports/export.js')).exportReport(this, sinks, options);
  }

  #baseline(source: Baseline): EvalReport {
    return usableBaseline(EvalReport.load(source, this.name, this.target));
  }
}

export function usableBaseline(baseline: EvalReport): EvalReport {
  if (baseline.complete && baseline.results.length > 0) return baseline;
  const message = `The baseline of "${titleOf(baseline)}" is from a run that did not finish. Save one from a whole run.`;
  throw new AaaError('invalid_report', { message });
}
