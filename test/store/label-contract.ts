import { expect, test } from 'vitest';
import { OTHER } from '../../src/core/labels.js';
import { MINUTE_MS } from '../../src/core/time.js';
import { addToStore, expireAll, nthRun, runsIn, START, verdict } from '../support/stored.js';
import { ALL_TIME, DAY, totals } from './contract-support.js';

async function runsBy(store, by, query = {}) {
  const counts = {};
  for (const { label, runs } of (await store.aggregate({ ...ALL_TIME, stepMs: DAY, by, ...query })).runs) {
    counts[label] = (counts[label] ?? 0) + runs;
  }
  return counts;
}

export function labelContract(setUp) {
  async function storeOf(length, fieldsOf) {
    const { store, holds } = await setUp();
    const runs = Array.from({ length }, (_, n) => nthRun(n, { verdicts: [verdict('ok', 1)], ...fieldsOf(n) }));
    for (let at = 0; at < length; at += 7) await addToStore(store, runs.slice(at, at + 7));
    return { store, holds, runs };
  }

  test('a request id takes few labels, leaves the other names theirs, and is still found exactly', async () => {
    const { store } = await storeOf(600, (n) => ({
      model: `m${n % 2}`,
      dimensions: { 'prompt.version': `p${n % 3}`, request: `r${n}` },
      startedAt: START + n + (n === 599 ? DAY : 0),
    }));
    const byRequest = await runsBy(store, 'request');
    expect([Object.keys(byRequest).length, byRequest[OTHER], byRequest.r599]).toEqual([32, 569, 1]);
    expect(await runsBy(store, 'model')).toEqual({ m0: 300, m1: 300 });
    expect(await runsBy(store, 'prompt.version', { model: ['m0'] })).toEqual({ p0: 100, p1: 100, p2: 100 });
    const found = async (dimensions, model) => (await runsIn(store, { dimensions, model })).map(({ input }) => input);
    expect(await found({ request: ['r5', 'r50', 'r501'] }, ['m1'])).toEqual(['question 5', 'question 501']);
    expect(await found({ request: [OTHER] })).toHaveLength(569);
    expect(await found({ unknown: ['r5'] })).toEqual([]);
    const { model, dimensions } = await store.facets();
    expect([model.sort(), dimensions.request[0], dimensions.request.length]).toEqual([['m0', 'm1'], OTHER, 32]);
  });

  test('the product of several dimensions is bounded too, and the widest gives way first', async () => {
    const { store } = await storeOf(2000, (n) => ({ dimensions: { a: `${n % 29}`, b: `${n % 7}`, c: `${n % 2}` } }));
    let sets = 0;
    for (const b of (await store.facets()).dimensions.b) {
      for (const c of ['0', '1'])
        sets += Object.keys(await runsBy(store, 'a', { dimensions: { b: [b], c: [c] } })).length;
    }
    expect(sets).toBeLessThanOrEqual(80);
    expect(await runsBy(store, 'c')).toEqual({ 0: 1000, 1: 1000 });
  });

  test("a dimension's value goes with the last run that is erased, revised or expired", async () => {
    const { store, holds, runs } = await storeOf(3, (n) => ({ model: 'm', dimensions: { customer: `SECRET${n}` } }));
    await store.erase(({ id }) => id === runs[1].id);
    await addToStore(store, [
      { ...runs[1], revision: 2 },
      { ...runs[2], revision: 2, dimensions: { customer: 'b' } },
    ]);
    expect(await runsBy(store, 'customer', { model: ['m'] })).toEqual({ SECRET0: 1, '': 1, b: 1 });
    expect(await totals(store, { dimensions: { customer: ['b'] } })).toEqual({ runs: 1, verdicts: 1, passes: 1 });
    await expireAll(store, { maxAge: DAY }, START + DAY + 500);
    await store.erase(() => false);
    expect(await holds('SECRET')).toBe(false);
  });

  test('sums can be asked for one score alone', async () => {
    const { store } = await storeOf(3, () => ({ verdicts: [verdict('kind', 1), verdict('right', 0)] }));
    expect(await totals(store, { name: 'kind' })).toEqual({ runs: 0, verdicts: 3, passes: 3 });
  });

  test('the sums of some parts of a range are those of each part, however many there are', async () => {
    const { store } = await setUp();
    const runOf = (n) => nthRun(n, { startedAt: START + n * 7 * MINUTE_MS, verdicts: [verdict('right', n % 2)] });
    await addToStore(
      store,
      Array.from({ length: 250 }, (_, n) => runOf(n)),
    );
    const query = { ...ALL_TIME, stepMs: MINUTE_MS };
    const first = Math.floor(START / MINUTE_MS) * MINUTE_MS;
    const parts = Array.from({ length: 120 }, (_, n) => ({
      from: first + n * 14 * MINUTE_MS,
      to: first + (n * 14 + 3) * MINUTE_MS,
    }));
    const inParts = ({ step }) => parts.some(({ from, to }) => step >= from && step < to);
    const inOrder = (rows) => rows.toSorted((a, b) => a.step - b.step);
    const [all, some] = [await store.aggregate(query), await store.aggregate({ ...query, parts })];
    expect([all.runs.length, some.runs.length]).toEqual([250, 120]);
    for (const kind of ['runs', 'verdicts']) expect(inOrder(some[kind])).toEqual(inOrder(all[kind].filter(inParts)));
  });

  test('a score has only so many categories in the sums, and each is still found exactly', async () => {
    const topic = (category) => ({ ...verdict('topic', 1), value: null, passed: null, category });
    const { store, runs } = await storeOf(80, (n) => ({ verdicts: [topic(`c${n}`)] }));
    await addToStore(store, [{ ...runs[70], revision: 2, verdicts: [topic('c0')] }]);
    const { verdicts } = await store.aggregate({ ...ALL_TIME, stepMs: DAY });
    const counts = Object.fromEntries(verdicts.map(({ category, count }) => [category, count]));
    expect([verdicts.length, counts.c0, counts[OTHER]]).toEqual([51, 2, 29]);
    const found = (category) => runsIn(store, { scores: [[{ category }]] }).then(({ length }) => length);
    expect([await found('c0'), await found('c79'), await found('c70'), await found(OTHER)]).toEqual([2, 1, 0, 29]);
    expect((await store.facets()).scores).toMatchObject([
      { name: 'topic', subject: 'run', categories: { length: 51 } },
    ]);
  });
}
