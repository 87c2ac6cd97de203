// Draws, labels and trials of a rubric, through a real server and the command line.
import { readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { expireTrials } from '../../src/erasure/suite-files.js';
import { completion } from '../llm/scripted-server.js';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { judgeServer } from '../support/judge.js';
import { turn } from '../support/sessions.js';
import { counted, simpleRun, traceIdOf } from '../support/spans.js';
import { storedIn } from '../support/stored.js';

/** The judge fails only what says WRONG, and reviewers also what says RUDE. */
const ANSWERS = ['Fine', 'Fine', 'WRONG', 'RUDE'];
const judging = (rubric) => [{ group: 'quality', metrics: [{ llmJudge: { rubric } }] }];

async function serving(config, spans, runs) {
  const cwd = project(config);
  const server = await startServer(cwd);
  await server.send(spans);
  await eventually(async () => expect(await server.status()).toMatchObject({ lag: 0, store: { runs } }));
  const post = (path, body) =>
    server.post(`/api/${path}`, JSON.stringify(body), { 'content-type': 'application/json' });
  const get = async (path) => (await fetch(`${server.url}/api/${path}`)).json();
  const draw = async (count) => (await (await post('review', { name: 'judge', count })).json()).runs;
  const total = async () => (await get('overview?range=all')).trends[0]?.total;
  return { cwd, server, post, get, draw, total };
}

async function judged(count) {
  const judge = await judgeServer();
  const names = Array.from({ length: count }, (_, n) => `run${n}`);
  const spans = names.flatMap((name, n) => counted(simpleRun(name, { answer: `${ANSWERS[n % 4]} ${n}` })));
  const desk = await serving({ models: judge.models, evaluators: judging('Is it right?') }, spans, count);
  const good = new Set(names.filter((_, n) => n % 4 < 2).map(traceIdOf));
  async function label(runs) {
    const labels = runs.map(({ id, traceId }) => ({
      runId: id,
      name: 'judge',
      source: 'reviewer',
      passed: good.has(traceId),
    }));
    expect((await desk.post('scores', labels)).status).toBe(200);
    await eventually(async () => expect((await desk.total()).review.labels).toBe(runs.length));
  }
  return { ...desk, judge, label };
}

test('simultaneous draws share no run, and their labels correct the overview and aaa score', async () => {
  const { cwd, draw, label, total } = await judged(40);
  const runs = (await Promise.all([10, 10, 10, 10].map(draw))).flat();
  expect(new Set(runs.map(({ id }) => id)).size).toBe(40);
  expect(Object.keys(runs[0])).toEqual(['id', 'traceId', 'startedAt']);
  await label(runs);
  const { mean, scored, corrected } = await total();
  expect([mean, scored, corrected.labels]).toEqual([0.75, 40, 40]);
  expect(corrected.mean).toBeCloseTo(0.5, 6);

  const { lines, stderr } = await aaa(['score', '--data', '.aaa', '--json'], { cwd });
  expect(lines.at(-1)).toMatchObject({ group: 'quality', name: 'judge', mean: 0.75, corrected });
  expect(stderr).toMatch(
    /quality\/judge is 0\.750\. Corrected by labels, reviewers would pass 0\.500 \(.*40 drawn labels/,
  );
  const filtered = await aaa(['score', '--data', '.aaa', '--text', 'Fine'], { cwd });
  expect(filtered.stderr).not.toContain('reviewers would pass');
});

test('a new rubric is tried on the labelled runs, with its replies cached until an erasure', async () => {
  const { cwd, judge, draw, label, get } = await judged(24);
  await label(await draw(20));
  const { command, wrongPasses, agreement } = await get('agreement?name=judge&range=all');
  const before = await storedIn(join(cwd, '.aaa'));

  writeFileSync(
    join(cwd, 'trial.yaml'),
    stringify({ models: judge.models, evaluators: judging('Is it right and kind?') }),
  );
  judge.requests.length = 0;
  judge.trouble = ({ body }) =>
    completion({
      content: JSON.stringify({ reason: 'Seen.', score: Number(body.messages.at(-1).content.includes('Fine')) }),
    });
  const trial = (...more) => aaa([...command.split(' ').slice(1), ...more], { cwd });
  const report = (await trial('--json')).lines.at(-1);
  expect(report).toMatchObject({ compared: 20, agreement: 1, before: { agreement, broken: [] } });
  expect(report.before.mended).toHaveLength(wrongPasses);
  const again = await trial();
  expect(again.stdout).toContain(`This version mends ${wrongPasses} and breaks 0.`);
  expect(again.stderr).toContain('No judge needs to be asked');
  expect(judge.requests).toHaveLength(20);
  expect(await storedIn(join(cwd, '.aaa'))).toEqual(before);

  const cached = () => readdirSync(join(cwd, '.aaa/trials')).filter((name) => name.endsWith('.json'));
  utimesSync(join(cwd, '.aaa/trials', cached()[0]), 1, 1);
  await expireTrials(join(cwd, '.aaa'), 2000);
  expect(cached()).toHaveLength(19);
  expect((await aaa(['erase', '--trace', traceIdOf('run0')], { cwd })).code).toBe(0);
  expect(cached()).toEqual([]);
});

test("a session's score draws sessions, and takes a label by either id", async () => {
  const judge = await judgeServer();
  const evaluators = [{ ...judging('Was it resolved?')[0], scope: 'session', idle: '1s' }];
  const spans = Array.from({ length: 12 }, (_, n) => [turn(`talk${n}`, 2 * n), turn(`talk${n}`, 2 * n + 1)]).flat(2);
  const { cwd, draw, post, get, total } = await serving(
    { assembly: { quiet: '50ms' }, models: judge.models, evaluators },
    spans,
    24,
  );
  await eventually(async () => expect((await total()).scored).toBe(12));
  const runs = await draw(20);
  expect(new Set(runs.map(({ sessionId }) => sessionId)).size).toBe(12);
  const target = ({ id, sessionId }, n) => (n % 2 ? { sessionId } : { runId: id });
  await post(
    'scores',
    runs.map((run, n) => ({ ...target(run, n), name: 'judge', source: 'reviewer', passed: n < 9 })),
  );
  await eventually(async () => expect((await total()).corrected).toMatchObject({ labels: 12, mean: 0.75 }));
  expect(await get('agreement?name=judge&range=all')).toMatchObject({ compared: 12, wrongPasses: 3 });
  expect((await aaa(['score', '--reviewed', '--json'], { cwd })).lines.at(-1)).toMatchObject({
    compared: 12,
    wrongPasses: 3,
  });
});

test('labels stay with their own judge where several have one name', async () => {
  const { models } = await judgeServer();
  const [judge] = judging('Is it right?');
  const evaluators = [judge, { ...judge, group: 'tone' }, { ...judge, group: 'talks', scope: 'session', idle: '1s' }];
  const spans = Array.from({ length: 12 }, (_, n) => turn(`talk${n}`, n)).flat();
  const { cwd, post, get } = await serving({ assembly: { quiet: '50ms' }, models, evaluators }, spans, 12);
  const totals = async () => (await get('overview?range=all')).trends.map(({ total }) => total);
  await eventually(async () => expect((await totals()).map(({ scored }) => scored)).toEqual([12, 12, 12]));
  const answers = {
    quality: ({ id }) => ({ runId: id, passed: true }),
    talks: ({ sessionId }, n) => ({ sessionId, passed: n < 3 }),
    tone: ({ id }, n) => ({ runId: id, group: 'tone', passed: n < 6 }),
  };
  for (const [group, answer] of Object.entries(answers)) {
    const { runs } = await (await post('review', { name: 'judge', group, count: 12 })).json();
    await post(
      'scores',
      runs.map((run, n) => ({ ...answer(run, n), name: 'judge', source: 'reviewer' })),
    );
  }
  const rates = [1, 0.25, 0.5].map((rate) => expect.closeTo(rate, 6));
  await eventually(async () => expect((await totals()).map(({ corrected }) => corrected.mean)).toEqual(rates));
  expect(await get('agreement?name=judge&group=tone&range=all')).toMatchObject({ compared: 12, wrongPasses: 6 });
  const { lines } = await aaa(['score', '--reviewed', '--json'], { cwd });
  const tried = Object.fromEntries(lines.slice(-3).map(({ group, wrongPasses }) => [group, wrongPasses]));
  expect(tried).toEqual({ quality: 0, talks: 9, tone: 6 });
});

test('a draw that cannot be made says why', async () => {
  const { server, post } = await judged(4);
  const refusal = async (response) => `${(await response).status} ${(await (await response).json()).message}`;
  expect(await refusal(post('review', { name: 'jduge', count: 1 }))).toMatch(/^404 .*"jduge".*can be reviewed: judge/);
  for (const count of [0, 1.5, '3', 1001])
    expect(await refusal(post('review', { name: 'judge', count }))).toMatch(/^400 .*count/);
  expect(await refusal(post('review', null))).toMatch(/^400 /);
  expect(await refusal(post('review', { name: 'judge', version: '2' }))).toMatch(/^400 .*version/);
  expect(await refusal(server.post('/api/review', '{name'))).toMatch(/^400 The body is not JSON/);
});
