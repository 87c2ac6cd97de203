import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ExportQueue } from '../../src/engine/telemetry/export-queue.js';
import { scriptedServer } from '../llm/scripted-server.js';
import { manualClock } from '../support/clock.js';

const PRELUDE = `
  import { Engine, FakeLLMClient, startTelemetry, ToolLoop } from ${JSON.stringify(new URL('../../dist/index.js', import.meta.url))};
  const run = () => new Engine().run(new ToolLoop({ llm: new FakeLLMClient(['hello']) }), 'my question');
`;

/** Runs a script in a process of its own, as OpenTelemetry is global. */
async function script(code, env, answer = () => ({ body: {} })) {
  const { url, requests } = await scriptedServer(answer);
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ['--input-type=module', '-e', PRELUDE + code],
    {
      env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', ...env },
    },
  );
  const spans = requests.flatMap(({ body }) => body?.resourceSpans?.[0].scopeSpans[0].spans ?? []);
  const paths = [...new Set(requests.map(({ path }) => path))].sort();
  return { requests, spans, paths, stderr, printed: stdout && JSON.parse(stdout) };
}

test('a short script exports spans and logs before it exits, as the variables say', async () => {
  const env = { OTEL_SERVICE_NAME: 'shop', OTEL_EXPORTER_OTLP_HEADERS: 'x-key=1', OTEL_BSP_SCHEDULE_DELAY: '600000' };
  const { requests, spans, paths, stderr } = await script('await startTelemetry(); await run();', env);

  expect([paths, spans.length, stderr]).toEqual([['/v1/logs', '/v1/traces'], 2, '']);
  for (const { headers, bytes } of requests) {
    expect(headers['x-key']).toBe('1');
    expect(String(bytes)).toContain('"shop"');
    expect(String(bytes)).not.toContain('my question');
  }
});

test('options beat the variables, and the default protocol is protobuf', async () => {
  const code = `
    const endpoint = process.env.OTEL_EXPORTER_OTLP_ENDPOINT + '/otel/';
    const telemetry = await startTelemetry({ endpoint, serviceName: 'till', captureContent: true });
    await run();
    await telemetry.shutdown();
    process.exit();`;
  const { requests, paths } = await script(code, { OTEL_SERVICE_NAME: 'shop', OTEL_EXPORTER_OTLP_PROTOCOL: '' });
  const { headers, bytes } = requests.find(({ path }) => path.endsWith('traces'));

  expect([paths, headers['content-type']]).toEqual([['/otel/v1/logs', '/otel/v1/traces'], 'application/x-protobuf']);
  expect(String(bytes)).toMatch(/till.*my question/s);
});

test.each([{ OTEL_SDK_DISABLED: 'true' }, { OTEL_TRACES_SAMPLER: 'always_off' }, { OTEL_TRACES_EXPORTER: 'none' }])(
  'nothing is sent under %o',
  async (env) => {
    const code = 'await startTelemetry(); console.log(JSON.stringify((await run()).answer));';
    expect(await script(code, env)).toMatchObject({ paths: [], printed: 'hello' });
  },
);

test('a loop that never yields loses no span', async () => {
  const code = `
    const telemetry = await startTelemetry();
    for (let runs = 0; runs < 5000; runs++) await run();
    await telemetry.flush();
    console.log(JSON.stringify(telemetry.dropped));`;
  const { spans, printed } = await script(code);
  expect([spans.length, printed]).toEqual([10_000, { spans: 0, logs: 0 }]);
});

test('what a receiver refuses is counted, with one warning', async () => {
  const code = `
    const telemetry = await startTelemetry();
    for (const _ of [1, 2]) await run().then(telemetry.flush);
    console.log(JSON.stringify(telemetry.dropped));`;
  const { printed, stderr } = await script(code, {}, ({ path }) => ({
    status: path === '/v1/logs' ? 404 : 401,
    body: {},
  }));

  expect(printed).toEqual({ spans: 4, logs: 4 });
  expect(stderr.match(/not exported.*/g)).toEqual([expect.stringContaining('Unauthorized')]);
});

test('the queue sends a short batch after its delay, is bounded, and gives up a flush when sending fails', async () => {
  const clock = manualClock();
  const sends = [];
  const send = (batch) => new Promise((_, fail) => sends.push({ batch, fail }));
  const queue = new ExportQueue({ send, onLoss() {}, capacity: 6, batchSize: 2, delayMs: 100, clock });
  queue.add('first');
  await clock.advance(100);
  expect(sends[0].batch).toEqual(['first']);

  for (let item = 0; item < 20; item++) queue.add(item);
  expect([sends.length, queue.size, queue.dropped]).toEqual([4, 6, 8]);

  const flushed = queue.flush();
  for (let next = 0; next < sends.length; next++) {
    sends[next].fail(new Error('down'));
    await clock.advance(0);
  }
  await flushed;
  expect([sends.length, queue.size, queue.dropped]).toEqual([5, 0, 21]);
});

test('after a slow failure the queue rests, then sends what it kept', async () => {
  const clock = manualClock();
  const sent = [];
  const timeout = () => new Promise((_, fail) => clock.after(10_000, fail));
  const send = async (batch) => (batch[0] === 'lost' ? timeout() : sent.push(...batch));
  const queue = new ExportQueue({ send, onLoss() {}, capacity: 6, batchSize: 1, delayMs: 1000, clock });
  queue.add('lost');
  await clock.advance(10_000);
  queue.add('kept');

  await clock.advance(9000);
  expect(sent).toEqual([]);
  await clock.advance(1000);
  expect([sent, queue.dropped]).toEqual([['kept'], 1]);
});
