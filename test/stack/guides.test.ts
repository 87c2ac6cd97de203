import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { startJaeger } from '../../scripts/stack/jaeger.mjs';
import { freePort, scratchFolder } from '../../scripts/stack/program.mjs';
import { installPythonLibrary } from '../../scripts/stack/python.mjs';
import { fakeLangfuse } from '../support/langfuse.js';
import { blocksOf, follow } from './support/guide.js';
import { atOurVersion, installPacked, pack } from './support/packed.js';

const scratch = scratchFolder('guides');
afterAll(scratch.remove);

// One installation serves all guides, whose empty folders lie inside it.
beforeAll(async () => {
  const { text } = blocksOf('first-score').find(({ text }) => text.startsWith('npm install '));
  // Those that we use too are taken at our versions, so that a new release of one does not fail this test.
  const packages = text
    .trim()
    .split(' ')
    .slice(2)
    .map((given) => {
      const name = given.replace(/(?<=.)@.*/, '');
      return existsSync(`node_modules/${name}`) ? atOurVersion(name) : given;
    });
  await installPacked(scratch.folder, await pack(scratch.folder), packages);
});

async function followed(guide, swaps = {}) {
  const cwd = mkdtempSync(join(scratch.folder, 'reader-'));
  const [port, judgePort] = [await freePort(), await freePort()];
  const env = {
    HOME: process.env.HOME,
    PATH: `${dirname(await installPythonLibrary('guides'))}:${process.env.PATH}`,
    // So "pip install" passes only if the environment has all that the guide names.
    PIP_NO_INDEX: '1',
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://localhost:${port}`,
    npm_config_update_notifier: 'false',
  };
  const printed = await follow(guide, {
    cwd,
    env,
    swaps: { 4318: port, 8090: judgePort, ...swaps },
    servers: { 'npx aaa serve': port, 'python judge.py': judgePort },
    done: /^(npm install|docker run) /,
  });
  return { cwd, printed };
}

test.concurrent.each(['first-score', 'is-the-release-worse'])('the guide %s gives what it shows', async (guide) => {
  await followed(guide);
});

test.concurrent('the guide to judges finds that its judge is too kind, and mends it', async () => {
  const { printed } = await followed('judge-conversations');
  expect(Number(/reviewers would pass ([\d.]+)/.exec(printed)[1])).toBeLessThan(0.8);
  expect(printed).toMatch(/80 runs compared, agreement 100\.0%.*\n.* mends [1-9]\d* and breaks 0\./);
});

test.concurrent('the guide to a gate ends in a workflow that runs its test and shows its report', async () => {
  const { cwd } = await followed('failures-to-a-gate');
  const { steps } = parse(readFileSync(join(cwd, '.github/workflows/eval.yml'), 'utf8')).jobs.eval;
  expect(steps.slice(-2).map(({ run }) => run)).toEqual(['python -m pytest -q', expect.stringContaining('eval.md')]);
  expect(readFileSync(join(cwd, 'eval.md'), 'utf8')).toContain('is_honest');
});

test('the guide to Jaeger and Langfuse gets the scores into both', async () => {
  const jaeger = await startJaeger();
  onTestFinished(() => jaeger.stop());
  const langfuse = await fakeLangfuse();
  await followed('jaeger-and-langfuse', {
    14318: new URL(jaeger.otlpUrl).port,
    16686: new URL(jaeger.queryUrl).port,
    'https://cloud.langfuse.com': langfuse.connection.baseUrl,
    'pk-lf-...': langfuse.connection.publicKey,
    'sk-lf-...': langfuse.connection.secretKey,
  });
  const scores = [...langfuse.scores.values()];
  expect(Object.fromEntries(scores.map(({ name, value }) => [name, value]))).toEqual({
    outcome_is: 1,
    no_tool_errors: 0,
  });
  expect(langfuse.spans.map(({ name }) => name)).toContain('support');
});
