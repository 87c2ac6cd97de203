// The filters that users give to the API, the commands and the library, and the query that they stand for.
import { z } from 'zod';
import { oneOrMore } from '../core/one-or-more.js';
import { OUTCOMES, type Outcome } from '../core/run.js';
import { SOURCES, type Source } from '../core/verdict.js';
import { RESULTS, type RunQuery } from './store.js';

type Names = string | readonly string[];
type Ending = Outcome | 'unsuccessful';

/** A run must match every field that is given, and any item of a list. */
export interface RunFilter {
  agent?: Names;
  service?: Names;
  version?: Names;
  model?: Names;
  /** Each is `NAME=VALUE`. A run must have one of the values of each name. */
  dimension?: Names;
  tenant?: Names;
  user?: Names;
  session?: Names;
  outcome?: Ending | readonly Ending[];
  /** Found in the content, the ids or a verdict's reason, in upper or lower case. */
  text?: string;
  /** This field and those after it must all hold for one current verdict. */
  group?: string;
  metric?: string;
  source?: Source;
  result?: (typeof RESULTS)[number];
  below?: number;
  category?: string;
}

const SHARE = 'expected a number from 0 to 1, such as 0.8';

const text = z.string().min(1, 'expected a value').max(2000);
const names = oneOrMore(text).optional();

export const runFilterFields = {
  agent: names,
  service: names,
  version: names,
  model: names,
  dimension: oneOrMore(text.regex(/^[^=]+=./s, 'expected NAME=VALUE, such as prompt_version=7')).optional(),
  tenant: names,
  user: names,
  session: names,
  outcome: oneOrMore(z.enum([...OUTCOMES, 'unsuccessful'])).optional(),
  text: text.optional(),
  group: text.optional(),
  metric: text.optional(),
  source: z.enum(SOURCES).optional(),
  result: z.enum(RESULTS).optional(),
  below: z.coerce.number(SHARE).min(0, SHARE).max(1, SHARE).optional(),
  category: text.optional(),
};

export const runFilter = z.object(runFilterFields);

function dimensionsOf(pairs: readonly string[]): Record<string, string[]> {
  const values = new Map<string, string[]>();
  for (const pair of pairs) {
    const name = pair.slice(0, pair.indexOf('='));
    values.set(name, [...(values.get(name) ?? []), pair.slice(name.length + 1)]);
  }
  return Object.fromEntries(values);
}

export function runQueryOf(given: z.output<typeof runFilter>): RunQuery {
  const { agent, service, version, model, dimension, tenant, user, session, outcome, text } = given;
  const { group, metric, source, result, below, category } = given;
  const score = { group, name: metric, source, result, below, category };
  return {
    ...{ agent, service, version, model, tenant, userId: user, sessionId: session, text },
    dimensions: dimension && dimensionsOf(dimension),
    outcome: outcome?.flatMap((each) => (each === 'unsuccessful' ? OUTCOMES.filter((one) => one !== 'success') : each)),
    scores: Object.values(score).some((each) => each !== undefined) ? [[score]] : undefined,
  };
}
