import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { tempFolder } from '../../support/temp.js';
import { installPythonLibrary, standIn, temptations } from './support.js';

const python = await installPythonLibrary('inspect');

/** Runs `inspect eval`, and resolves to its log. */
async function inspect(cwd, task) {
  const [outside, logs] = [await standIn(), tempFolder()];
  const env = { ...process.env, ...temptations(outside.url), PYTHONPATH: resolve('dist/python'), HOME: tempFolder() };
  const options = [
    '--model',
    'none',
    '--display',
    'none',
    '--log-format',
    'json',
    '--log-dir',
    logs,
    '--no-fail-on-error',
  ];
  await promisify(execFile)(python, ['-m', 'inspect_ai', 'eval', task, ...options], { cwd, env });
  expect(outside.connections).toBe(0);
  const file = readdirSync(logs).find((name) => name.endsWith('.json') && name.includes('_'));
  return JSON.parse(readFileSync(join(logs, file), 'utf8'));
}

const taskOf = (inputs, solver) => `
from aaa_inspect import aaa_solver
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import prompt_template, system_message

@task
def check():
    samples = [Sample(id=text, input=text, target="yes") for text in ${JSON.stringify(inputs)}]
    return Task(dataset=samples, solver=${solver}, scorer=includes())
`;

test("the example is graded by Inspect's own scorer", async () => {
  const { results, samples } = await inspect('.', 'examples/adapters/capitals.py');

  expect(results.scores[0].metrics.accuracy.value).toBe(1);
  expect(samples[0].output.completion).toBe('The capital of France is Paris.');
  expect(samples[0].output.usage.total_tokens).toBeGreaterThan(0);
  expect(samples[0].metadata.aaa).toMatchObject({ outcome: 'success', usage: { toolCalls: 1 } });
});

test('a run that fails counts against the accuracy, and a process that dies is an error', async () => {
  const agent = `import { Engine, FakeLLMClient } from 'aaa-eval';
    import { appendFileSync } from 'node:fs';
    const llm = new FakeLLMClient(() => 'yes');
    const agent = {
      name: 'moody',
      async run({ task }: { task: string }, context) {
        console.log('{'.repeat(200_000));
        if (task === 'throw') throw new Error('yes, it broke');
        if (task === 'exit') process.exit(0);
        while (task === 'loop') await context.callModel(llm, { messages: [] });
        return 'yes';
      },
    };
    export default async () => ({ agent, engine: new Engine(), close: () => appendFileSync('closed', 'x') });`;
  const task = taskOf(['fine', 'throw', 'loop', 'exit'], 'aaa_solver("agent.ts", budget={"maxSteps": 2})');
  const folder = tempFolder({ 'agent.ts': agent, 'task.py': task });
  const { results, samples } = await inspect(folder, 'task.py');

  expect(
    Object.fromEntries(samples.map(({ id, metadata, error }) => [id, metadata.aaa?.outcome ?? error.message])),
  ).toEqual({
    fine: 'success',
    throw: 'error',
    loop: 'budget_exceeded',
    exit: expect.stringContaining('no answer'),
  });
  expect(results.scores[0].metrics.accuracy.value).toBeCloseTo(1 / 3);
  expect(readFileSync(join(folder, 'closed'), 'utf8')).toBe('xxx');
});

test('the agent gets what earlier solvers made, in the shape that make_input gives', async () => {
  const agent = `export default { name: 'echo', run: (input, { history, metadata }) => ({ seen: { input, history, metadata } }) };`;
  const last =
    'aaa_solver("agent.mjs", make_input=lambda text: {"q": text}, extract=lambda out: __import__("json").dumps(out["seen"]))';
  const task = taskOf(['naïve'], `[system_message("Be brief."), prompt_template("Q: {prompt}"), ${last}]`);
  const { samples } = await inspect(tempFolder({ 'agent.mjs': agent, 'task.py': task }), 'task.py');

  expect(JSON.parse(samples[0].output.completion)).toMatchObject({
    input: { q: 'Q: naïve' },
    history: [{ role: 'system', content: 'Be brief.' }],
    metadata: { aaa_eval: true, aaa_case: 'naïve' },
  });
});

test('a file that exports no agent says so', async () => {
  const folder = tempFolder({
    'agent.mjs': 'export const agent = 1;',
    'task.py': taskOf(['a'], 'aaa_solver("agent.mjs")'),
  });
  expect((await inspect(folder, 'task.py')).samples[0].error.message).toContain('exports no agent');
});
