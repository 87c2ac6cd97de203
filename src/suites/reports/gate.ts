import { z } from 'zod';
import { AaaError } from '../../core/errors.js';
import { fraction, percent, range, signed } from '../../core/figures.js';
import { counted } from '../../core/wording.js';
import {
  type Comparison,
  compareReports,
  type Difference,
  PASS_RATE,
  ROUNDING,
  type WorseCase,
  worseCases,
} from './compare.js';
import { type SuiteResults, titleOf } from './results.js';

const share = z.number('expected a number from 0 to 1').min(0).max(1, 'expected a share from 0 to 1, such as 0.9');

export const regressionOptions = z.strictObject({
  /** The largest fall in a mean or in the pass rate that is let through. */
  tolerance: share.default(0.02),
  /** Counts a fall only if its 95% interval lies wholly below zero. */
  beyondNoise: z.boolean().default(false),
});
export type RegressionOptions = z.input<typeof regressionOptions>;

export const gateOptions = regressionOptions.extend({
  minPassRate: share.default(1),
  baseline: z.unknown().optional(),
});
export type GateSettings = Omit<z.output<typeof gateOptions>, 'baseline'>;

export interface Regression extends Difference {
  message: string;
}

/** Whether a report may go through, and why not. */
export interface Gate {
  ok: boolean;
  problems: string[];
  /** Worth knowing, though they fail nothing. */
  notes: string[];
  comparison: Comparison | null;
  /** The cases behind a score that regressed, the largest loss first. Those that broke are in the comparison. */
  worse: WorseCase[];
  /** Why the report cannot be held against the gate at all. It is also the first of the problems. */
  undecidable: AaaError | null;
}

export interface Checked {
  report: SuiteResults;
  gate: Gate;
}

/** With fewer, only a fall in nearly every case can stand out from noise. */
const ENOUGH_PAIRS = 10;

/** Easy new cases can hide a fall in the old ones, and dropping cases can make one, so both views count. */
function fallIn(
  { name, baseline, current, change, pairs, lowerIsBetter }: Difference,
  tolerance: number,
): string | null {
  if (baseline === null) return null;
  if (current === null) return `${name} is in the baseline but was not scored`;
  const show = (value: number): string => (name === PASS_RATE ? percent(value) : fraction(value));
  const [worse, moved] = lowerIsBetter ? [1, 'rose'] : [-1, 'fell'];
  if (worse * (current - baseline) > tolerance + ROUNDING)
    return `${name} ${moved} from ${show(baseline)} to ${show(current)}`;
  if (change === null || worse * change <= tolerance + ROUNDING) return null;
  return `${name} ${moved} by ${show(worse * change)} on the ${counted(pairs, 'case')} shared with the baseline`;
}

interface Falls {
  regressions: Regression[];
  withinNoise: string[];
  undecided: Regression[];
}

export function fallsIn({ differences }: Comparison, options: z.output<typeof regressionOptions>): Falls {
  const falls: Falls = { regressions: [], withinNoise: [], undecided: [] };
  for (const difference of differences) {
    const message = fallIn(difference, options.tolerance);
    if (message === null) continue;
    const { current, change, interval, pairs, lowerIsBetter } = difference;
    const evidence = interval && `${message} (change ${signed(change ?? 0)}, 95% interval ${range(interval, signed)})`;
    if (!options.beyondNoise || current === null) falls.regressions.push({ ...difference, message });
    else if (evidence && (lowerIsBetter ? interval[0] > 0 : interval[1] < 0))
      falls.regressions.push({ ...difference, message: evidence });
    else if (pairs >= ENOUGH_PAIRS) falls.withinNoise.push(`${evidence}, which is within noise`);
    else falls.undecided.push({ ...difference, message: `${message}, and ${tooFew(pairs)}` });
  }
  return falls;
}

