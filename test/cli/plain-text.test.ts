// Every field that an agent or its user controls holds text that would act on a terminal, a CI runner, XML or Markdown.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { printable } from '../../src/core/printable.js';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { aaa, project } from '../support/command.js';
import { agentSpan, modelSpan, toolSpan } from '../support/spans.js';

const TEXT = 'odd\x1b[2J\x9b\x07\u202e ##[error]a\n  ::error::b ]]></failure><img src=x> `[c](d)` | @e';
const ACTIVE = /[^\P{Cc}\n\t]|\u202e|##\[|^\s*::/mu;

const odd = { input: TEXT, answer: TEXT, name: TEXT, resource: { 'service.name': TEXT } };
const calls = [{ role: TEXT, parts: [{ type: 'tool_call', id: TEXT, name: TEXT, arguments: { [TEXT]: TEXT } }] }];
const spans = [
  modelSpan('chat', 'agent', {
    ...odd,
    tokens: [1, 1],
    attributes: { 'gen_ai.request.model': TEXT, 'gen_ai.output.messages': JSON.stringify(calls) },
  }),
  toolSpan('tool', 'agent', {
    ...odd,
    status: { code: 2, message: TEXT },
    attributes: { 'gen_ai.tool.name': TEXT, 'gen_ai.tool.call.result': TEXT },
  }),
  agentSpan('agent', null, { ...odd, attributes: { 'gen_ai.agent.name': TEXT } }),
];
const text = JSON.stringify(TEXT);
const folder = () =>
  project(
    { evaluators: [{ metrics: [{ module: './echo.mjs' }, 'noToolErrors'] }] },
    {
      'traces.pb': encodeSpans(spans),
      'cases.jsonl': JSON.stringify({ id: TEXT, input: TEXT, expected: TEXT, tags: [TEXT] }),
      'echo.mjs': 'export default ({ answer }) => ({ name: answer, value: false, reason: answer });',
      'odd.eval.mjs': `import { callableMetric, Dataset, EvalSuite } from ${JSON.stringify(new URL('../../dist/index.js', import.meta.url))};
        import echo from './echo.mjs';
        const dataset = Dataset.fromList([{ id: ${text}, input: ${text} }, { id: 'throws', input: '' }]);
        const target = ({ task }) => { if (task) return task; throw new Error(${text}); };
        export default new EvalSuite({ name: ${text}, dataset, target, metrics: [callableMetric(echo)] });`,
    },
  );

test.each([
  'runs traces.pb',
  'runs traces.pb --json',
  'score traces.pb',
  'score traces.pb --json',
  'dataset show cases.jsonl',
  'dataset from-traces traces.pb --outcome any',
  'eval',
  'eval --json',
])('aaa %s prints it as text', async (command) => {
  const { code, stdout, stderr } = await aaa(command.split(' '), { cwd: folder() });
  expect(code, stderr).toBeLessThan(2);
  expect(stdout).toContain('odd\\u001b');
  expect(stdout + stderr).not.toMatch(ACTIVE);
});

test('JUnit, Markdown and a comparison hold it as text', async () => {
  const cwd = folder();
  await aaa(['eval', '--junit', 'junit.xml', '--markdown', 'summary.md', '--save', 'report.json'], { cwd });
  const [junit, markdown] = ['junit.xml', 'summary.md'].map((file) => readFileSync(join(cwd, file), 'utf8'));

  expect(junit).toContain(']]&gt;&lt;/failure&gt;&lt;img');
  expect(junit).not.toMatch(/<img|[^\P{Cc}\n\t]|\u202e/u);
  expect(markdown).toContain('<img');
  expect(markdown.replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '')).not.toMatch(/odd|<img|@e/);
  expect((await aaa(['compare', 'report.json', 'report.json'], { cwd })).stdout).not.toMatch(ACTIVE);
});

test('escaped JSON means the same, and ordinary text is left alone', () => {
  expect(JSON.parse(printable(text))).toBe(TEXT);
  expect(printable('std::vector, [::1], ## Title, #[derive]')).toBe('std::vector, [::1], ## Title, #[derive]');
});
