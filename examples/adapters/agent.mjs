// The agent that the examples here evaluate. Its model is a script, so nothing needs a key.
import { FakeLLMClient, ToolLoop, text, tool, toolCall } from 'aaa-eval';
import { z } from 'zod';

const CAPITALS = { France: 'Paris', Norway: 'Oslo' };

const atlas = tool({
  name: 'atlas',
  description: "Looks up a country's capital.",
  input: z.object({ country: z.string() }),
  run: ({ country }) => `The capital of ${country} is ${CAPITALS[country]}.`,
});

const llm = new FakeLLMClient(({ messages }) => {
  const { role, content } = messages.at(-1);
  return role === 'tool' ? text(content) : toolCall('atlas', { country: content.match(/of (\w+)/)[1] });
});

export const cases = Object.entries(CAPITALS).map(([country, capital]) => ({
  input: `What is the capital of ${country}?`,
  expected: `The capital of ${country} is ${capital}.`,
  metadata: { retrieval_context: [`${capital} is the seat of government of ${country}.`], expected_tools: ['atlas'] },
}));

export default new ToolLoop({ name: 'geographer', llm, tools: [atlas] });
