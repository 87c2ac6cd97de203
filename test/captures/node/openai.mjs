// An agent written by hand on OpenAI's client, inside the span of a request or the library's own wrappers.
import { createRequire } from 'node:module';
import { trace } from '@opentelemetry/api';
import {
  add,
  asking,
  get_weather,
  INSTRUCTIONS,
  initLangfuse,
  initLangSmith,
  initOpenLit,
  initOpenLLMetry,
  MODEL,
  play,
  startTelemetry,
} from './common.mjs';

// The instrumentations patch the client as it is required.
const require = createRequire(import.meta.url);
const inRequest = (run) => (question) =>
  trace.getTracer('web').startActiveSpan('POST /chat', (span) => run(question).finally(() => span.end()));
const newClient = () => new (require('openai').OpenAI)();
const start = {
  langfuse: startLangfuse,
  langsmith: startLangSmith,
  openlit: () => ({ flush: initOpenLit() }),
  openllmetry: startOpenLLMetry,
  otel: startOtel,
}[process.argv[2]];
const { flush, client = newClient(), asAgent = inRequest, asTool = ({ execute }) => execute } = await start();

async function startLangfuse() {
  const flush = await initLangfuse();
  const { observe } = await import('@langfuse/tracing');
  return {
    client: (await import('@langfuse/openai')).observeOpenAI(newClient()),
    asAgent: (run) => observe(run, { name: 'travel', asType: 'agent' }),
    asTool: ({ id, execute }) => observe(execute, { name: id, asType: 'tool' }),
    flush,
  };
}

async function startLangSmith() {
  const flush = await initLangSmith();
  const { traceable } = await import('langsmith/traceable');
  return {
    client: (await import('langsmith/wrappers')).wrapOpenAI(newClient()),
    asAgent: (run) => traceable(run, { name: 'travel' }),
    asTool: ({ id, execute }) => traceable(execute, { name: id, run_type: 'tool' }),
    flush,
  };
}

async function startOpenLLMetry() {
  const flush = await initOpenLLMetry({ instrumentModules: { openAI: require('openai').OpenAI } });
  const { withAgent, withTool } = await import('@traceloop/node-server-sdk');
  return {
    asAgent: (run) => (question) => withAgent({ name: 'travel' }, run, question),
    asTool:
      ({ id, execute }) =>
      (args) =>
        withTool({ name: id }, execute, args),
    flush,
  };
}

/** It puts the messages in log records. */
function startOtel() {
  const { BatchLogRecordProcessor, LoggerProvider } = require('@opentelemetry/sdk-logs');
  const exporter = new (require('@opentelemetry/exporter-logs-otlp-proto').OTLPLogExporter)();
  const logs = new LoggerProvider({ processors: [new BatchLogRecordProcessor({ exporter })] });
  const flush = startTelemetry();
  const instrumentations = [new (require('@opentelemetry/instrumentation-openai').OpenAIInstrumentation)()];
  require('@opentelemetry/instrumentation').registerInstrumentations({ instrumentations, loggerProvider: logs });
  return { flush: () => Promise.all([flush(), logs.forceFlush()]) };
}

async function resultOf({ id, function: { name, arguments: args } }) {
  const execute = asTool({ get_weather, add }[name]);
  const content = await execute(JSON.parse(args)).then(JSON.stringify, (error) => error.message);
  return { role: 'tool', tool_call_id: id, content };
}

async function joined(chunks) {
  const deltas = [];
  for await (const { choices } of chunks) deltas.push(...choices.map(({ delta }) => delta));
  return { ...deltas[0], content: deltas.map(({ content }) => content).join('') || undefined };
}

async function ask(messages, stream) {
  const usage = stream ? { stream_options: { include_usage: true } } : {};
  const response = await client.chat.completions.create({ model: MODEL, messages, stream, ...usage });
  const reply = stream ? await joined(response) : response.choices[0].message;
  if (!reply.tool_calls) return reply.content;
  return ask([...messages, reply, ...(await Promise.all(reply.tool_calls.map(resultOf)))], stream);
}

const system = { role: 'system', content: INSTRUCTIONS };
await play(
  (scenario, question) => asAgent((text) => ask([system, ...asking(text)], scenario === 'stream'))(question),
  flush,
);
