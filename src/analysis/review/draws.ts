// The record of draws, and what has become of the runs that they drew.
import { isWeakSkip } from '../../core/score-record.js';
import { DAY_MS, floorTo, type Range } from '../../core/time.js';
import {
  type Cursor,
  eachFacts,
  type RunFacts,
  type RunQuery,
  type Store,
  type StoredDraw,
  type StoredVerdict,
} from '../../store/store.js';
import { answersIn, isInMean, isOf, labelOf, type ScoreId, stratumOf } from './score.js';

/** For this long a run is left to whoever drew it. Then it is given out again, if it has no answer. */
export const HOLD_MS = DAY_MS;
const RUNS_AT_ONCE = 1000;

export interface DrawnPeriod {
  /** How many verdicts it had, and how many runs they stood for. */
  count: number;
  weight: number;
  /** How many of its runs the draw was expected to take. */
  expected: number;
  /** By stratum, the chance of each run that had not been drawn before. */
  chances: number[];
}

export interface Draw extends StoredDraw, ScoreId, Range {
  stepMs: number;
  /** From the step that holds `from`. Null for one without verdicts. */
  periods: (DrawnPeriod | null)[];
  /** In the random order in which they were given out. */
  runs: Cursor[];
  /** The ids of earlier draws' runs that it gave out again. */
  again: string[];
}

export interface DrawnRun {
  facts: RunFacts;
  draw: Draw;
  /**
   * A run is `unanswered` if a reviewer may have seen it and passed it by. One that is `waiting` lies further down a
   * list in random order than anybody has come, so leaving it out biases nothing.
   */
  state: 'labelled' | 'skipped' | 'unanswered' | 'waiting';
  label: number | null;
}

export interface Review {
  /** The oldest first, each with the share of its runs that are not waiting. */
  draws: Map<Draw, number>;
  /** Those that are still stored. */
  runs: DrawnRun[];
}

export function periodAt({ from, to, stepMs, periods }: Draw, time: number): DrawnPeriod | null | undefined {
  return time >= from && time < to ? periods[Math.floor((time - floorTo(from, stepMs)) / stepMs)] : undefined;
}

export function drawsFor({ group, name, subject }: ScoreId, all: readonly StoredDraw[]): Draw[] {
  return (all as Draw[]).filter((draw) => draw.name === name && draw.group === group && draw.subject === subject);
}

export async function factsAt(
  store: Store,
  places: readonly Cursor[],
  query: RunQuery,
): Promise<Map<string, RunFacts>> {
  const found = new Map<string, RunFacts>();
  for (let first = 0; first < places.length; first += RUNS_AT_ONCE) {
    const at = places.slice(first, first + RUNS_AT_ONCE).map(({ id, startedAt }) => ({ id, startedAt }));
    for await (const page of eachFacts(store, { ...query, at })) for (const facts of page) found.set(facts.id, facts);
  }
  return found;
}

/** A label from before the draw was picked, so it is no answer to it. */
function answersTo(draw: Draw, { verdicts }: RunFacts): StoredVerdict[] {
  return answersIn(verdicts, draw).filter(({ scoredAt }) => scoredAt >= draw.drawnAt);
}

export async function reviewOf(store: Store, draws: readonly Draw[], now: number): Promise<Review> {
  const places = draws.flatMap(({ runs }) => runs);
  const stored = await factsAt(store, places, { history: true });
  const lists = draws.map((draw) => {
    const list = draw.runs.flatMap(({ id }) => stored.get(id) ?? []);
    return { draw, list, answered: list.findLastIndex((facts) => answersTo(draw, facts).length > 0) + 1 };
  });
  const lastBegun = lists.findLastIndex(({ answered }) => answered > 0);
  const review: Review = { draws: new Map(), runs: [] };
  for (const [index, { draw, list, answered }] of lists.entries()) {
    // Whoever leaves a list may do so because of the run that is next on it.
    const wasLeft = index < lastBegun || now - draw.drawnAt > HOLD_MS;
    const reached = Math.min(list.length, answered + Number(wasLeft));
    review.draws.set(draw, reached / list.length || 0);
    for (const [place, facts] of list.entries()) {
      const answers = answersTo(draw, facts);
      const label = labelOf(answers);
      const ending = label !== null ? 'labelled' : answers.length > 0 ? 'skipped' : 'unanswered';
      review.runs.push({ facts, draw, label, state: place < reached ? ending : 'waiting' });
    }
  }
  return review;
}

/** The chance that any draw would take this run and reach it. Each goes by the verdict that the run had at the time. */
export function chanceOfDrawing({ facts, draw: own }: DrawnRun, { draws }: Review): number {
  const verdicts = [...facts.history, ...facts.verdicts]
    .filter((verdict) => isOf(own, verdict) && !isWeakSkip(verdict))
    .sort((a, b) => a.scoredAt - b.scoredAt);
  let missed = 1;
  for (const [draw, reached] of draws) {
    const period = periodAt(draw, facts.startedAt);
    if (!period) continue;
    const then = verdicts.findLast(({ scoredAt }) => scoredAt <= draw.drawnAt);
    // Its own draw saw a verdict, whatever the clocks say.
    const verdict = then && isInMean(then) ? then : draw === own ? verdicts.find(isInMean) : undefined;
    if (verdict) missed *= 1 - reached * (period.chances[stratumOf(verdict)] ?? 0);
  }
  return 1 - missed;
}
