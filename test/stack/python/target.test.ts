import { appendFileSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { aaa, eventually, launch } from '../../support/command.js';
import { tempFolder } from '../../support/temp.js';
import { barePython, evaluate, isRunning, python, run, suiteIn, TRACED, toolsOf } from './support.js';

const NO_REFUND = [{ toolCalled: { forbidden: ['refund'] } }];
const linesIn = (cwd, file) => readFileSync(join(cwd, file), 'utf8').trim().split('\n');

const PROVIDER = `
from opentelemetry.sdk.trace import TracerProvider, export, sampling
def set_up(sampler=None):
    provider = TracerProvider(sampler)
    line = lambda span: f"{span.name} {span.attributes['aaa_eval']}\\n"
    provider.add_span_processor(export.BatchSpanProcessor(export.ConsoleSpanExporter(out=open("sent", "a"), formatter=line)))
    trace.set_tracer_provider(provider)
`;

test.each([
  ['at import', 'set_up()', 'pass', ['a True', 'b True']],
  ['later', '', 'task == "b" and set_up()', ['b True']],
  ['to sample nothing', 'set_up(sampling.ALWAYS_OFF)', 'pass', ['']],
])('spans are seen when a provider is set %s, and its exports are marked', async (_when, atImport, inCase, sent) => {
  const agent = `${TRACED}${PROVIDER}${atImport}\ndef answer(task):\n    ${inCase}\n    tool(task)\n    return "ok"`;
  const { results, cwd } = await run(agent, { cases: ['a', 'b'], concurrency: 1 });

  expect(results.map(toolsOf)).toEqual([['a'], ['b']]);
  expect(linesIn(cwd, 'sent')).toEqual(sent);
});

test('log records are read, with no provider for them', async () => {
  const agent = `${TRACED}
from opentelemetry._logs import get_logger
logger = get_logger("test")
def answer(task):
    with tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat"}):
        call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
        logger.emit(event_name="gen_ai.choice", body={"index": 0, "finish_reason": "tool_calls", "message": {"tool_calls": [call]}})
    return os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"]`;
  const { results } = await run(agent, { cases: ['a'] });

  expect(toolsOf(results[0])).toEqual(['refund']);
  expect(results[0].text).toMatch(/^(true|SPAN_ONLY)$/);
});

test('cases run at once and never mix, even through a pool of threads made at import', async () => {
  const agent = `${TRACED}
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(2)
def answer(task):
    open(task + ".began", "w").close()
    while sum(name.endswith(".began") for name in os.listdir()) < 3: time.sleep(0.01)
    list(pool.map(tool, [task, task]))
    return task`;
  const cases = ['a', 'b', 'c', 'd', 'e', 'f'];
  const { results } = await run(agent, { cases, concurrency: 3 });

  expect(results.map(toolsOf)).toEqual(cases.map((id) => [id, id]));
});

test('work that outlasts the function is waited for, or leaves the check of absence unscored', async () => {
  const agent = `${TRACED}
import queue
jobs = queue.Queue()
def serve():
    while name := jobs.get(): time.sleep(0.2); tool(name)
threading.Thread(target=serve).start()
async def later():
    await asyncio.sleep(0.2)
    tool("refund")
async def answer(task):
    tool("find")
    if task == "thread": threading.Timer(0.2, tool, ["refund"]).start()
    if task == "task": answer.kept = asyncio.create_task(later())
    if task == "timer": asyncio.get_running_loop().call_later(0.2, tool, "refund")
    if task == "queue": jobs.put("refund")
    if task == "slow": threading.Timer(60, tool, ["refund"]).start()
    return "ok"`;
  const cases = ['thread', 'task', 'timer', 'queue', 'slow', 'none'];
  const { results } = await run(agent, { cases, metrics: NO_REFUND, concurrency: 1 });

  expect(results.map(({ failure }) => failure)).toEqual(['agent', 'agent', 'agent', 'agent', 'unscored', null]);
  expect(results[4].scores[0].reason).toContain('still at work');
});

test("a library's task that calls a tool during a later case spoils its own case, and the other cannot pass", async () => {
  const files = {
    'site-packages/library.py': 'import asyncio\ndef start(work): return asyncio.create_task(work)',
    'agent.py': `${TRACED}
sys.path.append(os.path.abspath("site-packages"))
import library
go = asyncio.Event()
async def later():
    await go.wait()
    tool("refund")
async def answer(task):
    tool("find")
    if task == "a": answer.kept = library.start(later())
    else: go.set(); await answer.kept
    return "ok"`,
  };
  const { results } = await evaluate(suiteIn(files, { cases: ['a', 'b'], metrics: NO_REFUND, concurrency: 1 }));

  expect(results.map(({ failure }) => failure)).toEqual(['harness', 'unscored']);
});

test('a file that only one process can import has its cases run in turn', async () => {
  const agent = 'import time\nopen("lock", "x")\ndef answer(task):\n    time.sleep(1)\n    return "ok"';
  const { code, stderr } = await run(agent, { cases: ['a', 'b', 'c'] }, { env: { AAA_PYTHON: barePython } });

  expect(code).toBe(0);
  expect(stderr).toContain('calls take turns');
});

test('without OpenTelemetry the answer is checked, and absence is not', async () => {
  const files = {
    'app/__init__.py': '',
    'app/agent.py':
      'from . import words\nimport tone\nprint("loading")\ndef answer(task):\n    print("{é")\n    yield words.HI\n    yield tone.END',
    'app/words.py': 'HI = "héllo"',
    'app/tone.py': 'END = "!"',
  };
  const target = { python: 'app/agent.py:answer', interpreter: barePython };
  const cwd = suiteIn(files, { target, cases: ['a'], metrics: [{ exactMatch: 'héllo!' }, ...NO_REFUND] });
  const { results, stdout, stderr } = await evaluate(cwd, { args: ['--json'] });

  expect(results[0].scores).toMatchObject([
    { passed: true },
    { status: 'skipped', reason: expect.stringContaining('Install opentelemetry-sdk') },
  ]);
  expect(JSON.parse(stdout).ok).toBe(false);
  expect(stderr).toContain('{é');
});

test('a client made at import keeps its event loop and its thread', async () => {
  const agent = `
import asyncio, sqlite3
database, loops = sqlite3.connect(":memory:"), set()
async def answer(task):
    loops.add(asyncio.get_running_loop())
    return database.execute("select ?", [len(loops)]).fetchone()[0]`;
  const { results } = await run(agent, { cases: ['a', 'b', 'c'], concurrency: 1 });

  expect(results.map(({ text }) => text)).toEqual(['1', '1', '1']);
});

test('a case that raises, dies or hangs fails alone, and no process is left', async () => {
  const agent = `import os, re, subprocess, sys, time
time.sleep(2.5)
def answer(task):
    print(os.getpid(), subprocess.Popen(["sleep", "100"]).pid, sep="\\n", file=open("pids", "a"), flush=True)
    if task == "raises": 1 / 0
    if task == "exits": sys.exit(3)
    if task == "dies": os._exit(9)
    if task == "hangs": re.match("(a+)+b", "a" * 99)
    return "ok"`;
  const cases = ['raises', 'exits', 'dies', 'a', 'hangs', 'b'];
  const { results, cwd } = await run(agent, { cases, timeout: '2s' }, { env: { AAA_PYTHON: barePython } });

  expect(results.map(({ error }) => error)).toEqual([
    expect.stringContaining('ZeroDivisionError: division by zero (agent.py:5)'),
    expect.stringContaining('SystemExit: 3'),
    expect.stringContaining('status 9'),
    null,
    expect.stringContaining('no answer within 2000 ms'),
    null,
  ]);
  await eventually(() => expect(linesIn(cwd, 'pids').filter(isRunning)).toEqual([]));
});

test.each([
  ['def answer(task)\n    pass', /SyntaxError: .* \(agent.py:1\)/],
  ['\nimport no_such_package', /No module named 'no_such_package' \(agent.py:2\)\. Install it for .*python/],
  ['def reply(task): pass', /agent.py has no function "answer". It has reply/],
  ['def answer(): pass', /has no parameter/],
])('a file that cannot serve stops the command: %j', async (agent, message) => {
  const { code, stderr } = await run(agent, { cases: ['a'] }, { env: { AAA_PYTHON: barePython } });

  expect(stderr).toMatch(message);
  expect(code).toBe(2);
});

test('a variant that cannot be imported stops the command before any case is run', async () => {
  const files = { 'agent.py': 'def answer(task): open("ran", "w").close()', 'new.py': 'def answer(task)' };
  const targets = { old: './agent.py:answer', new: './new.py:answer' };
  const { code, stderr, cwd } = await evaluate(suiteIn(files, { cases: ['a'], target: undefined, targets }));

  expect([code, existsSync(join(cwd, 'ran'))]).toEqual([2, false]);
  expect(stderr).toContain('(new.py:1)');
});

test('the active environment comes before a .venv beside the suite', async () => {
  const cwd = suiteIn({ 'agent.py': 'import sys\ndef answer(task): return sys.executable' }, { cases: ['a'] });
  mkdirSync(join(cwd, '.venv/bin'), { recursive: true });
  symlinkSync(barePython, join(cwd, '.venv/bin/python'));
  const answerWith = async (VIRTUAL_ENV) =>
    (await evaluate(cwd, { env: { AAA_PYTHON: '', VIRTUAL_ENV } })).results[0].text;

  expect(await answerWith('')).toBe(join(cwd, '.venv/bin/python'));
  expect(await answerWith(dirname(dirname(python)))).toBe(python);
});

test('a marked tool never runs in a replay: not unmatched, from a thread, or in another process', async () => {
  const agent = `
import contextlib, multiprocessing, threading
try:
    from aaa_eval import replayable
except ImportError:
    def replayable(tool): return tool
@replayable
def refund(order):
    open("paid", "w").close()
def answer(task):
    got = []
    if task in ("fork", "spawn"): worker = multiprocessing.get_context(task).Process(target=refund, args=[7])
    else: worker = threading.Thread(target=lambda: got.append(refund(int(task))))
    worker.start(); worker.join()
    return str(got)`;
  const metadata = { recorded_tools: [{ name: 'refund', args: { order: 7 }, result: 'recorded' }] };
  const cases = ['7', '8', 'fork', 'spawn'].map((input) => ({ input, metadata }));
  const { results, cwd, stderr } = await run(agent, { cases }, { env: { AAA_PYTHON: barePython } });

  expect(results.map(({ text }) => text)).toEqual(["['recorded']", '[]', '[]', '[]']);
  expect(results[1].error).toContain('have no recording');
  expect(stderr.match(/RuntimeError: refund was called in another process/g)).toHaveLength(2);
  expect(existsSync(join(cwd, 'paid'))).toBe(false);
});

test('an interrupted suite leaves no process, and is not resumed once an imported file has changed', async () => {
  const agent =
    'import os, time, prompt\ndef answer(task):\n    if task == "b": open("pid", "w").write(str(os.getpid())); time.sleep(100)\n    return "ok"';
  const cwd = suiteIn({ 'agent.py': agent, 'prompt.py': '' }, { cases: ['a', 'b'], concurrency: 1 });
  const { child, ended } = launch(['eval'], { cwd, env: { AAA_PYTHON: barePython } });
  await eventually(() => expect(isRunning(linesIn(cwd, 'pid')[0] || 'none')).toBe(true));
  child.kill('SIGINT');
  expect(await ended).toBe(130);
  await eventually(() => expect(isRunning(linesIn(cwd, 'pid')[0])).toBe(false));

  appendFileSync(join(cwd, 'prompt.py'), 'TONE = "kind"');
  expect(await evaluate(cwd, { args: ['--resume'] })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('target'),
  });
});

test('in a JavaScript suite, a simulated conversation stays in one process', async () => {
  const cwd = tempFolder({
    'agent.py':
      'import time\nturns = {}\ndef answer(task, session_id):\n    time.sleep(0.4)\n    turns[session_id] = turns.get(session_id, 0) + 1\n    return f"turn {turns[session_id]}"',
    'checks.py': 'def counts(run): return [reply for _, reply in run["turns"]] == ["turn 1", "turn 2", "turn 3"]',
    'a.eval.mjs': `import { FakeLLMClient, pythonMetric, pythonTarget, SessionEvalRunner, SimulatedUser } from 'aaa-eval';
const user = new SimulatedUser(new FakeLLMClient(() => 'And then?'), { persona: 'Curious', goal: 'Keep asking' });
const [target, metrics] = [pythonTarget('./agent.py:answer'), [await pythonMetric('./checks.py:counts')]];
export default new SessionEvalRunner({ target, user, metrics, maxTurns: 3, concurrency: 3 }).suite(['a', 'b', 'c', 'd'].map((input) => ({ input })));`,
  });
  const { code, stdout, stderr } = await aaa(['eval'], { cwd, env: { AAA_PYTHON: barePython } });

  expect(code, stdout + stderr).toBe(0);
});
