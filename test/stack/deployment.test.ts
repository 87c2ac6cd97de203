// No container is run here. The files are checked by their own tools, and the commands in them run as plain processes.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, inject, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { startAaa } from '../../scripts/stack/aaa.mjs';
import { startClickHouse } from '../../scripts/stack/clickhouse.mjs';
import { installValidators, VERSIONS } from '../../scripts/stack/install.mjs';
import { scratchFolder } from '../../scripts/stack/program.mjs';
import { traceIdOf } from '../support/spans.js';
import { tempFolder } from '../support/temp.js';
import { otlpBackend } from './support/backend.js';
import { eventually, ownTopics } from './support/kafka.js';
import { during, kafkaClient, post } from './support/pipeline.js';
import { runOf } from './support/traffic.js';

const { helm, compose } = await installValidators();
const SECRETS = { AAA_READ_TOKEN: 'to-view', LANGFUSE_SECRET: 'ab'.repeat(32), CLICKHOUSE_PASSWORD: 'to-store' };
const run = (command, args, cwd, env = SECRETS) =>
  execFileSync(command, args, { cwd, env: { ...process.env, ...env }, encoding: 'utf8', stdio: 'pipe' });

const { folder: root, remove } = scratchFolder('image');
const dockerfile = readFileSync('deploy/Dockerfile', 'utf8');
const argumentsOf = (instruction) =>
  [...dockerfile.matchAll(new RegExp(`^${instruction} (.*)`, 'gm'))].map(([, rest]) => rest);

/** A command of a container, with its paths under `root`, and loopback for its network. */
const native = (args) =>
  args.map((arg) =>
    arg
      .replace(/(^|=)\/(app|data)/, `$1${root}/$2`)
      .replace('kafka:19092', inject('broker'))
      .replace('0.0.0.0', '127.0.0.1'),
  );

const startContainer = (args, env) =>
  during(startAaa({ command: native(JSON.parse(argumentsOf('ENTRYPOINT')[0])), args: native(args), env }));

async function runsAt({ url }, token) {
  const response = await fetch(`${url}/api/runs?range=all`, { headers: { authorization: `Bearer ${token}` } });
  return response.text();
}

/** Follows the Dockerfile. The packages that are already installed stand in for the download of `npm ci`. */
beforeAll(() => {
  const [build, app] = [join(root, 'build'), join(root, 'app')];
  for (const folder of [build, app]) mkdirSync(folder);
  const copies = argumentsOf('COPY').map((line) => line.split(' '));
  for (const paths of copies.filter(([first]) => !first.startsWith('--from'))) {
    for (const path of paths.slice(0, -1)) cpSync(path, join(build, path), { recursive: true });
  }
  run('cp', ['-a', 'node_modules', build]);
  for (const line of argumentsOf('RUN').filter((each) => each.startsWith('npm '))) {
    run('sh', ['-c', line.replace('npm ci', 'npm run prepare')], build);
  }
  for (const [, from, to] of copies.filter(([first]) => first.startsWith('--from'))) {
    renameSync(from.replace('/app', build), join(app, to));
  }
  return remove;
});

test('the image starts by itself with no development package, and not as root', async () => {
  expect(existsSync(join(root, 'app/node_modules/esbuild'))).toBe(false);
  expect(argumentsOf('USER')).toEqual(['1000:1000']);
  const server = await startContainer(JSON.parse(argumentsOf('CMD')[0]), { AAA_TOKEN: 'token' });
  const [node, ...check] = JSON.parse(argumentsOf('HEALTHCHECK')[0].replace(/.* CMD /, ''));
  const probe = () =>
    run(
      node,
      check.map((arg) => arg.replace('http://127.0.0.1:4318', server.url)),
    );
  expect(probe).not.toThrow();
  expect(await server.stop('SIGTERM')).toBe(0);
});

