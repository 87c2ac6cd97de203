import { expect, test } from 'vitest';
import { differenceOf, growthNeeded, noObservations, observe } from '../../src/statistics/sequential.js';
import { EQUAL, trials } from '../support/trials.js';

const QUESTION = { margin: 0.02, among: 1 };

function side(count, failures, unscored = 0) {
  const sums = { ...noObservations(), unscored };
  for (let n = 0; n < count; n++) observe(sums, n < failures ? 0 : 1);
  return sums;
}

test.each(Object.entries(EQUAL))('equal versions are seldom called worse, at any look: %s', (_name, setting) => {
  expect(trials(60, { ...setting, runs: 600, until: 'worse' }).share).toBeLessThanOrEqual(0.05);
});

test('0.90 against 0.80 is called worse within a median of 250 runs a side', () => {
  const { share, median } = trials(100, { a: { rate: 0.9 }, b: { rate: 0.8 }, runs: 2000, until: 'worse' });
  expect(share).toBe(1);
  expect(median).toBeLessThanOrEqual(250);
});

test('a fall of just the margin is seldom called no worse', () => {
  expect(trials(60, { a: { rate: 1 }, b: { rate: 0.98 }, runs: 2000, until: 'no_worse' }).share).toBeLessThanOrEqual(
    0.05,
  );
});

test('a streak of passes rules out a fall only once it is long', () => {
  const verdictAt = (count) => differenceOf(side(count, 0), side(count, 0), QUESTION).verdict;
  expect([1, 50, 200, 600].map(verdictAt)).toEqual(['undecided', 'undecided', 'undecided', 'no_worse']);
});

test('one early failure proves nothing against a long clean record', () => {
  for (let count = 1; count < 200; count++) {
    expect(differenceOf(side(5000, 5), side(count, 1), QUESTION).verdict).toBe('undecided');
  }
});

test('what is unscored on either side counts against no_worse, and not for worse', () => {
  expect(differenceOf(side(9000, 900), side(9000, 900), QUESTION).verdict).toBe('no_worse');
  expect(differenceOf(side(9000, 900), side(9000, 900, 300), QUESTION).verdict).toBe('undecided');
  expect(differenceOf(side(9000, 900, 3000), side(9000, 900), QUESTION).verdict).toBe('undecided');
  expect(differenceOf(side(9000, 900), side(9000, 900, 90_000), QUESTION).verdict).toBe('undecided');
});

test('the growth that is asked for decides it, and much less does not', () => {
  const times = growthNeeded(side(50, 5), side(50, 10), QUESTION);
  const verdictAt = (tens) => differenceOf(side(tens * 10, tens), side(tens * 10, tens * 2), QUESTION).verdict;
  expect([Math.floor(times * 4), Math.ceil(times * 5)].map(verdictAt)).toEqual(['undecided', 'worse']);
  expect(growthNeeded(side(50, 5), side(50, 5, 25), QUESTION)).toBeNull();
});
