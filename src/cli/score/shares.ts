import { percent } from '../../core/figures.js';
import { OTHER } from '../../core/labels.js';
import { excerpt } from '../../core/printable.js';
import type { ScoresRecord } from '../../core/score-record.js';

/** A metric of the user's may make up its scores' names and their categories. */
const MOST_SCORES = 200;
const MOST_CATEGORIES = 50;

/** The share of each category in each score. A verdict weighs the inverse of its chance, as in a mean. */
export class Shares {
  readonly #weights = new Map<string, Map<string, number>>();

  add({ group, verdicts, chance }: ScoresRecord): void {
    for (const { name, category, chance: own = chance } of verdicts) {
      if (!category) continue;
      const score = `${group}/${name}`;
      if (!this.#weights.has(score) && this.#weights.size >= MOST_SCORES) continue;
      const weights = this.#weights.get(score) ?? new Map<string, number>();
      const kept = weights.has(category) || weights.size < MOST_CATEGORIES ? category : OTHER;
      this.#weights.set(score, weights.set(kept, (weights.get(kept) ?? 0) + 1 / own));
    }
  }

  /** A sentence for each score, with its commonest category first. */
  describe(): string[] {
    return [...this.#weights].map(([score, weights]) => {
      const total = [...weights.values()].reduce((sum, weight) => sum + weight);
      const shares = [...weights]
        .sort(([, a], [, b]) => b - a)
        .map(([category, weight]) => `${excerpt(category, 40)} ${percent(weight / total)}`);
      return `Categories of ${excerpt(score, 80)}: ${shares.join(', ')}.`;
    });
  }
}
