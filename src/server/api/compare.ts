import { z } from 'zod';
import { chosenPair, groupsForAll } from '../../analysis/compare/choice.js';
import { compareSides, DEFAULT_MARGIN } from '../../analysis/compare/compare.js';
import type { Comparison } from '../../analysis/compare/shapes.js';
import { AaaError } from '../../core/errors.js';
import { oneOrMore } from '../../core/one-or-more.js';
import { runFilter, runQueryOf } from '../../store/run-filter.js';
import { parsed, rangeParameters } from './parameters.js';
import type { ViewContext, ViewRequest } from './view.js';

const SHARE = 'expected a share from 0 to 1, such as 0.02';
const name = z.string().max(2000);

const compareParameters = rangeParameters.extend({
  ...runFilter.omit({ text: true, source: true, result: true, below: true, category: true }).shape,
  // A range that ends now has a start that moves, and the error rate holds from a fixed one.
  range: rangeParameters.shape.range.unwrap().default('all'),
  by: name.default('version'),
  a: name.optional(),
  b: name.optional(),
  margin: z.coerce.number(SHARE).min(0, SHARE).max(1, SHARE).default(DEFAULT_MARGIN),
  group: oneOrMore(name).optional(),
  metric: oneOrMore(name).optional(),
});

export async function compareView({ store, config, clock }: ViewContext, { query }: ViewRequest): Promise<Comparison> {
  const { by, a, b, margin, group = [], metric = [], range, from, to, ...filters } = parsed(compareParameters, query);
  const now = clock.now();
  const start = from ?? (range === 'all' ? undefined : Math.max(0, (to ?? now) - range));
  if ((start ?? 0) >= (to ?? Infinity))
    throw new AaaError('invalid_query', { message: 'The range must end after it starts.' });
  const scope = { ...runQueryOf(filters), from: start, to };
  // A template's unset variable gives an empty side, which must not fall back to the newest.
  const given = new URLSearchParams(query);
  const sides = { a: a ?? given.get('a') ?? undefined, b: b ?? given.get('b') ?? undefined };
  const pair = await chosenPair(store, by, sides, scope);
  return compareSides(store, {
    by,
    ...pair,
    scope,
    margin,
    now,
    scores: metric,
    inGroups: group,
    groups: groupsForAll(config),
  });
}
