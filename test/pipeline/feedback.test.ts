import { expect, onTestFinished, test } from 'vitest';
import { feedbackListOf } from '../../src/core/feedback.js';
import { scoresOf } from '../../src/core/score-record.js';
import { FeedbackWriter } from '../../src/log/feedback-writer.js';
import { createGroups } from '../../src/log/groups.js';
import { Topic } from '../../src/log/log.js';
import { memoryLog } from '../../src/log/memory.js';
import { decodeScores } from '../../src/log/records.js';
import { feedbackStage } from '../../src/pipeline/feedback.js';
import { runStage } from '../../src/pipeline/stage.js';
import { pipelineStatus } from '../../src/server/operations/pipeline-status.js';
import { langfuseSink } from '../../src/sinks/langfuse/sink.js';
import { SqliteStore } from '../../src/store/sqlite/store.js';
import { encodeLogs } from '../../src/traces/otlp/encode.js';
import { evaluationsIn } from '../../src/traces/otlp/evaluations.js';
import { splitByTrace } from '../../src/traces/otlp/split.js';
import { manualClock } from '../support/clock.js';
import { fakeLangfuse } from '../support/langfuse.js';
import { idOf } from '../support/spans.js';
import { nthRun, runRecord } from '../support/stored.js';
import { tempFolder } from '../support/temp.js';
import { readAll } from './log-contract.js';

const { traceId, id: runId } = nthRun(0);
const thumb = { traceId, name: 'thumb', source: 'user', passed: false };

test.each([
  [{ source: 'judge' }, /source: expected "user", "external" or "reviewer"/],
  [{ source: null }, /source: /],
  [{ value: 5 }, /value: expected a number from 0 to 1/],
  [{ value: '1' }, /value: /],
  [{ passed: null }, /give "value", "passed" or "category"/],
  [{ withdrawn: true }, /only one of/],
  [{ traceId: undefined }, /give "runId", "traceId" or "sessionId"/],
  [{ traceId: 'abc' }, /traceId: expected 32 hex digits/],
  [{ runId: traceId }, /runId: .* goes in "traceId"/],
  [{ runId: nthRun(1).id }, /not the trace of "runId"/],
  [{ sessionId: 's' }, /sessionId: /],
  [{ tenant: 't' }, /tenant: /],
  [{ comment: 'x' }, /no field "comment"/],
  [{ name: 'a\nb' }, /name: expected text on one line/],
  [{ reason: 'x'.repeat(20_001) }, /reason: expected at most 20000/],
])('a score with %j is refused by its index and field', (change, message) => {
  const list = JSON.parse(JSON.stringify([thumb, { ...thumb, ...change }]));
  expect(() => feedbackListOf(list)).toThrow(/^The score at index 1: /);
  expect(() => feedbackListOf(list)).toThrow(message);
});

function eventWith(attributes, fields = {}) {
  const event = {
    traceId,
    spanId: idOf('chat'),
    name: 'gen_ai.evaluation.result',
    timeNs: 1n,
    resource: {},
    scope: 'x',
  };
  const request = encodeLogs([
    { ...event, attributes: { 'gen_ai.evaluation.name': 'tone', ...attributes }, ...fields },
  ]);
  return evaluationsIn('logs', request, splitByTrace('logs', request).evaluations)[0];
}

test.each([
  [0.5, undefined, { value: 0.5 }],
  [0.9, 'relevant', { value: 0.9, category: 'relevant' }],
  [undefined, 'FAIL', { passed: false }],
  [4, undefined, { category: '4' }],
  [4, 'pass', { passed: true, category: '4' }],
  [1, 'fail', { passed: false, category: '1' }],
  [true, undefined, { passed: true }],
])('an event with the value %s and the label %s gives %j', (given, label, wanted) => {
  const attributes = { 'gen_ai.evaluation.score.value': given, 'gen_ai.evaluation.score.label': label };
  const { value, passed, category } = eventWith(attributes);
  expect({ value, passed, category }).toEqual(wanted);
});

test('an event may be named in an attribute, be a user’s, have failed, or lack what it needs', () => {
  const value = { 'gen_ai.evaluation.score.value': 1 };
  expect(eventWith({ ...value, 'event.name': 'gen_ai.evaluation.result' }, { name: '' })).toMatchObject({ value: 1 });
  expect(eventWith({ ...value, 'aaa.eval.source': 'user', 'user.id': 'u' })).toMatchObject({
    source: 'user',
    author: 'u',
  });
  expect(eventWith({ ...value, 'aaa.eval.source': 'reviewer' })).toMatchObject({ source: 'external' });
  expect(eventWith({ 'error.type': 'timeout' })).toMatchObject({ instead: 'error', reason: 'timeout' });
  expect(eventWith({}).problem).toMatch(/no value or label/);
  expect(eventWith(value, { traceId: '', spanId: '' }).problem).toMatch(/no trace id/);
  expect(eventWith(value, { scope: 'aaa-eval' })).toBeUndefined();
});

