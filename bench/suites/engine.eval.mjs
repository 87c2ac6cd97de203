// The same agent as a ToolLoop of the engine. The checks read its spans.
import { budgeted, contains, EvalSuite, FakeLLMClient, ToolLoop, text, tool, toolCall, toolCalled } from 'aaa-eval';
import { CONCURRENCY, cases, reply, STEP_LIMIT } from './job.mjs';

const llm = new FakeLLMClient(({ messages }) => {
  const { content, toolCalls: [call] = [] } = reply(messages);
  return call ? toolCall(call.name, call.arguments) : text(content);
});

export default new EvalSuite({
  dataset: cases(),
  target: new ToolLoop({ llm, tools: [tool({ name: 'add', run: ({ a, b }) => a + b })] }),
  metrics: [contains(), toolCalled('add'), budgeted({ steps: STEP_LIMIT })],
  concurrency: CONCURRENCY,
});
