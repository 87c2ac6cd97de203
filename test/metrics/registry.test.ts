import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { toolCalled, versionOf } from '../../src/index.js';
import { loadMetrics, metricSpec } from '../../src/metrics/registry.js';
import { judge } from './support.js';

const baseDir = mkdtempSync(join(tmpdir(), 'aaa-metrics-'));
afterAll(() => rmSync(baseDir, { recursive: true }));

function loadModule(file, source) {
  writeFileSync(join(baseDir, file), source);
  return loadMetrics([{ module: `./${file}` }], { baseDir });
}

const LIST = parse(`
- outcomeIs: { outcome: success }
- toolCalled: { tools: [add], forbidden: [shell] }
- budgeted: { steps: 5 }
- noToolErrors
- noRepeatedToolCalls:
- contains: answer
- contains: [5, is]
- regex: { pattern: '^the', flags: i }
- numericClose: 5
- toolSequence: [add]
- exactMatch: { value: five }
- jsonValid: { schema: { type: object } }
`);

test('every form in YAML survives a thread boundary and gives the metric that the factory gives', async () => {
  const metrics = await loadMetrics(structuredClone(z.array(metricSpec).parse(LIST)), { baseDir });
  expect(await judge(metrics, { tools: ['add'] })).toBe(`${'pass '.repeat(10)}fail fail`);
  expect(versionOf(metrics[1])).toBe(versionOf(toolCalled(['add'], { forbidden: ['shell'] })));
  expect(metrics[6].name).toBe('contains_2');
});

test.each(['input', 'output'])('the JSON Schema of the %s agrees with the parser', (io) => {
  const isValid = new Ajv2020({ strict: false }).compile(z.toJSONSchema(metricSpec, { io }));
  if (io === 'input') expect(LIST.filter((spec) => !isValid(spec))).toEqual([]);
  expect([isValid('noToolErrors'), isValid('nope'), isValid({ budgeted: { step: 1 } })]).toEqual([true, false, false]);
});

test.each([
  ['toolCaled: { tools: [a] }', 'toolCaled', 'Did you mean toolCalled?'],
  ['no_tool_errors', '', 'Did you mean noToolErrors?'],
  ['banana', '', 'Use one of: exactMatch'],
  ['constructor', '', 'is not a metric'],
  ['budgeted: { step: 5 }', 'budgeted.step', '"step"'],
  ['budgeted: { steps: five }', 'budgeted.steps', 'expected number'],
  ['budgeted', '', 'at least one limit'],
  ['regex', '', 'pattern: expected a regular expression'],
  ['outcomeIs: { outcome: ok }', 'outcomeIs.outcome', 'success'],
  ['toolCalled: { tools: [a, { name: b, arg: {} }] }', 'toolCalled.tools.1.arg', '"arg"'],
  ['toolCalled: { tools: [a, 3] }', 'toolCalled.tools.1', "a tool's name"],
  ['{ toolCalled: null, tools: [a] }', 'tools', 'Indent it'],
  ['contains: ""', 'contains', 'it is empty'],
  ['jsonValid: { schema: { type: objct } }', 'jsonValid.schema', 'cannot be used'],
  ['module: 3', 'module', 'the path of a file'],
  ['null', '', 'expected a metric'],
])('%s is refused at its place', (yaml, path, message) => {
  const { issues } = metricSpec.safeParse(parse(yaml)).error;
  expect(issues.map((issue) => [issue.path.join('.'), issue.message])).toEqual([
    [path, expect.stringContaining(message)],
  ]);
});

test('a module exports a function, a metric or a list, in JavaScript or TypeScript', async () => {
  const metrics = [
    ...(await loadModule('tone.ts', 'export default ({ text }: { text: string }): boolean => text.length > 3;')),
    ...(await loadModule('brief.mjs', 'export default ({ text }) => text.length < 3;')),
    ...(await loadModule('old.cjs', "module.exports = { name: 'own', score: () => true };")),
    ...(await loadModule(
      'both.ts',
      "export default [{ name: 'a', score: () => 0.5 }, function named() { return true; }];",
    )),
  ];
  expect(metrics.map(({ name }) => name)).toEqual(['tone', 'brief', 'own', 'a', 'named']);
  expect(await judge(metrics)).toBe('pass fail pass measured pass');
  expect(await judge(metrics[1], { answer: null })).toBe('skipped:no_content');
});

test("a module's version follows its whole source, and not its path or line ends", async () => {
  const source = (limit, end) =>
    `const limit = ${limit};${end}export default { name: 'm', score: (run) => run.steps < limit };`;
  const versionIn = async (file, text) => versionOf((await loadModule(file, text))[0]);
  const first = await versionIn('a.mjs', source(1, '\n'));
  expect(await versionIn('b.mjs', source(1, '\r\n'))).toBe(first);
  expect(await versionIn('c.mjs', source(2, '\n'))).not.toBe(first);
});

test('a module that gives no metric is refused with the cause', async () => {
  await expect(loadMetrics([{ module: 'gone.ts' }], { baseDir })).rejects.toThrow('There is no file at');
  await expect(loadModule('throws.ts', "throw new Error('boom');")).rejects.toThrow(
    /throws\.ts could not be loaded: boom/,
  );
  await expect(loadModule('named.ts', 'export const a = 1;')).rejects.toThrow('exports no metric');
  await expect(loadModule('none.mjs', 'export default [];')).rejects.toThrow('exports no metric');
});
