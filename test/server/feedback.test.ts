import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { encodeLogs, encodeSpans } from '../../src/traces/otlp/encode.js';
import { otlpBackend } from '../support/backend.js';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { agentSpan, idOf, simpleRun, toolSpan, traceIdOf } from '../support/spans.js';
import { filesWith } from '../support/stored.js';

const assembly = { quiet: '200ms', orphanAfter: '200ms', partialAfter: '500ms' };
const evaluators = [{ group: 'checks', metrics: [{ toolCalled: 'add' }] }];
const config = { assembly, evaluators, sinks: [{ jsonl: { path: '.aaa/scores.jsonl' } }] };
const JSON_TYPE = { 'content-type': 'application/json' };

const runIdOf = (trace, span = 'agent') => `${traceIdOf(trace)}-${idOf(span)}`;
const thumb = (trace, rest = {}) => ({
  traceId: traceIdOf(trace),
  name: 'thumb',
  source: 'user',
  passed: false,
  ...rest,
});
const score = (server, body, headers = {}) =>
  server.post('/api/scores', JSON.stringify(body), { ...JSON_TYPE, ...headers });
const get = async (server, path) => (await fetch(`${server.url}/api/${path}`)).json();
const reaches = (server, status) =>
  eventually(async () => expect(await server.status()).toMatchObject({ lag: 0, ...status }));
const isOutside = ({ source }) => source !== 'code';

async function outsideOf(server, trace) {
  const found = await get(server, `runs/${runIdOf(trace)}`);
  return found.verdicts.filter(isOutside);
}

function exported(cwd) {
  const file = join(cwd, '.aaa/scores.jsonl');
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  return lines.map((line) => JSON.parse(line)).filter(isOutside);
}

test('a score that comes before its run outlasts a crash, and is scrubbed, stored and exported once', async () => {
  const cwd = project(config);
  let server = await startServer(cwd);
  const given = thumb('a', { reason: 'Write to ann@example.com', author: 'ann@example.com', id: 7 });
  expect(await (await score(server, given)).json()).toEqual({ accepted: 1 });
  await reaches(server, { feedback: { waiting: 1 } });
  await score(server, thumb('b'));
  await server.stop('SIGKILL');

  server = await startServer(cwd);
  await server.send([...simpleRun('a'), ...simpleRun('b')]);
  await reaches(server, { feedback: { recorded: 2, waiting: 0 } });
  await score(server, given);
  await reaches(server, { feedback: { recorded: 2 }, groups: { checks: { verdicts: { passed: 2, failed: 0 } } } });
  const kept = {
    name: 'thumb',
    group: 'user',
    source: 'user',
    value: 0,
    reason: 'Write to [EMAIL_1]',
    author: '[EMAIL_1]',
  };
  expect(await outsideOf(server, 'a')).toMatchObject([kept]);
  expect(exported(cwd)).toMatchObject([{ ...kept, runId: runIdOf('a') }, { runId: runIdOf('b') }]);
});

test('two authors both count, and a later score or an undo replaces its own author’s', async () => {
  const server = await startServer(project(config));
  await server.send(simpleRun('a'));
  const label = (author, rest) => ({ runId: runIdOf('a'), name: 'tool_called', source: 'reviewer', author, ...rest });
  await score(server, [label('Ann', { passed: false }), label('Bo', { passed: false }), label('Cy', { value: 0.5 })]);
  await score(server, label('Ann', { passed: true }));
  await score(server, label('Cy', { withdrawn: true }));
  await reaches(server, { feedback: { waiting: 0 }, store: { runs: 1 } });
  const labels = Object.fromEntries((await outsideOf(server, 'a')).map(({ author, passed }) => [author, passed]));
  expect(labels).toEqual({ Ann: true, Bo: false });
});

