// One run of the AI SDK with its own telemetry, on a scripted model. Prints the trace id.
import { trace } from '@opentelemetry/api';
import { startTelemetry } from 'aaa-eval';
import { generateText, stepCountIs, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { z } from 'zod';

const telemetry = await startTelemetry({ serviceName: 'ai-sdk-agent' });

const reply = (reason, part) => ({
  content: [part],
  finishReason: { unified: reason, raw: reason },
  usage: { inputTokens: { total: 10 }, outputTokens: { total: 2 } },
  warnings: [],
});
const replies = [
  reply('tool-calls', { type: 'tool-call', toolCallId: 'c1', toolName: 'add', input: '{"a":2,"b":3}' }),
  reply('stop', { type: 'text', text: 'It is 5.' }),
];

const add = tool({
  inputSchema: z.object({ a: z.number(), b: z.number() }),
  execute({ a, b }) {
    console.log(trace.getActiveSpan().spanContext().traceId);
    return a + b;
  },
});

await generateText({
  model: new MockLanguageModelV3({ doGenerate: async () => replies.shift() }),
  tools: { add },
  prompt: 'What is 2 + 3?',
  stopWhen: stepCountIs(3),
  experimental_telemetry: { isEnabled: true },
});
await telemetry.shutdown();
