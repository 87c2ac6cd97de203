import { expect } from 'vitest';
import { createHarness, describeEval, toolCalls } from 'vitest-evals';
import { agent, cases, STEP_LIMIT } from '../suites/job.mjs';

async function run({ input }) {
  const { messages, answer, steps } = await agent(input);
  return { messages, output: { answer, steps } };
}

describeEval('bench', { harness: createHarness({ name: 'bench', run }) }, (test) => {
  test.concurrent.for(cases())('$id', async (testCase, { run: runCase }) => {
    const result = await runCase(testCase.input);
    expect(result.output.answer).toContain(testCase.expected);
    expect(toolCalls(result).some(({ name }) => name === 'add')).toBe(true);
    expect(result.output.steps).toBeLessThanOrEqual(STEP_LIMIT);
  });
});
