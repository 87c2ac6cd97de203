import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { scriptedServer } from '../llm/scripted-server.js';
import { otlpBackend } from '../support/backend.js';
import { eventually, launch, project, startServer } from '../support/command.js';
import { judgeServer, runs } from '../support/judge.js';
import { counted, simpleRun, span } from '../support/spans.js';

const group = (name, ...metrics) => ({ group: name, metrics: metrics.length > 0 ? metrics : ['noToolErrors'] });
const jsonl = (path) => ({ jsonl: { path } });
const FIRST = { evaluators: [group('checks')], sinks: [jsonl('a.jsonl')] };

async function serverWith(config, files = {}, options = {}) {
  const folder = project(config, files);
  const server = await startServer(folder, options);
  const write = (name, text) => writeFileSync(join(folder, name), text);
  const ended = () => server.output.stderr.match(/configuration was (not )?reloaded/g)?.length ?? 0;
  return {
    ...server,
    folder,
    write,
    async reload(next) {
      if (next) write('aaa.yaml', typeof next === 'string' ? next : stringify(next));
      const before = ended();
      server.signal('SIGHUP');
      await eventually(() => expect(ended()).toBe(before + 1));
    },
    shows: (status) => eventually(async () => expect(await server.status()).toMatchObject({ lag: 0, ...status })),
    scoresIn: (name) =>
      readFileSync(join(folder, name), 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
  };
}

test('under steady traffic, each run is scored and sent once, while its group, sink and assembler are replaced', async () => {
  const server = await serverWith(FIRST);
  const statuses = new Set();
  let [sent, isSending] = [0, true];
  const sending = (async () => {
    // Each run comes in two requests, so that some are open at every reload.
    let rest = [];
    for (; isSending; sent++) {
      const spans = counted(simpleRun(`t${sent}`));
      statuses.add((await server.send([...rest, spans[0]])).status);
      rest = spans.slice(1);
    }
    await server.send(rest);
  })();
  const names = ['b', 'c', 'd', 'e'];
  for (const [index, name] of names.entries()) {
    const evaluators = [{ ...group(index < 2 ? 'checks' : name), concurrency: index + 1 }];
    await server.reload({ evaluators, sinks: [jsonl(`${name}.jsonl`)], dimensions: [name] });
  }
  isSending = false;
  await sending;

  await server.shows({ assembly: { runs: sent, partialRuns: 0, revisions: 0 }, store: { runs: sent, verdicts: sent } });
  const scores = ['a', ...names].flatMap((name) => server.scoresIn(`${name}.jsonl`));
  expect([scores.length, new Set(scores.map(({ traceId }) => traceId)).size]).toEqual([sent, sent]);
  expect([...statuses]).toEqual([200]);
  expect(Object.keys((await server.status()).groups)).toEqual(['e']);
});

test('a sink that replaces another does not go back to the backlog of one before it', async () => {
  const down = await scriptedServer(() => ({ status: 503 }));
  const server = await serverWith({ ...FIRST, sinks: [{ otlp: { endpoint: down.url, logs: false } }] });
  await server.send(runs(2));
  await eventually(() => expect(down.requests).not.toEqual([]));
  await server.shows({ lag: 2, store: { verdicts: 2 } });
  await server.reload({ ...FIRST, sinks: [jsonl('b.jsonl')] });
  await eventually(() => expect(server.scoresIn('b.jsonl')).toHaveLength(2));
  await server.reload({ ...FIRST, sinks: [jsonl('c.jsonl')] });
  await server.send(runs(1, { prefix: 'later' }));
  await server.shows({ lag: 0, store: { verdicts: 3 } });
  expect(server.scoresIn('c.jsonl')).toHaveLength(1);
});

test('a module is read again, with what it imports', async () => {
  const files = {
    'own.ts': "import { ok } from './ok.mjs';\nexport default () => ok;",
    'ok.mjs': 'export const ok = true;',
  };
  const server = await serverWith({ evaluators: [group('own', { module: './own.ts' })] }, files);
  await server.send(runs(1));
  await server.shows({ groups: { own: { verdicts: { passed: 1 } } } });
  server.write('ok.mjs', 'export const ok = false;');
  await server.reload();
  await server.send(runs(1, { prefix: 'later' }));
  await server.shows({ groups: { own: { verdicts: { passed: 1, failed: 1 } } } });
});

test('a metric call in flight is finished and not repeated', async () => {
  const source = `import { appendFileSync, existsSync } from 'node:fs';
    appendFileSync('loads', '.');
    export default async function slow() {
      appendFileSync('calls', '.');
      while (!existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 10));
      return true;
    }`;
  const evaluators = [{ ...group('own', { module: './own.mjs' }), concurrency: 2 }];
  const server = await serverWith({ evaluators }, { 'own.mjs': source });
  const count = (name) => readFileSync(join(server.folder, name)).length;
  await server.send(runs(5));
  await eventually(() => expect(count('calls')).toBe(2));
  const reloading = server.reload();
  await eventually(() => expect(count('loads')).toBe(2));
  server.write('go', '');
  await reloading;
  await server.shows({ groups: { own: { seen: 5, verdicts: { passed: 5 } } } });
  expect(count('calls')).toBe(5);
});

test('runs that wait for a judge are scored once its key is corrected, and maxCost does not start afresh', async () => {
  const judge = await judgeServer();
  judge.trouble = ({ headers }) => headers.authorization !== 'Bearer test-key' && { status: 401, body: {} };
  const evaluators = [{ ...group('judged', { llmJudge: { rubric: 'Good?' } }), maxCost: 2.5 }];
  const server = await serverWith({ evaluators, models: { judge: { ...judge.models.judge, apiKey: 'wrong-key' } } });
  await server.send(runs(2));
  await eventually(async () => expect((await server.status()).groups.judged.judgeProblem).toBeDefined());
  await server.reload({ evaluators, models: judge.models });
  await server.shows({ groups: { judged: { verdicts: { passed: 2 } } } });
  expect((await server.status()).groups.judged.judgeProblem).toBeUndefined();

  await server.reload({ evaluators: [{ ...evaluators[0], concurrency: 1 }], models: judge.models });
  await server.send(runs(1, { prefix: 'later' }));
  await server.shows({ groups: { judged: { overCap: 1, verdicts: { passed: 2 } } } });
});

test('a faulty file changes nothing, and says why', async () => {
  const server = await serverWith(FIRST, { 'broken.mjs': 'throw new Error("no secret-of-the-file")' });
  const added = { ...FIRST, evaluators: [group('added')], token: 'secret-of-the-file' };
  const faults = [
    ['evaluators: [', /aaa\.yaml, line 1/],
    [{ ...added, evaluators: [group('added'), group('own', { module: './gone.mjs' })] }, /no file at .*gone\.mjs/],
    [{ ...added, evaluators: [group('own', { module: './broken.mjs' })] }, /could not be loaded: no \[SECRET/],
    [{ ...added, readToken: ['$', '{env:NOT_SET}'].join('') }, /NOT_SET is not set/],
    [{ ...added, sinks: [jsonl('aaa.yaml/scores.jsonl')] }, /cannot be written/],
    [{ ...added, sinks: [{ otlp: { endpoint: server.url } }] }, /own receiver/],
    [{ ...added, readToken: added.token }, /are the same/],
    [{ ...added, allowedHosts: ['*'] }, /not a host name/],
    [undefined, /no such file/],
  ];
  for (const [config, why] of faults) {
    if (!config) rmSync(join(server.folder, 'aaa.yaml'));
    await server.reload(config);
    expect((await server.status()).reload).toMatchObject({ ok: false, problem: expect.stringMatching(why) });
    expect(server.output.stderr).toMatch(why);
  }
  expect(server.output.stderr).not.toContain(added.token);
  expect(await (await fetch(`${server.url}/metrics`)).text()).toMatch(/^aaa_process_reload_ok\S* 0$/m);
  await server.send(runs(1));
  await server.shows({ sinks: { 'jsonl a.jsonl': { exported: 1 } }, problems: {} });
  expect(Object.keys((await server.status()).groups)).toEqual(['checks']);

  await server.reload(FIRST);
  expect((await server.status()).reload).toMatchObject({ ok: true, succeeded: 1, failed: faults.length });
});

test('settings that need a restart are named, and the rest is used', async () => {
  const server = await serverWith(FIRST);
  const fixed = { kafka: { brokers: '127.0.0.1:1' }, limits: { maxRequestBytes: '1KiB' } };
  await server.reload({ evaluators: [group('added')], ...fixed });
  expect((await server.send(runs(3))).status).toBe(200);
  const needsRestart = ['limits.maxRequestBytes', 'kafka.brokers'];
  await server.shows({ groups: { added: { seen: 3 } }, reload: { ok: true, needsRestart } });
  expect(server.output.stderr).toContain('need a restart, and are not in use: limits.maxRequestBytes, kafka.brokers');
  await server.reload(FIRST);
  expect((await server.status()).reload.needsRestart).toEqual([]);
});

test('tokens, dimensions and redaction change, for the API too', async () => {
  const backend = await otlpBackend();
  const files = { 'echo.mjs': 'export default ({ answer }) => ({ value: true, reason: answer });' };
  const base = { evaluators: [group('own', { module: './echo.mjs' })], sinks: [{ otlp: { endpoint: backend.url } }] };
  const server = await serverWith(base, files);
  const get = (path, token = '') =>
    fetch(`${server.url}/api/${path}`, { headers: { authorization: `Bearer ${token}` } });
  expect((await get('overview?by=region')).status).toBe(400);

  await server.reload({ ...base, dimensions: ['region'], redaction: { patterns: { order: 'ORD-\\d+' } } });
  await server.send(runs(1, { answer: 'See ORD-77.' }).map((span) => ({ ...span, resource: { region: 'north' } })));
  await server.shows({ store: { verdicts: 1 } });
  expect(await (await get('overview?by=region&range=all')).text()).toContain('north');
  const reasons = backend.spans.flatMap(({ attributes }) => Object.values(attributes)).filter((v) => /^See /.test(v));
  expect(reasons).toEqual([expect.stringMatching(/^See \[ORDER/)]);

  await server.reload({ ...base, token: 'to-send', readToken: 'to-read' });
  expect([(await server.send(runs(1))).status, (await get('runs')).status]).toEqual([401, 401]);
  const body = new URLSearchParams({ token: 'to-read' });
  const signedIn = await fetch(server.url, { method: 'POST', body, redirect: 'manual' });
  const byCookie = () => fetch(`${server.url}/api/runs`, { headers: { cookie: signedIn.headers.get('set-cookie') } });
  expect((await byCookie()).status).toBe(200);
  await server.reload({ ...base, token: 'to-send', readToken: 'to-read-next' });
  const answers = [await byCookie(), await get('runs', 'to-read'), await get('runs', 'to-read-next')];
  expect(answers.map(({ status }) => status)).toEqual([401, 401, 200]);
});

test('signals during the start, in quick succession and during the stop do no harm', async () => {
  const source = `import { existsSync, writeFileSync } from 'node:fs';
    writeFileSync('loading', '');
    while (!existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 10));
    export default () => true;`;
  const own = group('own', { module: './own.mjs' });
  const cwd = project({ evaluators: [own] }, { 'own.mjs': source });
  const { child, output, ended } = launch(['serve', '--port', '0'], { cwd });
  const isLoading = () => eventually(() => expect(existsSync(join(cwd, 'loading'))).toBe(true));
  await isLoading();
  writeFileSync(join(cwd, 'aaa.yaml'), stringify({ evaluators: [own, group('added')] }));
  for (let count = 0; count < 50; count++) child.kill('SIGHUP');
  writeFileSync(join(cwd, 'go'), '');
  await eventually(() => expect(output.stderr).toMatch(/was reloaded.*"groups":"own, added"/));

  for (const name of ['go', 'loading']) rmSync(join(cwd, name));
  child.kill('SIGHUP');
  await isLoading();
  for (const signal of ['SIGTERM', 'SIGHUP', 'SIGHUP']) child.kill(signal);
  expect(await ended).toBe(0);
  expect(output.stderr).not.toMatch(/"level":"(warn|error)"/);
});

test('a mapping, a group of sessions and an alert are added, and then removed', async () => {
  const [server, hook] = [await serverWith(FIRST), await scriptedServer(() => ({ body: {} }))];
  const mapping = { spans: [{ type: 'agent', where: { name: 'handle' } }] };
  const sessions = { ...group('talks'), scope: 'session', idle: '1s' };
  const alerts = [{ score: 'never_given', silentFor: '1s', every: '1s', webhook: hook.url }];
  await server.reload({ ...FIRST, evaluators: [...FIRST.evaluators, sessions], mapping, alerts });
  expect((await server.status()).reload).toEqual(expect.objectContaining({ ok: true }));
  await server.send(counted([span('handle', null, { attributes: { 'session.id': 'one' } })]));
  await server.shows({ assembly: { runs: 1 }, groups: { checks: { seen: 1 }, talks: { seen: 1 } } });
  await eventually(() => expect(hook.requests[0].body.text).toContain('never_given'));

  await server.reload(FIRST);
  const status = await server.status();
  expect([Object.keys(status.groups), status.alerts, status.problems]).toEqual([['checks'], undefined, {}]);
});
