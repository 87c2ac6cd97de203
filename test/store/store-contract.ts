import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MINUTE_MS } from '../../src/core/time.js';
import { Topic } from '../../src/log/log.js';
import { findRun } from '../../src/store/store.js';
import { addToStore, expireAll, nthRun, runRecord, runsIn, START, scoresRecord, verdict } from '../support/stored.js';
import { ALL_TIME, absent, DAY, marks, noticeOf, orders, skip, totals } from './contract-support.js';
import { experimentContract } from './experiment-contract.js';
import { labelContract } from './label-contract.js';
import { outsideContract } from './outside-contract.js';
import { sampleContract } from './sample-contract.js';
import { subjectContract } from './subject-contract.js';

/**
 * What every store promises. `create` gives `open`, which opens the same, at first empty, store each time, and `holds`,
 * which says whether its files have some text. `effort` scales the number of random cases.
 */
export function storeContract(name, create, { effort = 1 } = {}) {
  async function setUp(...additions) {
    const { open, holds } = await create();
    const store = await open();
    onTestFinished(() => store.close());
    const skips = [];
    for (const each of additions) skips.push(...(await store.add(each)));
    return { store, open, holds, skips };
  }

  describe(`${name}: experiments`, () => experimentContract(setUp));
  describe(`${name}: samples`, () => sampleContract(setUp));
  describe(`${name}: scores from outside`, () => outsideContract(setUp));
  describe(`${name}: steps and sessions`, () => subjectContract(setUp, effort));
  describe(`${name}: models, dimensions and categories`, () => labelContract(setUp));

  test(`${name}: oneIn picks an even part of the runs, and the same whatever else is asked`, async () => {
    const { store } = await setUp();
    const runs = Array.from({ length: 3000 }, (_, n) => nthRun(n, { verdicts: [verdict('tone', n % 2)] }));
    await addToStore(store, runs);
    const picked = await runsIn(store, { oneIn: 10 });
    const failed = await runsIn(store, { oneIn: 10, scores: [[{ result: 'failed' }]] });
    expect(failed).toEqual(picked.filter(({ scores }) => !scores[0].passed));
    for (const half of [failed, picked.filter(({ startedAt }) => startedAt < runs[1500].startedAt)]) {
      expect(Math.abs(half.length - 150)).toBeLessThan(40);
    }
    expect(await store.count({ oneIn: 10 })).toEqual({ count: picked.length, next: null });
    expect(Math.abs((await runsIn(store, { oneIn: 300 })).length - 10)).toBeLessThan(10);
  });

  describe(`${name}: adding`, () => {
    test('a run, every field of its verdicts, and the offset are there after reopening', async () => {
      const run = nthRun(1);
      const judged = { ...verdict('tone.warm', 0.2, 'curt'), source: 'judge', metric: 'tone', category: 'cold' };
      const verdicts = [{ ...judged, cost: 0.01, tokens: 105, lowerIsBetter: true }, absent('tools')];
      const offset = { topic: Topic.runs, partition: 3, next: 17 };
      const scores = [scoresRecord(run, verdicts, { chance: 0.25, scoredAt: START + 9 })];
      const { store, open } = await setUp({ runs: [runRecord(run)], scores, offset });
      await store.close();

      const again = await open();
      onTestFinished(() => again.close());
      const shared = { group: 'checks', subject: 'run', revision: 1, chance: 0.25, scoredAt: START + 9 };
      const stored = verdicts.map((each) => ({ source: 'code', category: null, ...shared, ...each }));
      expect(await findRun(again, run.id)).toEqual({ run, sessionKey: null, verdicts: stored, history: [] });
      expect(await again.offsets()).toEqual([offset]);
    });

    test('the latest scoring is current, also when it goes back to an earlier version', async () => {
      const run = nthRun(1);
      const scoring = (version, value, at) => ({
        scores: [scoresRecord(run, [{ ...verdict('rule', value), version }], { scoredAt: START + at })],
      });
      for (const order of orders([scoring('a', 0, 1), scoring('b', 1, 2), scoring('a', 0, 3)])) {
        const { store } = await setUp({ runs: [runRecord(run)] }, ...order, ...order);
        const { verdicts, history } = await findRun(store, run.id);
        expect([verdicts, history]).toMatchObject([[{ scoredAt: START + 3 }], [{ version: 'a' }, { version: 'b' }]]);
        expect(await totals(store)).toEqual({ runs: 1, verdicts: 1, passes: 0 });
      }
    });

    test('a judge replaces a check of its name, while a reviewer stands beside it and outlasts a revision', async () => {
      const [run, revised] = [nthRun(1), nthRun(1, { revision: 2 })];
      const from = (source, at) => scoresRecord(run, [{ ...verdict('tone', 1), source }], { scoredAt: at });
      const { store } = await setUp({ runs: [runRecord(run)], scores: ['code', 'judge', 'reviewer'].map(from) });
      const sources = async () => (await findRun(store, run.id)).verdicts.map(({ source }) => source);
      expect(await sources()).toEqual(['judge', 'reviewer']);
      await store.add({ runs: [runRecord(revised)] });
      expect(await sources()).toEqual(['reviewer']);
    });

    test.each(['spend_cap', 'erased'])('a skip for %s replaces no verdict of its revision', async (code) => {
      const run = nthRun(1);
      const scores = [verdict('judge', 0), skip('judge', code)].map((each, at) => ({
        scores: [scoresRecord(run, [each], { scoredAt: at })],
      }));
      for (const order of orders(scores)) {
        const { store } = await setUp({ runs: [runRecord(run)] }, ...order);
        expect(marks((await findRun(store, run.id)).verdicts)).toEqual(['judge 0']);
      }
    });

    test('a revision that starts earlier takes the place of the run and its pass, in any order', async () => {
      const first = nthRun(1, { agent: null });
      const second = nthRun(1, { revision: 2, startedAt: START - 2 * DAY, answer: 'more', outcome: 'error' });
      const additions = [
        ...[first, second].map((run) => ({ runs: [runRecord(run)] })),
        { scores: [scoresRecord(first, [verdict('tools', 1), verdict('tone', 1)], { scoredAt: START + 5 })] },
        { scores: [scoresRecord(second, [verdict('tools', 0)])] },
      ];
      for (const order of orders(additions)) {
        const { store } = await setUp(...order);
        const [run, ...others] = await runsIn(store, { history: true });
        expect([run.answer, others]).toEqual(['more', []]);
        expect([marks(run.scores), marks(run.earlier)]).toEqual([['tools 0'], ['tone 1', 'tools 1']]);
        expect(await totals(store, { to: START - DAY, agent: ['support'] })).toEqual({
          runs: 1,
          verdicts: 1,
          passes: 0,
        });
        expect(await totals(store, { from: START - DAY })).toEqual({ runs: 0, verdicts: 0, passes: 0 });
      }
    });

    test('a withdrawn run is in no list or figure, and may come back', async () => {
      const run = nthRun(1, { verdicts: [verdict('tools', 0)] });
      const { store } = await setUp({ runs: [runRecord(nthRun(1, { revision: 2, withdrawn: true }))] });
      await addToStore(store, [run]);
      expect([await runsIn(store), await store.extent()]).toEqual([[], null]);
      expect(await totals(store)).toEqual({ runs: 0, verdicts: 0, passes: 0 });
      expect(await findRun(store, run.id)).toMatchObject({ run: { withdrawn: true }, verdicts: [], history: [{}] });

      await addToStore(store, [nthRun(1, { revision: 3, verdicts: [verdict('tools', 1)] })]);
      expect(await totals(store)).toEqual({ runs: 1, verdicts: 1, passes: 1 });
    });

    test('a withdrawn score takes its verdict out, and counts as no skip', async () => {
      const run = nthRun(1);
      const scores = [verdict('old', 0), skip('old', 'withdrawn')].map((each, at) =>
        scoresRecord(run, [each], { scoredAt: at }),
      );
      const { store } = await setUp({ runs: [runRecord(run)], scores });
      expect((await findRun(store, run.id)).verdicts).toEqual([]);
      expect(await totals(store)).toEqual({ runs: 1, verdicts: 0, passes: 0 });
      expect(await runsIn(store, { scores: [[{ name: 'old' }]] })).toEqual([]);
    });

    test('a late notice turns passes by absence into skips, and gives the same ones in any order', async () => {
      const run = nthRun(1);
      const additions = [
        { runs: [runRecord(run)] },
        { scores: [scoresRecord(run, [absent('tools'), verdict('tone', 1), verdict('steps', 0)])] },
        { notices: [noticeOf(run, { userId: 'ann' })] },
      ];
      const ids = new Set(additions[1].scores[0].verdicts.map(({ id }) => id));
      for (const order of orders(additions)) {
        const { store, skips } = await setUp(...order);
        const [found] = await runsIn(store, { userId: ['ann'] });
        expect(found).toMatchObject({ completeness: 'partial', userId: 'ann' });
        expect(marks(found.scores)).toEqual(['steps 0', 'tone 1', 'tools late_spans']);
        expect(await totals(store)).toEqual({ runs: 1, verdicts: 3, passes: 1 });
        expect(skips[0]).toMatchObject({ run: { id: run.id }, verdicts: [{ name: 'tools', status: 'skipped' }] });
        for (const { verdicts } of skips) for (const { id } of verdicts) ids.add(id);

        expect(await store.add(order[2]), 'again after a crash').toEqual([skips[0]]);
        expect(await store.add({ notices: [noticeOf(run, { arrivedAt: START + 2 * DAY })] })).toEqual([]);
        expect(await store.add({ scores: [{ ...skips[0], arrivedAt: START }] }), 'back from the log').toEqual([]);
      }
      expect(ids.size).toBe(4);
    });

    test('a notice of a span above the run names its owner, and overturns nothing', async () => {
      const run = nthRun(1);
      const additions = [
        { runs: [runRecord(run)], scores: [scoresRecord(run, [absent('tools')])] },
        { notices: [noticeOf(run, { sessionId: 's', ownerOnly: true })] },
      ];
      for (const order of orders(additions)) {
        const { store } = await setUp(...order);
        expect(await runsIn(store)).toMatchObject([
          { sessionId: 's', completeness: 'exact', scores: [{ passed: true }] },
        ]);
      }
    });

    test('a verdict that feedback picked is listed, and is in no mean', async () => {
      const { store } = await setUp();
      const picked = { ...verdict('tone', 0), picked: true };
      await addToStore(store, [nthRun(0, { verdicts: [picked] }), nthRun(1, { verdicts: [verdict('tone', 1)] })]);
      expect(await runsIn(store, { scores: [[{ result: 'failed' }]] })).toMatchObject([{ scores: [picked] }]);
      expect((await store.aggregate({ ...ALL_TIME, stepMs: DAY })).verdicts).toMatchObject([
        { status: 'scored', code: '', count: 1, weight: 1, w: 1, wv: 1 },
        { status: 'skipped', code: 'picked', count: 1, weight: 0, w: 0, wv: 0 },
      ]);
    });

    test('draws keep all their fields, replace each other by id, and outlast no run that they could hold', async () => {
      const { store } = await setUp({ runs: [0, 10].map((n) => runRecord(nthRun(n))) });
      const early = { id: 'b', name: 'tone', drawnAt: START + 5000, strata: [{ chance: 0.1, ids: ['x'] }] };
      const late = { id: 'a', name: "it's", drawnAt: START + 20_000 };
      for (const draw of [late, { ...early, strata: [] }, early]) await store.addDraw(draw);
      expect([await store.draws(), await store.draws("it's")]).toEqual([[early, late], [late]]);
      await expireAll(store, { maxAge: DAY }, START + DAY + 1000);
      expect(await store.draws()).toEqual([late]);
    });

    test('the outbox gets what became current, until every route has it', async () => {
      const run = nthRun(1);
      const { store } = await setUp({ scores: [scoresRecord(run, [verdict('a', 1)], { chance: 0.25 })] });
      const scores = [scoresRecord(run, [verdict('a', 1), verdict('b', 0)])];
      await store.add({ runs: [runRecord(run)], scores, toOutbox: true });
      expect((await findRun(store, run.id)).verdicts, 'a wider sample').toMatchObject([{ chance: 1 }, { chance: 1 }]);

      const parcels = await store.outbox.unsent('one', 0);
      expect(parcels).toMatchObject([{ record: { verdicts: [{ name: 'b' }] } }]);
      await store.outbox.markSent('one', parcels);
      await store.outbox.prune(['one', 'two']);
      expect([await store.outbox.unsent('one', 0), await store.outbox.unsent('two', 0)]).toEqual([[], parcels]);
      await store.outbox.prune(['one']);
      expect(await store.outbox.unsent('two', 0)).toEqual([]);
    });
  });

  describe(`${name}: finding`, () => {
    test('any query, in either order and pages of any size, gives what a look at each run would', async () => {
      const names = fc.constantFrom('a', 'ab', null);
      const fields = fc.record({
        startedAt: fc.oneof(fc.nat(3), fc.nat(3 * 86_400)).map((second) => START + second * 1000),
        ...{ agent: names, service: names, version: names, tenant: names, userId: names, sessionId: names },
        outcome: fc.constantFrom('success', 'error', 'blocked', null),
        verdicts: fc.tuple(...['tone', 'rule'].map((each) => fc.nat(10).map((n) => verdict(each, n / 10)))),
      });
      const runs = fc.sample(fields, { numRuns: 2300, seed: 4 }).map((each, n) => nthRun(n, each));
      runs.sort((a, b) => a.startedAt - b.startedAt || (a.id < b.id ? -1 : 1));
      const { store } = await setUp();
      await addToStore(store, runs);

      const rarely = (value) => fc.option(value, { nil: undefined, freq: 2 });
      const list = (...values) => rarely(fc.subarray(values, { minLength: 1 }));
      const time = rarely(fc.constantFrom(0, 1, 2, 3, 100_000).map((second) => START + second * 1000));
      const filter = fc.record({
        name: rarely(fc.constantFrom('tone', 'rule')),
        result: rarely(fc.constantFrom('failed', 'passed')),
        below: rarely(fc.constantFrom(0.1, 0.7)),
      });
      const columns = ['agent', 'service', 'version', 'tenant', 'userId', 'sessionId'];
      const queries = fc.record(
        {
          ...Object.fromEntries(columns.map((column) => [column, list('a', 'ab')])),
          ...{ from: time, to: time, outcome: list('success', 'error', 'blocked') },
          id: rarely(fc.constantFrom('a', `${'a'.repeat(28)}1`, runs[7].id, `${'a'.repeat(28)}22`)),
          scores: rarely(fc.array(fc.array(filter, { minLength: 1, maxLength: 2 }), { maxLength: 2 })),
          order: fc.constantFrom('newest', 'oldest'),
          limit: fc.constantFrom(7, 100, 5000),
        },
        { requiredKeys: ['order'] },
      );
      const meets = ({ name, value, passed }, wanted) =>
        name === (wanted.name ?? name) &&
        value < (wanted.below ?? 2) &&
        (!wanted.result || passed === (wanted.result === 'passed'));
      const property = fc.asyncProperty(queries, async (query) => {
        const { from = 0, to = Number.POSITIVE_INFINITY, id = '', scores = [] } = query;
        const matching = runs.filter(
          (run) =>
            run.startedAt >= from &&
            run.startedAt < to &&
            run.id.startsWith(id) &&
            [...columns, 'outcome'].every((column) => query[column]?.includes(run[column]) ?? true) &&
            scores.every((any) => any.some((wanted) => run.verdicts.some((each) => meets(each, wanted)))),
        );
        if (query.order === 'newest') matching.reverse();
        let counted = 0;
        for (let page = { next: undefined }; page.next !== null; counted += page.count) {
          page = await store.count({ ...query, after: page.next });
        }
        expect(counted).toBe(matching.length);
        expect((await runsIn(store, query)).map((run) => run.id)).toEqual(matching.map((run) => run.id));
      });
      await fc.assert(property, { seed: 4, numRuns: Math.ceil(80 * effort) });
    });

    test('text is found across line breaks and curly quotes, and in current reasons only', async () => {
      const [said, judged] = [nthRun(1, { answer: 'I can’t say\n  “yes”' }), nthRun(2)];
      const reasons = ['Rude reply', 'Too LONG'].map((reason, at) =>
        scoresRecord(judged, [verdict('tone', 0, reason)], { scoredAt: at }),
      );
      const { store } = await setUp({ runs: [said, judged].map((run) => runRecord(run)), scores: reasons });
      const found = async (text) => (await runsIn(store, { text })).map(({ id }) => id);
      expect(await found('can\'t say "yes"')).toEqual([said.id]);
      expect([await found('too long'), await found('rude')]).toEqual([[judged.id], []]);
    });

    test('facts are those of the runs without their content, and places find runs that have moved since', async () => {
      const labelled = { model: 'm', dimensions: { prompt: '7' }, verdicts: [verdict('tone', 0, 'Curt')] };
      const runs = [nthRun(0, labelled), nthRun(1, { sessionId: 's' }), nthRun(2), nthRun(3)];
      const { store } = await setUp();
      await addToStore(store, runs);
      const expected = (await store.find({})).runs.map(({ run, ...scores }) => {
        const { id, startedAt, agent, service, version, model, dimensions, outcome } = run;
        return { id, startedAt, agent, service, version, model, dimensions, outcome, ...scores };
      });
      const { runs: first, next } = await store.facts({ limit: 3 });
      expect([...first, ...(await store.facts({ after: next })).runs]).toEqual(expected);

      await store.add({ runs: [runRecord(nthRun(2, { revision: 2, startedAt: START - DAY }))] });
      const at = [runs[0], runs[2], nthRun(9)].map(({ id, startedAt }) => ({ id, startedAt }));
      expect((await store.facts({ at })).runs.map(({ id }) => id)).toEqual([runs[0].id, runs[2].id]);
      expect(await runsIn(store, { at, scores: [[{ result: 'failed' }]] })).toMatchObject([{ input: 'question 0' }]);
      expect(await runsIn(store, { at: [] })).toEqual([]);
    });

    test('quotes, backslashes and broken characters in a filter are only text', async () => {
      const odd = ["a' OR 1 = 1 --", 'back\\slash\\', 'tab\tand\nline', '{v0:String}', '100%_', 'Ünï \u{1F600}'];
      const { store } = await setUp();
      const named = (name) => ({ agent: name, userId: name, answer: `<${name}>`, dimensions: { [name]: name } });
      await addToStore(store, [
        ...odd.map((name, n) => nthRun(n, { ...named(name), verdicts: [verdict(name, 1)] })),
        nthRun(9, { answer: '\ud83d', verdicts: [verdict('ok', 0, '\ude00')] }),
      ]);
      for (const name of odd) {
        const query = { agent: [name], userId: [name], dimensions: { [name]: [name] }, scores: [[{ name }]] };
        expect(await runsIn(store, { ...query, text: name.toUpperCase() })).toMatchObject([named(name)]);
        expect(await totals(store, { agent: [name], by: name })).toEqual({ runs: 1, verdicts: 1, passes: 1 });
      }
      expect(await runsIn(store, { userId: ['\ud83d'] })).toEqual([]);
    });

    test('a reader goes on past runs that are deleted under it', async () => {
      const { store } = await setUp({ runs: [0, 1, 2].map((n) => runRecord(nthRun(n))) });
      const { next } = await store.find({ order: 'oldest', limit: 1 });
      await expireAll(store, { maxAge: DAY }, START + DAY + 2000);
      expect(await runsIn(store, { after: next })).toMatchObject([{ input: 'question 2' }]);
    });
  });

  describe(`${name}: erasing and expiring`, () => {
    const revised = nthRun(1, { revision: 2, startedAt: START, answer: 'SECRET two' });
    test.each([
      ['a revision', { runs: [runRecord({ ...revised, userId: 'SECRET' })] }, null],
      ['a late notice', { notices: [noticeOf(revised, { userId: 'SECRET' })] }, null],
      ['a notice that names another', { notices: [noticeOf(revised, { userId: 'SECRET' })] }, 'bob'],
      ['a revision since replaced', { runs: [runRecord({ ...revised, userId: 'bob' })] }, 'SECRET'],
    ])(
      'a user known from %s is erased from revisions, history, the outbox and what comes later',
      async (_, addition, userId) => {
        const run = nthRun(1, { userId, answer: 'SECRET one' });
        const scoring = (at) => ({
          scores: [scoresRecord(run, [verdict('tone', 0, `SECRET ${at}`)], { scoredAt: at })],
          toOutbox: true,
        });
        const other = runRecord(nthRun(2, { userId: 'bob' }));
        const { store, holds } = await setUp({ runs: [runRecord(run), other] }, scoring(1), scoring(2), addition);
        const before = await totals(store);

        expect(await store.erase((each) => each.userId === 'SECRET')).toBe(1);
        expect([await holds('SECRET'), await totals(store)]).toEqual([false, before]);

        for (const later of [scoring(3), addition, { runs: [runRecord({ ...revised, revision: 3 })] }])
          await store.add(later);
        expect(await holds('SECRET')).toBe(false);
        expect(await runsIn(store)).toMatchObject([
          { erased: true, userId: null },
          { answer: 'answer 2', userId: 'bob' },
        ]);
      },
    );

    test('scores and notices whose runs have yet to come have owners too', async () => {
      const run = nthRun(1, { userId: 'SECRET' });
      const { store, holds } = await setUp({
        scores: [scoresRecord(run, [verdict('tone', 0, 'SECRET')])],
        notices: [noticeOf(nthRun(2), { userId: 'SECRET' })],
      });
      const traces = [];
      await store.eachOwner(({ userId, traceId }) => userId === 'SECRET' && traces.push(traceId));
      expect(traces).toEqual([run.traceId, nthRun(2).traceId]);
      await store.erase(({ userId }) => userId === 'SECRET');
      expect(await holds('SECRET')).toBe(false);
    });

    test("runs expire by their arrival, whatever their sender's clock says, with all that is theirs", async () => {
      const starts = [START + 365 * DAY, START, 0, START];
      const runs = starts.map((startedAt, n) => nthRun(n, { startedAt }));
      const { store } = await setUp();
      for (const [n, run] of runs.entries()) {
        const arrivedAt = START + n * DAY;
        const scores = [scoresRecord(run, [verdict('tone', 1)], { arrivedAt })];
        await store.add({ runs: [runRecord(run, arrivedAt)], scores, toOutbox: true });
      }

      expect(await expireAll(store, { maxAge: 2.5 * DAY }, START + 4 * DAY)).toBe(2);

      const kept = runs.slice(2).map(({ id }) => id);
      expect((await runsIn(store)).map(({ id }) => id)).toEqual(kept);
      expect((await store.outbox.unsent('sink', 0)).map(({ record }) => record.run.id)).toEqual(kept);
      expect(await totals(store)).toEqual({ runs: 2, verdicts: 2, passes: 2 });
    });
  });

  test(`${name}: after any adds, replays, erasures and expiry, the sums are a recount of what is current`, async () => {
    const runOf = (n, revision) =>
      nthRun(n, {
        ...{ revision, startedAt: START + [0, 50_000, 2 * DAY][(n + revision) % 3] + n },
        ...{ agent: ['a', 'b'][(n * revision) % 2], outcome: ['success', 'error'][revision % 2] },
        withdrawn: (n + revision === 4 && revision > 1) || undefined,
      });
    const [n, revision, time] = [fc.nat(3), fc.integer({ min: 1, max: 3 }), fc.nat(5)];
    const verdicts = fc.constantFrom(
      ...[verdict('a', 0), verdict('a', 0.7), absent('a'), skip('a', 'spend_cap'), skip('a', 'withdrawn')],
      ...[
        verdict('b', null),
        { ...verdict('b', 0.3), version: '2', cost: 0.1 },
        { ...verdict('a', 1), source: 'user' },
      ],
    );
    const scores = fc.tuple(n, revision, verdicts, time, fc.constantFrom(1, 0.3));
    const step = fc.oneof(
      fc.tuple(n, revision, time).map(
        ([m, r, at]) =>
          (store) =>
            store.add({ runs: [runRecord(runOf(m, r), at)] }),
      ),
      {
        weight: 3,
        arbitrary: scores.map(
          ([m, r, each, at, chance]) =>
            (store) =>
              store.add({ scores: [scoresRecord(runOf(m, r), [each], { scoredAt: at, arrivedAt: at, chance })] }),
        ),
      },
      fc.oneof(
        n.map((m) => (store) => store.add({ notices: [noticeOf(nthRun(m))] })),
        n.map((m) => (store) => store.erase(({ id }) => id === nthRun(m).id)),
        time.map((at) => (store) => expireAll(store, { maxAge: 3 }, at + 1)),
      ),
    );
    const { store } = await setUp();
    const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 30 }), async (steps) => {
      await expireAll(store, { maxAge: 1 }, Number.MAX_SAFE_INTEGER);
      for (const take of [...steps, ...steps.slice(-8)]) await take(store);
      // Verdicts count from their arrival, and are listed once their run has come too.
      const runs = [];
      for (const m of [0, 1, 2, 3]) {
        await store.add({ runs: [runRecord(runOf(m, 1))] });
        const { run, verdicts: current, history } = await findRun(store, nthRun(m).id);
        const newest = runOf(m, Math.max(run.revision, ...[...current, ...history].map((each) => each.revision)));
        if (!newest.withdrawn) runs.push({ ...newest, scores: current });
      }

      for (const stepMs of [MINUTE_MS, 60 * MINUTE_MS, DAY]) {
        const stored = await store.aggregate({ ...ALL_TIME, stepMs, by: 'agent' });
        const stepOf = ({ startedAt, agent }) => ({ step: startedAt - (startedAt % stepMs), label: agent });
        const ofRuns = runs.map((run) => ({ ...stepOf(run), runs: 1, unsuccessful: +(run.outcome === 'error') }));
        const ofVerdicts = runs.flatMap((run) =>
          run.scores.map(({ name, version, status, code, passed, value, chance, cost = 0 }) => {
            const w = value === null ? 0 : 1 / chance;
            return {
              ...{ ...stepOf(run), name, metricVersion: version, status, code: code ?? '', count: 1, cost },
              ...{ passes: +(passed === true), failures: +(passed === false) },
              ...{ weight: 1 / chance, w, wv: w * value, ww: w * w, wwv: w * w * value, wwvv: (w * value) ** 2 },
            };
          }),
        );
        expect(summed(stored.runs)).toEqual(summed(ofRuns));
        expect(summed(stored.verdicts)).toEqual(summed(ofVerdicts));
      }
    });
    await fc.assert(property, { seed: 15, numRuns: Math.ceil(60 * effort) });
  });
}

/** By step, label and score, the sums of rows, rounded. */
function summed(rows) {
  const sums = {};
  for (const { step, label, name, metricVersion, status, code, ...figures } of rows) {
    for (const [figure, value] of Object.entries(figures).filter(([, each]) => typeof each === 'number')) {
      const key = [step, label, name, metricVersion, status, code, figure].join(' ');
      sums[key] = (sums[key] ?? 0) + value;
    }
  }
  return Object.fromEntries(Object.entries(sums).map(([key, value]) => [key, Math.abs(value).toFixed(6)]));
}
