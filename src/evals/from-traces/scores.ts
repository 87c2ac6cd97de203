import type { Verdict } from '../../core/verdict.js';
import type { Settings } from './options.js';

type Scored = Verdict & { group?: string };

/** `within_budget` also names `within_budget.steps`. */
export function isNamed({ name, group }: Pick<Scored, 'name' | 'group'>, wanted: string): boolean {
  return name === wanted || group === wanted || name.startsWith(`${wanted}.`);
}

export function seeksLowScores({ failed, below }: Settings): boolean {
  return failed !== false || Object.keys(below).length > 0;
}

/** A skip or an error says nothing of the agent, so it is neither a failure nor a pass. */
export function matchesScores(verdicts: readonly Scored[], { failed, below, passed }: Settings): boolean {
  const isFailure = (verdict: Scored): boolean =>
    verdict.passed === false && (!Array.isArray(failed) || failed.some((name) => isNamed(verdict, name)));
  const limits = Object.entries(below);
  const isLow = (verdict: Scored): boolean =>
    limits.some(([name, limit]) => isNamed(verdict, name) && verdict.value !== null && verdict.value < limit);
  const isClean = (): boolean =>
    verdicts.some((each) => each.passed) && verdicts.every((each) => each.status === 'scored' && each.passed !== false);
  return (
    (!failed || verdicts.some(isFailure)) && (limits.length === 0 || verdicts.some(isLow)) && (!passed || isClean())
  );
}
