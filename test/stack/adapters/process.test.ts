// The life of the Python process, which DeepEval and Ragas share.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { deepEvalMetric } from '../../../src/adapters/deepeval.js';
import { ragasMetric } from '../../../src/adapters/ragas.js';
import { FakeLLMClient } from '../../../src/llm/fake.js';
import { manualClock } from '../../support/clock.js';
import { eventually } from '../../support/command.js';
import { tempFolder } from '../../support/temp.js';
import { installPythonLibrary, installPythonTools, standIn, verdictOf } from './support.js';

const python = await installPythonLibrary('deepeval');

/** Runs the answer as Python, and gives its process id as the reason. */
const OBEYS = `
import os, re, sys, threading, urllib.request
from deepeval.metrics import BaseMetric

class Obeys(BaseMetric):
    threshold = 0.5
    def __init__(self, model): self.model = model
    def measure(self, case): ...
    async def a_measure(self, case):
        exec(case.actual_output)
        self.score, self.reason = 1, str(os.getpid())
`;
const obeysFile = () => `${tempFolder({ 'obeys.py': OBEYS })}/obeys.py:Obeys`;
const obeys = (judge) => deepEvalMetric(obeysFile(), { python, judge });

function isRunning(pid) {
  try {
    return !/^\d+ \(.*\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

test('one process serves every metric of an interpreter, whatever they print or read', async () => {
  const noisy = String.raw`print("{"); os.write(1, b"\x1eaaa {\n"); os.system("echo hi"); print("x" * 999999); sys.stdin.read()`;
  const [first, second] = await Promise.all([noisy, 'pass'].map((answer) => verdictOf(obeys(), { answer })));

  expect(first).toMatchObject({ value: 1 });
  expect(second.reason).toBe(first.reason);
});

test('a metric may ask its judge without await', async () => {
  const verdict = await verdictOf(obeys(new FakeLLMClient(['pong'])), {
    answer: 'assert self.model.generate("ping") == "pong"',
  });
  expect(verdict).toMatchObject({ value: 1 });
});

test('a metric that raises or exits fails only its own call', async () => {
  const metric = obeys();
  const verdicts = await Promise.all(['1 / 0', 'sys.exit()', 'pass'].map((answer) => verdictOf(metric, { answer })));

  expect(verdicts.map(({ code }) => code)).toEqual(['metric_threw', 'metric_threw', null]);
  expect(verdicts[0].reason).toBe('Obeys raised ZeroDivisionError: division by zero');
});

test('a process that dies fails its calls and is started again', async () => {
  const metric = obeys();
  const answers = ['threading.Event().wait()', 'print("out of memory", flush=True); os._exit(9)'];
  for (const verdict of await Promise.all(answers.map((answer) => verdictOf(metric, { answer })))) {
    expect(verdict).toMatchObject({ code: 'python_died', reason: expect.stringMatching(/status 9.*out of memory/s) });
  }
  expect(await verdictOf(metric, { answer: 'pass' })).toMatchObject({ value: 1 });
});

const SPIN = 'self.model.generate(str(os.getpid())); re.match("(a+)+b", "a" * 99)';

test('a process that is stuck in a call is replaced', async () => {
  const [clock, stop] = [manualClock(), new AbortController()];
  let pid = '';
  const judge = new FakeLLMClient(({ messages }) => {
    pid = messages[0].content;
    setImmediate(() => stop.abort());
    return 'go on';
  });
  const metric = obeys(judge);
  const stuck = await verdictOf(metric, { answer: SPIN }, { signal: stop.signal, judging: { clock } });
  await clock.advance(10_000);

  expect(stuck).toMatchObject({ status: 'error' });
  expect(await verdictOf(metric, { answer: 'pass' })).toMatchObject({ value: 1 });
  expect(isRunning(pid)).toBe(false);
});

test('a metric cannot use the network, even if it hides the failure', async () => {
  const server = await standIn();
  const answer = `try: urllib.request.build_opener(urllib.request.ProxyHandler({})).open("${server.url}")\nexcept Exception: pass`;

  expect(await verdictOf(obeys(), { answer })).toMatchObject({ status: 'error', code: 'network_refused' });
  expect(server.connections).toBe(0);
});

const parentScript = (answer) => `
  import { EvalSuite, FakeLLMClient } from 'aaa-eval';
  import { deepEvalMetric } from 'aaa-eval/deepeval';
  const judge = new FakeLLMClient(({ messages }) => (setImmediate(console.log, messages[0].content), 'go on'));
  const metrics = [deepEvalMetric(${JSON.stringify(obeysFile())}, { python: ${JSON.stringify(python)}, judge })];
  await new EvalSuite({ dataset: [{ input: 'a' }], target: () => ${JSON.stringify(answer)}, metrics }).run();`;

test('the process neither keeps its parent running nor outlives it', async () => {
  const script = parentScript('self.model.generate(str(os.getpid()))');
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script]);

  expect(stdout).toMatch(/^\d+\n$/);
  await eventually(() => expect(isRunning(stdout.trim())).toBe(false));
});

test('a busy process ends when its parent is killed', async () => {
  const parent = spawn(process.execPath, ['--input-type=module', '-e', parentScript(SPIN)]);
  onTestFinished(() => void parent.kill('SIGKILL'));
  const pid = Number(String(await once(parent.stdout, 'data')));
  expect(isRunning(pid)).toBe(true);

  parent.kill('SIGKILL');
  await eventually(() => expect(isRunning(pid)).toBe(false));
});

test('a missing package gives the command that installs it', async () => {
  const bare = await installPythonTools();
  await expect(deepEvalMetric('BiasMetric', { python: bare }).ready()).rejects.toThrow(
    `${bare} -m pip install deepeval==4.3.1`,
  );
  expect((await verdictOf(ragasMetric('ExactMatch', { python: bare }))).reason).toContain(
    "pip install ragas==0.4.3 'langchain-community<0.4' 'langchain-core<1' 'langchain-openai<1'",
  );
});

test('a missing interpreter is named', async () => {
  const nowhere = join(tempFolder(), 'python');
  const verdict = await verdictOf(ragasMetric('ExactMatch', { python: nowhere }));
  expect(verdict).toMatchObject({ code: 'python_not_found', reason: expect.stringContaining(nowhere) });
});
