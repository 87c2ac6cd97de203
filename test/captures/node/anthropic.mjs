// An agent written by hand on Anthropic's client, inside the span of a request.
import * as anthropic from '@anthropic-ai/sdk';
import { trace } from '@opentelemetry/api';
import { add, asking, get_weather, INSTRUCTIONS, play, startTelemetry } from './common.mjs';

const flush = startTelemetry();
const { AnthropicInstrumentation } = await import(process.argv[2] || '@traceloop/instrumentation-anthropic');
new AnthropicInstrumentation().manuallyInstrument(process.argv[2] ? anthropic.Anthropic : anthropic);
const client = new anthropic.Anthropic();

async function resultOf({ id, name, input }) {
  const outcome = await { get_weather, add }[name].execute(input).then(
    (result) => ({ content: JSON.stringify(result) }),
    (error) => ({ content: error.message, is_error: true }),
  );
  return { type: 'tool_result', tool_use_id: id, ...outcome };
}

async function ask(messages) {
  const request = { model: 'claude-sonnet-4-5', max_tokens: 100, system: INSTRUCTIONS, messages };
  const { content } = await client.messages.create(request);
  const calls = content.filter(({ type }) => type === 'tool_use');
  if (calls.length === 0) return;
  const results = await Promise.all(calls.map(resultOf));
  await ask([...messages, { role: 'assistant', content }, { role: 'user', content: results }]);
}

const tracer = trace.getTracer('web');
await play(
  (_, question) => tracer.startActiveSpan('POST /chat', (span) => ask(asking(question)).finally(() => span.end())),
  flush,
);