test('feedback is a trend of its own, and nothing from outside moves a metric’s', async () => {
  const server = await startServer(project(config));
  await server.send(simpleRun('a'));
  const named = { name: 'tool_called', group: 'checks' };
  await score(server, [thumb('a', named), thumb('a', { ...named, source: 'reviewer' })]);
  await reaches(server, { feedback: { recorded: 2 } });
  const { trends } = await get(server, 'overview?range=all');
  expect(trends.map(({ group, total }) => [group, total.mean, total.scored])).toEqual([
    ['checks', 1, 1],
    ['user', 0, 1],
  ]);
});

test('a list with one wrong score is refused whole, and a server without a store says so', async () => {
  const server = await startServer(project(config));
  const refused = await score(server, [thumb('a'), thumb('a', { value: 4 })]);
  expect([refused.status, (await refused.json()).message]).toEqual([400, expect.stringMatching(/index 1: value: /)]);
  expect((await server.post('/api/scores', '{', JSON_TYPE)).status).toBe(400);
  expect((await score(server, thumb('a'), { origin: 'https://other.example' })).status).toBe(403);
  await reaches(server, { feedback: { waiting: 0 } });

  const answer = await score(await startServer(project(config), { args: ['--memory'] }), thumb('a'));
  expect([answer.status, (await answer.json()).message]).toEqual([409, expect.stringContaining('--memory')]);
});

test('a session is found with or without its tenant, unless several tenants have its id', async () => {
  const cwd = project(config);
  const server = await startServer(cwd);
  const turn = (trace, id, tenant) => simpleRun(trace, { attributes: { 'session.id': id, 'aaa.tenant': tenant } });
  await server.send([...turn('a', 'one', 'x'), ...turn('b', 'both', 'x'), ...turn('c', 'both', 'y')]);
  await reaches(server, { store: { runs: 3 } });
  const rating = (sessionId, tenant) => ({ sessionId, tenant, name: 'csat', source: 'user', value: 0.75 });
  await score(server, [rating('one'), rating('both', 'y'), rating('both')]);
  await reaches(server, { feedback: { recorded: 2, setAside: 1 } });
  await score(server, { ...rating('one', 'x'), value: 0.25 });
  await reaches(server, { feedback: { recorded: 3 } });
  expect(await outsideOf(server, 'a')).toMatchObject([{ subject: 'session', value: 0.25 }]);
  expect(await outsideOf(server, 'b')).toEqual([]);
  expect(exported(cwd)[1]).toMatchObject({ subject: 'session', sessionId: 'both', runIds: [runIdOf('c')] });
  expect((await aaa(['set-aside'], { cwd })).stdout).toContain('several tenants');
});

test('feedback outlasts a revision, and moves to the run that absorbs its own', async () => {
  const cwd = project(config);
  const server = await startServer(cwd);
  const child = [toolSpan('add', 'child', { trace: 'nested' }), agentSpan('child', 'agent', { trace: 'nested' })];
  await server.send([...simpleRun('late'), ...child]);
  await score(server, [thumb('late'), thumb('nested', { author: 'u1' })]);
  await reaches(server, { feedback: { recorded: 2 } });
  await server.send([toolSpan('more', 'agent', { trace: 'late' }), agentSpan('agent', null, { trace: 'nested' })]);
  await reaches(server, { feedback: { recorded: 3 }, assembly: { revisions: 1, withdrawnRuns: 1 } });
  expect(await outsideOf(server, 'late')).toMatchObject([{ passed: false }]);
  expect(await outsideOf(server, 'nested')).toMatchObject([{ passed: false, author: 'u1' }]);
  expect(exported(cwd)).toContainEqual(
    expect.objectContaining({ runId: runIdOf('nested', 'child'), code: 'withdrawn' }),
  );

  await score(server, thumb('nested', { runId: runIdOf('nested', 'child'), author: 'u1', passed: true }));
  await reaches(server, { feedback: { recorded: 4 } });
  expect(await outsideOf(server, 'nested')).toMatchObject([{ passed: true }]);
});

