import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { EvalReport } from '../../src/index.js';
import { scriptedServer } from '../llm/scripted-server.js';
import { otlpBackend } from '../support/backend.js';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { killedFolderOf, unpacked } from './killed-folder.js';

const fixture = (name) => readFileSync(join('test/fixtures/version-1', name));

function oldProject() {
  const files = ['log.db', 'store.db'].map((name) => [`.aaa/${name}`, gunzipSync(fixture(`${name}.gz`))]);
  return project(String(fixture('aaa.yaml')), Object.fromEntries(files));
}

test('a data folder of version 1 is read, and served on from where it stopped', async () => {
  const cwd = oldProject();
  const runs = async () => (await aaa(['runs', '--json'], { cwd })).lines;
  const stored = [
    { input: 'question of passing user', answer: 'answer to passing user', scores: [{ passed: true }] },
    { outcome: 'error', scores: [{ passed: false }] },
    { erased: true, input: null, scores: [{ passed: true }] },
  ];
  expect(await runs()).toMatchObject(stored);

  const server = await startServer(cwd);
  await server.post('/v1/traces', fixture('later.json'), { 'content-type': 'application/json' });
  await eventually(async () =>
    expect(await server.status()).toMatchObject({ lag: 0, setAside: 0, store: { runs: 5, verdicts: 5 } }),
  );
  expect(await runs()).toMatchObject([
    ...stored,
    { input: 'question of open user', completeness: 'exact' },
    { erased: true, input: null },
  ]);
});

test('a killed server of version 1 is taken up with its backlogs, spend, set-aside records and erasures', async () => {
  // scripts/killed-folder-fixture.mjs tells what happened to each run.
  const killed = killedFolderOf(1);
  const { day, config, judgeReply, later } = killed;
  const [judge, backend] = [await scriptedServer(() => ({ body: judgeReply })), await otlpBackend()];
  config.models.judge.baseUrl = `${judge.url}/v1`;
  config.sinks[1].otlp.endpoint = backend.url;
  const { cwd, env } = unpacked(killed, Date.parse(`${day}T23:00Z`));

  const server = await startServer(cwd, { env });
  await server.post('/v1/traces', later, { 'content-type': 'application/json' });
  await eventually(async () =>
    expect(await server.status()).toMatchObject({
      ...{ lag: 0, setAside: 6, store: { runs: 8, verdicts: 16 } },
      assembly: { runs: 8, partialRuns: 0, openTraces: 0 },
      // Three calls to the judge before, and three now.
      groups: { quality: { spentToday: expect.closeTo(0.06, 5) } },
    }),
  );
  expect(judge.requests).toHaveLength(3);
  const whole = (user) => ({ input: `question of ${user} user`, scores: [{ passed: true }, { passed: true }] });
  expect((await aaa(['runs', '--json'], { cwd })).lines).toMatchObject([
    whole('passing'),
    { outcome: 'error', scores: [{ passed: false }, { passed: false }] },
    { erased: true, input: null },
    ...['open', 'unexported', 'unscored', 'unassembled'].map(whole),
    { erased: true, input: null },
  ]);
  expect(await aaa(['set-aside', 'replay'], { cwd })).toMatchObject({ code: 0 });
  const checked = backend.spans.filter(({ attributes }) => attributes['gen_ai.evaluation.name'] === 'outcome_is');
  expect(checked.map(({ traceId }) => traceId[0]).sort()).toEqual([...'1234678']);
});

test.each([
  ['store.db', ['runs']],
  ['store.db', ['erase', '--user', 'ann']],
  ['store.db', ['serve', '--port', '0']],
  ['log.db', ['serve', '--port', '0']],
])('a newer %s is refused by %j, and left as it is', async (name, args) => {
  const cwd = oldProject();
  const file = join(cwd, '.aaa', name);
  new Database(file).exec('PRAGMA user_version = 99').close();
  const before = readFileSync(file);
  expect(await aaa(args, { cwd })).toMatchObject({ code: 2, stderr: expect.stringMatching(/version 99.*Upgrade/) });
  expect(readFileSync(file).equals(before)).toBe(true);
});

test('a report of version 1 is read, and a newer one refused', () => {
  const text = String(fixture('report.json'));
  const cwd = project('', { 'old.json': text, 'new.json': text.replace('"version":1', '"version":99') });
  const report = EvalReport.load(join(cwd, 'old.json'));
  expect([report.name, report.passRate, report.failures.map((result) => result.case.id)]).toEqual([
    'echo',
    0.5,
    ['wrong'],
  ]);
  expect(() => EvalReport.load(join(cwd, 'new.json'))).toThrow(/99.*Upgrade/);
});