async function setUp(ownGroups) {
  const clock = manualClock();
  const [log, store, stopping] = [memoryLog(clock), SqliteStore.forWriting(tempFolder()), new AbortController()];
  const stage = feedbackStage({ store, redactor: null, settleMs: 2000, maxAge: 10_000, ownGroups });
  await createGroups(log, [{ ...stage, from: 'earliest' }]);
  const running = runStage({ log, clock, warn() {}, paceMs: 0, commitEveryMs: 0 }, stage, stopping.signal);
  onTestFinished(async () => {
    stopping.abort();
    await running;
    await store.close();
  });
  const writer = new FeedbackWriter(log, clock);
  let next = 0;
  return {
    clock,
    arrive: (...runs) =>
      store.add({ runs: runs.map((run) => runRecord(run)), offset: { topic: Topic.runs, partition: 0, next: ++next } }),
    send: (...scores) => writer.append(feedbackListOf(scores)).then(() => clock.advance(1)),
    recorded: async () => (await readAll(log, Topic.scores, 0)).flatMap(({ value }) => scoresOf(decodeScores(value))),
    status: async () => (await pipelineStatus(log)).feedback,
  };
}

test('a trace’s score waits for the caller of a sub-agent, and goes to the run that ended last', async () => {
  const { clock, arrive, send, recorded } = await setUp();
  const inTrace = (n, name, fields) => nthRun(n, { traceId, spanId: idOf(name), ...fields });
  await arrive(inTrace(9, 'helper', { remoteParent: true }));
  await send(thumb);
  await clock.advance(1000);
  expect(await recorded()).toEqual([]);
  await arrive(inTrace(2, 'second', { subAgents: [{ spanId: idOf('helper'), remote: true }] }), inTrace(1, 'first'));
  await clock.advance(500);
  expect(await recorded()).toMatchObject([{ spanId: idOf('second') }]);
});

test('no sender gets into the group of an evaluator or of another source', async () => {
  const { arrive, send, recorded } = await setUp(['user', 'checks']);
  await arrive(nthRun(0));
  const external = ['checks', 'reviewer', 'reviewer:checks', 'own'].map((group, id) => ({
    group,
    id,
    source: 'external',
  }));
  await send(...[{}, ...external, { source: 'reviewer', group: 'checks' }].map((each) => ({ ...thumb, ...each })));
  expect((await recorded()).map(({ group }) => group)).toEqual([
    ...['user (outside)', 'external', 'external', 'external', 'own', 'reviewer:checks'],
  ]);
});

test('a flood of names is set aside, and stops neither a label nor a score of the day before', async () => {
  const { clock, arrive, send, status } = await setUp();
  const next = nthRun(1, { startedAt: nthRun(0).startedAt + 86_400_000 });
  await arrive(nthRun(0), next);
  await send(thumb);
  await send(...Array.from({ length: 205 }, (_, n) => ({ ...thumb, traceId: next.traceId, name: `thumb ${n}` })));
  await expect.poll(() => clock.advance(1).then(status)).toMatchObject({ recorded: 201, setAside: 5 });
  await send({ ...thumb, traceId: next.traceId }, { ...thumb, traceId: next.traceId, name: 'new', source: 'reviewer' });
  await expect.poll(() => clock.advance(1).then(status)).toMatchObject({ recorded: 203, setAside: 5 });
});

test('an agent behind another service gets its score once no caller has come', async () => {
  const { clock, arrive, send, recorded } = await setUp();
  await arrive(nthRun(0, { remoteParent: true }));
  await send(thumb);
  await clock.advance(2500);
  expect(await recorded()).toHaveLength(1);
});

test('a score whose run never comes is set aside, within retention', async () => {
  const { clock, send, status } = await setUp();
  await send(thumb);
  await clock.advance(9000);
  expect(await status()).toMatchObject({ waiting: 1, setAside: 0, lag: 0 });
  await clock.advance(2000);
  expect(await status()).toMatchObject({ waiting: 0, setAside: 1, recorded: 0 });
});

test('a repeat is dropped, unless it is a label without an id', async () => {
  const { arrive, send, recorded } = await setUp();
  await arrive(nthRun(0));
  const label = { ...thumb, source: 'reviewer' };
  for (const _ of [1, 2]) await send(thumb, { ...label, id: 'x' }, label);
  expect((await recorded()).map(({ source, replaces = 0 }) => `${source} ${replaces}`)).toEqual([
    'user 0',
    'reviewer 0',
    'reviewer 0',
    'reviewer 1',
  ]);
});

test('Langfuse keeps a score for each author, and replaces only that author’s', async () => {
  const { arrive, send, recorded } = await setUp();
  await arrive(nthRun(0));
  await send({ ...thumb, author: 'a' }, { ...thumb, author: 'b' }, { ...thumb, author: 'c' });
  await send({ ...thumb, runId, author: 'a', passed: true }, { ...thumb, author: 'c', passed: null, withdrawn: true });
  const langfuse = await fakeLangfuse();
  const sink = langfuseSink(langfuse.connection);
  for (const score of await recorded()) {
    await sink.write([score], new AbortController().signal);
    langfuse.worker.work();
  }
  const held = [...langfuse.scores.values()].map(
    ({ metadata, value }) => `${metadata.source} ${metadata.author} ${value}`,
  );
  expect(held.sort()).toEqual(['user a 1', 'user b 0', 'user c withdrawn']);
});
