// The group that a score from outside is filed under, and how many such scores there may be.
import type { Feedback } from '../../core/feedback.js';
import { Lru } from '../../core/lru.js';
import { DAY_MS, floorTo } from '../../core/time.js';
import { LABEL_FOR, OUTSIDE_SOURCES } from '../../core/verdict.js';
import type { Store } from '../../store/store.js';

/** On the runs of one UTC day. Each has sums of its own, so names that hold an id would swamp the store. */
const MOST_SCORES = 200;
const DAYS_REMEMBERED = 100;

export const TOO_MANY_NAMES = `The runs of its day have ${MOST_SCORES} other scores from outside. Keep ids out of "name" and "group".`;

type Named = Pick<Feedback, 'group' | 'name' | 'source'>;

const isOfLabels = (group: string): boolean => group === 'reviewer' || group.startsWith(LABEL_FOR);

export class OutsideNames {
  readonly #days = new Lru<number, Promise<Set<string>>>(DAYS_REMEMBERED);

  constructor(
    private readonly store: Pick<Store, 'facets'>,
    private readonly ownGroups: readonly string[] = [],
  ) {}

  /** Figures go by group and name, so no sender may use the group of an evaluator or of another source. */
  groupOf({ group, source }: Named): string {
    if (source === 'reviewer' && !isOfLabels(group)) return LABEL_FOR + group;
    const isTaken = [...this.ownGroups, ...OUTSIDE_SOURCES].includes(group);
    let free = isTaken || (source !== 'reviewer' && isOfLabels(group)) ? source : group;
    while (this.ownGroups.includes(free)) free += ' (outside)';
    return free;
  }

  /** A score of the day before always has room, and so has a label, so that a flood of new names stops neither. */
  async admits(score: Named, startedAt: number): Promise<boolean> {
    if (score.source === 'reviewer') return true;
    const [key, day] = [`${this.groupOf(score)}\n${score.name}`, floorTo(startedAt, DAY_MS)];
    const known = await this.#scoresOn(day);
    if (known.size < MOST_SCORES || (!known.has(key) && (await this.#scoresOn(day - DAY_MS)).has(key))) known.add(key);
    return known.has(key);
  }

  #scoresOn(day: number): Promise<Set<string>> {
    const scores = this.#days.get(day) ?? this.#read(day);
    this.#days.set(day, scores, 1);
    scores.catch(() => this.#days.delete(day));
    return scores;
  }

  async #read(from: number): Promise<Set<string>> {
    const { scores } = await this.store.facets({ from, to: from + DAY_MS });
    const outside = scores.filter(({ group }) => !this.ownGroups.includes(group) && !isOfLabels(group));
    return new Set(outside.map(({ group, name }) => `${group}\n${name}`));
  }
}
