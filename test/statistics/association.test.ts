import { expect, test } from 'vitest';
import { associationTest, discoveries } from '../../src/statistics/association.js';
import { seeded } from '../support/seeded.js';

const TRIALS = 500;

test.each([
  ['even parts', { share: 0.5, rate: 0.1 }],
  ['a small part and rare failures', { share: 0.03, rate: 0.01 }],
  ['sessions that fail together', { share: 0.2, rate: 0.1, turns: 10 }],
  ['a part that is sampled more thinly', { share: 0.2, rate: 0.1, weight: 10 }],
])(
  'with no difference and %s, about one test in twenty at most is under 0.05',
  (_, { share, rate, turns = 1, weight = 1 }) => {
    const { chance } = seeded(11);
    let alarms = 0;
    for (let trial = 0; trial < TRIALS; trial++) {
      const [part, outcomes, clusters, weights] = [[], [], [], []];
      for (let cluster = 0; cluster < 600 / turns; cluster++) {
        const [isInside, fails] = [chance(share), chance(rate)];
        for (let turn = 0; turn < turns; turn++) {
          part.push(Number(isInside));
          outcomes.push(Number(fails));
          clusters.push(cluster);
          weights.push(isInside ? weight : 1);
        }
      }
      if (associationTest({ weights, clusters, outcomes })(part)?.p < 0.05) alarms++;
    }
    expect(alarms / TRIALS).toBeLessThan(0.07);
  },
);

test('on a plain table it is the chi-squared test', () => {
  const places = Array.from({ length: 200 }, (_, at) => at);
  const outcomes = places.map((at) => Number(at < 30 || at >= 185));
  const found = associationTest({ weights: places.map(() => 1), clusters: places, outcomes })(
    places.map((at) => Number(at < 100)),
  );
  expect(found).toEqual({ inside: expect.closeTo(0.3), outside: expect.closeTo(0.15), p: expect.closeTo(0.0111, 3) });
});

test('a finding must be clearer the more tests there are', () => {
  const others = Array.from({ length: 20 }, (_, at) => ({ p: 0.1 + at / 25 }));
  expect(discoveries([{ p: 0.01 }]).size).toBe(1);
  expect([...discoveries([{ p: 0.01 }, { p: 0.0001 }, ...others])]).toEqual([{ p: 0.0001 }]);
});
