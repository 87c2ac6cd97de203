import { FakeLLMClient, ToolLoop, text, tool, toolCall } from 'aaa-eval';
import { z } from 'zod';

const add = tool({
  name: 'add',
  description: 'Add two numbers.',
  input: z.object({ a: z.number(), b: z.number() }),
  run: ({ a, b }) => a + b,
});

// A script takes the model's place, so no key is needed. It gives up when the task holds no numbers.
const llm = new FakeLLMClient(({ messages }) => {
  const { role, content } = messages.at(-1);
  if (role === 'tool') return text(`That makes ${content}.`);
  const [a, b] = (content.match(/\d+/g) ?? []).map(Number);
  return b === undefined ? text('Which numbers?') : toolCall('add', { a, b });
});

export const adder = new ToolLoop({ name: 'adder', llm, tools: [add] });
