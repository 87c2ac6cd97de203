import { expect, test } from 'vitest';
import { sessionKeyOf, sessionOf } from '../../src/core/session.js';
import { findRun } from '../../src/store/store.js';
import { expireAll, nthRun, runRecord, runsIn, START, scoresRecord, verdict } from '../support/stored.js';
import { DAY, orders, skip, totals } from './contract-support.js';

const by = (author, value, source = 'reviewer') => ({ ...verdict('tone', value), source, author, key: `k${author}` });
const said = (verdicts) => verdicts.map(({ source, author, value }) => `${source} ${author} ${value}`).sort();

export function outsideContract(setUp) {
  const run = nthRun(0, { sessionId: 'chat' });
  const given = (each, scoredAt = START, on = run) => ({ scores: [scoresRecord(on, [each], { scoredAt })] });

  test('each source and key has a verdict of its own beside the metric’s, and the latest of each stands', async () => {
    const rivals = [given(by('Ann', 0)), given(by('Ann', 1), START + 1), given(by('Bo', 0))];
    const others = [{ runs: [runRecord(run)] }, given(verdict('tone', 0)), given(by('Ann', 0, 'user'))];
    for (const order of orders(rivals)) {
      const { store } = await setUp(...order, ...others);
      const { verdicts, history } = await findRun(store, run.id);
      expect(said(verdicts)).toEqual(['code undefined 0', 'reviewer Ann 1', 'reviewer Bo 0', 'user Ann 0']);
      expect(history).toMatchObject([{ author: 'Ann', key: 'kAnn', value: 0 }]);
    }
  });

  test('they outlast a revision, and a withdrawal takes one back', async () => {
    const undo = { ...by('Bo', 0), ...skip('tone', 'withdrawn') };
    const { store } = await setUp(
      ...[given(by('Ann', 1)), given(by('Bo', 0)), given(verdict('tone', 1)), given(undo, START + 1)],
      { runs: [runRecord({ ...run, revision: 2 })] },
    );
    expect(said((await findRun(store, run.id)).verdicts)).toEqual(['reviewer Ann 1']);
    expect(await totals(store)).toEqual({ runs: 1, verdicts: 1, passes: 1 });
  });

  test('a filter’s source must hold for the same verdict as its result', async () => {
    const { store } = await setUp({ runs: [runRecord(run)] }, given(verdict('tone', 0)), given(by('u', 1, 'user')));
    const count = async (source, result) => (await runsIn(store, { scores: [[{ source, result }]] })).length;
    const counts = [count('user', 'passed'), count('user', 'failed'), count('code', 'failed'), count('external')];
    expect(await Promise.all(counts)).toEqual([1, 0, 1, 0]);
  });

  test('erasure removes the authors of a run and of its session, also of scores that come later', async () => {
    const last = nthRun(1, { sessionId: 'chat' });
    const session = sessionOf([run, last], { key: sessionKeyOf(run) });
    const both = (author) => ({
      scores: [scoresRecord(run, [by(author, 1)]), scoresRecord(session, [by(author, 1)], { subject: 'session' })],
    });
    const unnamed = ({ scores }, key) => ({
      scores: scores.map((record) => ({ ...record, verdicts: [{ ...record.verdicts[0], key }] })),
    });
    const { store, holds } = await setUp(
      { runs: [run, last].map((each) => runRecord(each)) },
      unnamed(both('Marlowe'), 'a'),
    );
    expect(said((await store.session(sessionKeyOf(run))).verdicts)).toEqual(['reviewer Marlowe 1']);
    await store.erase(({ id }) => id === run.id);
    await store.add(unnamed(both('Marlowe'), 'b'));
    const left = (await runsIn(store)).flatMap(({ scores }) => said(scores));
    expect(left).toEqual(Array(4).fill('reviewer undefined 1'));
    expect(await holds('Marlowe')).toBe(false);
  });

  test('they expire with their run', async () => {
    const { store } = await setUp({ runs: [runRecord(run)] }, given(by('Ann', 1)));
    await expireAll(store, { maxAge: DAY }, START + 2 * DAY);
    expect(await totals(store)).toEqual({ runs: 0, verdicts: 0, passes: 0 });
  });
}
