import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { aaa, project } from '../support/command.js';
import { dataFolder, nthRun } from '../support/stored.js';

/** No evaluators, and a model whose key is not set. */
const CONFIG = {
  models: { judge: { baseUrl: 'http://localhost/v1', model: 'm', apiKey: ['$', '{env:NOT_SET}'].join('') } },
  sinks: [{ jsonl: { path: 'scores.jsonl' } }],
};

test("a suite's scores are exported, scrubbed, with nothing but the sinks", async () => {
  const suite = `import { callableMetric, EvalSuite } from '${pathToFileURL('dist/index.js')}';
    const metrics = [callableMetric('quote', ({ text }) => ({ value: true, reason: text }))];
    export default new EvalSuite({ dataset: [{ input: 'hi' }], target: () => 'ann@example.com', metrics });`;
  const cwd = project(CONFIG, { 'quote.eval.mjs': suite });
  expect((await aaa(['eval', '--export'], { cwd })).code).toBe(0);
  const written = readFileSync(join(cwd, 'scores.jsonl'), 'utf8');
  expect(written).toContain('"reason":"[EMAIL_1]"');
  expect(written).not.toContain('ann@');
});

test("listing runs needs no judge's key", async () => {
  const args = ['runs', '--json', '--data', dataFolder([nthRun(0)]), '--config', 'aaa.yaml'];
  expect((await aaa(args, { cwd: project(CONFIG) })).lines).toMatchObject([{ input: 'question 0' }]);
});
