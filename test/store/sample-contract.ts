import { expect, test } from 'vitest';
import { grouped } from '../../src/core/grouped.js';
import { addToStore, nthRun, START, verdict } from '../support/stored.js';

export function sampleContract(setUp) {
  test('a sample has whole sessions, about its share of each kind of run, and every smaller sample', async () => {
    const { store } = await setUp();
    const runs = Array.from({ length: 2000 }, (_, n) =>
      nthRun(n, { version: `v${n % 2}`, sessionId: n < 1000 ? `talk-${n % 250}` : null, verdicts: [verdict('ok', 1)] }),
    );
    await addToStore(store, runs);
    const [small, large] = [await store.sample({}, 0.1), await store.sample({}, 0.4)];
    expect(large.map(({ id }) => id)).toEqual(expect.arrayContaining(small.map(({ id }) => id)));
    const sessions = grouped(large, ({ sessionKey }) => sessionKey);
    const lone = sessions.get(null);
    sessions.delete(null);
    expect(new Set([...sessions.values()].map((own) => own.length))).toEqual(new Set([4]));
    expect(Math.abs(sessions.size - 100)).toBeLessThan(30);
    expect(Math.abs(lone.filter(({ version }) => version === 'v1').length - 200)).toBeLessThan(45);
    expect(large[0].verdicts).toMatchObject([{ name: 'ok', value: 1 }]);

    const query = { version: ['v1'], from: START + 500_000, to: START + 1_500_000 };
    expect(await store.sample(query, 1)).toHaveLength(500);
    const isAsked = ({ version, startedAt }) => version === 'v1' && startedAt >= query.from && startedAt < query.to;
    const idsOf = (some) => some.map(({ id }) => id).sort();
    expect(idsOf(await store.sample(query, 0.4))).toEqual(idsOf(large.filter(isAsked)));
  });
}
