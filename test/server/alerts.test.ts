import { expect, test } from 'vitest';
import { isSampled } from '../../src/scoring/selection.js';
import { scriptedServer } from '../llm/scripted-server.js';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { judgeServer, runs } from '../support/judge.js';
import { recent } from '../support/spans.js';

const failed = { status: { code: 2, message: 'The order service is down.' } };

test('an alert is recorded once across a kill, and is delivered under one id when its webhook is back', async () => {
  let status = 503;
  const hook = await scriptedServer(() => ({ status, text: 'ok' }));
  const alert = { score: 'outcome_is', below: 0.9, every: '50ms', webhook: `${hook.url}/s3cret` };
  const cwd = project({ evaluators: [{ metrics: ['outcomeIs'] }], alerts: [alert] });
  const first = await startServer(cwd);
  await first.send(recent(runs(10, failed)));
  await eventually(() => expect(first.output.stderr).toContain('is kept until its webhook takes it'));
  expect(first.output.stderr).not.toContain('s3cret');
  await first.stop('SIGKILL');

  const refused = hook.requests.length;
  status = 200;
  const second = await startServer(cwd);
  await eventually(async () => expect((await second.status()).alerts).toMatchObject({ firing: 1, sent: 1, unsent: 0 }));
  second.signal('SIGHUP');
  await second.send(recent(runs(400, { prefix: 'good' })));
  await eventually(async () => expect((await second.status()).alerts).toMatchObject({ firing: 0, sent: 2 }));

  const [firing, resolved, ...others] = hook.requests.slice(refused);
  expect(others).toEqual([]);
  expect(firing.body.id).toBe(hook.requests[0].body.id);
  expect(firing.headers['idempotency-key']).toBe(firing.body.id);
  expect(firing.body.text).toMatch(/outcome_is .* is below 0.9.*order service is down/s);
  expect(firing.body.link).toContain(`${second.url}/#/failures?`);
  expect(resolved.body).toMatchObject({ state: 'resolved', alertId: firing.body.alertId });
});

test('alerts are refused where nothing is stored', async () => {
  const cwd = project({ evaluators: [], alerts: [{ score: 'judge', silentFor: '1h', webhook: 'http://localhost:9' }] });
  const { code, stderr } = await aaa(['serve', '--port', '0', '--memory'], { cwd });
  expect([code, stderr]).toEqual([2, expect.stringContaining('Alerts read the stored runs')]);
});

test('a thumbs-down has its run judged although the sample left it out, and moves no mean', async () => {
  const judge = await judgeServer();
  const group = { group: 'quality', sample: 0.5, onFeedback: 'thumbs', metrics: [{ llmJudge: { rubric: 'Right?' } }] };
  const server = await startServer(project({ models: judge.models, evaluators: [group] }));
  const traces = [...new Set(runs(20).map(({ traceId }) => traceId))];
  const [liked, disliked] = traces.filter((id) => !isSampled(id, 0.5));
  const spans = [
    ...runs(20).filter((each) => each.traceId !== disliked),
    ...runs(20, { answer: 'WRONG' }).filter((each) => each.traceId === disliked),
  ];
  const sampled = traces.filter((id) => isSampled(id, 0.5));
  const thumbs = (traceId, passed, author) => ({ traceId, name: 'thumbs', source: 'user', passed, author });
  const scores = [
    thumbs(liked, true),
    thumbs(disliked, false, 'a'),
    thumbs(disliked, false, 'b'),
    thumbs(sampled[0], false),
  ];
  await server.post('/api/scores', JSON.stringify(scores), { 'content-type': 'application/json' });
  await server.send(recent(spans));

  const get = async (path) => (await fetch(`${server.url}/api/${path}`)).json();
  await eventually(async () => {
    expect(await server.status()).toMatchObject({ lag: 0, store: { runs: 20 }, groups: { quality: { picked: 1 } } });
  });
  expect(judge.answered).toHaveLength(sampled.length + 1);
  expect((await get('runs?metric=judge&result=failed')).runs.map(({ id }) => id.slice(0, 32))).toEqual([disliked]);
  const trend = (await get('overview')).trends.find(({ name }) => name === 'judge');
  expect(trend.total).toMatchObject({ mean: 1, scored: sampled.length });
});
