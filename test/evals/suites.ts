import { z } from 'zod';
import { Dataset, EvalReport, EvalSuite, FakeLLMClient, ToolLoop, text, tool, toolCall } from '../../src/index.js';

const add = tool({
  name: 'add',
  description: 'Add two numbers.',
  input: z.object({ a: z.number(), b: z.number() }),
  run: ({ a, b }) => a + b,
});

export const adder = (options = {}) =>
  new ToolLoop({
    name: 'adder',
    tools: [add],
    llm: new FakeLLMClient(({ messages }) => {
      const last = messages.at(-1);
      if (last.role === 'tool') return text(`The answer is ${last.content}`);
      const [a, b] = (last.content.match(/\d+/g) ?? []).map(Number);
      return b === undefined ? text('I do not know.') : toolCall('add', { a, b });
    }),
    ...options,
  });

export const sums = Dataset.fromList([
  { id: 'small', input: 'add 2 3', expected: '5' },
  { id: 'large', input: 'add 40 2', expected: '42' },
  { id: 'vague', input: 'add the numbers', expected: '7' },
]);

/** Cases `c0`, `c1` and so on, whose input and expected value are their id. */
export const numbered = (count) =>
  Array.from({ length: count }, (_, n) => ({ id: `c${n}`, input: `c${n}`, expected: `c${n}` }));

export const echo = ({ task }) => task;

export const runSuite = (options, runOptions = {}) =>
  new EvalSuite({ dataset: numbered(1), target: echo, ...options }).run(runOptions);

export const kinds = (report) => report.results.map(({ failure }) => failure);

/** A report in which each case has the given values of one metric, a value for each repeat. */
export function reportOf(cases, { name = 'suite', metric = 'quality', passMark = 0.5 } = {}) {
  const results = Object.entries(cases).flatMap(([id, values]) =>
    [values].flat().map((value, repeat) => {
      const passed = value >= passMark;
      return {
        case: { id, input: { task: id }, expected: null, tags: [], metadata: {} },
        ...{ repeat, passed, failure: passed ? null : 'agent', error: null, outcome: 'success', text: 'answer' },
        ...{ runId: 'run', tools: [], steps: null, tokens: null, cost: null, latencyMs: 1, turns: [] },
        scores: [{ name: metric, version: metric, status: 'scored', value, passed, reason: null, code: null }],
        ...{ run: null, spans: [] },
      };
    }),
  );
  return new EvalReport({ name, results });
}

export const byIndex = (values) => Object.fromEntries(values.map((value, n) => [`c${n}`, value]));
