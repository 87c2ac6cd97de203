import { expect, test } from 'vitest';
import { encodeLogs, encodeSpans } from '../../src/traces/otlp/encode.js';
import { aaa } from '../support/command.js';
import { counted, idOf, simpleRun, traceIdOf } from '../support/spans.js';
import { filesWith, storedIn } from '../support/stored.js';
import { tempFolder } from '../support/temp.js';
import { eventually, openLog, ownTopics } from './support/kafka.js';
import { kafkaClient, post, scoresOn, workersOf } from './support/pipeline.js';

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
