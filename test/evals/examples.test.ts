import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { aaa } from '../support/command.js';
import { tempFolder } from '../support/temp.js';

const evaluate = (example, ...args) =>
  aaa(['eval', resolve('examples/suites', example), ...args], { cwd: tempFolder() });
const node = (...args) =>
  promisify(execFile)(process.execPath, args, { env: { PATH: process.env.PATH, NO_COLOR: '1' } });

test('the adder misses a gate of 90%', async () => {
  const { code, stdout } = await evaluate('adder.eval.mjs', '--min-pass-rate', '0.9');
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /vague[\s\S]*pass rate 67% over 3 runs[\s\S]*contains +0.67.*\n.*called +0.67.*\n.*steps +1.00/,
  );
});

test('the AI SDK agent passes', async () => {
  expect(await evaluate('ai-sdk', '--json')).toMatchObject({ code: 0, lines: [{ runs: 2, passRate: 1 }] });
});

test('assertOk works in node:test and in Vitest', async () => {
  const folder = 'examples/suites/test-runners';
  expect((await node('--test', `${folder}/node-test.mjs`)).stdout).toMatch(/pass 1/);
  expect((await node('node_modules/vitest/vitest.mjs', 'run', '--no-cache', '--root', folder)).stdout).toMatch(
    /1 passed/,
  );
});
