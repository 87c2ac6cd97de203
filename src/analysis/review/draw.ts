// Draws runs for reviewers to label, and records the chance that every run had.
import { randomUUID } from 'node:crypto';
import { type Clock, sleep } from '../../core/clock.js';
import { AaaError } from '../../core/errors.js';
import { ceilTo, DAY_MS, floorTo, MINUTE_MS, type Range } from '../../core/time.js';
import { allocate, type Random, randomRanks, roundedAtRandom } from '../../statistics/allocation.js';
import { sumOf, totalOf } from '../../statistics/intervals.js';
import type { RunFacts, Store } from '../../store/store.js';
import { type Draw, drawsFor, HOLD_MS, type Review, reviewOf } from './draws.js';
import { type Frame, runsAt, slicesOf, type Wanted } from './pick.js';
import { isInMean, isOf, type ScoreId, STRATA } from './score.js';

const MOST_PERIODS = 30;
const STEPS_MS = [1, 10, 60, 360].map((minutes) => minutes * MINUTE_MS);
const ATTEMPTS = 12;

export interface DrawRequest extends Range {
  score: ScoreId;
  count: number;
}

/** The draws of one process take turns. */
let lastDraw: Promise<unknown> = Promise.resolve();

/** In random order, which says nothing of their verdicts. There are fewer than `count` only if no more are left. */
export function drawRuns(store: Store, request: DrawRequest, clock: Clock): Promise<RunFacts[]> {
  const drawn = lastDraw.then(() => drawAlone(store, request, clock));
  lastDraw = drawn.catch(() => {});
  return drawn;
}

/** Each process records its draw and then reads the others', so at least one of two sees a clash and draws again. */
async function drawAlone(store: Store, request: DrawRequest, clock: Clock): Promise<RunFacts[]> {
  const [id, random] = [randomUUID(), clock.random ?? Math.random];
  const others = async (): Promise<Draw[]> =>
    drawsFor(request.score, await store.draws(request.score.name)).filter((each) => each.id !== id);
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const now = clock.now();
    const review = await reviewOf(store, await others(), now);
    const again = abandonedIn(review, request, now).slice(0, request.count);
    const frame = { store, score: request.score, taken: review.runs.map(({ facts }) => facts) };
    const { runs, ...chances } = await drawFresh(
      frame,
      { ...request, count: request.count - again.length },
      review,
      random,
    );
    const given = [...again, ...runs];
    if (given.length === 0) return [];
    const places = runs.map(({ id, startedAt }) => ({ id, startedAt }));
    const draw: Draw = {
      id,
      drawnAt: now,
      ...request.score,
      ...chances,
      runs: places,
      again: again.map(({ id }) => id),
    };
    await store.addDraw(draw);
    const held = heldBy(await others(), now);
    if (!given.some(({ id }) => held.has(id))) return given;
    await store.addDraw({ ...draw, periods: [], runs: [], again: [] } as Draw);
    await sleep(clock, random() * 50 * attempt);
  }
  throw new AaaError('overloaded', { message: 'Too many draws are being made at once. Try again.', retryable: true });
}

function heldBy(draws: readonly Draw[], now: number): Set<string> {
  const recent = draws.filter(({ drawnAt }) => now - drawnAt <= HOLD_MS);
  return new Set(recent.flatMap(({ runs, again }) => [...runs.map(({ id }) => id), ...again]));
}

function abandonedIn({ draws, runs }: Review, { score, from, to }: DrawRequest, now: number): RunFacts[] {
  const held = heldBy([...draws.keys()], now);
  return runs
    .filter(({ state }) => state === 'unanswered' || state === 'waiting')
    .map(({ facts }) => facts)
    .filter(({ id, startedAt }) => !held.has(id) && startedAt >= from && startedAt < to)
    .filter(({ verdicts }) => verdicts.some((verdict) => isOf(score, verdict) && isInMean(verdict)));
}

/** It goes by what earlier draws were expected to take. Going by what they took would tie the chances to their luck. */
function expectedIn({ from, to }: Range, draws: Iterable<Draw>): number {
  let total = 0;
  for (const draw of draws) {
    for (const [index, period] of draw.periods.entries()) {
      const step = floorTo(draw.from, draw.stepMs) + index * draw.stepMs;
      const [start, end] = [Math.max(step, draw.from), Math.min(step + draw.stepMs, draw.to)];
      total += ((period?.expected ?? 0) * Math.max(0, Math.min(end, to) - Math.max(start, from))) / (end - start);
    }
  }
  return total;
}

async function drawFresh(
  frame: Frame,
  { count, ...asked }: DrawRequest,
  { draws }: Review,
  random: Random,
): Promise<Pick<Draw, 'from' | 'to' | 'stepMs' | 'periods'> & { runs: RunFacts[] }> {
  // It ends with the newest run, so that later traffic is known not to be covered.
  const { first = 0, last = 0 } = (await frame.store.extent()) ?? {};
  const from = floorTo(Math.max(asked.from, first), MINUTE_MS);
  const to = ceilTo(Math.min(asked.to, last + 1), MINUTE_MS);
  const least = (to - from) / MOST_PERIODS;
  const stepMs = STEPS_MS.find((step) => step >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;
  const [slices = []] = count > 0 && from < to ? await slicesOf(frame, [{ from, to }], stepMs) : [];
  const sized = slices.map((slice) => ({
    ...slice,
    weight: totalOf(slice.rows, 'w'),
    earlier: expectedIn(slice, draws.keys()),
  }));
  const expected = allocate(sized, count);
  const byStratum = STRATA.flatMap((stratum) => expected.map((own) => own[stratum] as number));
  const counts = roundedAtRandom(byStratum, random);

  const periods: Draw['periods'] = [];
  const wanted: Wanted[] = [];
  for (const [index, slice] of sized.entries()) {
    const { free, sizes, weight } = slice;
    const own = expected[index] as number[];
    const chances = free.map((size, stratum) => (size > 0 ? (own[stratum] as number) / size : 0));
    periods[(floorTo(slice.from, stepMs) - floorTo(from, stepMs)) / stepMs] = {
      count: sumOf(sizes),
      weight,
      expected: sumOf(own),
      chances,
    };
    const ranks = free.map((size, stratum) => randomRanks(size, counts[stratum * sized.length + index] ?? 0, random));
    wanted.push({ slice, ranks });
  }
  const runs = [...new Set(await runsAt(frame, wanted))];
  const shuffled = randomRanks(runs.length, count, random).map((rank) => runs[rank] as RunFacts);
  return { from, to, stepMs, periods: Array.from(periods, (period) => period ?? null), runs: shuffled };
}
