import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { simpleRun, traceIdOf } from '../support/spans.js';
import { dataFolder, nthRun, verdict } from '../support/stored.js';
import { tempFolder } from '../support/temp.js';

test("the manual's loop: live failures become a suite that fails until the agent is fixed", async () => {
  const page = readFileSync('docs/datasets-from-traces.md', 'utf8');
  const commands = /```sh\n(.*?)\n```/s.exec(page)[1].split('\n');
  const [traffic, collect, evaluate] = commands.map((line) => line.replace(/ +#.*/, '').split(' ').slice(1));
  const [, faulty, fixed] = /```diff\n-(.*)\n\+(.*)\n/.exec(page);
  const cwd = tempFolder();
  cpSync('examples/regression', cwd, { recursive: true, filter: (path) => !/\.aaa$|failures\.jsonl$/.test(path) });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/aaa-eval'), 'junction');

  const server = await startServer(cwd);
  await promisify(execFile)(process.execPath, traffic, { cwd, env: { OTEL_EXPORTER_OTLP_ENDPOINT: server.url } });
  await eventually(async () => expect((await server.status()).store).toMatchObject({ runs: 4, verdicts: 4 }));

  expect((await aaa(collect, { cwd })).stderr).toMatch(
    /^Wrote 2 cases to failures.jsonl. Skipped 1 run: 1 with the same/,
  );
  expect((await aaa(collect, { cwd })).stderr).toMatch(/^Wrote 0 cases to failures.jsonl. It had 2 already./);
  expect(readFileSync(join(cwd, 'failures.jsonl'), 'utf8')).toContain('Write to [EMAIL_1].');
  expect((await aaa(evaluate, { cwd })).code).toBe(1);

  const agent = join(cwd, 'agent.mjs');
  writeFileSync(agent, readFileSync(agent, 'utf8').replace(faulty, fixed));
  expect((await aaa(evaluate, { cwd })).code).toBe(0);
});

test('runs in a file are scored to find the failures', async () => {
  const spans = [...simpleRun('good', { input: 'a' }), ...simpleRun('bad', { input: 'b', tool: 'shell' })];
  const cwd = project({ evaluators: [{ metrics: [{ toolCalled: 'add' }] }] }, { 'spans.pb': encodeSpans(spans) });
  const { lines } = await aaa(['dataset', 'from-traces', 'spans.pb', '--failed'], { cwd });
  expect(lines).toMatchObject([{ id: expect.stringContaining(traceIdOf('bad')), tags: ['failed:tool_called'] }]);
});

test("the configuration's rules scrub too, even when it is off for sinks, and no judge's key is needed", async () => {
  const cwd = project({
    models: { judge: { baseUrl: 'http://localhost/v1', model: 'm', apiKey: ['$', '{env:NOT_SET}'].join('') } },
    redaction: { enabled: false, patterns: { staff: 'EMP-\\d+' } },
  });
  const data = dataFolder([nthRun(0, { input: 'EMP-7 is ann@example.com' })]);
  const { lines } = await aaa(['dataset', 'from-traces', '--data', data], { cwd });
  expect(lines).toMatchObject([{ input: { task: '[STAFF_1] is [EMAIL_1]' } }]);
});

test.each([
  [['--outcome', 'error'], /No run made a case/],
  [['--expected', 'output'], /1 with no recorded answer/],
  [['--out', 'cases.jsonl'], /exists already/],
  [['--out', 'cases.txt'], /does not tell the format/],
  [['--below', 'judge'], /judge=0.8/],
])('%j exits 2 and leaves the file alone', async (args, message) => {
  const cwd = tempFolder({ 'cases.jsonl': '{"input":"mine"}\n' });
  const data = dataFolder([nthRun(0, { answer: null })]);
  const { code, stderr } = await aaa(['dataset', 'from-traces', '--data', data, ...args], { cwd });
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  expect(readFileSync(join(cwd, 'cases.jsonl'), 'utf8')).toBe('{"input":"mine"}\n');
});

test.each([
  ['--failed', 'jugde'],
  ['--below', 'jugde=0.8'],
])('%s %s is refused, and not taken for a week without failures', async (...args) => {
  const data = dataFolder([nthRun(0, { verdicts: [verdict('judge', 0)] })]);
  const command = ['dataset', 'from-traces', '--data', data, '--out', 'cases.jsonl', '--append', ...args];
  const { code, stderr } = await aaa(command, { cwd: tempFolder() });
  expect([code, stderr]).toEqual([2, expect.stringContaining('"jugde". Use one of: checks, judge.')]);
});
