// Is B worse than A? The answer may be asked for at any time, and as often as one likes.
import { percent, whole } from '../../core/figures.js';
import type { Range } from '../../core/time.js';
import { someOf } from '../../core/wording.js';
import type { Decision } from '../../statistics/sequential.js';
import type { RunScope } from '../../store/scopes.js';
import type { RunFacts, Store } from '../../store/store.js';
import { checkDifferent } from './choice.js';
import { type Evidence, evidenceIn, keyOf, type Reading, unitsOf } from './observations.js';
import {
  type ComparedScore,
  type Comparison,
  eachSide,
  forBothSides,
  type Pair,
  type ScoreName,
  SIDES,
} from './shapes.js';
import { Sides } from './sides.js';
import { readSums, scoresAmong } from './sums.js';
import { usageOf } from './usage.js';
import { decide, withoutEvidence } from './verdicts.js';

export interface CompareOptions extends Pair<string> {
  /** `agent`, `service`, `version`, `model` or the name of a dimension. */
  by: string;
  scope?: RunScope;
  /** Only the scores with these names. One that has no verdicts is undecided. */
  scores?: readonly string[];
  /** Only the scores of these groups, likewise. */
  inGroups?: readonly string[];
  /** Groups that are known to score these runs. Unless scores or groups are named, they too must have verdicts. */
  groups?: readonly string[];
  margin?: number;
  now?: number;
  bounds?: typeof BOUNDS;
}

export const DEFAULT_MARGIN = 0.02;

/** In runs: what is always read whole, a side's sample beside the sums, and the most that is ever read. */
const BOUNDS = { whole: 10_000, sample: 500, most: 50_000 };

const ORDER: Decision[] = ['worse', 'undecided', 'no_worse'];

function summaryOf(scores: readonly ComparedScore[], { a, b }: Pair<string>): string {
  const named = (verdict: Decision): string =>
    someOf([...new Set(scores.filter((score) => score.verdict === verdict).map(({ name }) => name))], 4);
  if (scores.length === 0) return `No run of ${a} or ${b} has a score to compare.`;
  if (named('worse')) return `${b} is worse than ${a} on ${named('worse')}.`;
  if (named('undecided')) return `Whether ${b} is worse than ${a} is undecided on ${named('undecided')}.`;
  return `${b} is no worse than ${a} on ${scores.length > 1 ? `any of ${scores.length} scores` : named('no_worse')}.`;
}

function notesOn({ scores, basis, spanning }: Reading): string[] {
  const redefined = scores.filter(({ rubrics, isIncomparable }) => rubrics > 1 && !isIncomparable);
  const categories = scores.filter(({ isCategory }) => isCategory);
  const names = (some: ScoreName[]): string => someOf(some.map(({ name }) => name));
  return [
    spanning > 0 && `Sessions that have runs of both sides are left out: ${whole(spanning)}.`,
    redefined.length > 0 &&
      `The rubric of ${names(redefined)} changed. Only the latest that both sides have is compared.`,
    categories.length > 0 && `Categories are not compared: ${names(categories)}.`,
    basis !== 'sums' && basis < 1 && `A sample of ${percent(basis)} of the sessions and lone runs was read.`,
  ].filter((note) => note !== false);
}

function isWantedBy({ scores = [], inGroups = [] }: CompareOptions): (score: ScoreName) => boolean {
  return ({ name, group }) =>
    (scores.length === 0 || scores.includes(name)) && (inGroups.length === 0 || inGroups.includes(group));
}

/** A score that has stopped, or has not begun, must not pass by being absent. */
async function absentScores(
  sides: Sides,
  found: readonly Evidence[],
  options: CompareOptions,
): Promise<ComparedScore[]> {
  const { scores = [], inGroups = [], groups = [] } = options;
  const sums = sides.isSummable ? Object.values(await sides.sums(sides.whole)) : [];
  const ever = scoresAmong(sums.flatMap(({ verdicts }) => verdicts));
  for (const score of found) ever.delete(keyOf(score));
  const stopped = [...ever.values()].flatMap((rows) => rows.find(({ w }) => w > 0) ?? []).filter(isWantedBy(options));
  const known = [...found, ...stopped];
  const named = (name: string, group: string): ScoreName => ({ name, group, subject: 'run', source: 'code' });
  const lacking = scores.filter((name) => !known.some((score) => score.name === name));
  const silent = (scores.length + inGroups.length > 0 ? inGroups : groups).filter(
    (group) => !known.some((score) => score.group === group),
  );
  return [
    ...stopped.map((score) => withoutEvidence(score, 'It has no verdict on the runs that are compared.')),
    ...lacking.map((name) => withoutEvidence(named(name, ''), 'No score of this name has a verdict on these runs.')),
    ...silent.map((group) => withoutEvidence(named(group, group), 'This group has given no verdict on these runs.')),
  ];
}