test('other producers’ events become scores, and our own that come back do not', async () => {
  const backend = await otlpBackend();
  const sinks = [{ otlp: { endpoint: backend.url } }];
  const server = await startServer(project({ ...config, sinks }));
  const name = 'gen_ai.evaluation.result';
  const result = (score, value) => ({ 'gen_ai.evaluation.name': score, 'gen_ai.evaluation.score.value': value });
  const log = { traceId: traceIdOf('a'), spanId: idOf('chat'), name, timeNs: 1n, scope: 'other', resource: {} };
  await server.post('/v1/logs', encodeLogs([{ ...log, attributes: result('relevance', 0.8) }]));
  await server.send(simpleRun('a', { events: [{ name, timeNs: 1n, attributes: result('tone', 0.4) }] }));
  await reaches(server, { feedback: { recorded: 2 } });
  expect(await outsideOf(server, 'a')).toMatchObject([
    { name: 'relevance', value: 0.8, source: 'external' },
    { name: 'tone', value: 0.4, author: 'shop' },
  ]);

  expect(backend.spans.map(({ attributes }) => attributes['aaa.eval.source'])).toContain('external');
  expect(backend.logs).toHaveLength(3);
  await server.send(backend.spans);
  await server.post('/v1/logs', encodeLogs(backend.logs.map((own) => ({ ...own, scope: 'relay', resource: {} }))));
  await reaches(server, { feedback: { recorded: 2, waiting: 0, setAside: 0 }, ingest: { ignored: 6 } });
});

test('erasure reaches scores that are recorded, that wait, and that come afterwards', async () => {
  const cwd = project(config);
  const server = await startServer(cwd);
  const said = { reason: 'SECRET words', author: 'SECRET-name' };
  const ofSession = { sessionId: 'SECRET-chat', name: 'csat', source: 'user', value: 1, ...said };
  await server.send(simpleRun('a', { attributes: { 'user.id': 'ann', 'session.id': 'SECRET-chat' } }));
  // The one that waits keeps those after it on the log.
  await score(server, [thumb('never', said), thumb('a', said), ofSession]);
  await reaches(server, { feedback: { recorded: 2, waiting: 1 } });
  expect((await aaa(['erase', '--user', 'ann', '--trace', traceIdOf('never')], { cwd })).code).toBe(0);
  expect(filesWith(join(cwd, '.aaa'), 'SECRET')).toEqual([]);

  await score(server, [thumb('a', { ...said, name: 'later' }), { ...ofSession, name: 'later' }]);
  await reaches(server, { feedback: { recorded: 4, waiting: 1 } });
  expect(filesWith(join(cwd, '.aaa'), 'SECRET')).toEqual([]);
  expect((await outsideOf(server, 'a')).map(({ value }) => value).sort()).toEqual([0, 0, 1, 1]);
});

test('the ingest token sends feedback, and only a token or a page that may review sends labels', async () => {
  const env = { AAA_TOKEN: 'ingest', AAA_READ_TOKEN: 'read', AAA_REVIEW_TOKEN: 'review', AAA_ADMIN_TOKEN: 'admin' };
  const server = await startServer(project(config), { env });
  const label = thumb('a', { source: 'reviewer' });
  const statuses = async (headers) => [
    (await score(server, thumb('a'), headers)).status,
    (await score(server, [thumb('a'), label], headers)).status,
  ];
  const bearing = (token) => statuses({ authorization: `Bearer ${token}` });
  expect(await Promise.all(['ingest', 'read', 'review', 'admin', 'wrong'].map(bearing))).toEqual([
    [200, 403],
    [403, 403],
    [200, 200],
    [200, 200],
    [401, 401],
  ]);

  async function cookieOf(token) {
    const body = new URLSearchParams({ token });
    return (await fetch(server.url, { method: 'POST', body, redirect: 'manual' })).headers
      .get('set-cookie')
      .split(';')[0];
  }
  const [reader, reviewer] = [await cookieOf('read'), await cookieOf('review')];
  expect(await statuses({ cookie: reviewer, origin: server.url })).toEqual([200, 200]);
  expect(await statuses({ cookie: reviewer, origin: 'http://127.0.0.1:1' })).toEqual([403, 403]);
  expect(await statuses({ cookie: reviewer })).toEqual([401, 401]);
  expect(await statuses({ cookie: reader, origin: server.url })).toEqual([401, 401]);
  expect((await server.post('/api/set-aside/drop', '', { cookie: reviewer, origin: server.url })).status).toBe(401);
  const mayReview = async (cookie) =>
    (await (await fetch(`${server.url}/api/setup`, { headers: { cookie } })).json()).mayReview;
  expect([await mayReview(reader), await mayReview(reviewer)]).toEqual([false, true]);
});

