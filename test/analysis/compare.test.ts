import { describe, expect, onTestFinished, test } from 'vitest';
import { chosenPair, newestPair } from '../../src/analysis/compare/choice.js';
import { compareSides } from '../../src/analysis/compare/compare.js';
import { sessionKeyOf } from '../../src/core/session.js';
import { differenceOf } from '../../src/statistics/sequential.js';
import { SqliteStore } from '../../src/store/sqlite/store.js';
import { seeded } from '../support/seeded.js';
import { nthRun, START, scoresRecord, verdict } from '../support/stored.js';
import { tempFolder } from '../support/temp.js';
import { observationsOf, traffic } from '../support/trials.js';
import { addScored, passes, sideBySide, withRates } from '../support/versions.js';

const HOUR = 3_600_000;
const SIDES = { by: 'version', a: 'v1', b: 'v2', now: START + 100 * HOUR };
/** So small that these few runs are compared by their sums. */
const SUMMED = { whole: 100, sample: 150, most: 400 };

async function storeOf(runs) {
  const store = SqliteStore.forWriting(tempFolder());
  onTestFinished(() => store.close());
  await addScored(store, runs);
  return store;
}

const compare = async (runs, options = {}) => compareSides(await storeOf(runs), { ...SIDES, ...options });
const only = async (runs, options) => (await compare(runs, options)).scores[0];
const ok = (value, more = {}) => ({ verdicts: [{ ...verdict('ok', value), ...more }] });
const later = (runs, ms, tag = 'b') =>
  runs.map((run) => ({
    ...nthRun(0, { traceId: tag + run.traceId.slice(1), startedAt: run.startedAt + ms }),
    version: run.version,
    verdicts: run.verdicts,
  }));

describe.each([
  ['from the runs', {}],
  ['from the sums', { bounds: SUMMED }],
])('%s', (_name, options) => {
  test('a fall is worse, and the other way round it is no worse', async () => {
    const store = await storeOf(withRates(600, { v1: 0.9, v2: 0.8 }));
    const { verdict, summary, scores, runs, usage } = await compareSides(store, { ...SIDES, ...options });
    expect([verdict, summary, runs]).toEqual(['worse', 'v2 is worse than v1 on ok.', { a: 600, b: 600 }]);
    expect(scores[0]).toMatchObject({ difference: expect.closeTo(-0.1), a: { mean: 0.9, scored: 600 } });
    expect(scores[0].interval).toEqual([expect.closeTo(-0.16, 1), expect.closeTo(-0.04, 1)]);
    expect(usage.b).toMatchObject({ medianLatencyMs: 500, meanTokens: 12, meanCost: null });
    expect((await compareSides(store, { ...SIDES, ...options, a: 'v2', b: 'v1' })).verdict).toBe('no_worse');
  });

  test('a rise is worse where lower is better', async () => {
    const runs = sideBySide(300, (version) => ok(version === 'v1' ? 0.1 : 0.3, { lowerIsBetter: true }));
    const row = await only(runs, options);
    expect(row).toMatchObject({ verdict: 'worse', difference: expect.closeTo(0.2) });
    expect(row.interval[0]).toBeGreaterThan(0);
  });

  test('a verdict weighs as much as its chance says', async () => {
    const runs = sideBySide(1000, (version, n) => {
      if (n % 10 === 0) return ok(0);
      return version === 'v1' ? ok(1) : (n % 10) % 3 === 0 ? { ...ok(1), scoring: { chance: 1 / 3 } } : {};
    });
    expect(await only(runs, options)).toMatchObject({ difference: expect.closeTo(0), b: { scored: 400 } });
  });

  test('sessions that agree within count once each', async () => {
    const runs = sideBySide(600, (version, n) => ({
      sessionId: `${version}-${n % 30}`,
      ...ok(+passes(n % 30, version === 'v1' ? 0.9 : 0.8)),
    }));
    expect((await only(runs, options)).verdict).toBe('undecided');
  });

  const clean = () => ok(1);
  const skipped = (code) => ({ verdicts: [{ ...verdict('ok', null), status: 'skipped', code }] });
  test.each([
    ['all is scored', clean, 'no_worse', 'ruled out'],
    [
      'the metric fails on some',
      (b, n) => ok(b && n % 10 === 0 ? null : 1, { code: 'metric_threw' }),
      'undecided',
      'metric_threw',
    ],
    [
      'some are capped',
      (b, n) => (b && n % 10 === 0 ? skipped('spend_cap') : ok(1)),
      'undecided',
      '10.0% of v2 (spend_cap)',
    ],
    ['the judge is far behind on both', (_, n) => (n > 220 ? {} : ok(1)), 'undecided', 'not yet scored'],
    ['some never get a verdict', (b, n) => (b && n % 10 === 0 ? {} : ok(1)), 'undecided', 'without a verdict'],
    [
      'some crash and are not judged',
      (b, n) => (b && n % 10 === 0 ? { outcome: 'error' } : ok(1)),
      'undecided',
      'failed and never scored',
    ],
    ['all crash', (b) => (b ? { outcome: 'error' } : ok(1)), 'undecided', 'No run of v2 has a value'],
    ['only the new version has the score', (b) => (b ? ok(1) : {}), 'undecided', 'No run of v1 has a value'],
    ['the group is for one of two agents', (_, n) => (n % 4 ? ok(1) : { agent: 'other' }), 'no_worse', 'ruled out'],
    [
      'the sides have different rubrics',
      (b) => ok(1, { version: b ? 'new' : 'old' }),
      'undecided',
      'different rubrics',
    ],
  ])('when %s', async (_case, fieldsOf, verdict, reason) => {
    const runs = sideBySide(300, (version, n) => fieldsOf(version === 'v2', n));
    const bounds = options.bounds && { ...SUMMED, most: 10_000 };
    const comparison = await compare(runs, { bounds, margin: 0.05 });
    expect([comparison.verdict, comparison.scores[0].reason]).toEqual([verdict, expect.stringContaining(reason)]);
  });
});

