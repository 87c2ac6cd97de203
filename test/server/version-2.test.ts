// scripts/version-2-fixture.mjs tells what happened to each run.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Topic } from '../../src/log/log.js';
import { isDelta } from '../../src/log/records.js';
import { sqliteLog } from '../../src/log/sqlite-storage.js';
import { scriptedServer } from '../llm/scripted-server.js';
import { aaa, eventually, startServer } from '../support/command.js';
import { killedFolderOf, unpacked } from './killed-folder.js';

const killed = killedFolderOf(2);

const [CHECK, JUDGE, SESSION] = ['checks outcome_is', 'quality judge', 'chats outcome_is'];
const PASSES = [`${CHECK} passed`, `${JUDGE} passed`];
const LABEL = 'reviewer judge failed by stand-in';
const COMPLAINTS = [
  ...['ann', 'bob', 'eve'].map((name) => `user thumb failed by ${name}`),
  'doubts doubt failed picked',
];

function inWords({ group, name, passed, author, picked }) {
  const result = passed === null ? 'skipped' : passed ? 'passed' : 'failed';
  return [group, name, result, author && `by ${author}`, picked && 'picked'].filter(Boolean).join(' ');
}

const runOf = (name, scores, more = {}) => ({
  ...{ input: `question of ${name}`, model: 'small', dimensions: { region: 'eu' } },
  ...{ scores: scores.toSorted(), ...more },
});

const ERASED = { erased: true, input: null, dimensions: undefined };
const STORED = {
  erased: runOf('erased', [...PASSES, `${SESSION} passed`, 'reviewer judge failed'], ERASED),
  revised: runOf('revised', [...PASSES, `${SESSION} passed`, 'steps no_tool_errors failed', LABEL], { revision: 2 }),
  absorbing: runOf('absorbed', [...PASSES, `${SESSION} passed`, LABEL], { userId: 'absorbing' }),
};
const FAILING = [`${CHECK} failed`, `${JUDGE} failed`, ...COMPLAINTS, LABEL];

async function runsIn(options) {
  const { lines } = await aaa(['runs', '--json'], options);
  return lines.map(({ scores, dimensions, ...run }) => ({ ...run, dimensions, scores: scores.map(inWords).sort() }));
}

test('the folder of a killed server of version 2 is read as it is', async () => {
  const options = unpacked(killed, killed.killedAt);
  expect(await runsIn(options)).toMatchObject([
    runOf('passing', [...PASSES, LABEL]),
    runOf('failing', [...FAILING, `${SESSION} failed`]),
    ...Object.values(STORED),
  ]);
  expect((await aaa(['set-aside', '--json'], options)).lines).toMatchObject([
    { topic: 'aaa.feedback', reason: expect.stringContaining('gen_ai.evaluation.name') },
  ]);

  const log = sqliteLog(join(options.cwd, '.aaa'));
  const telemetry = [];
  for (let more = true; more; ) {
    const { records } = await log.read(Topic.telemetry, 0, (telemetry.at(-1)?.offset ?? -1) + 1, 0);
    telemetry.push(...records);
    more = records.length > 0;
  }
  await log.close();
  expect(telemetry.filter(({ value }) => isDelta(value))).toHaveLength(1);
});

test('a killed server of version 2 is taken up with all that it held', async () => {
  const peer = await scriptedServer(() => ({ body: killed.judgeReply }));
  const ports = [killed.config.alerts[0].webhook, peer.url].map((url) => new URL(url).port);
  const options = unpacked(killed, killed.killedAt, ports);
  const server = await startServer(options.cwd, options);
  const get = async (path) => (await fetch(`${server.url}/api/${path}`)).json();
  await eventually(async () =>
    expect(await server.status()).toMatchObject({ lag: 0, assembly: { openTraces: 1 }, feedback: { waiting: 1 } }),
  );

  await server.post('/v1/traces', killed.later, { 'content-type': 'application/json' });
  await eventually(async () =>
    expect(await runsIn(options)).toMatchObject([
      runOf('passing', [...PASSES, 'steps no_tool_errors passed', LABEL], { revision: 2 }),
      runOf('failing', FAILING),
      STORED.erased,
      runOf('open', [...PASSES, `${SESSION} passed`], { input: killed.longQuestion, modelCalls: 2 }),
      STORED.revised,
      STORED.absorbing,
      runOf('awaited', [...PASSES, `${SESSION} passed`, 'user thumb passed by ann']),
      // The session still knows of its failing turn.
      runOf('unassembled', [...PASSES, `${SESSION} failed`]),
      runOf('erased', [`${CHECK} skipped`, `${JUDGE} skipped`], ERASED),
    ]),
  );
  await eventually(async () =>
    expect(await server.status()).toMatchObject({
      ...{ lag: 0, lost: 0, setAside: 1, feedback: { waiting: 0 }, alerts: { firing: 1, sent: 1, unsent: 0 } },
      assembly: { partialRuns: 0, openTraces: 0, withdrawnRuns: 1 },
      // Five calls to the judge before, and three now. Its reply to the run that was revised now had been kept.
      groups: { quality: { spentToday: expect.closeTo(0.08, 5) } },
    }),
  );
  const [notices, calls] = ['/hook', '/v1/chat/completions'].map((to) =>
    peer.requests.filter(({ path }) => path === to),
  );
  expect(calls).toHaveLength(3);
  expect(notices).toMatchObject([{ body: { state: 'firing', score: 'thumb', figures: { mean: 0, scored: 3 } } }]);
  expect(Date.parse(notices[0].body.at)).toBeLessThan(killed.killedAt);

  const stored = (trace) => get(`runs/${trace.repeat(32)}-${'1'.repeat(16)}`);
  expect((await stored('2')).history.map(inWords)).toContain('user thumb passed by ann');
  expect((await stored('5')).history.map(inWords)).toEqual(expect.arrayContaining(PASSES));
  expect(await stored('6')).toMatchObject({ run: { withdrawn: true }, verdicts: [] });
  const { trends } = await get('overview?dimension=region=eu&range=all');
  expect(trends.find(({ name }) => name === 'judge').total).toMatchObject({
    scored: 7,
    failed: 1,
    review: { labels: 4 },
  });
  const { experiments } = await get('experiments');
  expect(experiments).toMatchObject([{ name: 'echo', passRate: 0.5, cases: 2, erased: false }]);
  expect((await get('experiments/case?name=echo&id=wrong')).history).toHaveLength(1);
});
