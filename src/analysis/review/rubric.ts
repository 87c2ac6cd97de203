import type { Config } from '../../config/schema.js';
import { isPlainObject } from '../../core/plain-object.js';
import { RUBRICS, type Rubric } from '../../metrics/judges/rubrics.js';
import type { ScoreId } from './score.js';

/** What the configuration now asks the judge of this score. It is read from the settings, so no metric is loaded. */
export function rubricOf({ evaluators }: Config, { group, name }: ScoreId): string | null {
  const specs = evaluators.find((evaluator) => evaluator.group === group)?.metrics ?? [];
  const judges = specs.flatMap((spec) => {
    const [key, given] = typeof spec === 'string' ? [spec] : (Object.entries(spec)[0] ?? ['']);
    const ready = (RUBRICS as Record<string, Rubric>)[key];
    const usual = key === 'llmJudge' ? { name: 'judge', rubric: String(given) } : ready;
    return usual ? { ...usual, ...(isPlainObject(given) && given) } : [];
  });
  // Later judges of one name are numbered from 2.
  const [, stem, number = 1] = /^(.*)_(\d+)$/s.exec(name) ?? [];
  const named = judges.find((judge) => judge.name === name);
  return (named ?? judges.filter((judge) => judge.name === stem)[Number(number) - 1])?.rubric ?? null;
}