test('crashes that a sampled judge never sees keep a version from passing', async () => {
  const random = seeded(3);
  const runs = sideBySide(2400, (version, n) => {
    if (version === 'v2' && n % 25 === 0) return { outcome: 'error' };
    return random.chance(0.25) ? { ...ok(1), scoring: { chance: 0.25 } } : {};
  });
  expect(await only(runs)).toMatchObject({ verdict: 'undecided', reason: expect.stringContaining('failed and never') });
});

test('the sums decide for a judge that samples too few runs to be in a sample of them', async () => {
  const runs = sideBySide(2000, (version, n) =>
    n % 40 === 39 ? { ...ok(+(version === 'v1')), scoring: { chance: 1 / 40 } } : {},
  );
  const options = { bounds: { whole: 10, sample: 10, most: 100 }, a: 'v2', b: 'v1' };
  expect(await only(runs, options)).toMatchObject({ verdict: 'no_worse', b: { scored: 50, unscored: 0 } });
});

test('a store gives the interval that the seeded trials work out run by run', async () => {
  const random = seeded(5);
  const setting = { rate: 0.8, turns: 4, chanceAt: (count) => (count < 150 ? 0.5 : 0.25) };
  const [v1, v2] = [traffic(random, setting), traffic(random, setting)].map((runs) =>
    Array.from({ length: 300 }, () => runs.next().value),
  );
  const runs = sideBySide(300, (version, n) => {
    const { session, passed, chance, isScored } = { v1, v2 }[version][n];
    return { sessionId: `${version}-${session}`, ...(isScored && { ...ok(+passed), scoring: { chance } }) };
  });
  const [a, b] = [v1, v2].map((side) => [...observationsOf(side)].at(-1));
  const { interval } = differenceOf(a, b, { margin: 0.02, among: 1 });
  expect((await only(runs)).interval).toEqual(interval.map((end) => expect.closeTo(end, 2)));
});

test('one runaway session is one observation, also when the sums are read', async () => {
  const runs = sideBySide(1000, (version, n) => (version === 'v2' && n % 2 ? { sessionId: 'bot', ...ok(0) } : ok(1)));
  for (const bounds of [undefined, { ...SUMMED, most: 5000 }]) {
    expect((await only(runs, { bounds })).difference).toBeCloseTo(-1 / 501, 6);
  }
});

