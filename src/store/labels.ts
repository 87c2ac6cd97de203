// The models, dimensions and categories that the sums tell apart. A day has only so many, whatever runs say.
import { boundedLabel, OTHER } from '../core/labels.js';
import type { RunState } from './rows.js';
import type { Scope } from './store.js';

/** For a day. Past `sets` the widest name gives way first, and each name that does makes `room` for more. */
const MOST = { values: 30, sets: 60, room: 10 };
/** Of one score on one day. */
const MOST_CATEGORIES = 50;

export type Pair = [name: string, value: string];

export function pairsOf({ model, dimensions }: RunState): Pair[] {
  const pairs = JSON.parse(dimensions ?? '[]') as Pair[];
  return model === null ? pairs : [['model', model], ...pairs];
}

/** What a scope asks of a run's model and dimensions. */
export function labelsIn({ model, dimensions = {} }: Scope): [name: string, values: readonly string[]][] {
  return model ? [['model', model], ...Object.entries(dimensions)] : Object.entries(dimensions);
}

/** The sets of labels that one day has, each with what a store calls it. */
export class DayOfLabels<Name> {
  readonly #sets = new Map<string, Name>();
  readonly #values = new Map<string, Set<string>>();

  nameOf(pairs: Pair[]): Name | undefined {
    return this.#sets.get(JSON.stringify(pairs));
  }

  enter(pairs: Pair[], name: Name): Name {
    this.#sets.set(JSON.stringify(pairs), name);
    for (const [key, value] of pairs) {
      if (value !== OTHER) this.#values.set(key, (this.#values.get(key) ?? new Set()).add(value));
    }
    return name;
  }

  /** The set that a run with these labels is counted under. `create` names a new one. */
  admit(given: Pair[], create: (pairs: Pair[]) => Name): Name {
    const widthOf = ([name]: Pair): number => this.#values.get(name)?.size ?? 0;
    const pairs = given.map((pair): Pair => {
      const fits = widthOf(pair) < MOST.values || this.#values.get(pair[0])?.has(pair[1]);
      return [pair[0], fits ? boundedLabel(pair[1]) : OTHER];
    });
    let most = MOST.sets;
    for (const widest of pairs.toSorted((a, b) => widthOf(b) - widthOf(a))) {
      if (this.#sets.size < most || this.nameOf(pairs) !== undefined) break;
      widest[1] = OTHER;
      most += MOST.room;
    }
    return this.nameOf(pairs) ?? this.enter(pairs, create(pairs));
  }
}

/** Whether the sums count a category as itself. `known` has those of its score and day, and takes it if there is room. */
export function admitCategory(known: Set<string>, category: string): boolean {
  if (known.size < MOST_CATEGORIES && boundedLabel(category) !== OTHER) known.add(category);
  return known.has(category);
}