function tooFew(pairs: number): string {
  return `${counted(pairs, 'case')} shared with the baseline ${pairs === 1 ? 'is' : 'are'} too few to tell a fall from noise`;
}

/** A check such as `tools.length && isRight` gives 0 where its writer meant false. */
function zeroForFalseIn(results: SuiteResults['results']): string | undefined {
  const [passing, zero] = [new Set<string>(), new Set<string>()];
  for (const result of results) {
    for (const { name, value, passed, lowerIsBetter } of result.scores) {
      if (passed) passing.add(name);
      else if (result.passed && value === 0 && !lowerIsBetter) zero.add(name);
    }
  }
  return [...zero].find((name) => passing.has(name));
}

function whyUndecidable(report: SuiteResults, minPassRate: number): AaaError | null {
  const [name, { results }] = [titleOf(report), report];
  if (results.length === 0) return new AaaError('no_cases', { message: `"${name}" has no results to check.` });
  const passes = results.filter(({ passed }) => passed);
  if (minPassRate === 0 || passes.length === 0) return null;
  const mixed = zeroForFalseIn(results);
  if (mixed !== undefined) {
    const message = `${mixed} passed some runs of "${name}" and gave others a bare 0, which fails nothing. Have it return false, or give it a threshold.`;
    return new AaaError('no_pass_fail_metric', { message });
  }
  if (passes.some(({ scores }) => scores.some(({ passed }) => passed !== null))) return null;
  const message = `No metric of "${name}" says pass or fail, so its pass rate means nothing. Give a metric a threshold, or set the minimum pass rate to 0 and gate on a baseline.`;
  return new AaaError('no_pass_fail_metric', { message });
}

export function checkGate(report: SuiteResults, baseline: SuiteResults | null, settings: GateSettings): Gate {
  const { results, planned, passRate, errors } = report;
  const { minPassRate, beyondNoise } = settings;
  const problems: string[] = [];
  const notes: string[] = [];
  let worse: WorseCase[] = [];
  let undecidable = report.complete ? whyUndecidable(report, minPassRate) : null;

  if (!report.complete) problems.push(`stopped after ${results.length} of ${counted(planned, 'run')}`);
  else if (passRate < minPassRate) {
    const digits = percent(passRate) === percent(minPassRate) ? 4 : 1;
    problems.push(`pass rate ${percent(passRate, digits)} < ${percent(minPassRate, digits)}`);
  } else if (results.length > 0 && !results.some(({ passed, failure }) => passed || failure === 'agent')) {
    problems.push('no run could be scored');
  }
  problems.push(...errors);

  const comparison = baseline && report.complete ? compareReports(baseline, report) : null;
  if (baseline && comparison) {
    const { regressions, withinNoise, undecided } = fallsIn(comparison, settings);
    problems.push(...regressions.map(({ message }) => message));
    notes.push(...withinNoise);
    const broke = new Set(comparison.broke);
    worse = worseCases(baseline, report, [...regressions, ...undecided]).filter(({ id }) => !broke.has(id));
    const pairs = report.cases.size - comparison.added.length;
    if (pairs === 0 && baseline.name !== report.name) {
      const message = `The baseline is of "${baseline.name}", and shares no case with "${report.name}". Save one from this suite.`;
      undecidable ??= new AaaError('suite_not_saved', { message });
    } else if (undecided[0] && problems.length === 0) {
      const message = `The ${undecided[0].message}. Add cases, or gate on the tolerance alone.`;
      undecidable ??= new AaaError('too_few_cases', { message });
    } else if (beyondNoise && pairs < ENOUGH_PAIRS) notes.push(tooFew(pairs));
    else if (pairs === 0) notes.push('no case id is shared with the baseline');
    for (const { name, redefined } of comparison.differences) {
      if (redefined) notes.push(`${name} is defined differently than in the baseline`);
    }
  }
  if (undecidable) problems.unshift(undecidable.message);
  return { ok: problems.length === 0, problems, notes, comparison, worse, undecidable };
}
