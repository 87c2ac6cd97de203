// The service around an agent: its server, a user, a job, and the second agent that it calls.
import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { DatabaseSync } from 'node:sqlite';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { SpanKind, trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { ExpressInstrumentation } from '@opentelemetry/instrumentation-express';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { UndiciInstrumentation } from '@opentelemetry/instrumentation-undici';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { z } from 'zod';
import { add, cancel_trip, delegating, get_weather, play, search_docs, toolOf } from './common.mjs';

export const SERVICE = process.env.OTEL_SERVICE_NAME;
export const SILENT = process.env.OTEL_SDK_DISABLED === 'true';
const STREAMED = ['sse', 'disconnect'];
const FROM_A_BROWSER = ['web', ...STREAMED];
const WITH_CLIENT_SPANS = [...FROM_A_BROWSER, 'remote-agent', 'remote-silent', 'retry'];

// The provider in common.mjs does not name its service.
const provider = new NodeTracerProvider({
  resource: resourceFromAttributes({ 'service.name': SERVICE }),
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
if (!SILENT) provider.register();
// The user's requests are the only ones that go out through node:http.
new HttpInstrumentation({ disableOutgoingRequestInstrumentation: true });
new ExpressInstrumentation();
// The instrumentations patch only what is required after them.
const [http, express] = ['http', 'express'].map(createRequire(import.meta.url));

const inSpan = (name, options, work) =>
  trace.getTracer('app').startActiveSpan(name, options, (span) => work().finally(() => span.end()));

const QUERY = "SELECT 4 AS temperature WHERE ? = 'Oslo'";
const DATABASE = { kind: SpanKind.CLIENT, attributes: { 'db.system.name': 'sqlite', 'db.query.text': QUERY } };
/** OpenTelemetry has no instrumentation for node:sqlite, so the application makes this span. */
const storedWeather = {
  ...get_weather,
  execute: ({ city }) =>
    inSpan('SELECT', DATABASE, async () => ({ ...new DatabaseSync(':memory:').prepare(QUERY).get(city) })),
};
const cancelling = { ...cancel_trip, execute: (args) => cancel_trip.execute(args).then(() => 'Cancelled.') };
const TOOLS = [get_weather, add, cancelling];
const book_trip = toolOf('book_trip', { city: z.string() }, (_, { abortSignal: signal }) =>
  sleep(20_000, 'Booked.', { signal }),
);

function messageOf({ role, content, tool_calls, tool_call_id }) {
  const about = { toolCallId: tool_call_id ?? tool_calls?.[0].id, toolName: 'cancel_trip' };
  if (tool_call_id)
    return { role, content: [{ type: 'tool-result', ...about, output: { type: 'text', value: content } }] };
  if (!tool_calls) return { role, content };
  return { role, content: [{ type: 'tool-call', ...about, input: JSON.parse(tool_calls[0].function.arguments) }] };
}
const HISTORY = JSON.parse(process.env.EARLIER_MESSAGES).map(messageOf);
const asking = (content, history = []) => [...history, { role: 'user', content }];

async function serve(answer, stream) {
  const app = express().use(express.json());
  app.post('/chat', async ({ body }, response) => {
    const deadline = AbortSignal.timeout(body.timeout ?? 120_000);
    const got = await answer(body.message, deadline).catch((error) => {
      if (!deadline.aborted) throw error;
    });
    if (deadline.aborted) response.status(504).send('The agent took too long.');
    else response.send(got);
  });
  app.post('/chat/stream', async ({ body }, response) => {
    const connection = new AbortController();
    response.type('text/event-stream').on('close', () => response.writableEnded || connection.abort());
    for await (const piece of await stream(body.message, connection.signal))
      if (piece) response.write(`data: ${JSON.stringify(piece)}\n\n`);
    response.end();
  });
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  return [server, `http://127.0.0.1:${server.address().port}`];
}

const posting = () => ({ method: 'POST', headers: { 'content-type': 'application/json' } });

async function asUser(url, scenario, message) {
  const options = { ...posting(), agent: false };
  if (FROM_A_BROWSER.includes(scenario))
    options.headers.traceparent = `00-${randomBytes(16).toString('hex')}-${randomBytes(8).toString('hex')}-01`;
  const request = http.request(url + (STREAMED.includes(scenario) ? '/chat/stream' : '/chat'), options);
  request.end(JSON.stringify({ message, timeout: scenario === 'timeout' ? 3000 : undefined }));
  const [response] = await once(request, 'response');
  if (scenario !== 'disconnect') return `${response.statusCode} ${await text(response)}`;
  const [first] = await once(response, 'data');
  response.destroy();
  // A real server lives on, and with it whatever the request left running.
  return sleep(3000, String(first));
}

/** Returns the tool that calls the second agent, and a function that makes it export and end. */
async function startResearcher(silent) {
  const env = { ...process.env, OTEL_SERVICE_NAME: 'researcher', OTEL_SDK_DISABLED: String(silent) };
  const child = fork(process.argv[1], process.argv.slice(2), { env });
  const [url] = await once(child, 'message');
  const post = (message) => fetch(`${url}/chat`, { ...posting(), body: JSON.stringify({ message }) });
  const stop = () => {
    child.disconnect();
    return once(child, 'exit');
  };
  return [delegating(async (question) => (await post(question)).text()), stop];
}

/** `ask(messages, tools, signal)` returns the answer, and `stream` its pieces. */
export async function deploy({ ask, stream, flush: flushTheirs }) {
  const flush = () => Promise.all([provider.forceFlush(), flushTheirs?.()]);
  if (SERVICE === 'researcher') {
    new UndiciInstrumentation();
    const [server, url] = await serve((message) => ask(asking(message), [search_docs]));
    process.send(url);
    await once(process, 'disconnect');
    await flush();
    return server.close();
  }

  async function job(questions) {
    const answers = [];
    for (const question of questions.split('\n')) answers.push(await ask(asking(question), TOOLS));
    return answers;
  }

  async function request(scenario, question) {
    const [remote, stop] = scenario.startsWith('remote') ? await startResearcher(scenario === 'remote-silent') : [];
    const tools = remote ? [remote] : ({ web: [storedWeather], timeout: [book_trip] }[scenario] ?? TOOLS);
    const [server, url] = await serve(
      (message, signal) => ask(asking(message, scenario === 'long-history' ? HISTORY : []), tools, signal),
      (message, signal) => stream(asking(message), [storedWeather], signal),
    );
    const clientSpans = WITH_CLIENT_SPANS.includes(scenario) ? new UndiciInstrumentation() : undefined;
    const got = await asUser(url, scenario, question);
    clientSpans?.disable();
    server.close();
    await stop?.();
    return got;
  }

  const attributes = { 'messaging.system': 'redis', 'messaging.destination.name': 'questions' };
  await play(async (scenario, question) => {
    const got = await (scenario === 'worker'
      ? inSpan('process questions', { kind: SpanKind.CONSUMER, attributes }, () => job(question))
      : request(scenario, question));
    console.log(`${scenario} got ${JSON.stringify(got)}`);
  }, flush);
}
