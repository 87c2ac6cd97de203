import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { encodeSpans } from '../../../src/traces/otlp/encode.js';
import { aaa, eventually, project, startServer } from '../../support/command.js';
import { counted, recent, simpleRun } from '../../support/spans.js';
import { barePython, evaluate, isRunning, suiteIn } from './support.js';

const env = { AAA_PYTHON: barePython };

const CHECKS = `import json, os
def brief(run): return len(run["text"]) < 5, "short enough"
async def share(run): return 0.4
share.threshold = 0.5
def topic(run): return "greeting"
topic.categories = ["greeting", "other"]
def passes_over(run): return {"skipped": "not_applicable", "reason": "no order"}
def no_tools(run): return not run.get("tools")
def no_mention(run): return "refund" not in json.dumps(run)
def forgets(run): pass
def raises(run): return run["nothing"]
def dies(run): os._exit(1)
def expects(run): return run["expected"] is None and run["case"]["id"] == "a"
`;

test('a Python metric may return what any other may, and does not pass without its evidence', async () => {
  const names = [...CHECKS.matchAll(/def (\w+)/g)].map(([, name]) => name);
  const metrics = names.map((name) => ({ python: `./checks.py:${name}` }));
  const cwd = suiteIn({ 'agent.py': 'def answer(task): return "hi"', 'checks.py': CHECKS }, { cases: ['a'], metrics });
  const { results } = await evaluate(cwd, { env });

  expect(results[0].scores).toMatchObject([
    { name: 'brief', passed: true, reason: 'short enough' },
    { value: 0.4, passed: false },
    { category: 'greeting' },
    { status: 'skipped', code: 'not_applicable' },
    { status: 'skipped', code: 'tools_not_visible' },
    { status: 'skipped', code: 'tools_not_visible' },
    { status: 'error', code: 'invalid_score' },
    { status: 'error', reason: "raises raised KeyError: 'nothing' (checks.py:11)" },
    { status: 'error', code: 'python_died' },
    { passed: true },
  ]);
});

test('aaa score runs it on steps', async () => {
  const evaluators = [{ group: 'g', scope: 'step', where: { kind: 'tool' }, metrics: [{ python: 'checks.py:named' }] }];
  const files = {
    'checks.py': 'def named(run): return True, run["step"]["name"]',
    'run.pb': encodeSpans(simpleRun('a')),
  };
  const { lines } = await aaa(['score', 'run.pb', '--json'], { cwd: project({ evaluators }, files), env });

  expect(JSON.stringify(lines)).toContain('"reason":"add"');
});

test('on live traffic, SIGHUP loads a changed file, whose scores have another version', async () => {
  const config = {
    evaluators: [{ group: 'g', metrics: [{ python: './checks.py:is_brief' }] }],
    sinks: [{ jsonl: { path: 'scores.jsonl' } }],
  };
  const checks =
    'import os\nfrom limits import MOST\ndef is_brief(run):\n    print(os.getpid(), file=open("pids", "a"), flush=True)\n    return len(run["text"]) <= MOST';
  const cwd = project(config, { 'checks.py': checks, 'limits.py': 'MOST = 9' });
  const linesIn = (file) => readFileSync(join(cwd, file), 'utf8').trim().split('\n');
  const server = await startServer(cwd, { env });
  const score = async (trace, index) => {
    await server.send(recent(counted(simpleRun(trace))));
    return eventually(() => JSON.parse(linesIn('scores.jsonl')[index]));
  };

  const before = await score('a', 0);
  writeFileSync(join(cwd, 'limits.py'), 'MOST = 1');
  server.signal('SIGHUP');
  await eventually(() => expect(isRunning(linesIn('pids')[0])).toBe(false));
  const after = await score('b', 1);

  expect([before.passed, after.passed]).toEqual([true, false]);
  expect(after.version).not.toBe(before.version);
  expect(await server.stop()).toBe(0);
  await eventually(() => expect(linesIn('pids').filter(isRunning)).toEqual([]));
});
