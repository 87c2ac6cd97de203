// Which two values to compare, when users name them and when they do not.

import type { Config } from '../../config/schema.js';
import { AaaError } from '../../core/errors.js';
import { grouped } from '../../core/grouped.js';
import { OTHER } from '../../core/labels.js';
import { DAY_MS } from '../../core/time.js';
import { someOf } from '../../core/wording.js';
import { edgeOf, narrowed, type RunScope, valuesByKey } from '../../store/scopes.js';
import { eachFacts, type Store } from '../../store/store.js';
import { forBothSides, type Pair } from './shapes.js';

/** Of more values than this, only the newest are asked for their first run. */
const FEW_VALUES = 10;
/** So many runs of older values after a value's last are more than stragglers. */
const ROLLBACK_RUNS = 30;

function refuse(message: string): never {
  throw new AaaError('invalid_query', { message });
}

/** The few values that appeared last, and any others that appeared on the same day. */
async function newestAmong(store: Store, by: string, values: string[], scope: RunScope): Promise<string[]> {
  if (values.length <= FEW_VALUES) return values;
  const { agent, service, version, model, dimensions, to = Number.MAX_SAFE_INTEGER } = scope;
  const { runs } = await store.aggregate({
    agent,
    service,
    version,
    model,
    dimensions,
    from: 0,
    to,
    by,
    stepMs: DAY_MS,
  });
  const days = new Map(runs.sort((x, y) => y.step - x.step).map(({ label, step }) => [label, step]));
  const since = values.flatMap((value) => days.get(value) ?? []).sort((x, y) => y - x)[FEW_VALUES - 1] ?? 0;
  return values.filter((value) => (days.get(value) ?? -1) >= since);
}

/** Whether `older` values went on without this one, before the time at which the next began. */
async function wasRolledBack(store: Store, own: RunScope, older: RunScope, next: number): Promise<boolean> {
  const from = ((await edgeOf(store, own, 'newest'))?.startedAt ?? next) + 1;
  if (from >= next) return false;
  let runs = 0;
  for await (const page of eachFacts(store, { ...older, from, to: next, limit: ROLLBACK_RUNS })) {
    runs += page.length;
    if (runs >= ROLLBACK_RUNS) return true;
  }
  return false;
}

/**
 * The value whose first run is the latest, as `b`, and the one before it that was not rolled back. Services number their
 * versions apart, so two that began in one service come first. Null with fewer than two values.
 */
export async function newestPair(store: Store, by: string, scope: RunScope = {}): Promise<Pair<string> | null> {
  // A value that began before the range is no newer for that.
  const { from, ...ever } = scope;
  const values =
    valuesByKey(await store.facets({ from, to: scope.to }))
      .get(by)
      ?.filter((value) => value !== OTHER) ?? [];
  const asked = (await newestAmong(store, by, values, ever)).map(async (value) => {
    const first = await edgeOf(store, narrowed(ever, by, [value]), 'oldest');
    return first ? { ...first, value } : [];
  });
  const firsts = (await Promise.all(asked)).flat();
  firsts.sort((x, y) => y.startedAt - x.startedAt || y.value.localeCompare(x.value, 'en', { numeric: true }));
  const [b, ...before] =
    [...grouped(firsts, ({ service }) => service).values()].find((own) => own.length > 1) ?? firsts;
  if (!b) return null;
  const earlier = before.map(({ value }) => value);
  for (const [index, a] of earlier.entries()) {
    const older = earlier.slice(index + 1);
    const isGone =
      older.length > 0 && (await wasRolledBack(store, narrowed(ever, by, [a]), narrowed(ever, by, older), b.startedAt));
    if (!isGone) return { a, b: b.value };
  }
  return null;
}

/** Refuses a key that no stored run has. */
export async function valuesToCompare(store: Store, by: string): Promise<string[]> {
  const stored = valuesByKey(await store.facets());
  return stored.get(by) ?? refuse(`No stored run has "${by}". Compare by one of ${someOf([...stored.keys()])}.`);
}

export function checkDifferent({ a, b }: Pair<string>): void {
  if (a === b) refuse(`Both sides are "${a}". Name two different values.`);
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
  if (a === OTHER || b === OTHER) refuse(`"${OTHER}" stands for many values. Name one of them.`);
  const pair = a === undefined || b === undefined ? await newestPair(store, by, scope) : { a, b };
  const runs = pair && (await forBothSides((side) => edgeOf(store, narrowed({}, by, [pair[side]]), 'newest')));
  if (pair && runs?.a && runs.b) return pair;

  const known = await valuesToCompare(store, by);
  const choices = known.length > 0 ? `The stored runs have ${someOf(known, 10)}.` : 'No stored run has any.';
  const lack = pair
    ? `No stored run has the ${by} "${runs?.a ? pair.b : pair.a}".`
    : `A comparison needs runs with two values of ${by}.`;
  return refuse(`${lack} ${choices}`);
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
