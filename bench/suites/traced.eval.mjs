// A function that makes OpenTelemetry spans with their content. The checks read the spans.
import { trace } from '@opentelemetry/api';
import { budgeted, contains, EvalSuite, toolCalled } from 'aaa-eval';
import { agent, CONCURRENCY, cases, STEP_LIMIT } from './job.mjs';

const tracer = trace.getTracer('bench');

function recorded({ role, content, toolCalls, toolCallId }) {
  if (toolCalls) return { role, parts: toolCalls.map((call) => ({ type: 'tool_call', ...call })) };
  return {
    role,
    parts: [toolCallId ? { type: 'tool_call_response', id: toolCallId, response: content } : { type: 'text', content }],
  };
}

function inSpan(name, attributes, work, resultKey, show) {
  return tracer.startActiveSpan(name, { attributes }, async (span) => {
    const result = work();
    span.setAttribute(resultKey, JSON.stringify(show(result))).end();
    return result;
  });
}

const tracing = {
  model(messages, work) {
    const attributes = {
      'gen_ai.operation.name': 'chat',
      'gen_ai.input.messages': JSON.stringify(messages.map(recorded)),
    };
    return inSpan('chat', attributes, work, 'gen_ai.output.messages', (message) => [recorded(message)]);
  },
  tool(call, work) {
    const attributes = {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': call.name,
      'gen_ai.tool.call.id': call.id,
      'gen_ai.tool.call.arguments': JSON.stringify(call.arguments),
    };
    return inSpan(`execute_tool ${call.name}`, attributes, work, 'gen_ai.tool.call.result', (sum) => sum);
  },
};

export default new EvalSuite({
  dataset: cases(),
  target: async ({ task }) => (await agent(task, tracing)).answer,
  metrics: [contains(), toolCalled('add'), budgeted({ steps: STEP_LIMIT })],
  concurrency: CONCURRENCY,
});
