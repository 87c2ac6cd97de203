import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { decodeLogs, decodeSpans } from '../../src/traces/otlp/decode.js';
import { encodeLogs, encodeSpans } from '../../src/traces/otlp/encode.js';
import { jsonBytesToProtobuf } from '../../src/traces/otlp/json.js';
import { collectingSink, simulatedPipeline } from '../support/pipeline.js';
import { agentSpan, counted, modelSpan, simpleRun, span, toolSpan } from '../support/spans.js';

const LIBRARIES = [
  'langfuse-openai',
  'openinference-openai',
  'openllmetry-openai',
  'otel-openai',
  'vercel-ai-6',
  'vercel-ai-7',
];
const ASSEMBLY = { quietMs: 15_000, orphanMs: 17_000, partialMs: 19_000 };

function captured(library) {
  const folder = `test/fixtures/traces/${library}`;
  const read = (signal) =>
    readdirSync(folder)
      .filter((file) => file.endsWith(`.${signal}.json`))
      .map((file) => jsonBytesToProtobuf(signal, readFileSync(`${folder}/${file}`)));
  const logs = read('logs')
    .flatMap(decodeLogs)
    .map((log) => ({ ...log, resource: {}, scope: '' }));
  return { spans: read('traces').flatMap(decodeSpans), logs };
}

const inTrace = (trace, spans) => ({
  spans: spans.map((each) => ({ ...each, traceId: simpleRun(trace)[0].traceId })),
  logs: [],
});
const remote = { flags: 0x301, resource: { 'service.name': 'callee' } };

const SOURCES = [
  ...LIBRARIES.map(captured),
  inTrace('counted', [
    ...counted([modelSpan('chat', 'agent'), toolSpan('add', 'agent'), agentSpan('agent', 'http')]),
    span('http', null),
  ]),
  inTrace('siblings', [
    agentSpan('a', 'http', { to: 5 }),
    modelSpan('chat', 'b', { from: 7 }),
    agentSpan('b', 'http', { from: 6 }),
    span('http', null),
  ]),
  inTrace('bare', [modelSpan('one', 'http'), modelSpan('two', 'http', { from: 5 }), span('http', null)]),
  inTrace('nested', [
    agentSpan('child', 'ask', { from: 2 }),
    toolSpan('ask', 'parent', { from: 1 }),
    agentSpan('parent', 'gone'),
  ]),
  inTrace('remote', [agentSpan('callee', 'ask', remote), toolSpan('ask', 'caller'), agentSpan('caller', null)]),
  inTrace('headless', [modelSpan('chat', 'gone'), toolSpan('add', 'gone', { from: 1 })]),
];

const byId = (runs) => runs.toSorted((a, b) => (a.id < b.id ? -1 : 1));
const asJson = (value) => JSON.parse(JSON.stringify(value));

/** What happens after a batch: nothing, a pause, a clean restart, or a crash some writes later. */
const event = fc.oneof(
  { weight: 6, arbitrary: fc.constant({}) },
  { weight: 2, arbitrary: fc.record({ pauseMs: fc.nat(400) }) },
  { weight: 1, arbitrary: fc.record({ restart: fc.record({ cleanly: fc.boolean(), downMs: fc.nat(120_000) }) }) },
  { weight: 1, arbitrary: fc.record({ crashAfter: fc.nat(4) }) },
);

const scenario = fc.subarray(SOURCES, { minLength: 1, maxLength: 4 }).chain((sources) => {
  const items = sources.flatMap(({ spans, logs }) => [...spans, ...logs]);
  const withRepeats = fc.subarray(items).map((repeats) => [...items, ...repeats]);
  return fc.record({
    sources: fc.constant(sources),
    order: withRepeats.chain((all) => fc.shuffledSubarray(all, { minLength: all.length })),
    batches: fc.array(fc.tuple(fc.integer({ min: 1, max: 12 }), event), { minLength: 25, maxLength: 25 }),
    lateCrash: fc.record({ atMs: fc.nat(22_000), writes: fc.nat(6) }),
    commitEveryMs: fc.constantFrom(0, 200, 5000),
  });
});

test('however batches are shuffled, repeated and split, and wherever the process dies, the runs are the same', async () => {
  const property = fc.asyncProperty(scenario, async ({ sources, order, batches, lateCrash, commitEveryMs }) => {
    const sink = collectingSink();
    const pipeline = await simulatedPipeline({ assembly: ASSEMBLY, sinks: [sink], commitEveryMs });
    // As an exporter does, it sends a batch again until it is acknowledged.
    const post = (signal, request) =>
      pipeline.post(signal, request).catch(async () => {
        await pipeline.restart();
        await pipeline.post(signal, request);
      });

    const waiting = [...order];
    for (const [size, { pauseMs, restart, crashAfter }] of [...batches, [order.length, {}]]) {
      const batch = [...new Set(waiting.splice(0, size))];
      if (batch.length === 0) break;
      await post('traces', encodeSpans(batch.filter((item) => 'startNs' in item)));
      await post('logs', encodeLogs(batch.filter((item) => 'timeNs' in item)));
      if (pauseMs) await pipeline.advance(pauseMs);
      if (restart) await pipeline.restart(restart);
      if (crashAfter !== undefined) pipeline.crashAfter(crashAfter);
    }
    await pipeline.advance(lateCrash.atMs);
    pipeline.crashAfter(lateCrash.writes);
    await pipeline.advance(2000);
    await pipeline.restart();
    await pipeline.advance(28_000);

    const expected = assembleRuns(
      sources.flatMap(({ spans }) => spans),
      sources.flatMap(({ logs }) => logs),
    );
    expect(byId(pipeline.runs)).toEqual(asJson(byId(expected)));
    expect(pipeline.scores.map(({ run }) => run.id).sort()).toEqual(byId(expected).map(({ id }) => id));
    expect(new Set(sink.scores.map((score) => JSON.stringify(score))).size).toBe(expected.length);
    expect(await pipeline.status()).toMatchObject({
      assembly: { runs: expected.length },
      groups: { checks: { seen: expected.length } },
    });
  });
  await fc.assert(property, { seed: 2027, numRuns: Number(process.env.PROPERTY_RUNS ?? 60), endOnFailure: true });
});