test('a session that spans both sides is left out, also where one side lies outside the period', async () => {
  const runs = sideBySide(100, (version, n) => (n < 50 ? { sessionId: `s${n}`, ...ok(+(version === 'v1')) } : ok(1)));
  runs.push(nthRun(900, { version: 'v1', sessionId: 'early', startedAt: START - HOUR, ...ok(1) }));
  runs.push(nthRun(901, { version: 'v2', sessionId: 'early', startedAt: START + 1, ...ok(0) }));
  const { scores, notes } = await compare(runs);
  expect([scores[0].difference, scores[0].b.scored]).toEqual([0, 50]);
  expect(notes).toContain('Sessions that have runs of both sides are left out: 51.');
});

test('the steps of a run are one observation', async () => {
  const runs = sideBySide(20, (version, n) => ({
    verdicts: Array.from({ length: 30 }, (_, step) => ({
      ...verdict('ok', +passes(n, version === 'v1' ? 0.9 : 0.7)),
      step: `s${step}`,
    })),
    scoring: { subject: 'step' },
  }));
  expect(await only(runs)).toMatchObject({
    subject: 'step',
    verdict: 'undecided',
    difference: expect.closeTo(-0.2),
    b: { scored: 600 },
  });
});

test('a score of sessions is compared, and those that may still go on are not held against it', async () => {
  const runs = sideBySide(900, (version, n) => ({ sessionId: `${version}-${n}` }));
  const store = await storeOf(runs);
  const scores = runs.slice(0, 1400).map((run) => {
    const session = {
      ...run,
      id: `session-${sessionKeyOf(run)}`,
      session: { runs: [run.id], extent: 1, lastRevision: 1 },
    };
    return scoresRecord(session, [verdict('solved', 1)], { subject: 'session', scoredAt: run.startedAt + HOUR });
  });
  await store.add({ scores });
  const at = async (now) => (await compareSides(store, { ...SIDES, now })).scores[0];
  expect(await at(START + HOUR + 699_000)).toMatchObject({ subject: 'session', verdict: 'no_worse' });
  expect(await at(START + 2 * HOUR)).toMatchObject({
    verdict: 'undecided',
    reason: expect.stringContaining('not yet'),
  });
});

test("users' thumbs are compared, and labels, picked verdicts and categories are not", async () => {
  const runs = sideBySide(300, (version, n) => {
    const value = +(version === 'v1');
    const thumbs = n % 10 ? [] : [{ ...verdict('thumbs', value), source: 'user' }];
    const topic = { ...verdict('topic', 1), value: null, passed: null, category: 'refund' };
    return {
      verdicts: [
        ...thumbs,
        { ...verdict('judge', value), source: 'reviewer' },
        { ...verdict('deep', value), picked: true },
        topic,
      ],
    };
  });
  const { scores, notes } = await compare(runs);
  expect(scores).toMatchObject([{ name: 'thumbs', source: 'user', verdict: 'worse', b: { scored: 30 } }]);
  expect(notes).toEqual(['Categories are not compared: topic.']);
});

test('several scores share the error rate', async () => {
  const runs = sideBySide(260, (version, n) => ({
    verdicts: [
      verdict('ok', +passes(n, version === 'v1' ? 0.9 : 0.8)),
      ...[...'abcdefghi'].map((name) => verdict(name, 1)),
    ],
  }));
  const store = await storeOf(runs);
  expect((await compareSides(store, SIDES)).verdict).toBe('undecided');
  expect((await compareSides(store, { ...SIDES, scores: ['ok'] })).verdict).toBe('worse');
});

test('after a change of rubric only the new one counts, and one that only B has yet counts against it', async () => {
  const changed = sideBySide(900, (version, n) => (n < 300 ? ok(+(version === 'v1'), { version: 'old' }) : ok(1)));
  const { scores, notes } = await compare(changed);
  expect(scores[0]).toMatchObject({ verdict: 'no_worse', difference: 0, b: { scored: 600 } });
  expect(notes[0]).toMatch(/rubric of ok changed/);
  const onlyB = sideBySide(900, (version, n) => (version === 'v2' && n > 700 ? ok(0, { version: 'new' }) : ok(1)));
  expect(await only(onlyB)).toMatchObject({ verdict: 'undecided', reason: expect.stringContaining('another rubric') });
});

