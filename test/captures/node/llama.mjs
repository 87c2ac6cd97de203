import * as openai from '@llamaindex/openai';
import { agent } from '@llamaindex/workflow';
import { trace } from '@opentelemetry/api';
import { LlamaIndexInstrumentation } from '@traceloop/instrumentation-llamaindex';
import * as llamaindex from 'llamaindex';
import { add, get_weather, INSTRUCTIONS, MODEL, play, startTelemetry } from './common.mjs';

const flush = startTelemetry();
new LlamaIndexInstrumentation().manuallyInstrument(llamaindex, openai);

const tools = [get_weather, add].map(({ id, inputSchema, execute }) =>
  llamaindex.tool({ name: id, description: id, parameters: inputSchema, execute }),
);
const llm = new openai.OpenAI({ model: MODEL, additionalChatOptions: { stream_options: { include_usage: true } } });

const tracer = trace.getTracer('web');
await play((_, question) => {
  const travel = agent({ name: 'travel', llm, tools, systemPrompt: INSTRUCTIONS });
  return tracer.startActiveSpan('POST /chat', (span) => travel.run(question).finally(() => span.end()));
}, flush);