describe('docker-compose.yml', () => {
  const { services } = JSON.parse(run(compose, ['--profile', '*', 'config', '--format', 'json']));

  test.each(Object.entries(services))('%s is pinned, checked, and published on loopback alone', (_name, service) => {
    const { image, build, healthcheck, ports = [], volumes = [] } = service;
    const recipe = build ? readFileSync(join(build.context, build.dockerfile), 'utf8') : `FROM ${image}`;
    for (const [, base] of recipe.matchAll(/^FROM (\S+)/gm)) expect(base).toMatch(/:(\d+\.\d+|RELEASE\.\d)/);
    expect(healthcheck !== undefined || recipe.includes('HEALTHCHECK')).toBe(true);
    expect(ports.filter((port) => port.host_ip !== '127.0.0.1')).toEqual([]);
    expect(volumes.filter(({ type, source }) => type === 'bind' && !existsSync(source))).toEqual([]);
  });

  test('has no token or password of its own', () => {
    const config = (env) =>
      run(compose, ['--env-file', '/dev/null', '--profile', 'langfuse', 'config', '--format', 'json'], undefined, env);
    expect(() => config({ AAA_READ_TOKEN: '' })).toThrow('AAA_READ_TOKEN');
    const secrets = Object.values(services)
      .flatMap(({ environment = {} }) => Object.entries(environment))
      .filter(([name, value]) => /(TOKEN|SECRET|PASSWORD|SALT|AUTH|(?<!PUBLIC)_KEY)$/.test(name) && value !== '');
    expect(secrets.length).toBeGreaterThan(10);
    expect(secrets.filter(([, value]) => !Object.values(SECRETS).some((own) => value.includes(own)))).toEqual([]);

    const database = JSON.parse(config({ AAA_READ_TOKEN: 'to-view', LANGFUSE_SECRET: '' })).services[
      'langfuse-postgres'
    ];
    const [shell, ...args] = database.entrypoint.map((arg) => arg.replaceAll('$$', '$'));
    expect(() => run(shell, args, undefined, database.environment)).toThrow('Set LANGFUSE_SECRET to');
  });

  test('names the versions that are tested here, and starts Langfuse only when asked', () => {
    expect(services.kafka.image).toBe(`apache/kafka:${VERSIONS.kafka}`);
    expect(readFileSync('collector/Dockerfile', 'utf8')).toContain(`builder@${VERSIONS.builder}`);
    const byDefault = run(compose, ['config', '--services']).trim().split('\n').sort();
    expect(byDefault).toEqual(['agent', 'collector', 'evaluator', 'jaeger', 'kafka', 'store']);
  });

  test('has commands that score a run, store it, and send it to both backends', async () => {
    cpSync('deploy/compose', join(root, 'app/config'), { recursive: true });
    const [collector, langfuse] = [await otlpBackend(), await otlpBackend()];
    const urls = { COLLECTOR_URL: collector.url, LANGFUSE_BASE_URL: langfuse.url };
    const start = (name) => startContainer(services[name].command, { ...services[name].environment, ...urls });
    const [store] = await Promise.all(['store', 'evaluator', 'langfuse-exporter'].map(start));
    await (await kafkaClient('producer')).send({ topic: 'otlp_spans', messages: [{ value: runOf('run').request() }] });

    await eventually(async () => expect((await store.status()).store).toMatchObject({ runs: 1, verdicts: 4 }));
    await eventually(() => expect([collector.scores().length, langfuse.scores().length]).toEqual([4, 4]));
    await eventually(() => expect([langfuse.received.length, langfuse.langfuseScores.size]).toEqual([8, 4]));
    const { LANGFUSE_INIT_PROJECT_PUBLIC_KEY: user, LANGFUSE_INIT_PROJECT_SECRET_KEY: key } =
      services.langfuse.environment;
    expect(langfuse.received[0].headers.authorization).toBe(`Basic ${btoa(`${user}:${key}`)}`);
  });
});

