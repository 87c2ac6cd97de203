import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { installPrometheus } from '../../scripts/stack/install.mjs';
import { startKafka } from '../../scripts/stack/kafka.mjs';
import { answers, freePort, startProgram } from '../../scripts/stack/program.mjs';
import { otlpBackend } from '../support/backend.js';
import { aaa, project } from '../support/command.js';
import { tempFolder } from '../support/temp.js';
import { eventually, ownTopics } from './support/kafka.js';
import { during, kafkaClient, post, workersOf } from './support/pipeline.js';
import { runOf, WHOLE_RUN } from './support/traffic.js';

const { prometheus, promtool } = await installPrometheus();
const evaluators = [{ group: 'checks', metrics: [WHOLE_RUN] }];

async function startPrometheus(workers, token) {
  const config = parse(readFileSync('deploy/monitoring/prometheus.yml', 'utf8'));
  Object.assign(config, { global: { scrape_interval: '2s' }, rule_files: [resolve('deploy/monitoring/alerts.yml')] });
  Object.assign(config.scrape_configs[0], {
    static_configs: [{ targets: workers.map(({ url }) => new URL(url).host) }],
    authorization: { credentials_file: 'token' },
  });
  const folder = tempFolder({ 'prometheus.yml': stringify(config), token });
  const address = `127.0.0.1:${await freePort()}`;
  const args = [
    `--config.file=${join(folder, 'prometheus.yml')}`,
    `--storage.tsdb.path=${folder}/data`,
    `--web.listen-address=${address}`,
  ];
  await during(
    startProgram({
      name: 'prometheus',
      command: prometheus,
      args,
      folder,
      ready: () => answers(`http://${address}/-/ready`),
    }),
  );
  return async (query) => {
    const { data, error } = await (
      await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)
    ).json();
    expect(error, query).toBeUndefined();
    return data.result.map(({ value }) => Number(value[1]));
  };
}

test('Prometheus scrapes two workers with its token, and every panel has data', async () => {
  const kafka = ownTopics();
  const config = { kafka, metricsToken: 'to-scrape', sinks: [{ jsonl: { path: 'scores.jsonl' } }] };
  const start = workersOf({ ...config, evaluators: [{ ...evaluators[0], maxCostPerDay: 5 }] });
  // Only a worker with a data folder has the series of its disk.
  const workers = await Promise.all([start('ingest,assemble,evaluate,export,store'), start()]);
  const query = await startPrometheus(workers, 'to-scrape');
  const messages = ['a', 'b', 'c'].map((trace) => ({ value: runOf(trace).request() }));
  await (await kafkaClient('producer')).send({ topic: kafka.source.spans, messages });

  await eventually(async () => expect(await query('aaa_verdicts_total{result="passed"}')).toEqual([3, 3]));
  const variables = { pipeline: kafka.prefix, group: '.*', window: '1h', __range: '1h', __rate_interval: '5m' };
  const { panels } = JSON.parse(readFileSync('deploy/monitoring/dashboard.json', 'utf8'));
  for (const { expr } of panels.flatMap(({ targets }) => targets)) {
    await eventually(async () =>
      expect(await query(expr.replace(/\$(\w+)/g, (_, name) => variables[name])), expr).not.toEqual([]),
    );
  }

  // The workers' configurations are compared only once their groups have settled.
  const input = await eventually(async () => {
    const response = await fetch(`${workers[0].url}/metrics`, { headers: { authorization: 'Bearer to-scrape' } });
    const text = await response.text();
    for (const name of readFileSync('deploy/monitoring/alerts.yml', 'utf8').match(/(?<!:)aaa_\w+\b(?!\*)/g)) {
      expect(text).toContain(`\n${name}{`);
    }
    return text;
  });
  expect(spawnSync(promtool, ['check', 'metrics'], { input, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stderr: '',
  });
});

test('on Kafka, records are listed, and two replays at once send each of them once', async () => {
  const picky = { status: 400 };
  const [backend, easy] = [await otlpBackend({ answer: () => picky }), await otlpBackend()];
  const sinks = [backend, easy].map(({ url }) => ({ otlp: { endpoint: url, logs: false } }));
  const config = { kafka: ownTopics(), evaluators, sinks };
  const run = (...args) => aaa(['set-aside', ...args], { cwd: project(config) });
  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining('Kafka has no topic') });
  const worker = await workersOf(config)();
  const messages = [...['a', 'b', 'c', 'd'].map((trace) => runOf(trace).request()), 'not otlp'].map((value) => ({
    value,
  }));
  await (await kafkaClient('producer')).send({ topic: config.kafka.source.spans, messages });
  await eventually(async () => expect(await worker.status()).toMatchObject({ setAside: 5, lag: 0 }));
  expect((await run('--json')).lines).toHaveLength(5);

  picky.status = 200;
  await Promise.all([run('replay'), run('replay', '--url', worker.url)]);

  const idsIn = ({ spans }) => spans.map(({ spanId }) => spanId).sort();
  expect(idsIn(easy)).toHaveLength(4);
  expect(idsIn(backend)).toEqual(idsIn(easy));
  const { lines } = await run('--json');
  expect(lines).toMatchObject([{ group: 'ingest', replayable: false }]);
  expect((await run('show', lines[0].id)).stdout).toBe('not otlp');
  expect((await worker.status()).groups.checks.seen).toBe(4);
});

test('a worker is not ready while Kafka is down, says so to Prometheus, and recovers with it', async () => {
  const broker = await during(startKafka());
  const { url } = await workersOf({ kafka: { brokers: broker.broker, partitions: 1 }, evaluators })();

  const whileDown = async () => {
    await eventually(async () => expect((await (await fetch(`${url}/readyz`)).json()).failing).toContain('log'));
    expect(await answers(`${url}/healthz`)).toBe(true);
    expect(await (await fetch(`${url}/metrics`)).text()).toContain('aaa_process_ready{pipeline="aaa"} 0');
    expect(await post(url, runOf('a').request())).toBe(503);
  };

  await broker.restart({ whileDown });
  await eventually(async () => expect(await answers(`${url}/readyz`)).toBe(true));
});
