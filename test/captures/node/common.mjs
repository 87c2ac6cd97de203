// The tools, the exporter and the loop over scenarios that every application shares.
import { createRequire } from 'node:module';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { z } from 'zod';

export const MODEL = 'gpt-4o-mini';
export const INSTRUCTIONS = 'You are a travel assistant.';

export const { SITUATIONS } = process.env;

const earlier = { toolCallId: 'call_earlier', toolName: 'add' };
const EARLIER_CALL = [
  { role: 'user', content: 'Add 2 and 3.' },
  { role: 'assistant', content: [{ type: 'tool-call', ...earlier, input: { a: 2, b: 3 } }] },
  { role: 'tool', content: [{ type: 'tool-result', ...earlier, output: { type: 'json', value: 5 } }] },
  { role: 'assistant', content: 'It is 5.' },
];

/** The question as a later turn of a conversation. */
export const asking = (content, scenario, earlierCall = EARLIER_CALL) => [
  { role: 'user', content: 'Hello.' },
  { role: 'assistant', content: 'How can I help?' },
  ...(['earlier-call', 'same-question'].includes(scenario) ? earlierCall : []),
  { role: 'user', content },
];

function weatherIn({ city }) {
  if (city !== 'Oslo') throw new Error(`Unknown city: ${city}`);
  return { temperature: 4 };
}

export const toolOf = (id, shape, execute) => ({ id, description: id, inputSchema: z.object(shape), execute });
export const get_weather = toolOf('get_weather', { city: z.string() }, async (args) => weatherIn(args));
export const add = toolOf('add', { a: z.number(), b: z.number() }, async ({ a, b }) => a + b);
export const search_docs = toolOf('search_docs', { query: z.string() }, async () => 'Refunds take five days.');
export const delegating = (ask) => toolOf('ask_researcher', { question: z.string() }, ({ question }) => ask(question));

export const cancel_trip = toolOf('cancel_trip', { city: z.string() }, async () => console.log('cancel_trip ran'));
export const print_ticket = toolOf('print_ticket', { city: z.string() }, async ({ city }) => `Ticket 42 to ${city}.`);
export const Report = z.object({ city: z.string(), temperature: z.number() });

const booking = new AbortController();
const book_trip = toolOf('book_trip', { city: z.string() }, (_, { abortSignal, signal }) => {
  setTimeout(() => booking.abort(), 100);
  return sleep(20_000, 'Booked.', { signal: abortSignal ?? signal });
});
export const SLOW_TOOLS = SITUATIONS ? { book_trip } : {};
/** The application gives up shortly after the booking starts. */
export const signalFor = (scenario) => (scenario === 'cancelled' ? booking.signal : undefined);

/** Shows that a call reached its tool, which a cache or a schema can prevent. */
const announced = (id, shape, resultOf) =>
  toolOf(id, shape, async (args) => {
    console.log(`${id} ran`);
    return resultOf(args);
  });
const rolls = [3, 5, 2];
const Lookup = z.object({
  ticket: z.object({ id: z.number(), topic: z.string() }),
  page: z.object({ size: z.number() }),
});
const contentTools = [
  announced('translate', { text: z.string() }, ({ text }) => `${text}\n→ Is Oslo cold? Hello.`),
  announced('explain_status', { code: z.number() }, ({ code }) => `Error ${code} means that the page was not found.`),
  announced('clear_searches', {}, () => undefined),
  announced('get_transcript', { input: Lookup }, () => [
    { role: 'user', content: 'Where is my bag?' },
    { role: 'assistant', content: 'It arrives on Friday.' },
    { role: 'user', content: 'Thank you.' },
  ]),
  announced('roll_die', { sides: z.number() }, () => rolls.shift()),
];
export const CONTENT_TOOLS = process.env.CONTENTS
  ? Object.fromEntries(contentTools.map((tool) => [tool.id, tool]))
  : {};

export const drain = (stream) => Readable.from(stream).toArray();

/** Returns a function that flushes. */
export function startTelemetry(processorOf = (exporter) => new BatchSpanProcessor(exporter)) {
  const provider = new NodeTracerProvider({ spanProcessors: [processorOf(new OTLPTraceExporter())] });
  provider.register();
  return () => provider.forceFlush();
}

/** Returns a function that waits for the export. OpenLIT patches only what is required after this. */
export function initOpenLit() {
  // Without a price list of its own it downloads one.
  createRequire(import.meta.url)('openlit').default.init({ pricingJson: {}, disableMetrics: true, disableBatch: true });
  return () => sleep(1500);
}

/** Returns a function that flushes. */
export async function initLangfuse() {
  const { LangfuseSpanProcessor } = await import('@langfuse/otel');
  const account = { publicKey: 'pk', secretKey: 'none', baseUrl: process.env.CAPTURE_URL };
  return startTelemetry(() => new LangfuseSpanProcessor(account));
}

/** Returns a function that flushes. */
export async function initOpenLLMetry(options) {
  const traceloop = await import('@traceloop/node-server-sdk');
  const account = { appName: 'travel', apiKey: 'none', baseUrl: process.env.CAPTURE_URL };
  traceloop.initialize({ ...account, traceloopSyncEnabled: false, ...options });
  return traceloop.forceFlush;
}

/** Returns a function that flushes. */
export async function initLangSmith() {
  process.env.LANGSMITH_ENDPOINT = process.env.CAPTURE_URL;
  const { initializeOTEL } = await import('langsmith/experimental/otel/setup');
  const { RunTree } = await import('langsmith');
  const spans = initializeOTEL().DEFAULT_LANGSMITH_SPAN_PROCESSOR;
  return async () => {
    await RunTree.getSharedClient().awaitPendingTraceBatches();
    await spans.forceFlush();
  };
}

/** Returns a function that flushes. Sentry's spans are also sent as OTLP. */
export async function initSentry(integrationsOf) {
  const Sentry = await import('@sentry/node');
  const spans = new BatchSpanProcessor(new OTLPTraceExporter());
  Sentry.init({
    dsn: `${process.env.CAPTURE_URL.replace('//', '//none@')}/1`,
    tracesSampleRate: 1,
    sendDefaultPii: true,
    // These would trace the request that fetches each question.
    defaultIntegrations: false,
    integrations: integrationsOf(Sentry),
    openTelemetrySpanProcessors: [spans],
  });
  return () => spans.forceFlush();
}

/** Prints what the application gets back, to check the truth against. */
async function situation(run, name, question) {
  if (name === 'concurrent') {
    return trace.getTracer('web').startActiveSpan('POST /batch', async (span) => {
      await Promise.all(question.split('\n').map((each, n) => situation(run, `concurrent-${n}`, each)));
      span.end();
    });
  }
  const returned = ({ finishReason, text, tripwire }) => JSON.stringify({ finishReason, text, tripwire });
  console.log(`${name}: ${await run(name, question).then(returned, String)}`);
}

/** Calls `run(scenario, question)` for each scenario. Only `fail` and situations may throw. */
export async function play(run, flush) {
  for (const scenario of process.env.SCENARIOS.split(' ')) {
    const question = await (await fetch(`${process.env.CAPTURE_URL}/begin/${scenario}`)).text();
    await (SITUATIONS ? situation(run, scenario, question) : run(scenario, question)).catch((error) => {
      if (scenario !== 'fail') throw error;
    });
    // Some libraries end their spans after the call returns.
    await sleep(300);
    await flush();
  }
}
