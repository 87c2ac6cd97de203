import { z } from 'zod';
import { duration } from '../core/duration.js';
import { httpHeaders, httpUrl } from '../core/http-options.js';
import { FACET_FIELDS } from '../core/labels.js';
import { oneOrMore } from '../core/one-or-more.js';

const SHARE = 'expected a number from 0 to 1, such as 0.9';
const share = z.number(SHARE).min(0, SHARE).max(1, SHARE);
const period = duration.refine((ms) => ms > 0, 'expected more than 0');
const CONDITIONS = ['below', 'above', 'silentFor'] as const;

export const alertSchema = z.strictObject({
  score: z.string().min(1),
  /** Without it, the score is watched in each group that has it. */
  group: z.string().optional(),
  where: z.record(z.string(), oneOrMore(z.string())).optional(),
  /** Alone, it asks whether the newest value is worse. With `below` or `above`, each value is watched by itself. */
  by: z.string().optional(),
  margin: share.optional(),
  below: share.optional(),
  above: share.optional(),
  window: period.optional(),
  silentFor: period.optional(),
  every: period.prefault('1m'),
  webhook: httpUrl,
  headers: httpHeaders,
});
export type AlertRule = z.output<typeof alertSchema>;

/** Each mistake in an alert, with its path. */
export function alertProblems(rule: AlertRule, dimensions: readonly string[]): [PropertyKey[], string][] {
  const known = [...FACET_FIELDS, ...dimensions];
  const named = [...Object.keys(rule.where ?? {}).map((key) => ['where', key]), ...(rule.by ? [['by', rule.by]] : [])];
  const problems = named.flatMap(([field = '', key = '']): [PropertyKey[], string][] => {
    const message = `"${key}" is not one of ${known.join(', ')}. To use a key of your own, list it under "dimensions".`;
    return known.includes(key) ? [] : [[[field], message]];
  });
  const [first, second] = CONDITIONS.filter((key) => rule[key] !== undefined);
  if (second)
    problems.push([[second], `An alert has one condition. Write one for "${first}" and one for "${second}".`]);
  if (!first && !rule.by) problems.push([[], 'Say when to alert, with "below", "above", "silentFor" or "by".']);
  if (first && rule.margin !== undefined)
    problems.push([['margin'], `"margin" is for comparing two values, and does not go with "${first}".`]);
  for (const key of ['by', 'window'] as const) {
    if (first === 'silentFor' && rule[key] !== undefined) problems.push([[key], `"silentFor" takes no "${key}".`]);
  }
  return problems;
}
