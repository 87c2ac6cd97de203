import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { agentSpan, counted } from '../support/spans.js';
import { passes } from '../support/versions.js';

const READ_TOKEN = 'a-token-for-reading-0123456789';
const { args, metrics } = parse(readFileSync('deploy/canary/analysis-template.yaml', 'utf8')).spec;

function runsOf(version, rate, [first, end]) {
  const resource = { 'service.name': 'shop', 'service.version': version };
  return Array.from({ length: end - first }, (_, at) => first + at).flatMap((n) => {
    const answer = passes(n, rate) ? 'refunded' : 'sorry';
    return counted([
      agentSpan('agent', null, { trace: `${version}-${n}`, from: n, to: n + 5, input: 'hi', answer, resource }),
    ]);
  });
}

test("the canary template's request and the command follow a server as runs come in", async () => {
  const cwd = project({
    evaluators: [{ metrics: [{ contains: 'refunded' }] }],
    token: 'a-token-for-sending-0123456789',
    readToken: READ_TOKEN,
  });
  const server = await startServer(cwd);
  const send = (spans) =>
    server.post('/v1/traces', encodeSpans(spans), { authorization: 'Bearer a-token-for-sending-0123456789' });
  const defaults = Object.fromEntries(args.map(({ name, value }) => [name, value]));
  function ask(given) {
    const values = {
      ...defaults,
      url: server.url,
      token: READ_TOKEN,
      service: 'shop',
      stable: 'v1',
      canary: 'v2',
      ...given,
    };
    const filled = (text) => text.replace(/{{args\.(\w+)}}/g, (_, name) => values[name]);
    const { url, headers } = metrics[0].provider.web;
    return fetch(filled(url), { headers: headers.map(({ key, value }) => [key, filled(value)]) });
  }
  const answer = async (given) => (await ask(given)).json();

  await send(runsOf('v1', 0.9, [0, 50]));
  await eventually(async () => expect((await answer()).message).toMatch(/No stored run has the version "v2"/));
  await send(runsOf('v2', 0.7, [0, 50]));
  await eventually(async () =>
    expect(await answer()).toMatchObject({ verdict: 'undecided', scores: [{ b: { scored: 50 } }] }),
  );
  await send([...runsOf('v1', 0.9, [50, 300]), ...runsOf('v2', 0.7, [50, 300])]);
  await eventually(async () =>
    expect((await answer()).scores).toMatchObject([{ a: { scored: 300 }, b: { scored: 300 } }]),
  );

  const { verdict, scores } = await answer();
  expect(metrics[0].failureCondition).toBe(`result == "${verdict}"`);
  expect(metrics[0].successCondition).toBe(`result == "${(await answer({ stable: 'v2', canary: 'v1' })).verdict}"`);
  const command = await aaa(['compare', '--data', '.aaa', '--by', 'version', 'v1', 'v2', '--json'], { cwd });
  expect([command.code, command.lines]).toMatchObject([1, scores]);

  expect((await answer({ service: 'shpo' })).verdict).toBe('undecided');
  const refused = [
    { token: 'wrong' },
    { canary: '' },
    { stable: '', canary: '' },
    { margin: '2' },
    { margin: '1&result=passed' },
  ];
  expect(await Promise.all(refused.map(async (given) => (await ask(given)).status))).toEqual([401, 400, 400, 400, 400]);
});
