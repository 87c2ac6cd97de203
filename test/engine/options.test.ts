import { expect, test } from 'vitest';
import { Engine, FakeLLMClient, ToolLoop } from '../../src/index.js';

test('a misspelt or misplaced option is refused, with the right ones named', async () => {
  const llm = new FakeLLMClient([]);
  expect(() => new Engine({ guardrail: [] })).toThrow(/no option "guardrail".*guardrails/);
  expect(() => new ToolLoop({ llm, system: 'Be brief.' })).toThrow(/no option "system".*instructions/);
  await expect(new Engine().run(new ToolLoop({ llm }), 'hi', { maxSteps: 1 })).rejects.toThrow(/"maxSteps".*budget/);
});
