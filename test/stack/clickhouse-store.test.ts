import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { sessionKeyOf, sessionOf } from '../../src/core/session.js';
import { checkClickHouse } from '../../src/store/clickhouse/check.js';
import { ClickHouseStore } from '../../src/store/clickhouse/store.js';
import { copyStore } from '../../src/store/copy.js';
import { SqliteStore } from '../../src/store/sqlite/store.js';
import { ALL_TIME, absent, DAY, noticeOf, totals } from '../store/contract-support.js';
import { aaa, project } from '../support/command.js';
import { addToStore, expireAll, nthRun, runRecord, runsIn, START, scoresRecord, verdict } from '../support/stored.js';
import { tempFolder } from '../support/temp.js';
import { clickHouseForFile } from './support/clickhouse.js';

const clickhouse = clickHouseForFile({ password: "it's 100% secret" });

function opened(store) {
  onTestFinished(() => store.close());
  return store;
}

const writerOf = (options) => opened(new ClickHouseStore(options, { writes: true }));

/** Sessions of three turns, with revisions, withdrawals, late notices and scores that replace each other. */
function additionsOf(sessions) {
  return Array.from({ length: sessions }, (_, s) => {
    const fields = { sessionId: `s${s}`, userId: `u${s % 3}`, model: `m${s % 2}`, dimensions: { prompt: `p${s % 3}` } };
    const turns = [0, 1, 2].map((turn) => nthRun(s * 3 + turn, fields));
    const revised = {
      ...turns[1],
      revision: 2,
      startedAt: turns[1].startedAt - 400,
      withdrawn: s % 4 === 1 || undefined,
    };
    const ofSession = (runs, revision, own) =>
      scoresRecord(sessionOf(runs, { key: sessionKeyOf(turns[0]), revision }), [own], {
        subject: 'session',
        scoredAt: START + revision * 10,
      });
    return [
      ...[...turns, revised].flatMap((run) => [
        { runs: [runRecord(run)] },
        { scores: [scoresRecord(run, [absent('tools'), verdict('tone', (s % 5) / 5, `Why ${s}`)], { chance: 0.5 })] },
      ]),
      { scores: [ofSession(turns.slice(0, 1), 1, verdict('solved', 0, 'Not yet'))] },
      { scores: [ofSession(turns, 2, { ...verdict('solved', 1, 'Done'), category: `c${s % 2}` })] },
      ...(s % 3 === 0 ? [{ notices: [noticeOf(turns[2])] }] : []),
    ];
  }).flat();
}

/** All that a reader can learn of a store. */
async function contentOf(store) {
  const rounded = (_, value) => (typeof value === 'number' ? Number(value.toFixed(9)) : value);
  const all = {
    runs: await runsIn(store, { history: true }),
    sessions: (await store.sessions({ history: true })).sessions,
    sums: await store.aggregate({ ...ALL_TIME, stepMs: DAY, by: 'prompt' }),
    facets: await store.facets(),
    draws: await store.draws(),
  };
  return JSON.parse(JSON.stringify(all, rounded));
}

test('writers that start at once, and each get a part of every run and session, leave what SQLite would hold', async () => {
  const [options, additions] = [clickhouse.fresh(), additionsOf(12)];
  const sqlite = opened(SqliteStore.forWriting(tempFolder()));
  for (const each of additions) await sqlite.add(each);

  const writers = [0, 1, 2].map(() => writerOf(options));
  await Promise.all(additions.map((each, at) => writers[at % 3].add(each)));

  expect(await contentOf(writers[0])).toEqual(await contentOf(sqlite));
});

