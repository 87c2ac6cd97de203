// The Helm chart, installed through a real API server.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import { installValidators } from '../../scripts/stack/install.mjs';
import { startKubernetes } from './support/kubernetes.mjs';

const { helm } = await installValidators();
const { call, kubeconfig, stop } = await startKubernetes();
afterAll(stop);

const LEAST = { image: { repository: 'aaa-eval' }, config: { kafka: { brokers: ['kafka:9092'] } } };

/** A release in a namespace of its own, which admits only pods of the strictest security standard. */
async function release(name = 'aaa') {
  const namespace = randomUUID();
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await call('/api/v1/namespaces', { metadata: { name: namespace, labels } });
  const [core, apps] = ['/api/v1', '/apis/apps/v1'].map((group) => `${group}/namespaces/${namespace}`);
  const flags = ['--kubeconfig', kubeconfig, '--namespace', namespace, '--values', '-'];
  return {
    core,
    networking: `/apis/networking.k8s.io/v1/namespaces/${namespace}`,
    deploy(values = {}) {
      const input = JSON.stringify({ ...LEAST, ...values });
      execFileSync(helm, ['upgrade', '--install', name, 'deploy/helm/aaa-eval', ...flags], { input, stdio: 'pipe' });
    },
    async workloads() {
      const lists = await Promise.all(['deployments', 'statefulsets'].map((kind) => call(`${apps}/${kind}`)));
      return lists.flatMap(({ items }) => items);
    },
  };
}

test.each(['aaa', '2027', 'evals.production', 'a-release-with-the-longest-name-that-helm-will-accept'])(
  'the release %s installs, and its pods are admitted',
  async (name) => {
    const { core, deploy, workloads } = await release(name);
    deploy({ secrets: { env: ['keys'], tls: 'ca' }, files: { 'tone.ts': 'export default {};\n' } });
    const all = await workloads();
    expect(all).toHaveLength(4);
    for (const { metadata, spec } of all) {
      const claims = (spec.volumeClaimTemplates ?? []).map(({ metadata: { name } }) => ({ name, emptyDir: {} }));
      const pod = { ...spec.template.spec, volumes: [...spec.template.spec.volumes, ...claims] };
      await call(`${core}/pods`, { metadata: { ...spec.template.metadata, name: metadata.name }, spec: pod });
    }
    expect((await call(`${core}/pods`)).items).toHaveLength(4);
  },
);

test('an upgrade keeps the tokens, and replaces the pods only if the configuration changed', async () => {
  const { core, deploy, workloads } = await release();
  const generations = async () => (await workloads()).map(({ metadata }) => metadata.generation);
  deploy();
  const { data: tokens } = await call(`${core}/secrets/aaa`);
  expect(new Set(Object.values(tokens)).size).toBe(5);

  deploy();
  expect(await generations()).toEqual([1, 1, 1, 1]);
  deploy({ config: { ...LEAST.config, assembly: { quiet: '30s' } } });
  expect(await generations()).toEqual([2, 2, 2, 2]);
  expect((await call(`${core}/secrets/aaa`)).data).toEqual(tokens);
});

test('a platform team places and exposes a release on ClickHouse, which was on SQLite before', async () => {
  const { core, networking, deploy, workloads } = await release();
  const inZone = { key: 'zone', operator: 'In', values: ['a'] };
  const affinity = {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions: [inZone] }] },
    },
  };
  const controller = { namespaceSelector: { matchLabels: { name: 'edge' } } };
  deploy();
  deploy({
    config: { ...LEAST.config, store: { clickhouse: { url: 'http://clickhouse:8123' } } },
    store: { replicas: 3 },
    ui: { replicas: 2, affinity: {}, nodeSelector: { pool: 'web' } },
    serviceAccount: { create: true, annotations: { role: 'evals' } },
    commonLabels: { team: 'ml', centre: 42, 'app.kubernetes.io/name': 'other' },
    podLabels: { tier: 'back' },
    affinity,
    topologySpreadConstraints: [{ maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' }],
    extraVolumes: [{ name: 'kafka', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } }],
    extraVolumeMounts: [{ name: 'kafka', mountPath: '/etc/aaa/kafka' }],
    ingress: { enabled: true, className: 'edge', host: 'aaa.example.com', ingestHost: 'otlp.example.com' },
    networkPolicy: { enabled: true, senders: [], readers: [controller], egress: [{ ports: [{ port: 9092 }] }] },
  });

  const byName = (items) => Object.fromEntries(items.map(({ metadata, spec }) => [metadata.name, spec]));
  const all = byName(await workloads());
  expect(await workloads()).toHaveLength(5);
  expect([all['aaa-store'].replicas, all['aaa-ui'].replicas]).toEqual([3, 2]);
  for (const [name, { selector, template }] of Object.entries(all)) {
    const { metadata, spec } = await call(`${core}/pods`, { ...template, metadata: { ...template.metadata, name } });
    expect(metadata.labels).toMatchObject({
      team: 'ml',
      centre: '42',
      tier: 'back',
      'app.kubernetes.io/name': 'aaa-eval',
    });
    expect(spec).toMatchObject({ serviceAccountName: 'aaa', topologySpreadConstraints: [{ labelSelector: selector }] });
    expect([spec.affinity, spec.nodeSelector]).toEqual(
      name === 'aaa-ui' ? [undefined, { pool: 'web' }] : [affinity, undefined],
    );
    expect(spec.containers[0].volumeMounts.map((mount) => mount.name)).toEqual(['config', 'tmp', 'kafka']);
  }
  expect((await call(`${core}/serviceaccounts/aaa`)).metadata).toMatchObject({
    annotations: { role: 'evals' },
    labels: { team: 'ml' },
  });

  const { rules } = (await call(`${networking}/ingresses/aaa`)).spec;
  expect(
    rules.flatMap(({ host, http }) => http.paths.map(({ path, backend }) => `${host}${path} ${backend.service.name}`)),
  ).toEqual(['aaa.example.com/ aaa-ui', 'otlp.example.com/v1 aaa-ingest', 'otlp.example.com/api/scores aaa-ingest']);
  expect((await call(`${core}/configmaps/aaa`)).data['aaa.yaml']).toContain('url: http://aaa.example.com');
  const policies = byName((await call(`${networking}/networkpolicies`)).items);
  expect([policies['aaa-all'].ingress, policies['aaa-ingest'].ingress]).toEqual([undefined, undefined]);
  expect(policies['aaa-all']).toMatchObject({
    policyTypes: ['Ingress', 'Egress'],
    egress: [{}, { ports: [{ port: 9092 }] }],
  });
  expect(policies['aaa-ui'].ingress).toMatchObject([{ from: [controller] }]);
  expect(all['aaa-ui'].template.metadata.labels).toMatchObject(policies['aaa-ui'].podSelector.matchLabels);
});
