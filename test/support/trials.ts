// Seeded trials of the confidence sequence, looked at after every run. The tests run few, and bench/compare.mjs many.
import { differenceOf, noObservations, observe } from '../../src/statistics/sequential.js';
import { seeded } from './seeded.js';

const QUESTION = { margin: 0.02, among: 1 };

/**
 * The runs of one side, each with its session, whether it passed and its chance of being scored. With `turns`, sessions
 * have that many runs on average, and nine in ten of a session's runs go the same way.
 */
export function* traffic(random, { rate, turns = 1, chanceAt = () => 1 }) {
  for (let [session, count] = [0, 0]; ; session++) {
    const mood = random.chance(rate);
    do {
      const passed = turns > 1 && random.chance(0.1) ? random.chance(rate) : mood;
      const chance = chanceAt(count++, passed);
      yield { session, passed, chance, isScored: random.chance(chance) };
    } while (!random.chance(1 / turns));
  }
}

/** Gives a side's observations after each of its runs. The open session counts with what it has so far. */
export function* observationsOf(runs) {
  let [closed, now, open] = [noObservations(), noObservations(), { session: -1 }];
  for (const { session, passed, chance, isScored } of runs) {
    if (session !== open.session) [closed, open] = [now, { session, turns: 0, weight: 0, total: 0 }];
    open.turns++;
    if (isScored) open.weight += 1 / chance;
    if (isScored && passed) open.total += 1 / chance;
    const { w, wv, ww, wwv, wwvv, heaviest, unscored } = closed;
    now = { w, wv, ww, wwv, wwvv, heaviest, unscored };
    if (open.weight > 0) observe(now, open.total / open.weight, open.weight / open.turns);
    yield now;
  }
}

/** After how many runs of B the verdict `until` first came. `pace` is how many runs A has for each of them. */
function trial(seed, { a, b = a, runs, pace = 1, until }) {
  const random = seeded(Math.imul(seed + 1, 0x9e3779b1) >>> 0);
  const [left, right] = [a, b].map((side) => observationsOf(traffic(random, side)));
  for (let count = 1; count <= runs; count++) {
    for (let skipped = 1; skipped < pace; skipped++) left.next();
    const [x, y] = [left.next().value, right.next().value];
    if (x.w === 0 || y.w === 0) continue;
    x.heaviest = Math.max(x.heaviest, y.heaviest);
    y.heaviest = x.heaviest;
    if (differenceOf(x, y, QUESTION).verdict === until) return count;
  }
  return Infinity;
}

/** The share of trials that ever gave the verdict `until`, and the median number of runs that it took. */
export function trials(count, setting) {
  const took = Array.from({ length: count }, (_, seed) => trial(seed, setting)).sort((x, y) => x - y);
  return { share: took.filter(Number.isFinite).length / count, median: took[count >> 1] };
}

const paced = (count) => (count % 4000 < 2000 ? 0.5 : 0.05);
const errorsAlways = (_count, passed) => (passed ? 0.05 : 1);

/** Pairs of equal versions. */
export const EQUAL = {
  'pass rate 0.90': { a: { rate: 0.9 } },
  'pass rate 0.50': { a: { rate: 0.5 } },
  'pass rate 0.99': { a: { rate: 0.99 } },
  'pass rate 0.999, B has 1 run in 10': { a: { rate: 0.999 }, pace: 9 },
  'sessions of 8 runs that mostly agree': { a: { rate: 0.9, turns: 8 } },
  'a sample of 10%': { a: { rate: 0.9, chanceAt: () => 0.1 } },
  'sessions, and a chance that swings from 50% to 5%': { a: { rate: 0.9, turns: 8, chanceAt: paced } },
  'a sample of 5%, and every failure': { a: { rate: 0.9, chanceAt: errorsAlways } },
};