describe('the ClickHouse profile', () => {
  const { services } = JSON.parse(run(compose, ['--profile', 'clickhouse', 'config', '--format', 'json']));

  test('starts no ClickHouse without a password', () => {
    const [shell, ...args] = services.clickhouse.entrypoint.map((arg) => arg.replaceAll('$$', '$'));
    expect(() => run(shell, args, undefined, { CLICKHOUSE_PASSWORD: '' })).toThrow('CLICKHOUSE_PASSWORD: Set it to');
  });

  test('has commands that store a run with two workers, and show it', async () => {
    cpSync('deploy/compose', join(root, 'app/config'), { recursive: true });
    const [clickhouse, collector] = [await during(startClickHouse()), await otlpBackend()];
    const urls = { COLLECTOR_URL: collector.url, CLICKHOUSE_URL: clickhouse.url };
    const start = (name) => startContainer(services[name].command, { ...services[name].environment, ...urls });
    const [ui, evaluator] = await Promise.all(
      ['clickhouse-ui', 'evaluator', 'clickhouse-store', 'clickhouse-store'].map(start),
    );
    expect(await post(evaluator.url, runOf('in ClickHouse').request())).toBe(200);
    const traceId = traceIdOf('in ClickHouse');
    await eventually(async () => expect(await runsAt(ui, SECRETS.AAA_READ_TOKEN)).toContain(traceId));
  });
});

