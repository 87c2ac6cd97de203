// OAUTHBEARER on a real broker, which checks each token's signature, audience and expiry against an issuer on loopback.
import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { startKafka } from '../../scripts/stack/kafka.mjs';
import { freePort } from '../../scripts/stack/program.mjs';
import { Topic } from '../../src/log/log.js';
import { aaa, project } from '../support/command.js';
import { tempFolder } from '../support/temp.js';
import { eventually, openLog } from './support/kafka.js';
import { kafkaClient, post, workersOf } from './support/pipeline.js';
import { runOf, WHOLE_RUN } from './support/traffic.js';

const SECRET = 'hunter2 +/:%';
const LIFE_SECONDS = 8;
const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
const [port, issuerPort] = [await freePort(), await freePort()];
const issuerUrl = `http://127.0.0.1:${issuerPort}`;
const issuer = { issued: 0, isDown: false };
let plainBroker = '';

function tokenFor(aud, seconds = LIFE_SECONDS) {
  const iat = Math.ceil(Date.now() / 1000);
  const claims = { sub: 'aaa', iss: issuerUrl, aud, iat: iat - 1, exp: iat + seconds };
  const body = [{ alg: 'RS256', kid: 'one' }, claims].map((part) =>
    Buffer.from(JSON.stringify(part)).toString('base64url'),
  );
  return [...body, sign('sha256', Buffer.from(body.join('.')), privateKey).toString('base64url')].join('.');
}

function answerTo({ url, headers }, form) {
  if (url === '/keys') return [200, { keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'one', use: 'sig' }] }];
  if (url !== '/token') return [404, {}];
  if (issuer.isDown) return [503, {}];
  const [id, secret] = atob(headers.authorization.slice(6)).split(':').map(decodeURIComponent);
  if (id !== 'aaa' || secret !== SECRET || form.get('grant_type') !== 'client_credentials')
    return [401, { error: 'invalid_client', error_description: `${secret} is wrong` }];
  issuer.issued++;
  return [200, { access_token: tokenFor(form.get('audience')), expires_in: LIFE_SECONDS }];
}

const credentials = { tokenUrl: `${issuerUrl}/token`, clientId: 'aaa', clientSecret: SECRET, audience: 'kafka' };
const sectionWith = (sasl, prefix = 'aaa') => ({
  brokers: `127.0.0.1:${port}`,
  prefix,
  partitions: 2,
  sasl: { mechanism: 'oauthbearer', ...sasl },
});

beforeAll(async () => {
  const server = createServer(async (request, response) => {
    const [status, body] = answerTo(request, new URLSearchParams(await text(request)));
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(issuerPort, '127.0.0.1'), 'listening');
  const module = 'org.apache.kafka.common.security.oauthbearer';
  const kafka = await startKafka({
    listeners: { OAUTH: { port, protocol: 'SASL_PLAINTEXT' } },
    javaArgs: [`-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=${issuerUrl}/keys`],
    properties: {
      'sasl.enabled.mechanisms': 'OAUTHBEARER',
      'connections.max.reauth.ms': 3_600_000,
      'listener.name.oauth.oauthbearer.sasl.jaas.config': `${module}.OAuthBearerLoginModule required;`,
      'listener.name.oauth.oauthbearer.sasl.server.callback.handler.class': `${module}.OAuthBearerValidatorCallbackHandler`,
      'sasl.oauthbearer.jwks.endpoint.url': `${issuerUrl}/keys`,
      'sasl.oauthbearer.expected.audience': 'kafka',
      'sasl.oauthbearer.expected.issuer': issuerUrl,
      'sasl.oauthbearer.clock.skew.seconds': 0,
    },
  });
  plainBroker = kafka.broker;
  return async () => {
    await kafka.stop();
    server.close();
  };
});

test('a server outlasts its tokens and an outage of their issuer, and reads the source topics', async () => {
  const kafka = sectionWith({ ...credentials, extensions: { logicalCluster: 'one' } }, 'served');
  const config = { kafka, evaluators: [{ group: 'checks', metrics: [WHOLE_RUN] }] };
  const worker = await workersOf(config)('ingest,assemble,evaluate,export,store');
  const producer = await kafkaClient('producer', plainBroker);
  const [statuses, first, began] = [new Set(), issuer.issued, Date.now()];
  let sent = 0;
  await eventually(async () => {
    statuses.add(await post(worker.url, runOf(`posted ${sent++}`).request()));
    await producer.send({ topic: 'otlp_spans', messages: [{ value: runOf(`produced ${sent++}`).request() }] });
    expect(Date.now() - began).toBeGreaterThan(3 * LIFE_SECONDS * 1000);
  });
  expect([...statuses]).toEqual([200]);
  expect(issuer.issued - first).toBeLessThan(8);
  expect(worker.output()).not.toMatch(/Still trying|starts again/);

  issuer.isDown = true;
  await eventually(() => expect(worker.output()).toMatch(/no token to log in to Kafka with.*answered 503/));
  await producer.send({ topic: 'otlp_spans', messages: [{ value: runOf(`produced ${sent++}`).request() }] });
  issuer.isDown = false;
  await eventually(async () =>
    expect(await worker.status()).toMatchObject({ lag: 0, problems: {}, store: { runs: sent, verdicts: sent } }),
  );

  const cwd = project(config);
  expect(await aaa(['erase', '--user', 'nobody'], { cwd })).toMatchObject({ code: 0 });
  expect(await aaa(['set-aside'], { cwd })).toMatchObject({ code: 0 });
  expect((await aaa(['check'], { cwd })).stdout).toContain('1 broker answered. Its topics are in place.');
});

test('a token file is read again when its token expires', async () => {
  const tokenFile = join(tempFolder({ token: `\ufeff${tokenFor('kafka', 20)}\r\n` }), 'token');
  const expiry = Date.now() + 21_000;
  const log = await openLog(sectionWith({ tokenFile }));
  writeFileSync(tokenFile, tokenFor('kafka', 600));
  await eventually(() => expect(Date.now()).toBeGreaterThan(expiry));
  expect(await log.append(Topic.scores, [{ key: '', value: Buffer.from('later') }], 0)).toEqual([0]);
});

test('aaa check finds a token file beside the configuration, and creates no topic', async () => {
  const kafka = sectionWith({ tokenFile: 'token' }, 'unused');
  const folder = project({ kafka, evaluators: [] }, { token: tokenFor('kafka', 600) });
  const { code, stdout } = await aaa(['check', '--config', join(folder, 'aaa.yaml')]);
  expect([code, stdout]).toEqual([0, expect.stringContaining('The server will create')]);
  expect((await (await kafkaClient('admin', plainBroker)).listTopics()).join()).not.toContain('unused');
});

test.each([
  [
    'a wrong secret',
    { ...credentials, clientSecret: 'hunter2' },
    /401 \(invalid_client\).*Check clientId, clientSecret/,
  ],
  ['a wrong address', { ...credentials, tokenUrl: issuerUrl }, /404.*Check tokenUrl/],
  ['another audience', { ...credentials, audience: 'other' }, /refused the login.*invalid_token.*audience/],
  ['a missing file', { tokenFile: '/absent/token' }, /ENOENT.*kafka\.sasl\.tokenFile/],
])('%s is refused with the cause', async (_name, sasl, message) => {
  const error = await openLog(sectionWith(sasl)).catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(error.message).not.toMatch(/hunter2|eyJ/);
});
