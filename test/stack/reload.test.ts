import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { otlpBackend } from './support/backend.js';
import { eventually, openLog, ownTopics } from './support/kafka.js';
import { kafkaClient, post, scoresOn, workersOf } from './support/pipeline.js';
import { runOf, WHOLE_RUN } from './support/traffic.js';

test('two workers reload one after the other under traffic, and each run is scored and sent once', async () => {
  const kafka = ownTopics();
  const backends = [await otlpBackend(), await otlpBackend(), await otlpBackend()];
  const configAt = (step) => ({
    kafka,
    dimensions: [`key${step}`],
    evaluators: [
      { group: 'checks', metrics: [WHOLE_RUN], concurrency: step + 1 },
      ...(step === 1 ? [{ group: 'passing', metrics: ['noToolErrors'] }] : []),
    ],
    sinks: [
      { otlp: { endpoint: backends[step].url, logs: false } },
      { jsonl: { path: `${step}.jsonl`, name: 'file' } },
    ],
  });
  const start = workersOf(configAt(0));
  const workers = [await start(), await start()];
  const folder = dirname(workers[0].dataFolder);
  const producer = await kafkaClient('producer');
  const statuses = new Set();
  let [sent, isSending] = [0, true];
  const sending = (async () => {
    while (isSending) {
      statuses.add(await post(workers[sent % 4 ? 0 : 1].url, runOf(`run ${sent++}`).request()));
      await producer.send({ topic: kafka.source.spans, messages: [{ value: runOf(`run ${sent++}`).request() }] });
    }
  })();

  for (const step of [1, 2]) {
    await eventually(() => expect(backends[step - 1].scores().length).toBeGreaterThan(0));
    writeFileSync(join(folder, 'aaa.yaml'), stringify(configAt(step)));
    for (const worker of workers) {
      process.kill(worker.pid, 'SIGHUP');
      await eventually(async () => expect((await worker.status()).reload).toMatchObject({ succeeded: step }));
    }
  }
  await eventually(() => expect(backends[2].scores().length).toBeGreaterThan(0));
  isSending = false;
  await sending;

  await eventually(async () => {
    const status = await workers[0].status();
    expect(status).toMatchObject({ lag: 0, problems: {}, groups: { checks: { verdicts: { passed: sent } } } });
    expect([Object.keys(status.groups), Object.values(status.configurations)]).toEqual([['checks'], [1, 1]]);
  });
  expect([...statuses]).toEqual([200]);
  const records = await scoresOn(await openLog(kafka));
  const ids = records.filter(({ group }) => group === 'checks').map(({ run }) => run.id);
  expect([ids.length, new Set(ids).size]).toEqual([sent, sent]);
  expect(records.length).toBeGreaterThan(sent);
  const lines = [0, 1, 2].flatMap((step) =>
    readFileSync(join(folder, `${step}.jsonl`), 'utf8')
      .split('\n')
      .filter(Boolean),
  );
  expect([lines.length, backends.flatMap((backend) => backend.scores()).length]).toEqual([
    records.length,
    records.length,
  ]);
});