test('a replay counts once before any merge has run, also in the views that people query', async () => {
  const options = clickhouse.fresh();
  const store = writerOf(options);
  await store.extent();
  for (const table of ['run_states', 'entries', 'sums', 'changes'])
    await clickhouse.sql(`SYSTEM STOP MERGES ${table}`, options.database);
  const runs = [0, 1, 2, 3].map((n) => nthRun(n, { agent: 'a', dimensions: { prompt: '7' } }));
  const scores = runs.map((run, n) => scoresRecord(run, [verdict('judge', n ? 1 : 0)], { chance: n ? 1 : 0.2 }));
  for (let round = 0; round < 3; round++) {
    await store.add({ runs: runs.map((run) => runRecord(run)) });
    await store.add({ scores });
    if (round === 1) await store.summarize();
    expect(await totals(store)).toEqual({ runs: 4, verdicts: 4, passes: 3 });
  }
  expect((await clickhouse.sql('SELECT count() AS rows FROM run_states', options.database))[0].rows).toBeGreaterThan(4);

  const examples = [...readFileSync('docs/clickhouse.md', 'utf8').matchAll(/```sql\n(SELECT[\s\S]*?)```/g)];
  const answers = examples.map(([, query]) =>
    clickhouse.sql(
      query
        .replace(/\$\{__from\}/, '0')
        .replace(/\$\{__to\}/, `${START + DAY}`)
        .replaceAll('aaa.', ''),
      options.database,
    ),
  );
  expect(await Promise.all(answers)).toMatchObject([
    [{ agent: 'a', runs: 4, unsuccessful: 0 }],
    [{ prompt: '7', mean: 3 / 8, scored: 4 }],
  ]);
});

test('a copy holds all that the folder did, and is the same when it is stopped, resumed and repeated', async () => {
  const [folder, options] = [tempFolder(), clickhouse.fresh()];
  const sqlite = opened(SqliteStore.forWriting(folder));
  for (const each of additionsOf(8)) await sqlite.add(each);
  const waiting = nthRun(100, { userId: 'u1', answer: 'SECRET' });
  await sqlite.add({ scores: [scoresRecord(waiting, [verdict('tone', 1)])] });
  await sqlite.addDraw({ id: 'd', name: 'tone', drawnAt: START, runs: ['x'] });
  await sqlite.erase(({ userId }) => userId === 'u1');

  const stop = () => {
    throw new Error('Stopped.');
  };
  await expect(copyStore(folder, options, stop)).rejects.toThrow('Stopped.');
  const cwd = project({ store: { clickhouse: options } });
  for (const wasResumed of [true, false]) {
    const { stdout, stderr } = await aaa(['copy', '--data', folder, '--json'], { cwd });
    expect(JSON.parse(stdout || 'null'), stderr).toMatchObject({ runs: 24, draws: 1, wasResumed });
  }

  const copy = writerOf(options);
  for (const store of [sqlite, copy]) await store.add({ runs: [runRecord(waiting)] });
  expect(await contentOf(copy)).toEqual(await contentOf(sqlite));
  expect(await clickhouse.holds(options, 'SECRET')).toBe(false);
});

test('a store of format 1 is copied too', async () => {
  const old = gunzipSync(readFileSync('test/fixtures/version-1/rescored-store.db.gz'));
  const [folder, options] = [tempFolder({ 'store.db': old }), clickhouse.fresh()];
  expect(await copyStore(folder, options, () => {})).toMatchObject({ runs: 4, unsent: 4 });
  const source = await contentOf(opened(SqliteStore.forReading(folder)));
  expect(await contentOf(writerOf(options))).toEqual(source);
});

test('a store that is too large loses its oldest runs', async () => {
  const store = writerOf(clickhouse.fresh());
  const runs = Array.from({ length: 100 }, (_, n) => nthRun(n, { answer: 'x'.repeat(20_000) }));
  await addToStore(store, runs);
  const gone = await expireAll(store, { maxSize: 2_000_000 }, START);
  expect(gone).toBeGreaterThan(0);
  expect(gone).toBeLessThan(30);
  expect((await runsIn(store)).map(({ id }) => id)).toEqual(runs.slice(gone).map(({ id }) => id));
  expect((await totals(store)).runs).toBe(100 - gone);
});

