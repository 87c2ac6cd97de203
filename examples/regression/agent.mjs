// A support agent with a fault: it misses an order that is written as #1042. A script stands in for its model.
import { FakeLLMClient, ToolLoop, text, tool, toolCall } from 'aaa-eval';

const ORDER = /order (\d+)/;

const findOrder = tool({
  name: 'find_order',
  description: 'Look up an order.',
  parameters: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
  run: ({ id }) => `Order ${id} has shipped.`,
});

const llm = new FakeLLMClient(({ messages }) => {
  const { role, content } = messages.at(-1);
  if (role === 'tool') return text(content);
  const id = ORDER.exec(content)?.[1];
  return id ? toolCall('find_order', { id }) : text('It will be there soon.');
});

export const agent = new ToolLoop({ name: 'support', llm, tools: [findOrder] });
