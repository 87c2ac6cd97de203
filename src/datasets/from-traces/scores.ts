import { AaaError } from '../../core/errors.js';
import { sourceOf } from '../../core/score-record.js';
import type { Verdict } from '../../core/verdict.js';
import { runQueryOf } from '../../store/run-filter.js';
import type { ScoreFilter, StoreFacets } from '../../store/store.js';
import type { Settings } from './options.js';

type Scored = Verdict & { group?: string };

/** `within_budget` also names `within_budget.steps`. */
function isNamed({ name, group }: Pick<Scored, 'name' | 'group'>, wanted: string): boolean {
  return name === wanted || group === wanted || name.startsWith(`${wanted}.`);
}

export function seeksLowScores({ failed, below, result }: Settings): boolean {
  return failed !== false || Object.keys(below).length > 0 || result === 'failed';
}

/** What one verdict must be, if that is asked. */
function oneVerdictOf({ group, metric, source, result, category }: Settings): ScoreFilter | undefined {
  return runQueryOf({ group, metric, source, result, category }).scores?.[0]?.[0];
}

export function needsVerdicts(settings: Settings): boolean {
  return seeksLowScores(settings) || settings.passed || oneVerdictOf(settings) !== undefined;
}

function isAsAsked(verdict: Scored, { group, name, source, result, category }: ScoreFilter): boolean {
  const ending = verdict.passed === null ? verdict.status : verdict.passed ? 'passed' : 'failed';
  const pairs = [
    [group, verdict.group],
    [name, verdict.name],
    [source, sourceOf(verdict)],
    [result, ending],
    [category, verdict.category],
  ];
  return pairs.every(([wanted, own]) => wanted === undefined || wanted === own);
}

/** The store's filters for the settings about verdicts, given the scores that it has. */
export function scoreFiltersOf(known: StoreFacets['scores'], settings: Settings): ScoreFilter[][] {
  const { failed, below, source } = settings;
  function named(wanted: string, condition: ScoreFilter): ScoreFilter[] {
    const scores = known.filter((score) => isNamed(score, wanted));
    // A misspelt name would look like a week without failures. While nothing is scored, there is no telling.
    if (scores.length > 0 || known.length === 0) return scores.map((score) => ({ ...score, ...condition }));
    const names = new Set(known.flatMap(({ name, group }) => [name, group]));
    const message = `No stored score or group is named "${wanted}". Use one of: ${[...names].sort().join(', ')}.`;
    throw new AaaError('invalid_options', { message });
  }
  const one = oneVerdictOf(settings);
  const filters: ScoreFilter[][] = one ? [[one]] : [];
  const [failure, limits] = [{ result: 'failed', source } as const, Object.entries(below)];
  if (failed) filters.push(failed === true ? [failure] : failed.flatMap((name) => named(name, failure)));
  if (limits.length > 0) filters.push(limits.flatMap(([name, limit]) => named(name, { below: limit, source })));
  return filters;
}

/** A skip or an error says nothing of the agent, so it is neither a failure nor a pass. */
export function matchesScores(all: readonly Scored[], settings: Settings): boolean {
  const { failed, below, passed, source } = settings;
  // A reviewer who passed over a run left no check undone.
  const counts = (each: Scored): boolean => each.source !== 'reviewer' || each.status === 'scored';
  const verdicts = all.filter((each) => (source === undefined ? counts(each) : source === sourceOf(each)));
  const one = oneVerdictOf(settings);
  if (one && !verdicts.some((verdict) => isAsAsked(verdict, one))) return false;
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
