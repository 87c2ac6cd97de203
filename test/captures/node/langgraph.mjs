import { createRequire } from 'node:module';
import * as callbacks from '@langchain/core/callbacks/manager';
import { trace } from '@opentelemetry/api';
import { z } from 'zod';
import {
  add,
  asking,
  CONTENT_TOOLS,
  drain,
  get_weather,
  INSTRUCTIONS,
  initOpenLit,
  initSentry,
  MODEL,
  play,
  SITUATIONS,
  SLOW_TOOLS,
  search_docs,
  signalFor,
  startTelemetry,
  toolOf,
} from './common.mjs';

const [library, around] = process.argv[2].split(' ');
const langfuse = library === 'langfuse' && (await import('@langfuse/otel'));
const startSentry = () => initSentry((Sentry) => [Sentry.langChainIntegration(), Sentry.langGraphIntegration()]);
// These patch only what is required after they start.
const startPatching = { openlit: initOpenLit, sentry: startSentry }[library];
const flush = await (startPatching ?? startTelemetry)(
  langfuse
    ? (exporter) => new langfuse.LangfuseSpanProcessor({ exporter, baseUrl: process.env.CAPTURE_URL })
    : undefined,
);
const load = startPatching ? createRequire(import.meta.url) : (name) => import(name);
const { ChatOpenAI } = await load('@langchain/openai');
const { createAgent, tool } = await load('langchain');
const config = {};
if (langfuse) {
  const { CallbackHandler } = await import('@langfuse/langchain');
  config.callbacks = [new CallbackHandler()];
} else if (library === 'langwatch') {
  const { LangWatchCallbackHandler } = await import('langwatch/observability/instrumentation/langchain');
  config.callbacks = [new LangWatchCallbackHandler()];
} else if (library === 'openllmetry') {
  const { LangChainInstrumentation } = await import('@traceloop/instrumentation-langchain');
  new LangChainInstrumentation().manuallyInstrument({ callbackManagerModule: callbacks });
} else if (!startPatching) {
  const { LangChainInstrumentation } = await import('@arizeai/openinference-instrumentation-langchain');
  new LangChainInstrumentation().manuallyInstrument(callbacks);
}

function agent(name, specs) {
  const tools = specs.map(({ id, inputSchema, execute }) => tool(execute, { name: id, schema: inputSchema }));
  return createAgent({ name, model: new ChatOpenAI(MODEL), systemPrompt: INSTRUCTIONS, tools });
}

const EARLIER_CALL = [
  { role: 'user', content: 'Add 2 and 3.' },
  { role: 'assistant', content: '', tool_calls: [{ id: 'call_earlier', name: 'add', args: { a: 2, b: 3 } }] },
  { role: 'tool', content: '5', tool_call_id: 'call_earlier' },
  { role: 'assistant', content: 'It is 5.' },
];
const stateOf = (question, scenario) => ({ messages: asking(question, scenario, EARLIER_CALL) });
const ask_researcher = toolOf('ask_researcher', { question: z.string() }, async ({ question }) => {
  return (await agent('researcher', [search_docs]).invoke(stateOf(question))).messages.at(-1).content;
});

async function run(scenario, question) {
  const travel = agent('travel', [
    get_weather,
    add,
    ask_researcher,
    ...Object.values({ ...SLOW_TOOLS, ...CONTENT_TOOLS }),
  ]);
  if (SITUATIONS) {
    const limits = { signal: signalFor(scenario), recursionLimit: scenario === 'step-limit' ? 3 : 25 };
    return (await travel.invoke(stateOf(question, scenario), { ...config, ...limits })).messages.at(-1);
  }
  if (scenario === 'stream') await drain(await travel.stream(stateOf(question), { ...config, streamMode: 'messages' }));
  else await travel.invoke(stateOf(question), config);
}

const inRequest = (...args) =>
  trace.getTracer('web').startActiveSpan('POST /chat', (span) => run(...args).finally(() => span.end()));

await play(around === 'request' ? inRequest : run, flush);
