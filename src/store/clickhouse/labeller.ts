// Gives states the labels that the sums count them under. Writers learn of each other's from the sums, so two that meet
// a new value at the same moment may between them admit a few more than a day's bound.
import { OTHER } from '../../core/labels.js';
import { DAY_MS, floorTo } from '../../core/time.js';
import { admitCategory, DayOfLabels, type Pair, pairsOf } from '../labels.js';
import type { Connection } from './connection.js';
import { cellsBy } from './sums.js';
import type { StateRow } from './tables.js';

/** How long what was read of a day is trusted to say that a value is new. */
const TRUSTED_MS = 5000;
const MOST_DAYS = 100;

interface Day {
  readAt: number;
  sets: DayOfLabels<string>;
  /** By group and name. */
  categories: Map<string, Set<string>>;
}

const nameOf = (pairs: Pair[]): string => JSON.stringify(Object.fromEntries(pairs));

function categoriesOf({ categories }: Day, { group, name }: { group: string; name: string }): Set<string> {
  const key = `${group}\n${name}`;
  return categories.get(key) ?? (categories.set(key, new Set()).get(key) as Set<string>);
}

export class Labeller {
  readonly #days = new Map<number, Day>();

  constructor(private readonly connection: Connection) {}

  forget(): void {
    this.#days.clear();
  }

  async label(states: readonly StateRow[]): Promise<void> {
    if (this.#days.size > MOST_DAYS) this.forget();
    const [since, chosen] = [performance.now() - TRUSTED_MS, new Map<string, string>()];
    for (const state of states) {
      const { row, current } = state;
      const start = floorTo(row.startedAt, DAY_MS);
      const dayFor = async (isKnown: (day: Day) => boolean): Promise<Day> => {
        const day = this.#days.get(start);
        return day && (day.readAt > since || isKnown(day)) ? day : this.#read(start);
      };
      if (row.model !== null || row.dimensions !== null) {
        const key = `${start} ${row.dimensions} ${row.model}`;
        if (!chosen.has(key)) {
          const pairs = pairsOf(row);
          chosen.set(key, (await dayFor(({ sets }) => sets.nameOf(pairs) !== undefined)).sets.admit(pairs, nameOf));
        }
        state.labels = chosen.get(key) as string;
      }
      for (const verdict of current) {
        const { category } = verdict;
        if (!category) continue;
        const day = await dayFor((each) => categoriesOf(each, verdict).has(category));
        verdict.isOtherCategory = !admitCategory(categoriesOf(day, verdict), category);
      }
    }
  }

  async #read(from: number): Promise<Day> {
    const keys = { labels: 'labels', group: '`group`', name: 'name', category: 'category' };
    const cells = await cellsBy<Record<keyof typeof keys, string>>(
      this.connection,
      { from, to: from + DAY_MS },
      () => keys,
    );
    const day: Day = { readAt: performance.now(), sets: new DayOfLabels(), categories: new Map() };
    for (const cell of cells) {
      const { labels, category } = cell;
      if (labels) day.sets.enter(Object.entries(JSON.parse(labels)), labels);
      if (category && category !== OTHER) categoriesOf(day, cell).add(category);
    }
    this.#days.set(from, day);
    return day;
  }
}
