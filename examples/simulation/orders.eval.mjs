// Two conversations, with scripted models on both sides. From the project's root:
//   npx aaa eval examples/simulation/orders.eval.mjs
import {
  contains,
  FakeLLMClient,
  SessionEvalRunner,
  SessionManager,
  SimulatedUser,
  ToolLoop,
  tool,
  toolCall,
  toolCalled,
} from 'aaa-eval';

const cancelOrder = tool({ name: 'cancel_order', run: ({ order }) => `Order ${order} is cancelled.` });

function agentModel({ messages }) {
  const last = messages.at(-1);
  const order = messages.map(({ content }) => content.match(/\d+/)?.[0]).find(Boolean);
  if (last.role === 'tool') return last.content;
  if (!order) return 'Which order is it?';
  return last.content.startsWith('Yes') ? toolCall('cancel_order', { order }) : `Shall I cancel order ${order}?`;
}

function userModel({ messages }) {
  const [briefing, heard] = [messages[0].content, messages.at(-1).content];
  if (heard.startsWith('Shall I')) return 'Yes, cancel it. [DONE]';
  if (briefing.includes('vague') && !heard.startsWith('Which')) return 'I have changed my mind.';
  return `Please cancel order ${briefing.match(/\d+/)[0]}.`;
}

const runner = new SessionEvalRunner({
  manager: new SessionManager({ agent: new ToolLoop({ llm: new FakeLLMClient(agentModel), tools: [cancelOrder] }) }),
  user: new SimulatedUser(new FakeLLMClient(userModel, { price: { input: 0.1, output: 0.4 } }), { maxCost: 0.05 }),
  metrics: [toolCalled('cancel_order', { times: 1 }), contains()],
});

export default runner.suite([
  { id: 'direct', input: { goal: 'cancel order 17' }, expected: '17 is cancelled' },
  { id: 'vague', input: { goal: 'cancel order 42', persona: 'a vague customer' }, expected: '42 is cancelled' },
]);
