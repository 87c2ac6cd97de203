import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { aaa, project } from '../support/command.js';
import { dataFolder, nthRun, verdict } from '../support/stored.js';
import { tempFolder } from '../support/temp.js';
import { withRates } from '../support/versions.js';

const compare = (data, args, cwd = tempFolder()) => aaa(['compare', '--data', data, ...args], { cwd });

test('the exit code and the rows give the verdict', async () => {
  const data = dataFolder(withRates(400, { v1: 0.9, v2: 0.8 }));
  const worse = await compare(data, ['--by', 'version', 'v1', 'v2', '--json']);
  expect([worse.code, worse.lines]).toMatchObject([
    1,
    [{ name: 'ok', verdict: 'worse', difference: expect.closeTo(-0.1) }],
  ]);
  expect((await compare(data, ['v2', 'v1'])).code).toBe(0);
  const early = await compare(data, ['--until', '2027-01-01T00:01:00Z']);
  expect(early.code).toBe(3);
  expect(early.stdout).toMatch(/^Whether v2 is worse than v1 is undecided on ok\.\n60 runs of v1 and 60 of v2, /);
  expect(early.stdout).toMatch(/ok: It needs about \d+ more runs of v2/);
  expect((await compare(data, ['--margin', '0.3'])).code).toBe(0);
});

test.each([
  [['v1', 'v22'], 'No stored run has the version "v22". The stored runs have v'],
  [['v1', 'v1'], 'Both sides are "v1"'],
  [['v1', ''], 'Name both values'],
  [['v1'], 'Name both values'],
  [['--by', 'verson', 'v1', 'v2'], 'No stored run has "verson". Compare by one of agent, service, version, model'],
  [['v1', 'v2', '--tolerance', '0.1'], '--tolerance is for saved reports'],
  [['v1', 'v2', '--margin', '2'], 'Give a share from 0 to 1'],
])('a slip exits 2: %j', async (args, message) => {
  const { code, stderr } = await compare(dataFolder(withRates(2, { v1: 1, v2: 1 })), args);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test('two reports take no flag of stored runs', async () => {
  const { code, stderr } = await aaa(['compare', 'a.json', 'b.json', '--margin', '0.1']);
  expect([code, stderr]).toEqual([2, expect.stringContaining('--margin is for stored runs')]);
});

test('a configured group that has given no verdict keeps the gate shut', async () => {
  const data = dataFolder(withRates(600, { v1: 1, v2: 1 }));
  const cwd = project({ evaluators: ['checks', 'judges'].map((group) => ({ group, metrics: ['noToolErrors'] })) });
  const { code, stdout } = await compare(data, [], cwd);
  expect([code, stdout]).toEqual([3, expect.stringContaining('judges: This group has given no verdict')]);
  expect((await compare(data, ['--group', 'checks'], cwd)).code).toBe(0);
});

test('a version cannot write to the terminal', async () => {
  const versions = ['v1', '\u001b[2J\nPASS'];
  const data = dataFolder([0, 1].map((n) => nthRun(n, { version: versions[n], verdicts: [verdict('ok', 1)] })));
  const { stdout } = await compare(data, []);
  expect([stdout.includes('\u001b'), /^PASS/m.test(stdout), stdout.includes('PASS')]).toEqual([false, false, true]);
});

test('the canary script asks until there is a verdict or its time is up', () => {
  const data = dataFolder(withRates(400, { v1: 0.9, v2: 0.8 }));
  function gate(...args) {
    const env = { ...process.env, AAA: 'node dist/cli.js', GATE_TRIES: '2', GATE_EVERY: '0' };
    const { status, stdout, stderr } = spawnSync('sh', ['deploy/canary/gate.sh', '--data', data, ...args], {
      env,
      encoding: 'utf8',
    });
    return [status, (stdout + stderr).match(/runs of v\d and|No stored run/g).length];
  }
  expect(gate('v2', 'v1')).toEqual([0, 1]);
  expect(gate('v1', 'v2')).toEqual([1, 1]);
  expect(gate('v1', 'v2', '--until', '2027-01-01T00:01:00Z')).toEqual([3, 2]);
  expect(gate('v1', 'v3')).toEqual([2, 2]);
});
