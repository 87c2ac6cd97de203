import { z } from 'zod';
import { tool } from '../../src/engine/tool.js';
import { ToolLoop } from '../../src/engine/tool-loop.js';
import { FakeLLMClient, text, toolCall } from '../../src/llm/fake.js';

export const add = tool({
  name: 'add',
  description: 'Add two numbers.',
  input: z.object({ a: z.number(), b: z.number() }),
  run: ({ a, b }) => a + b,
});

export const never = () => new Promise(() => {});

/** An agent that makes the given calls, then answers with their results. */
export function calling(calls, tools = [add], { price, ...options } = {}) {
  const script = ({ messages }) => {
    const results = messages.slice(messages.findLastIndex(({ role }) => role !== 'tool') + 1);
    return results.length > 0 ? text(results.map(({ content }) => content).join(' | ')) : calls;
  };
  return new ToolLoop({ name: 'caller', llm: new FakeLLMClient(script, { price }), tools, ...options });
}

export const adder = (options) => calling(toolCall('add', { a: 2, b: 3 }), [add], options);

/** An agent whose one tool does `run`. */
export const doing = (run, options) => calling(toolCall('work'), [tool({ name: 'work', run })], options);

export const names = (spans) => spans.map(({ name }) => name);
