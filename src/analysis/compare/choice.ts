// Which two values to compare, when users name them and when they do not.

import type { Config } from '../../config/schema.js';
import { AaaError } from '../../core/errors.js';
import { OTHER } from '../../core/labels.js';
import { someOf } from '../../core/wording.js';
import { DIMENSIONS, type Store, type StoreFacets } from '../../store/store.js';
import type { Pair } from './shapes.js';
import { edgeOf, narrowed, type RunScope } from './sides.js';

/** Of the commonest values, how many are asked for their first run. */
const MOST_VALUES = 200;

function refuse(message: string): never {
  throw new AaaError('invalid_query', { message });
}

function valuesIn({ dimensions, scores: _, ...fields }: StoreFacets, by: string): string[] | undefined {
  return new Map(Object.entries({ ...dimensions, ...fields })).get(by);
}

/** The value whose first run is the latest, as `b`, and the one before it. Null with fewer than two. */
export async function newestPair(store: Store, by: string, scope: RunScope = {}): Promise<Pair<string> | null> {
  const { from, to, ...ever } = scope;
  const values = valuesIn(await store.facets({ from, to }), by)?.filter((value) => value !== OTHER) ?? [];
  const firsts: { value: string; first: number }[] = [];
  for (const value of values.slice(0, MOST_VALUES)) {
    // A value that began before the range is no newer for that.
    const first = await edgeOf(store, { ...narrowed(ever, by, [value]), to }, 'oldest');
    if (first !== undefined) firsts.push({ value, first });
  }
  const [b, a] = firsts.sort((x, y) => y.first - x.first || y.value.localeCompare(x.value, 'en', { numeric: true }));
  return a && b ? { a: a.value, b: b.value } : null;
}

/** Refuses a key or a value that no stored run has, which is more likely a slip than a side that is yet to run. */
export async function chosenPair(
  store: Store,
  by: string,
  { a, b }: Partial<Pair<string>>,
  scope: RunScope,
): Promise<Pair<string>> {
  if ((a === undefined) !== (b === undefined) || a === '' || b === '') {
    refuse('Name both values to compare, or neither for the newest against the one before.');
  }
  const facets = await store.facets();
  const keys = [...DIMENSIONS, 'model', ...Object.keys(facets.dimensions)];
  const known = valuesIn(facets, by) ?? refuse(`No stored run has "${by}". Compare by one of ${someOf(keys)}.`);
  const choices = known.length > 0 ? `The stored runs have ${someOf(known, 10)}.` : 'No stored run has any.';
  if (a === undefined || b === undefined) {
    return (
      (await newestPair(store, by, scope)) ?? refuse(`A comparison needs runs with two values of ${by}. ${choices}`)
    );
  }
  for (const value of [a, b]) {
    if (value === OTHER) refuse(`"${OTHER}" stands for many values. Name one of them.`);
    if (known.includes(value)) continue;
    const isRare = known.includes(OTHER) && (await edgeOf(store, narrowed({}, by, [value]), 'newest')) !== undefined;
    if (!isRare) refuse(`No stored run has the ${by} "${value}". ${choices}`);
  }
  return { a, b };
}

/** The groups that any traffic should get verdicts from. */
export function groupsForAll({ evaluators }: Pick<Config, 'evaluators'>): string[] {
  return evaluators
    .filter(
      ({ sample, scope, where = {}, tenant }) =>
        sample > 0 && scope !== 'step' && !tenant && Object.keys(where).length === 0,
    )
    .map(({ group }) => group);
}
