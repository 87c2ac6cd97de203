// Has this build leave the data folder of a killed server, with one of everything that format 2 stores. Build first.
// Usage: node scripts/version-2-fixture.mjs
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { judgedConfig, requestOf, said, span } from './fixture-runs.mjs';
import { killedFolder, startPeer } from './killed-folder.mjs';

const BEGAN = Date.now() - 60_000;
if (new Date(BEGAN + 10 * 60_000).getUTCDate() !== new Date(BEGAN).getUTCDate())
  throw new Error('The spend must be that of one day. Run this after midnight UTC.');

/** Runs are recent, since an alert and a score that waits go by the clock. */
function recent(trace, id, parent, attributes, status) {
  const nanos = (ms) => `${BEGAN + trace * 1000 + ms}000000`;
  return { ...span(trace, id, parent, attributes, status), startTimeUnixNano: nanos(0), endTimeUnixNano: nanos(500) };
}

const traceId = (trace) => trace.toString(16).repeat(32);
const agent = (trace, name, { id = 1, parent, status, ...more } = {}) =>
  recent(
    trace,
    id,
    parent,
    { 'gen_ai.operation.name': 'invoke_agent', 'user.id': name, region: 'eu', ...more },
    status,
  );
const model = (trace, name, { id = 2, question = `question of ${name}` } = {}) =>
  recent(trace, id, 1, {
    'gen_ai.operation.name': 'chat',
    'gen_ai.request.model': 'small',
    'gen_ai.input.messages': said('user', question),
    'gen_ai.output.messages': said('assistant', `answer to ${name}`),
  });
const tool = (trace, status) =>
  recent(trace, 3, 1, { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'refund' }, status);
const run = (trace, name, more) => [model(trace, name), agent(trace, name, more)];
const turn = (trace, name, more) => run(trace, name, { 'gen_ai.conversation.id': 'chat', ...more });
const thumb = (trace, author, passed) => ({ traceId: traceId(trace), name: 'thumb', source: 'user', author, passed });

/** Long enough for the second call that has it to be logged as a delta against the first. */
const longQuestion = Array.from({ length: 3000 }, (_, index) => `word${index}`).join(' ');

const peerUrl = await startPeer();
const judged = judgedConfig(`${peerUrl}/v1`);
const killed = killedFolder('dist/cli.js', {
  ...judged,
  assembly: { quiet: '200ms', orphanAfter: '200ms', partialAfter: '1h' },
  dimensions: ['region'],
  evaluators: [
    ...judged.evaluators,
    { group: 'steps', scope: 'step', where: { kind: 'tool' }, metrics: ['noToolErrors'] },
    { group: 'chats', scope: 'session', idle: '1s', metrics: [{ outcomeIs: 'success' }] },
    {
      ...{ group: 'doubts', sample: 0, onFeedback: 'thumb' },
      metrics: [{ llmJudge: { name: 'doubt', model: 'judge', rubric: 'Is it right?' } }],
    },
  ],
  alerts: [{ score: 'thumb', below: 0.9, every: '200ms', webhook: `${peerUrl}/hook` }],
});

const finished = [
  ...turn(1, 'passing'),
  ...turn(2, 'failing', { status: { code: 2 } }),
  ...run(3, 'erased'),
  ...run(5, 'revised'),
  ...run(6, 'absorbed', { parent: 4 }),
];

await killed.serve('ingest,assemble,evaluate,export,store', async ({ url, post, reaches }) => {
  const send = (spans) => post('/v1/traces', requestOf(spans));
  await send(finished);
  for (const id of [2, 3]) await send([model(4, 'open', { id, question: longQuestion })]);
  await reaches(({ lag, store }) => lag === 0 && store.runs === 5);

  // Late spans revise one run, and an agent above another takes it in.
  await send([tool(5, { code: 2 }), agent(6, 'absorbing', { id: 4 })]);
  await reaches(({ lag, assembly, groups }) => lag === 0 && assembly.revisions > 0 && groups.steps.scored === 1);
  await reaches(({ lag, assembly }) => lag === 0 && assembly.openTraces === 1);

  // One user changes their mind, three complaints start the alert, and the last score has no run yet.
  await post('/api/scores', thumb(2, 'ann', true));
  await reaches(({ lag, feedback }) => lag === 0 && feedback.recorded === 1);
  await post('/api/scores', [...['ann', 'bob', 'eve'].map((author) => thumb(2, author, false)), thumb(7, 'ann', true)]);
  await reaches(({ alerts, groups }) => alerts.failures > 0 && groups.doubts.picked === 1);

  // An evaluation event without a name is set aside.
  const nameless = { traceId: traceId(1), eventName: 'gen_ai.evaluation.result' };
  await post('/v1/logs', { resourceLogs: [{ scopeLogs: [{ logRecords: [nameless] }] }] });

  const { runs } = await post('/api/review', { name: 'judge', count: 5 });
  const label = { name: 'judge', source: 'reviewer', author: 'stand-in', passed: false, reason: 'It is curt.' };
  await post(
    '/api/scores',
    runs.map(({ id }) => ({ runId: id, ...label })),
  );
  await reaches(({ lag, feedback, setAside }) => lag === 0 && feedback.recorded === 9 && setAside === 1);
  await reaches(({ lag, groups }) => lag === 0 && groups.chats.scored === 4 && groups.chats.openSessions === 0);
  await killed.aaa('erase', '--user', 'erased', '--data', killed.data);

  const suite = `import { contains, EvalSuite } from ${JSON.stringify(new URL('../dist/index.js', import.meta.url))};
    const dataset = [{ id: 'right', input: 'yes', expected: 'yes' }, { id: 'wrong', input: 'no', expected: 'yes' }];
    export default new EvalSuite({ name: 'echo', dataset, target: ({ task }) => task, metrics: [contains()] });`;
  writeFileSync(join(killed.folder, 'echo.eval.mjs'), suite);
  await killed.aaa('eval', 'echo.eval.mjs', '--min-pass-rate', '0.5', '--url', url);
  await reaches(({ lag }) => lag === 0);
});
await killed.serve('ingest', ({ post }) => post('/v1/traces', requestOf(turn(8, 'unassembled'))));

killed.write('test/fixtures/version-2', {
  killedAt: Date.now(),
  longQuestion,
  // What a later release is sent: everything again, the end of the open run, the run that a score waits for, a late
  // span of a stored run, and a new trace from before the erasure.
  later: requestOf([...finished, agent(4, 'open'), ...run(7, 'awaited'), tool(1), ...run(9, 'erased')]),
});
