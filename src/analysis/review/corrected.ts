// The rate that reviewers would give, for any range, filter and split.
import { grouped } from '../../core/grouped.js';
import { OTHER } from '../../core/labels.js';
import { facetOf } from '../../core/run.js';
import { ceilTo, floorTo, MINUTE_MS } from '../../core/time.js';
import {
  correct,
  effectiveCount,
  type LabelledValue,
  labelsToHalve,
  type Unknown,
} from '../../statistics/correction.js';
import { totalOf, weightedSumsOf } from '../../statistics/intervals.js';
import type { StepOfVerdicts, Store, StoredDraw } from '../../store/store.js';
import { type SplitScope, uncoveredIn } from './coverage.js';
import { chanceOfDrawing, type DrawnRun, drawsFor, factsAt, type Review, reviewOf } from './draws.js';
import { FEWEST_LABELS, type ReviewCounts, type Reviewed } from './figures.js';
import { inMeans, isInMean, isOf, type ScoreId, withWhole } from './score.js';

/** With more than this share of the runs unknown, an interval that allows for them says too little to show. */
const MOST_UNKNOWN = 0.2;
/** Labels' weights add up to the number of runs, give or take this many standard errors. */
const LUCK = 3;

interface Weighted extends LabelledValue, Pick<DrawnRun, 'facts' | 'state'> {}

/** What the caller has read from the store, once for all scores. */
interface Known {
  scope: SplitScope;
  /** Those of the scope. */
  sums: readonly StepOfVerdicts[];
  draws: readonly StoredDraw[];
  now: number;
}

/** By the value of `by`, and under null for the whole scope. It is empty if nothing was ever drawn for the score. */
export async function correctedIn(store: Store, score: ScoreId, known: Known): Promise<Map<string | null, Reviewed>> {
  const { scope: asked, sums, now } = known;
  const draws = drawsFor(score, known.draws);
  if (draws.length === 0) return new Map();
  const scope = { ...asked, from: floorTo(asked.from, MINUTE_MS), to: ceilTo(asked.to, MINUTE_MS) };
  const overlapping = draws.filter(({ from, to }) => from < scope.to && to > scope.from);
  const review = await reviewOf(store, overlapping, now);
  const drawn = await weightedIn(store, scope, review);
  const uncovered = await uncoveredIn(store, score, scope, review);
  const parts = withWhole(inMeans(sums).filter((row) => isOf(score, row)));
  const split = grouped(drawn, ({ facts }) => {
    const value = (scope.by && facetOf(facts, scope.by)) ?? '';
    return parts.has(value) ? value : OTHER;
  });
  return new Map(
    Array.from(parts, ([label, rows]) => {
      const all = totalOf(rows, 'w');
      const outside = uncovered.filter((each) => each.label === label);
      const unknown = outside.map(({ weight, judged }) => ({ share: weight / all, judged }));
      return [label, figuresOf(rows, label === null ? drawn : (split.get(label) ?? []), unknown)];
    }),
  );
}

async function weightedIn(
  store: Store,
  { by: _, from, to, ...filters }: SplitScope,
  review: Review,
): Promise<Weighted[]> {
  const inRange = review.runs.filter(({ facts: { startedAt } }) => startedAt >= from && startedAt < to);
  const isFiltered = Object.values(filters).some((filter) => filter !== undefined);
  const places = inRange.map(({ facts }) => facts);
  const matching = isFiltered ? await factsAt(store, places, filters) : undefined;
  return inRange.flatMap((run) => {
    const { facts, draw, state, label } = run;
    const verdict = facts.verdicts.find((each) => isOf(draw, each) && isInMean(each));
    if (!verdict || matching?.has(facts.id) === false) return [];
    const weight = state === 'waiting' ? 0 : 1 / (verdict.chance * chanceOfDrawing(run, review));
    return Number.isFinite(weight) ? { facts, state, weight, judged: verdict.value as number, label: label ?? 0 } : [];
  });
}

function figuresOf(rows: readonly StepOfVerdicts[], drawn: readonly Weighted[], outside: readonly Unknown[]): Reviewed {
  const judge = weightedSumsOf(rows);
  const states = grouped(drawn, ({ state }) => state);
  const [labels = [], skipped = [], unanswered = [], waiting = []] = (
    ['labelled', 'skipped', 'unanswered', 'waiting'] as const
  ).map((state) => states.get(state));
  const reached = totalOf(drawn, 'weight');
  const missing = [...skipped, ...unanswered].map(({ weight, judged }) => ({ share: weight / reached, judged }));

  // Runs that had only a slight chance count as covered, and show here by the weight that is lacking.
  const error = reached / Math.sqrt(effectiveCount(drawn));
  const lacking = 1 - (reached + LUCK * error) / judge.w - totalOf(outside, 'share');
  const uncovered = labels.length >= FEWEST_LABELS && lacking > 0 ? [...outside, { share: lacking }] : outside;

  const review: ReviewCounts = {
    ...{ labels: labels.length, skipped: skipped.length, unanswered: unanswered.length, waiting: waiting.length },
    ...{ uncovered: Math.min(1, totalOf(uncovered, 'share')), toHalve: null, why: null },
  };
  if (review.uncovered > MOST_UNKNOWN && reached > 0) return { review: { ...review, why: 'not_covered' } };
  if (labels.length < FEWEST_LABELS || effectiveCount(labels) < FEWEST_LABELS / 2) {
    return { review: { ...review, why: 'too_few_labels' } };
  }
  if (totalOf(missing, 'share') > MOST_UNKNOWN) return { review: { ...review, why: 'many_skipped' } };
  const { mean, interval } = correct(judge, labels, [...uncovered, ...missing]);
  const bounds = { least: labels.length * review.uncovered, most: totalOf(rows, 'count') - labels.length };
  review.toHalve = labelsToHalve(interval, judge, labels, { lasting: missing, ...bounds });
  return { corrected: { mean, interval, labels: labels.length }, review };
}
