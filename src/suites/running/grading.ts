// From a run and its verdicts to the result of a case.

import type { Run } from '../../core/run.js';
import { showsEveryCall } from '../../core/tool-calls.js';
import type { Verdict } from '../../core/verdict.js';
import type { Metric } from '../../metrics/metric.js';
import { scoreNamesOf } from '../../metrics/names.js';
import { versionOf } from '../../metrics/version.js';
import { type CaseResult, failureIn, NONE } from '../result.js';
import type { Observation } from '../targets/target.js';
import type { Fault, Trial } from './trial.js';

export function spoilt(result: CaseResult, { kind, message }: Fault): CaseResult {
  return { ...result, passed: false, failure: kind, error: message };
}

/** By every field, whichever a verdict has. None holds an object. */
function isSameVerdict(a: Verdict, b: Verdict): boolean {
  for (const key in a) if (a[key as keyof Verdict] !== b[key as keyof Verdict]) return false;
  for (const key in b) if (!(key in a)) return false;
  return true;
}

/** A result without its run. Most passes have the same scores, which are half of what is left, so those are shared. */
export function slimmed(result: CaseResult, earlier: CaseResult['scores']): CaseResult {
  const { scores } = result;
  const isSame =
    scores.length === earlier.length && scores.every((score, at) => isSameVerdict(score, earlier[at] as Verdict));
  return { ...result, scores: isSame ? earlier : scores.slice(), run: null, spans: NONE };
}

function ownersOf({ userId, sessionId, tenant }: Run): string[] | undefined {
  const owners = [userId, sessionId, tenant].filter((id) => id !== null);
  return owners.length > 0 ? owners : undefined;
}

export function gradedResult(
  trial: Trial,
  { run, spans, turns = NONE, simulation, advice }: Observation,
  scores: Verdict[],
  metrics: readonly Metric[],
): CaseResult {
  const { outcome, inputTokens, outputTokens, tools } = run;
  // What is kept of a run is plain data.
  if (run.returned) run.returned = undefined;
  if (advice) for (const score of scores) if (score.status === 'skipped') score.reason = `${advice} (${score.reason})`;
  const ending = outcome === 'error' ? 'failed' : `ended as ${outcome}`;
  const isExpected =
    outcome === 'success' || metrics.some(({ expectsOutcomes }) => outcome && expectsOutcomes?.includes(outcome));
  const error = isExpected ? null : `The run ${ending}: ${run.error}`;
  const failure = error === null ? failureIn(scores) : 'agent';
  return {
    case: trial.case,
    repeat: trial.repeat,
    passed: failure === null,
    failure,
    error,
    outcome,
    text: run.answer,
    runId: run.id,
    tools:
      tools.length > 0
        ? tools.map(({ name, args, error }) => ({ name, args, error }))
        : showsEveryCall(run)
          ? NONE
          : null,
    steps: run.steps,
    tokens: inputTokens === null || outputTokens === null ? null : inputTokens + outputTokens,
    cost: run.cost,
    latencyMs: run.latencyMs,
    scores,
    turns,
    simulation,
    owners: ownersOf(run),
    run,
    spans,
  };
}

/** Each metric is recorded as skipped, so that the case stays in its mean. */
export function unobservedResult(trial: Trial, metrics: readonly Metric[]): CaseResult {
  const skip = { status: 'skipped', value: null, passed: null, reason: 'There is no run.', code: 'no_run' } as const;
  return {
    case: trial.case,
    repeat: trial.repeat,
    passed: false,
    failure: 'harness',
    error: 'The target gave no run.',
    outcome: null,
    text: null,
    runId: null,
    tools: null,
    steps: null,
    tokens: null,
    cost: null,
    latencyMs: null,
    scores: metrics.flatMap((metric) =>
      scoreNamesOf(metric).map((name) => ({ name, version: versionOf(metric), ...skip })),
    ),
    turns: NONE,
    run: null,
    spans: NONE,
  };
}
