import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAaa } from '../../scripts/stack/aaa.mjs';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { aaa, project } from '../support/command.js';
import { idsOf, personalRun, personalTexts, QUOTING_MODULE, secretOf } from '../support/personal.js';
import { filesWith } from '../support/stored.js';
import { eventually, ownTopics } from './support/kafka.js';
import { during, post } from './support/pipeline.js';

test('an erasure reaches running, stopped and future stores, and nothing is exported from before it', async () => {
  const kafka = ownTopics();
  const evaluators = [{ group: 'checks', metrics: [{ module: './quoting.mjs' }] }];
  const sinks = [{ jsonl: { path: 'scores.jsonl' } }];
  const cwd = project({ kafka, evaluators, sinks }, { 'quoting.mjs': QUOTING_MODULE });
  const serve = (data, roles) => [
    'serve',
    '--config',
    join(cwd, 'aaa.yaml'),
    '--data',
    join(cwd, data),
    '--roles',
    roles,
  ];
  const start = (data, roles = 'store') => during(startAaa({ args: serve(data, roles) }));
  const holds = (store, count) =>
    eventually(async () => expect((await store.status()).store).toMatchObject({ runs: count, verdicts: count }));
  const leaks = (data) => personalTexts('ann').flatMap((text) => filesWith(join(cwd, data), text));
  const erase = (...more) => aaa(['erase', '--user', idsOf('ann').user, '--json', ...more], { cwd });
  expect(await erase()).toMatchObject({ code: 2, stderr: expect.stringContaining('Kafka has no topic') });

  const first = await start('first', 'ingest,assemble,evaluate,store');
  const second = await start('second');
  const [lateChild, ...open] = personalRun('ann', 'open');
  const early = [...personalRun('ann', 'done'), ...personalRun('bob', 'other'), ...open];
  expect(await post(first.url, encodeSpans(early))).toBe(200);
  await Promise.all([holds(first, 2), holds(second, 2)]);
  expect((await aaa([...serve('first', 'store'), '--port', '0'])).stderr).toContain('Another "aaa serve"');
  expect((await erase('--data', 'first')).stderr).toContain('Erase with --kafka');
  await second.stop('SIGTERM');

  expect(await erase()).toMatchObject({ code: 2, stderr: expect.stringMatching(/1 store.*is stopped/) });
  expect(leaks('first')).toEqual([]);
  expect(leaks('second')).not.toEqual([]);

  const restarted = await start('second');
  expect(leaks('second')).toEqual([]);
  expect(await post(first.url, encodeSpans([...early, lateChild]))).toBe(200);
  const third = await start('third', 'store,export');
  await Promise.all([first, restarted, third].map((store) => holds(store, 3)));
  await eventually(async () => expect((await third.status()).lag).toBe(0));
  expect(['first', 'second', 'third'].flatMap(leaks)).toEqual([]);
  const exported = readFileSync(join(cwd, 'scores.jsonl'), 'utf8');
  expect([exported.includes(secretOf('ann')), exported.includes(secretOf('bob'))]).toEqual([false, true]);

  const { code, lines } = await erase();
  expect([code, lines[0].stores.length]).toEqual([0, 3]);
  expect(lines[0].remains[0]).toMatch(
    new RegExp(`${kafka.prefix}.telemetry.*${kafka.prefix}.feedback.*${kafka.source.spans}.*7 days`),
  );

  expect(await post(first.url, encodeSpans(personalRun('ann', 'new')))).toBe(200);
  await holds(first, 4);
  const stored = (await aaa(['runs', '--data', 'first', '--json'], { cwd })).lines;
  expect(stored.map(({ input }) => input).sort()).toEqual([secretOf('ann'), secretOf('bob'), null, null]);
});
