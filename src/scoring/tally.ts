import { revisionOf } from '../core/run.js';
import type { ScoresRecord } from '../core/score-record.js';
import type { Verdict } from '../core/verdict.js';
import { SPEND_CAP } from '../llm/spend.js';
import { Means } from './means.js';
import type { Job } from './subjects.js';
import { isWithdrawal } from './withdrawals.js';

/** Every run that a group has seen ends in exactly one of these. */
export const RUN_ENDINGS = ['filtered', 'sampledOut', 'scored', 'skipped', 'errored'] as const;
export type RunEnding = (typeof RUN_ENDINGS)[number];
/** `measured` is a score without a pass mark. */
export const VERDICT_ENDINGS = ['passed', 'failed', 'measured', 'skipped', 'errored'] as const;
export type VerdictEnding = (typeof VERDICT_ENDINGS)[number];

/** Before the name of a count, it gives the part that later revisions have replaced. */
export const REPLACED = 'replaced.';

const VERDICT_COUNTS = {
  passed: 'verdicts.passed',
  failed: 'verdicts.failed',
  measured: 'verdicts.measured',
  skipped: 'verdicts.skipped',
  errored: 'verdicts.errored',
} as const;

const REPLACEABLE = ['seen', ...RUN_ENDINGS, ...Object.values(VERDICT_COUNTS)] as const;
type Replaceable = (typeof REPLACEABLE)[number];

export const EVALUATOR_COUNTS = [
  ...REPLACEABLE,
  ...REPLACEABLE.map((name) => `${REPLACED}${name}` as const),
  'setAside',
  'overCap',
  'picked',
  'judgeCost',
  'lostWaiting',
] as const;
export type EvaluatorCounts = Record<(typeof EVALUATOR_COUNTS)[number], number>;

export function endingOf({ status, passed }: Verdict): VerdictEnding {
  if (status !== 'scored') return status === 'error' ? 'errored' : 'skipped';
  return passed === null ? 'measured' : passed ? 'passed' : 'failed';
}

/** Counts only rise, as Prometheus needs. What stands now is a count less its replaced part. */
export class Tally {
  readonly #means: Means;

  constructor(
    readonly counts: EvaluatorCounts,
    saved: Record<string, number> | undefined,
  ) {
    this.#means = new Means(saved);
  }

  get saved(): Record<string, number> {
    return { ...this.counts, ...this.#means.counts };
  }

  /** `earlier` is the record of the revision before: null if there is none, and undefined if that is not known. */
  add(
    { header: run, choice }: Pick<Job, 'header' | 'choice'>,
    record: ScoresRecord | null,
    earlier: ScoresRecord | null | undefined,
  ): void {
    const { counts } = this;
    if (run.pickedFor !== undefined) {
      if (record) counts.picked++;
      for (const { cost = 0 } of givenIn(record)) counts.judgeCost += cost;
      return;
    }
    if (earlier) this.#replace(earlier, choice);
    else if (revisionOf(run) > 1 && (earlier === null || !record)) this.#replaceLeftOut(choice);
    const verdicts = givenIn(record);
    for (const verdict of verdicts) {
      counts[VERDICT_COUNTS[endingOf(verdict)]]++;
      counts.judgeCost += verdict.cost ?? 0;
      if (verdict.code === SPEND_CAP) counts.overCap++;
    }
    if (record) this.#means.add(verdicts, record.chance);
    if (run.withdrawn) return;
    counts.seen++;
    counts[runEndingOf(verdicts, choice.leftOut, record?.pace)]++;
  }

  #replace(earlier: ScoresRecord, choice: Job['choice']): void {
    const verdicts = givenIn(earlier);
    for (const verdict of verdicts) this.#takeBack(VERDICT_COUNTS[endingOf(verdict)]);
    this.#means.takeBack(verdicts, earlier.chance);
    if (!earlier.run.withdrawn && this.#takeBack(runEndingOf(verdicts, choice.leftOut, earlier.pace)))
      this.#takeBack('seen');
  }

  /** Nothing records why a run was left out, so the likelier reason is taken. */
  #replaceLeftOut({ leftOut, isInSample }: Job['choice']): void {
    const reason = leftOut ?? (isInSample ? 'filtered' : 'sampledOut');
    if (this.#takeBack(reason) || this.#takeBack(reason === 'filtered' ? 'sampledOut' : 'filtered'))
      this.#takeBack('seen');
  }

  /** The group may have started after the earlier revision, and then has nothing to take back. */
  #takeBack(name: Replaceable): boolean {
    const stands = this.counts[name] > this.counts[`${REPLACED}${name}`];
    if (stands) this.counts[`${REPLACED}${name}`]++;
    return stands;
  }
}

/** A run is errored if any of its verdicts is, and skipped only if all are. One without a step that matches is filtered. */
function runEndingOf(verdicts: readonly Verdict[], leftOut: RunEnding | null, pace?: number): RunEnding {
  if (verdicts.length === 0) return leftOut ?? (pace === undefined ? 'filtered' : 'sampledOut');
  const has = (status: Verdict['status']): boolean => verdicts.some((verdict) => verdict.status === status);
  return has('error') ? 'errored' : has('scored') ? 'scored' : 'skipped';
}

function givenIn(record: ScoresRecord | null): readonly Verdict[] {
  const verdicts = record?.verdicts ?? [];
  return verdicts.some(isWithdrawal) ? verdicts.filter((verdict) => !isWithdrawal(verdict)) : verdicts;
}
