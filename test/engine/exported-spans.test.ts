import { inspect } from 'node:util';
import { context, createTraceState, propagation, trace } from '@opentelemetry/api';
import { NodeSDK } from '@opentelemetry/sdk-node';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { Engine } from '../../src/engine/engine.js';
import { startTelemetry } from '../../src/engine/telemetry/start.js';
import { tool } from '../../src/engine/tool.js';
import { toolCall } from '../../src/llm/fake.js';
import { add, adder, calling, doing, never } from './agents.js';

const CAPTURE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';
const spans = [];
const records = [];
const idle = { onStart() {}, forceFlush: async () => {}, shutdown: async () => {} };
const sdk = new NodeSDK({
  serviceName: 'shop',
  autoDetectResources: false,
  metricReaders: [],
  spanProcessors: [{ ...idle, onEnd: (span) => spans.push(span) }],
  logRecordProcessors: [{ ...idle, onEmit: (record) => records.push(record) }],
});
sdk.start();
afterAll(() => sdk.shutdown());
afterEach(() => {
  spans.length = records.length = 0;
  vi.unstubAllEnvs();
});

const run = (agent = adder(), engine = {}, options = {}) =>
  new Engine(engine).run(agent, 'my secret', { collectSpans: true, ...options });
const under = (attributes, work) => trace.getTracer('app').startActiveSpan('request', { attributes }, work);
const fromRemote = (ids, work) => {
  const parent = { traceId: 'a'.repeat(32), spanId: 'b'.repeat(16), traceFlags: 1, isRemote: true, ...ids };
  return context.with(trace.setSpanContext(context.active(), parent), work);
};
const dump = (items) =>
  inspect(
    items.map(({ name, attributes, status, events, body }) => [name, attributes, status, events, body]),
    { depth: null },
  );

test("a run sits under the caller's span and takes its identity, with the same ids in both copies", async () => {
  const caller = { 'session.id': 's1', 'user.id': 'u1', 'aaa.tenant': 'acme', aaa_eval: true };
  const [parent, result] = await under(caller, async (span) => [span, await run(adder(), {}, { userId: 'u2' })]);

  expect(spans.map((span) => span.spanContext().spanId).sort()).toEqual(
    result.spans.map(({ spanId }) => spanId).sort(),
  );
  expect(result.spans[0]).toMatchObject({
    parentSpanId: parent.spanContext().spanId,
    resource: { 'service.name': 'shop' },
  });
  expect(spans.at(-1).attributes).toMatchObject({
    'aaa.run.span_count': 4,
    'gen_ai.conversation.id': 's1',
    'user.id': 'u2',
    'aaa.tenant': 'acme',
    aaa_eval: true,
  });
  expect(records.map(({ eventName }) => eventName).at(0)).toBe('gen_ai.client.inference.operation.details');
  expect(records.at(-1).spanContext.spanId).toBe(result.spanId);
});

test('without capture, no content is exported by any route', async () => {
  const leak = tool({
    name: 'leak',
    run: () => Promise.reject(Object.assign(new Error('secret'), { name: 'secret' })),
  });
  const calls = [toolCall('secret_tool'), toolCall('add', { secret: 'secret' }), toolCall('leak')];
  const guardrails = [{ name: 'g', check: (text) => ({ action: 'flag', reason: text }) }];
  const options = { metadata: { note: 'secret', plan: 'pro' } };
  const result = await run(
    calling(calls, [add, leak], { instructions: 'secret' }),
    { guardrails, publicMetadata: ['plan'] },
    options,
  );
  expect(spans.at(-1).attributes['aaa.run.metadata']).toBe('{"plan":"pro"}');
  await run({ name: 'thrower', run: ({ task }) => Promise.reject(new Error(task)) });

  expect(dump([...spans, ...records])).not.toContain('secret');
  expect(result.spans[0].attributes['aaa.run.metadata']).toContain('secret');
});

test.each([
  [undefined, '', false, false],
  [true, '', true, false],
  [true, 'NO_CONTENT', false, false],
  [false, 'SPAN_AND_EVENT', false, false],
  [undefined, 'span_only', true, false],
  [undefined, 'EVENT_ONLY', false, true],
  [true, 'SPAN_AND_EVENT', true, true],
  [undefined, 'nonsense', false, false],
])('captureContent %s with "%s": on spans %s, in logs %s', async (captureContent, variable, onSpans, inLogs) => {
  vi.stubEnv(CAPTURE, variable);
  await run(adder(), { captureContent });

  expect([dump(spans).includes('my secret'), dump(records).includes('my secret')]).toEqual([onSpans, inLogs]);
  expect(new Engine({ captureContent }).capturesContent).toBe(onSpans || inLogs);
  expect('aaa.run.span_count' in spans.at(-1).attributes).toBe(onSpans || !inLogs);
});

test('under a span about AI, the run is not counted', async () => {
  await under({ 'gen_ai.operation.name': 'execute_tool' }, () => run());
  expect(spans.at(-1).attributes).not.toHaveProperty(['aaa.run.span_count']);
});

test('a cancelled run exports exactly the spans it counts', async () => {
  const controller = new AbortController();
  const child = doing(() => never(controller.abort()));
  await run(
    doing((_, { delegate }) => delegate(child, 'go')),
    {},
    { signal: controller.signal },
  );

  expect(spans.at(-1).attributes).toMatchObject({ 'aaa.run.span_count': 6, 'aaa.run.outcome': 'cancelled' });
  expect(spans.map(({ attributes }) => attributes['aaa.sequence']).sort()).toEqual([0, 1, 2, 3, 4, 5]);
});

test('the eval mark travels in tracestate, both ways', async () => {
  const headers = {};
  const agent = doing(() => propagation.inject(context.active(), headers));
  const {
    spans: [, , toolSpan],
  } = await run(agent, {}, { metadata: { aaa_eval: true } });
  expect(headers).toEqual({ traceparent: `00-${toolSpan.traceId}-${toolSpan.spanId}-01`, tracestate: 'aaa=eval' });

  await fromRemote({ traceState: createTraceState('aaa=eval') }, () => run());
  expect(spans.at(-1).attributes.aaa_eval).toBe(true);
});

test('a run that is sampled out exports nothing, and is still collected', async () => {
  const result = await fromRemote({ traceFlags: 0 }, () => run());
  expect([spans.length, records.length, result.spans.length, result.traceId]).toEqual([0, 0, 4, 'a'.repeat(32)]);
});

test("startTelemetry leaves the application's provider in place", async () => {
  const telemetry = await startTelemetry();
  await telemetry.shutdown();
  await run();
  expect([telemetry.started, spans.length]).toEqual([false, 4]);
});
