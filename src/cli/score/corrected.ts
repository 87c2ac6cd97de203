// The rate that reviewers would give, beside each mean that has draws in the store.
import { correctedIn } from '../../analysis/review/corrected.js';
import type { Draw } from '../../analysis/review/draws.js';
import { describeReview } from '../../analysis/review/figures.js';
import { fraction, range } from '../../core/figures.js';
import { grouped } from '../../core/grouped.js';
import { excerpt } from '../../core/printable.js';
import { DAY_MS } from '../../core/time.js';
import type { RunQuery, Store } from '../../store/store.js';
import { note, printJson } from '../output.js';

/** `meanOf` gives the mean that this command found for a score, if it scored it. */
export async function reportCorrected(
  store: Store,
  query: RunQuery,
  meanOf: (group: string, name: string) => number | undefined,
  asJson: boolean | undefined,
): Promise<void> {
  const draws = ((await store.draws()) as Draw[]).filter(({ group, name }) => meanOf(group, name) !== undefined);
  const extent = await store.extent();
  if (draws.length === 0 || !extent) return;
  const { from = extent.first, to = extent.last + 1, agent, service, version, model, dimensions, ...others } = query;
  if (Object.values(others).some((filter) => filter !== undefined)) {
    return note('A corrected rate can be filtered only by time, agent, service, version, model and dimensions.');
  }
  const scope = { from, to, agent, service, version, model, dimensions };
  const { verdicts: sums } = await store.aggregate({ ...scope, stepMs: DAY_MS });
  for (const own of grouped(draws, ({ group, name }) => `${group}\n${name}`).values()) {
    const { group, name, subject } = own.at(-1) as Draw;
    const figures = await correctedIn(store, { group, name, subject }, { scope, sums, draws, now: Date.now() });
    const { corrected, review } = figures.get(null) ?? {};
    if (!review) continue;
    const mean = meanOf(group, name) as number;
    if (asJson) await printJson({ group, name, subject, mean, corrected, review });
    const rate = corrected
      ? `Corrected by labels, reviewers would pass ${fraction(corrected.mean)} (${range(corrected.interval, fraction)})`
      : 'It has no corrected rate';
    note(`The mean of ${excerpt(`${group}/${name}`, 80)} is ${fraction(mean)}. ${rate}. ${describeReview(review)}`);
  }
}
