import { expect, test } from 'vitest';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { scriptedServer } from '../llm/scripted-server.js';
import { runs } from '../support/judge.js';
import { recent } from '../support/spans.js';
import { eventually, ownTopics } from './support/kafka.js';
import { post, workersOf } from './support/pipeline.js';

const release = (version, count, options) =>
  recent(runs(count, { prefix: `${version}-`, ...options })).map((span) => ({
    ...span,
    resource: { ...span.resource, 'service.version': version },
  }));

test('an alert comes once and ends once, with two stores, and when a new and empty one takes over', async () => {
  const hook = await scriptedServer(() => ({ status: 200, text: 'ok' }));
  const alerts = [{ score: 'outcome_is', below: 0.9, by: 'version', every: '20ms', webhook: hook.url }];
  const start = workersOf({ kafka: ownTopics(), evaluators: [{ metrics: ['outcomeIs'] }], alerts });
  const [front, ...stores] = await Promise.all([start('ingest,assemble,evaluate'), start('store'), start('store')]);
  const status = async (worker) => (await fetch(`${worker.url}/api/status`)).json();
  const send = async (spans) => expect(await post(front.url, encodeSpans(spans))).toBe(200);
  await send(release('1', 1500));
  await send(release('2', 25, { status: { code: 2, message: 'Down.' } }));
  await eventually(async () => expect(await status(front)).toMatchObject({ lag: 0, alerts: { firing: 1, sent: 1 } }));

  await Promise.all(stores.map((store) => store.stop('SIGKILL')));
  const heir = await start('store');
  await eventually(async () => expect((await (await fetch(`${heir.url}/api/count?range=all`)).json()).runs).toBe(1525));
  await send(release('2', 500, { prefix: 'mended' }));
  await eventually(async () => expect((await status(front)).alerts).toMatchObject({ firing: 0, unsent: 0 }));
  expect(hook.requests.map(({ body }) => [body.state, body.value, body.figures.mean > 0.9])).toEqual([
    ['firing', '2', false],
    ['resolved', '2', true],
  ]);
});