describe('the Helm chart', () => {
  const CHART = 'deploy/helm/aaa-eval';
  const valuesFile = (values) => join(tempFolder({ 'values.yaml': stringify(values) }), 'values.yaml');
  const render = (values) =>
    parseAllDocuments(run(helm, ['template', 'test', CHART, '--values', valuesFile(values)])).map((each) =>
      each.toJS(),
    );
  const least = { image: { repository: 'aaa-eval' }, config: { kafka: { brokers: ['kafka:9092'] } } };
  const podsOf = (objects) => objects.flatMap((object) => object?.spec?.template ?? []);

  test('passes lint, and says what it cannot do without', () => {
    expect(run(helm, ['lint', '--strict', CHART, '--values', valuesFile(least)])).toContain('0 chart(s) failed');
    expect(() => render({ image: least.image })).toThrow('Set config.kafka.brokers');
    expect(() => render({ config: least.config })).toThrow('Set image.repository');
    expect(() => render({ ...least, image: { ...least.image, tag: 20270102 } })).toThrow('Put image.tag in quotes');
  });

  test('gives every pod probes, limits and its secrets, and every service a pod', () => {
    const objects = render({ ...least, secrets: { token: 'our-token', env: ['our-keys'], tls: 'our-ca' } });
    expect(objects.filter((object) => object?.kind === 'Secret')).toEqual([]);
    expect(podsOf(objects)).toHaveLength(4);
    for (const { spec } of podsOf(objects)) {
      for (const { name, valueFrom } of spec.containers[0].env) {
        expect(valueFrom.secretKeyRef).toMatchObject({ name: 'our-token', key: name });
      }
      expect(spec.volumes).toContainEqual({ name: 'tls', secret: { secretName: 'our-ca' } });
      expect(spec.containers[0]).toMatchObject({
        envFrom: [{ secretRef: { name: 'our-keys' } }],
        livenessProbe: { httpGet: { path: '/healthz' } },
        readinessProbe: { httpGet: { path: '/readyz' } },
        resources: { limits: { memory: expect.any(String) } },
      });
    }
    for (const { spec } of objects.filter((object) => object?.kind === 'Service')) {
      expect(podsOf(objects).map(({ metadata }) => metadata.labels)).toContainEqual(
        expect.objectContaining(spec.selector),
      );
    }
  });

  test('gives a pod only the tokens of its roles, and Prometheus the one that cannot read', () => {
    const objects = render({ ...least, podMonitor: { enabled: true } });
    const tokens = podsOf(objects).map(({ metadata, spec }) => [
      metadata.labels['app.kubernetes.io/component'],
      spec.containers[0].env.map(({ name }) => name),
    ]);
    expect(Object.fromEntries(tokens)).toEqual({
      ingest: ['AAA_METRICS_TOKEN', 'AAA_TOKEN'],
      assemble: ['AAA_METRICS_TOKEN'],
      evaluate: ['AAA_METRICS_TOKEN'],
      store: ['AAA_METRICS_TOKEN', 'AAA_READ_TOKEN', 'AAA_REVIEW_TOKEN', 'AAA_ADMIN_TOKEN'],
    });
    const [endpoint] = objects.find((object) => object?.kind === 'PodMonitor').spec.podMetricsEndpoints;
    expect(endpoint.authorization.credentials).toEqual({ name: 'test-aaa', key: 'AAA_METRICS_TOKEN' });
  });

  test.each([
    [{ replicaCount: 2 }, 'replicaCount'],
    [{ store: { storageclass: 'fast' } }, 'storageclass'],
    [{ workers: { evaluate: { replica: 2 } } }, 'replica'],
    [{ workers: { more: { replicas: 2 } } }, 'roles'],
    [{ networkPolicy: { senders: [{ podselector: {} }] } }, 'podselector'],
    [{ store: { replicas: 2 } }, 'need ClickHouse'],
    [{ ui: { replicas: 2 } }, 'need ClickHouse'],
    [{ ingress: { enabled: true } }, 'Set ingress.host'],
  ])('refuses %j', (values, words) => {
    expect(() => render({ ...least, ...values })).toThrow(words);
  });

  test('warns of a volume that nothing keeps from filling up, and sets no retention unasked', () => {
    const notes = (retention) => {
      const file = valuesFile({ ...least, config: { ...least.config, retention } });
      return run(helm, ['install', 'test', CHART, '--dry-run=client', '--values', file]).split('NOTES:')[1];
    };
    for (const retention of [undefined, { maxAge: '30d' }])
      expect(notes(retention)).toMatch(/WARNING: .*50Gi can fill up.*config\.retention\.maxSize/);
    expect(notes({ maxSize: '15GiB' })).not.toContain('WARNING');
    expect(render(least).find((object) => object?.kind === 'ConfigMap').data['aaa.yaml']).not.toContain('retention');
  });

  test.each(['SQLite', 'ClickHouse'])(
    'renders pods whose commands and files score a run together, on %s',
    async (kind) => {
      const kafka = ownTopics();
      const store = kind === 'ClickHouse' ? { clickhouse: { url: (await during(startClickHouse())).url } } : undefined;
      const files = {
        'done.ts': "import { contains } from 'aaa-eval';\nexport default contains({ value: 'done' });\n",
      };
      const evaluators = [{ group: 'own', metrics: [{ module: './done.ts' }] }];
      const objects = render({ ...least, files, config: { kafka, evaluators, store } });
      const dataOf = (kind) => objects.find((object) => object?.kind === kind).data;
      mkdirSync(join(root, 'app/config'), { recursive: true });
      for (const [name, text] of Object.entries(dataOf('ConfigMap')))
        writeFileSync(join(root, 'app/config', name), text);

      const start = ({ args, env }) =>
        startContainer(args, Object.fromEntries(env.map(({ name }) => [name, atob(dataOf('Secret')[name])])));
      const containers = podsOf(objects).map(({ spec }) => spec.containers[0]);
      const pod = (await Promise.all(containers.map(start)))[
        podsOf(objects).findIndex(({ metadata }) => metadata.labels['aaa-eval/ui'])
      ];
      const messages = [{ value: runOf('run').request() }];
      await (await kafkaClient('producer')).send({ topic: kafka.source.spans, messages });
      await eventually(async () =>
        expect(await pod.status()).toMatchObject({ store: { runs: 1 }, groups: { own: { verdicts: { passed: 1 } } } }),
      );
      expect(await runsAt(pod, atob(dataOf('Secret').AAA_READ_TOKEN))).toContain(traceIdOf('run'));
    },
  );
});