test('a file of labels reaches a running server or a stopped one, and then picks runs', async () => {
  const rows = (label) =>
    `id,label,reviewer,comment\n${runIdOf('a')},${label},Ann,Call 415-555-0134\n${traceIdOf('b')},pass,Bo,`;
  const cwd = project(config, { 'first.csv': rows('pass'), 'second.csv': rows('fail'), 'wrong.csv': rows('maybe') });
  const env = { AAA_TOKEN: 'ingest', AAA_REVIEW_TOKEN: 'review' };
  const labels = (file) => aaa(['labels', file, '--name', 'judge'], { cwd, env });
  const server = await startServer(cwd, { env });
  const spans = [...simpleRun('a', { input: 'first' }), ...simpleRun('b', { tool: 'other' })];
  await server.post('/v1/traces', encodeSpans(spans), { authorization: 'Bearer ingest' });
  expect(await labels('first.csv')).toMatchObject({ code: 0, stdout: 'Took 2 labels.\n' });
  await eventually(() => expect(exported(cwd)).toHaveLength(2));
  await server.stop();

  expect(await labels('wrong.csv')).toMatchObject({ code: 2, stderr: expect.stringContaining('wrong.csv, line 2') });
  expect((await labels('second.csv')).stderr).toContain('Recorded 2 scores');
  const listed = await aaa(['runs', '--source', 'reviewer', '--result', 'failed'], { cwd });
  expect(listed.stdout).toMatch(/FAIL +reviewer\/judge \(from a reviewer: Ann\) +Call \[PHONE_1\]/);
  const cases = await aaa(['dataset', 'from-traces', '--source', 'reviewer', '--failed', '--json'], { cwd });
  expect(cases.lines).toMatchObject([{ id: runIdOf('a') }]);

  await startServer(cwd);
  await eventually(() => expect(exported(cwd)[2]).toMatchObject({ author: 'Ann', passed: false }));
});

test('erasing one turn removes the comments on its session, also from the log', async () => {
  const cwd = project(config);
  const server = await startServer(cwd);
  const attributes = { 'session.id': 'chat' };
  await server.send([...simpleRun('a', { attributes }), ...simpleRun('b', { attributes })]);
  await reaches(server, { store: { runs: 2 } });
  const rating = { sessionId: 'chat', name: 'csat', source: 'user', value: 1, reason: 'SECRET', author: 'SECRET' };
  await score(server, [thumb('never'), rating]);
  await reaches(server, { feedback: { recorded: 1, waiting: 1 } });
  await aaa(['erase', '--trace', traceIdOf('a')], { cwd });
  expect(filesWith(join(cwd, '.aaa'), 'SECRET')).toEqual([]);
  await server.send(simpleRun('never'));
  await reaches(server, { feedback: { recorded: 2, waiting: 0, setAside: 0 } });
});

test('a body that is too large once decompressed gets advice that fits its address', async () => {
  const server = await startServer(project(config));
  const body = gzipSync(' '.repeat(17 * 2 ** 20));
  for (const [path, advice] of Object.entries({ scores: 'Send fewer scores', review: 'a few fields' })) {
    const response = await server.post(`/api/${path}`, body, { ...JSON_TYPE, 'content-encoding': 'gzip' });
    expect([response.status, await response.text()]).toEqual([413, expect.stringContaining(advice)]);
  }
});