test('nothing passes by being absent', async () => {
  const good = withRates(600, { v1: 1, v2: 1 });
  const before = nthRun(5000, { version: 'v1', startedAt: START - HOUR, verdicts: [verdict('judge', 1)] });
  const store = await storeOf([...good, before]);
  const open = async (options) =>
    (await compareSides(store, { ...SIDES, ...options })).scores.flatMap(({ name, verdict }) =>
      verdict === 'undecided' ? name : [],
    );
  expect(await open({})).toEqual(['judge']);
  expect(await open({ scores: ['ok'], groups: ['judges'] })).toEqual([]);
  expect(await open({ scores: ['ok', 'okk'] })).toEqual(['okk']);
  expect(await open({ scope: { from: START }, groups: ['checks', 'judges'] })).toEqual(['judges']);
  expect(await compareSides(store, { ...SIDES, b: 'v3' })).toMatchObject({
    verdict: 'undecided',
    runs: { a: 601, b: 0 },
  });
  expect((await compareSides(store, { ...SIDES, scope: { version: ['v1'] } })).verdict).toBe('undecided');
  expect(await compare(sideBySide(5, () => ({})))).toMatchObject({ verdict: 'undecided', scores: [] });
});

describe('the period', () => {
  const of = (version, runs) => runs.filter((run) => run.version === version);
  const [good, bad] = [1, 0.5].map((rate) => withRates(400, { v1: rate, v2: rate }));

  test('is that in which both ran', async () => {
    const { scores, period, notes } = await compare([...later(of('v1', good), -HOUR), ...bad]);
    expect([scores[0].difference, period]).toEqual([0, { from: START, to: START + 399_001, isShared: true }]);
    expect(notes).toEqual(['Runs outside the period in which both ran are left out: 400 of v1.']);
  });

  test.each([
    ['they never overlap', later(of('v2', bad), HOUR)],
    ['they overlap only at the handover', later(of('v2', bad), 390_000)],
    ['a stray run of A comes late', [...later(of('v2', bad), HOUR), ...later(good.slice(0, 1), HOUR + 300_000, 'c')]],
  ])('is everything when %s', async (_case, rest) => {
    const { verdict, period, runs, notes } = await compare([...of('v1', good), ...rest]);
    expect([verdict, period.isShared, runs.b]).toEqual(['worse', false, 400]);
    expect(notes[0]).toMatch(/did not run at the same time/);
  });
});

test('a model and a dimension work as a version does, also with a value that the sums do not tell apart', async () => {
  const crowd = Array.from({ length: 40 }, (_, n) =>
    nthRun(9000 + n, { startedAt: START, dimensions: { prompt: `other-${n}` } }),
  );
  const runs = withRates(400, { v1: 0.9, v2: 0.7 }).map((run) => ({
    ...run,
    model: run.version,
    dimensions: { prompt: run.version },
    version: null,
  }));
  const store = await storeOf([...crowd, ...runs]);
  for (const by of ['model', 'prompt']) {
    const pair = await chosenPair(store, by, SIDES, {});
    const { verdict, runs } = await compareSides(store, { ...SIDES, ...pair, by, bounds: { ...SUMMED, most: 1000 } });
    expect([verdict, runs]).toEqual(['worse', { a: 400, b: 400 }]);
  }
});

test('the newest value is the last to have appeared, whatever its name and the range', async () => {
  const versions = ['z', 'm', 'a', 'a', 'm', 'z'];
  const store = await storeOf(versions.map((version, n) => nthRun(n * 600, { version })));
  expect(await newestPair(store, 'version')).toEqual({ a: 'm', b: 'a' });
  expect(await newestPair(store, 'version', { from: START + 1_800_000 })).toEqual({ a: 'm', b: 'a' });
  expect(await newestPair(store, 'model')).toBeNull();
});

test('the newest of many rare versions is held against the one before it in its own service', async () => {
  const runs = Array.from({ length: 30 }, (_, n) =>
    nthRun(n, { version: `v${n}`, service: `s${n % 2}`, startedAt: START + n * 10 * HOUR }),
  );
  const store = await storeOf(runs);
  expect(await newestPair(store, 'version')).toEqual({ a: 'v27', b: 'v29' });
  expect(await newestPair(store, 'version', { service: ['s0'] })).toEqual({ a: 'v26', b: 'v28' });
  expect(await newestPair(store, 'service')).toEqual({ a: 's0', b: 's1' });
});
