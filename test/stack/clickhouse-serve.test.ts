import { existsSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { aaa, project, startServer } from '../support/command.js';
import { agentSpan, counted, modelSpan, recent, toolSpan, traceIdOf } from '../support/spans.js';
import { clickHouseForFile } from './support/clickhouse.js';
import { eventually, ownTopics } from './support/kafka.js';
import { post, workersOf } from './support/pipeline.js';
import { runOf, WHOLE_RUN } from './support/traffic.js';

const clickhouse = clickHouseForFile();

const CHECKS = { group: 'checks', metrics: [{ toolCalled: { forbidden: ['shell'] } }, { outcomeIs: 'success' }] };
const get = async (url, path) => (await fetch(`${url}/api/${path}`)).json();
const countIs = (url, filter, count) =>
  eventually(async () => expect(await get(url, `count?range=all&${filter}`)).toMatchObject({ runs: count }));

function spansOf(n, answer = `Answer ${n}`) {
  const [trace, resource] = [`t${n}`, { 'service.name': 'shop', 'service.version': `v${n % 2}` }];
  const attributes = { 'session.id': `s${n % 4}`, 'user.id': `u${n % 4}`, prompt: `p${n % 3}` };
  const [from, input] = [n * 50, `Question ${n}`];
  return counted([
    modelSpan('chat', 'agent', { trace, resource, from: from + 1, to: from + 10, input, answer, tokens: [10, 2] }),
    toolSpan(n % 5 ? 'search' : 'shell', 'agent', { trace, resource, from: from + 11, to: from + 20 }),
    agentSpan('agent', null, { trace, resource, from, to: from + 30, input, answer, attributes }),
  ]);
}

test('the same traffic gives the same answers from both stores, to the API and to the commands', async () => {
  const talks = { group: 'talks', scope: 'session', idle: '2s', metrics: [{ toolCalled: { forbidden: ['shell'] } }] };
  const config = { dimensions: ['prompt'], evaluators: [CHECKS, talks] };
  const folders = [project(config), project({ ...config, store: { clickhouse: clickhouse.fresh() } })];
  const servers = await Promise.all(folders.map((cwd) => startServer(cwd)));
  const spans = recent(Array.from({ length: 24 }, (_, n) => spansOf(n)).flat());
  const score = {
    traceId: traceIdOf('t3'),
    name: 'thumbs',
    source: 'user',
    passed: false,
    reason: 'Too slow',
    author: 'Bo',
  };
  for (const server of servers) {
    await server.send(spans);
    await server.post('/api/scores', JSON.stringify(score), { 'content-type': 'application/json' });
  }
  for (const { url } of servers) {
    await countIs(url, 'group=checks', 24);
    await countIs(url, 'group=talks', 4);
    await countIs(url, 'metric=thumbs', 1);
  }

  const range = `from=${new Date(Date.now() - 3_600_000).toISOString()}&to=${new Date(Date.now() + 60_000).toISOString()}`;
  const [{ runs }, { sessions }] = [
    await get(servers[0].url, `runs?${range}`),
    await get(servers[0].url, `sessions?${range}`),
  ];
  const filters = [
    'result=failed',
    'user=u1&version=v1',
    'dimension=prompt=p2',
    'text=question 1',
    'text=too slow',
    'below=0.5',
  ];
  const paths = [
    ...['facets', 'overview', 'failures'].map((view) => `${view}?${range}`),
    ...['review', `runs?${range}&limit=5`, `sessions?${range}&limit=2`],
    ...['version', 'prompt', 'model'].map((by) => `overview?${range}&by=${by}`),
    ...filters.flatMap((filter) => ['runs', 'sessions', 'count'].map((view) => `${view}?${range}&${filter}`)),
    ...[`compare?${range}&by=version&a=v0&b=v1`, `runs/${runs[0].id}`, `sessions/${sessions[0].key}`],
  ];
  // Each server notes its own time of scoring, by which verdicts are ordered too.
  function timeless(key, value) {
    if (Array.isArray(value) && value[0]?.group)
      return value.toSorted((a, b) => (a.group + a.name).localeCompare(b.group + b.name));
    return key === 'scoredAt' ? undefined : value;
  }
  for (const path of paths) {
    const responses = await Promise.all(servers.map(({ url }) => fetch(`${url}/api/${path}`)));
    const [sqlite, other] = await Promise.all(responses.map(async (each) => JSON.parse(await each.text(), timeless)));
    expect([path, responses.map(({ status }) => status), other]).toEqual([path, [200, 200], sqlite]);
  }
  const listed = await Promise.all(folders.map((cwd) => aaa(['runs', '--result', 'failed'], { cwd })));
  expect(listed[1].stdout).toContain(traceIdOf('t5').slice(0, 8));
  expect(listed[1].stdout).toBe(listed[0].stdout);
});

test('an outage, also at the start, stalls no scoring and loses nothing, and erased text leaves the files', async () => {
  const options = clickhouse.fresh();
  const cwd = project({
    evaluators: [CHECKS],
    sinks: [{ jsonl: { path: 'scores.jsonl' } }],
    store: { clickhouse: options },
  });
  const started = {};
  await clickhouse.restart({
    async whileDown() {
      started.server = await startServer(cwd);
      await started.server.send(recent([0, 1, 2].flatMap((n) => spansOf(n, `SECRET-${n}`))));
      await eventually(() =>
        expect(readFileSync(join(cwd, 'scores.jsonl'), 'utf8').trim().split('\n')).toHaveLength(6),
      );
      const response = await fetch(`${started.server.url}/api/runs`);
      expect([response.status, await response.text()]).toEqual([503, expect.stringContaining('cannot be reached')]);
    },
  });
  const { server } = started;
  await countIs(server.url, 'group=checks', 3);
  const held = () => Promise.all([0, 1, 2].map((n) => clickhouse.holds(options, `SECRET-${n}`)));
  expect(await held()).toEqual([true, true, true]);

  expect((await aaa(['erase', '--user', 'u0'], { cwd })).stdout).toContain('1 stored run');
  expect(await held()).toEqual([false, true, true]);
  await server.stop();
  expect((await aaa(['erase', '--user', 'u1'], { cwd })).stdout).toContain('1 stored run');
  expect(await held()).toEqual([false, false, true]);

  const elsewhere = await aaa(['erase', '--user', 'u2', '--data', join(cwd, '.aaa')], { cwd: dirname(cwd) });
  expect(elsewhere.stderr).toContain('are in ClickHouse');
});

test('two diskless workers on Kafka, killed under load, leave each run once, and both erase', async () => {
  const options = clickhouse.fresh();
  const kafka = ownTopics({ partitions: 4 });
  const start = workersOf({
    kafka,
    store: { clickhouse: options },
    evaluators: [{ group: 'checks', metrics: [WHOLE_RUN] }],
  });
  const [front, ui, ...workers] = await Promise.all([undefined, 'ui', 'store', 'store'].map((roles) => start(roles)));
  let [sent, isSending] = [0, true];
  const sending = (async () => {
    while (isSending) {
      const requests = Array.from({ length: 10 }, () => runOf(`run${sent}`, { answer: `said-${sent++}.` }).request());
      await post(front.url, Buffer.concat(requests));
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
  })();
  const stored = async () => (await get(ui.url, 'count?range=all')).runs;
  for (const at of [0, 1]) {
    const before = await stored();
    await eventually(async () => expect(await stored()).toBeGreaterThan(before));
    await workers[at].stop('SIGKILL');
    workers[at] = await start('store');
  }
  isSending = false;
  await sending;

  await countIs(ui.url, 'result=passed', sent);
  const counts = 'SELECT count() AS rows, uniqExact(run_id) AS runs FROM';
  for (const view of ['runs', 'verdicts'])
    expect(await clickhouse.sql(`${counts} ${view}`, options.database)).toEqual([{ rows: sent, runs: sent }]);
  expect([ui, ...workers].some(({ dataFolder }) => existsSync(dataFolder))).toBe(false);

  expect(await clickhouse.holds(options, 'said-7.')).toBe(true);
  const { stdout, stderr } = await aaa(['erase', '--trace', traceIdOf('run7')], { cwd: dirname(front.dataFolder) });
  expect(stdout, stderr).toContain('in 1 store');
  expect(await clickhouse.holds(options, 'said-7.')).toBe(false);
  await eventually(async () => expect(await front.status()).toMatchObject({ lag: 0, store: { runs: sent, lost: 0 } }));
});

test('aaa status tells of an outage although the server has nothing to write', async () => {
  const cwd = project({ evaluators: [CHECKS], store: { clickhouse: clickhouse.fresh() } });
  const server = await startServer(cwd);
  await eventually(async () => expect((await aaa(['status'], { cwd })).code).toBe(0));
  await clickhouse.restart({
    async whileDown() {
      const { code, stdout } = await aaa(['status'], { cwd });
      expect([code, stdout]).toEqual([
        1,
        expect.stringMatching(/Its pages cannot show runs: ClickHouse at .* cannot be reached/),
      ]);
    },
  });
  await eventually(async () => expect(await server.status()).not.toHaveProperty('storeProblem'));
});

test('a database that is emptied between two writes gets its runs again', async () => {
  const options = clickhouse.fresh();
  const server = await startServer(project({ evaluators: [CHECKS], store: { clickhouse: options } }));
  await server.send(recent([0, 1, 2].flatMap((n) => spansOf(n))));
  await countIs(server.url, 'group=checks', 3);
  await eventually(async () => expect(await server.status()).toMatchObject({ lag: 0 }));
  for (const table of ['offsets', 'entries', 'links', 'run_states', 'run_contents'])
    await clickhouse.sql(`TRUNCATE TABLE ${table}`, options.database);
  await server.send(recent(spansOf(3)));
  await countIs(server.url, 'group=checks', 4);
});

test('a server stops while ClickHouse is silent, and the next one stores what it had in hand', async () => {
  const options = clickhouse.fresh();
  const [sockets, line] = [[], { isSilent: false, swallowed: 0 }];
  const proxy = createServer((near) => {
    const far = connect(Number(new URL(options.url).port), '127.0.0.1');
    sockets.push(
      near.on('error', () => {}),
      far.on('error', () => {}),
    );
    near.on('data', (bytes) => (line.isSilent ? line.swallowed++ : far.write(bytes)));
    far.pipe(near);
  });
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    proxy.close();
  });
  const url = `http://127.0.0.1:${proxy.address().port}`;
  const cwd = project({ evaluators: [CHECKS], store: { clickhouse: { ...options, url } } });
  const server = await startServer(cwd);
  await server.send(recent(spansOf(0)));
  await countIs(server.url, 'group=checks', 1);
  line.isSilent = true;
  await server.send(recent(spansOf(1)));
  await eventually(() => expect(line.swallowed).toBeGreaterThan(0));
  const began = performance.now();
  await server.stop();
  // A request to ClickHouse gives up after 30 seconds.
  expect(performance.now() - began).toBeLessThan(25_000);
  line.isSilent = false;
  await countIs((await startServer(cwd)).url, 'group=checks', 2);
});
