import { expect, test } from 'vitest';
import { startCollector } from '../../scripts/stack/collector.mjs';
import { freePort } from '../../scripts/stack/program.mjs';
import { encodeLogs, encodeSpans } from '../../src/traces/otlp/encode.js';
import { aaa, project, startServer } from '../support/command.js';
import { counted, idOf, simpleRun, traceIdOf } from '../support/spans.js';
import { filesWith, storedIn } from '../support/stored.js';
import { tempFolder } from '../support/temp.js';
import { eventually, openLog, ownTopics } from './support/kafka.js';
import { during, kafkaClient, post, scoresOn, workersOf } from './support/pipeline.js';

const TRACES = Array.from({ length: 12 }, (_, n) => `t${n}`);

test('with split roles, scores from outside wait out a killed store, and two stores record each once', async () => {
  const kafka = ownTopics();
  const config = { kafka, evaluators: [{ group: 'checks', metrics: [{ toolCalled: 'add' }] }] };
  const start = workersOf(config);
  const front = await start('ingest,assemble,evaluate');
  const score = (body) => fetch(`${front.url}/api/scores`, { method: 'POST', body: JSON.stringify(body) });
  const reaches = (feedback) =>
    eventually(async () =>
      expect(await (await fetch(`${front.url}/api/status`)).json()).toMatchObject({ lag: 0, feedback }),
    );
  const said = { name: 'thumb', source: 'user', passed: false, reason: 'Too slow' };
  const thumbs = [...TRACES.map((trace) => ({ ...said, traceId: traceIdOf(trace) })), { ...said, sessionId: 't1' }];
  thumbs[0].reason = 'SECRET';
  const refused = await score(thumbs);
  expect([refused.status, (await refused.json()).message]).toEqual([503, expect.stringContaining('role "store"')]);

  const first = await start('store');
  await eventually(async () => expect((await score(thumbs)).status).toBe(200));
  await reaches({ waiting: 13 });
  const cwd = tempFolder({ 'aaa.yaml': JSON.stringify(config), 'labels.csv': `id,label\n${traceIdOf('t2')},pass` });
  expect((await aaa(['erase', '--trace', traceIdOf('t0')], { cwd })).code).toBe(0);
  await first.stop('SIGKILL');
  expect((await aaa(['labels', 'labels.csv', '--name', 'tool_called'], { cwd })).code).toBe(0);
  const attributes = { 'gen_ai.evaluation.name': 'tone', 'gen_ai.evaluation.score.value': 0.5 };
  const event = { traceId: traceIdOf('t3'), spanId: idOf('chat'), name: 'gen_ai.evaluation.result', timeNs: 1n };
  const value = Buffer.from(encodeLogs([{ ...event, attributes, resource: {}, scope: 'other' }]));
  await (await kafkaClient('producer')).send({ topic: kafka.source.logs, messages: [{ value }] });
  const spans = TRACES.flatMap((trace) => counted(simpleRun(trace, { attributes: { 'session.id': trace } })));
  expect(await post(front.url, encodeSpans(spans))).toBe(200);

  const stores = await Promise.all([start('store'), start('store')]);
  await reaches({ recorded: 15, waiting: 0, setAside: 0 });
  const isOutside = ({ source }) => source !== 'code';
  for (const { dataFolder } of stores) {
    await eventually(async () =>
      expect((await storedIn(dataFolder)).flatMap(({ scores }) => scores.filter(isOutside))).toHaveLength(15),
    );
    expect(filesWith(dataFolder, 'SECRET')).toEqual([]);
  }
  const records = await scoresOn(await openLog(kafka));
  expect(records.flatMap(({ verdicts }) => verdicts.filter(isOutside))).toHaveLength(15);
});

test('a Collector that sends our scores back to us makes no loop', async () => {
  const httpPort = await freePort();
  const sinks = [{ otlp: { endpoint: `http://127.0.0.1:${httpPort}` } }];
  const server = await startServer(project({ sinks, evaluators: [{ metrics: [{ toolCalled: 'add' }] }] }));
  const relay = { receivers: ['otlp'], exporters: ['otlp_http'] };
  const settings = {
    receivers: { otlp: { protocols: { http: { endpoint: `127.0.0.1:${httpPort}` } } } },
    exporters: { otlp_http: { endpoint: server.url } },
    extensions: { health_check: { endpoint: `127.0.0.1:\${env:COLLECTOR_HEALTH_PORT}` } },
    service: {
      extensions: ['health_check'],
      pipelines: { traces: relay, logs: relay },
      telemetry: { metrics: { level: 'none' } },
    },
  };
  const { otlpUrl } = await during(startCollector({ httpPort, configs: [`yaml:${JSON.stringify(settings)}`] }));
  const attributes = { 'gen_ai.evaluation.name': 'tone', 'gen_ai.evaluation.score.value': 0.5 };
  const events = [{ name: 'gen_ai.evaluation.result', timeNs: 1n, attributes }];
  expect(await post(otlpUrl, encodeSpans(counted(simpleRun('a', { events }))))).toBe(200);
  // Each of the two scores comes back as a span and as an event.
  const settled = { lag: 0, ingest: { ignored: 4 }, store: { verdicts: 2 }, feedback: { recorded: 1, waiting: 0 } };
  await eventually(async () => expect(await server.status()).toMatchObject(settled));
});