/** `around` may be wider than the period, to show which sessions went on beyond it on the other side. */
async function readRuns(sides: Sides, period: Range, around: Range, share: number, now: number): Promise<Reading> {
  const all = sides.split(await sides.store.sample(sides.query(around), share));
  const { spanning, ...units } = unitsOf(all);
  const isWithin = ({ startedAt }: RunFacts): boolean => startedAt >= period.from && startedAt < period.to;
  const within = eachSide((side) => units[side].map((unit) => unit.filter(isWithin)).filter((unit) => unit.length > 0));
  const runs = eachSide((side) => all[side].filter(isWithin));
  return { scores: evidenceIn(within, now), runs, basis: share, spanning: spanning.size };
}

export async function compareSides(store: Store, options: CompareOptions): Promise<Comparison> {
  const { by, a, b, scope = {}, margin = DEFAULT_MARGIN, now = Date.now(), bounds = BOUNDS } = options;
  checkDifferent(options);
  const values = { a, b };
  const sides = await Sides.of(store, by, values, scope);
  const empty = SIDES.filter((side) => sides.ranges[side] === null).map((side) => values[side]);
  if (empty.length > 0) {
    const summary = `No run of ${empty.join(' or ')} is in this range, with these filters.`;
    const runs = empty.length > 1 ? { a: 0, b: 0 } : await sides.count(sides.whole);
    return { verdict: 'undecided', summary, by, a, b, margin, period: null, runs, scores: [], usage: null, notes: [] };
  }

  const { period, runs, all } = await sides.period();
  const isWanted = isWantedBy(options);
  const decided = (reading: Reading): [Reading, ComparedScore[]] => {
    const scores = reading.scores.filter(isWanted);
    const compared = scores.filter(({ isCategory }) => !isCategory);
    return [{ ...reading, scores }, decide(compared, { values, margin, isShared: period.isShared, runs: runs.b })];
  };
  const total = runs.a + runs.b;
  const useSums = total > bounds.whole && sides.isSummable;
  const summed = useSums ? await readSums(sides, period, runs, { size: bounds.sample, now, isWanted }) : null;
  let result = summed && decided(summed);
  // The sums assume the worst of sessions, so the runs themselves may decide what they leave open.
  const isBlurred = result?.[1].some(
    (row) =>
      row.verdict === 'undecided' &&
      (summed?.scores.find((each) => keyOf(each) === keyOf(row))?.b.clustering ?? 1) > 1.2,
  );
  if (!result || (isBlurred && total <= bounds.most)) {
    const around = all.a + all.b <= Math.min(bounds.most, Math.max(bounds.whole, 1.2 * total)) ? sides.whole : period;
    result = decided(await readRuns(sides, period, around, Math.min(1, bounds.most / total), now));
  }

  const [reading, rows] = result;
  const scores = [...rows, ...(await absentScores(sides, reading.scores, options))];
  const rank = ({ verdict }: ComparedScore): number => ORDER.indexOf(verdict);
  scores.sort((x, y) => rank(x) - rank(y) || x.name.localeCompare(y.name) || x.group.localeCompare(y.group));
  const notes = notesOn(reading);
  const outside = SIDES.filter((side) => all[side] - runs[side] > 0.05 * all[side]);
  if (!period.isShared) {
    notes.unshift(
      `${a} and ${b} did not run at the same time, or hardly, so a difference may also come from a change in traffic.`,
    );
  } else if (outside.length > 0) {
    const left = outside.map((side) => `${whole(all[side] - runs[side])} of ${values[side]}`).join(' and ');
    notes.unshift(`Runs outside the period in which both ran are left out: ${left}.`);
  }
  const usage = await forBothSides((side) => usageOf(store, reading.runs[side]));
  const verdict = scores[0]?.verdict ?? 'undecided';
  return { verdict, summary: summaryOf(scores, values), by, a, b, margin, period, runs, scores, usage, notes };
}