test('a password in the address may be escaped, or hold a bare percent sign', async () => {
  const options = { ...clickhouse.fresh(), password: undefined };
  const withLogin = (password) => ({ ...options, url: options.url.replace('//', `//default:${password}@`) });
  await expect(checkClickHouse(withLogin("it's%20100% secret"))).resolves.toContain('answers');
});

test('a wrong password, an empty database and tables of a later release are each named', async () => {
  const options = clickhouse.fresh();
  await expect(checkClickHouse({ ...options, password: 'wrong' })).rejects.toThrow('AUTHENTICATION_FAILED');
  expect(await checkClickHouse(options)).toMatch(/version 26\.7.* will be created/);
  await expect(opened(new ClickHouseStore(options)).extent()).rejects.toThrow('holds no stored runs');
  await writerOf(options).extent();
  await clickhouse.sql('INSERT INTO migrations SELECT 99', options.database);
  await expect(writerOf(options).extent()).rejects.toThrow('Upgrade aaa-eval');
});

test('a search over many days gives each run once and in order, also those of days that it has not heard of', async () => {
  const [store, sqlite] = [writerOf(clickhouse.fresh()), opened(SqliteStore.forWriting(tempFolder()))];
  // The partitions wrap around, so the day 1002 shares one with the day 2.
  for (const days of [
    [0, 1, 2, 3, 5, 8, 9, 1002],
    [-3, 4, 12],
  ]) {
    const runs = days.flatMap((day) =>
      [0, 0, 1].map((ms, n) => nthRun((day + 3) * 3 + n, { startedAt: START + day * DAY + ms, agent: `a${day % 4}` })),
    );
    for (const each of [store, sqlite]) await each.add({ runs: runs.map((run) => runRecord(run)) });

    expect(await store.extent()).toEqual(await sqlite.extent());
    for (const order of ['newest', 'oldest']) {
      for (const query of [{}, { limit: 4 }, { agent: ['a1'], limit: 2 }, { from: START + DAY, to: START + 9 * DAY }])
        expect(await runsIn(store, { ...query, order })).toEqual(await runsIn(sqlite, { ...query, order }));
    }
  }
});

test('a run whose revision has another version is not found under the old one before a merge', async () => {
  const options = clickhouse.fresh();
  const store = writerOf(options);
  await store.extent();
  await clickhouse.sql('SYSTEM STOP MERGES run_states', options.database);
  await store.add({ runs: [0, 1].map((n) => runRecord(nthRun(n, { version: 'old' }))) });
  await store.add({ runs: [runRecord(nthRun(0, { version: 'new', revision: 2 }))] });

  for (const [n, version] of ['new', 'old'].entries()) {
    const query = { version: [version] };
    expect((await store.count(query)).count).toBe(1);
    for (const runs of [(await store.facts(query)).runs, await store.sample(query, 1)])
      expect(runs.map(({ id }) => id)).toEqual([nthRun(n).id]);
  }
});

test('the figures are right when hundreds of scattered minutes have changed since they were summed', async () => {
  const store = writerOf(clickhouse.fresh());
  const runs = Array.from({ length: 400 }, (_, n) =>
    nthRun(n, { startedAt: START + n * 600_000 + (n % 7) * 70_000.5 }),
  );
  const score = (some, value) =>
    store.add({ scores: some.map((run) => scoresRecord(run, [verdict('ok', value)], { scoredAt: START + value })) });
  await store.add({ runs: runs.map((run) => runRecord(run)) });
  await score(runs, 0);
  await store.summarize();
  await score(
    runs.filter((_, n) => n % 2 === 0),
    1,
  );

  expect(await totals(store)).toEqual({ runs: 400, verdicts: 400, passes: 200 });
  await store.summarize();
  expect(await totals(store)).toEqual({ runs: 400, verdicts: 400, passes: 200 });
});
