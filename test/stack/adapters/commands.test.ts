// The adapters as users meet them: through the built command, in YAML and in the examples.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { aaa, eventually, project, startServer } from '../../support/command.js';
import { counted, simpleRun } from '../../support/spans.js';
import { tempFolder } from '../../support/temp.js';
import { installPythonLibrary, installPythonTools, standIn, temptations } from './support.js';

const pythons = { deepeval: await installPythonLibrary('deepeval'), ragas: await installPythonLibrary('ragas') };

test.each(['deepeval', 'ragas'])('the %s example passes, with no connection made and no file left', async (library) => {
  const [outside, cwd, home] = [await standIn(), tempFolder(), tempFolder()];
  const env = { ...temptations(outside.url), PYTHON: pythons[library], HOME: home };
  const { code, lines, stderr } = await aaa(['eval', '--json', resolve(`examples/adapters/${library}.eval.mjs`)], {
    cwd,
    env,
  });

  expect(code, stderr).toBe(0);
  expect(lines).toMatchObject([{ runs: 2, passRate: 1 }]);
  expect(outside.connections).toBe(0);
  expect([...readdirSync(cwd), ...readdirSync(home)].filter((name) => name !== '.aaa')).toEqual([]);
});

test('aaa serve scores live traffic with both libraries, and stops when told to', async () => {
  const model = await standIn(() => ({ content: '{"reason": "Curt.", "feedback": "Curt.", "score": 2}' }));
  const args = { name: 'warmth', evaluation_steps: ['Is it warm?'], evaluation_params: ['actual_output'] };
  const folder = project({
    models: { judge: { baseUrl: model.url, model: 'small', price: { input: 1, output: 1 } } },
    evaluators: [
      { group: 'one', metrics: [{ deepeval: { metric: 'GEval', python: pythons.deepeval, args } }] },
      {
        group: 'two',
        metrics: [{ ragas: { metric: 'DomainSpecificRubrics', python: pythons.ragas, model: 'judge' } }],
      },
    ],
    sinks: [{ jsonl: { path: 'scores.jsonl' } }],
  });
  const server = await startServer(folder);
  await server.send(counted(simpleRun('one', { answer: 'Write to ann@shop.com' })));

  await eventually(() => {
    const scores = readFileSync(join(folder, 'scores.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
    expect(Object.fromEntries(scores.map(({ name, value }) => [name, value]))).toEqual({
      warmth: 0.2,
      domain_specific_rubrics: 0.25,
    });
  });
  expect(JSON.stringify(model.requests)).toContain('Write to');
  expect(JSON.stringify(model.requests)).not.toContain('ann@shop.com');
  expect(await server.stop()).toBe(0);
});

test('a suite in YAML runs a Python metric', async () => {
  const agent = await standIn(() => ({ content: 'Paris' }));
  const suite = {
    target: { url: agent.url, answer: 'choices.0.message.content' },
    cases: [
      { id: 'right', input: 'France?', expected: 'Paris' },
      { id: 'wrong', input: 'Norway?', expected: 'Oslo' },
    ],
    metrics: [{ ragas: { metric: 'StringPresence', python: pythons.ragas } }],
  };
  const { code, lines, stderr } = await aaa(['eval', '--json'], {
    cwd: tempFolder({ 'a.eval.yaml': JSON.stringify(suite) }),
  });

  expect(code, stderr).toBe(1);
  expect(lines).toMatchObject([{ failed: ['wrong'] }]);
});

test('aaa serve does not start without the library', async () => {
  const cwd = project({
    evaluators: [{ metrics: [{ ragas: { metric: 'ExactMatch', python: await installPythonTools() } }] }],
  });
  const { code, stderr } = await aaa(['serve', '--port', '0'], { cwd });

  expect(code).toBe(2);
  expect(stderr).toContain('pip install ragas==0.4.3');
});

test('the package holds every Python file', () => {
  const packed = execFileSync('npm', ['pack', '--dry-run', '--ignore-scripts', '--json'], {
    encoding: 'utf8',
    stdio: 'pipe',
  });
  const shipped = readdirSync('src/adapters/python').filter((name) => name.endsWith('.py'));

  for (const name of shipped) expect(packed).toContain(`"dist/python/${name}"`);
  expect(packed).not.toContain('__pycache__');
});
