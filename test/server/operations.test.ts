import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { metrics } from '@opentelemetry/api';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { AaaError, outlineOf } from '../../src/core/errors.js';
import { memoryLog } from '../../src/log/memory.js';
import { Ingest } from '../../src/pipeline/ingest.js';
import { ConfigurationWatch } from '../../src/server/operations/configurations.js';
import { diskUseOf, watchDisk } from '../../src/server/operations/disk.js';
import { logger } from '../../src/server/operations/logger.js';
import { exposition } from '../../src/server/operations/metrics.js';
import { HighWater } from '../../src/server/operations/series.js';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { manualClock } from '../support/clock.js';
import { eventually, project, startServer } from '../support/command.js';
import { counted, simpleRun } from '../support/spans.js';

const exactRun = (trace, options) => counted(simpleRun(trace, options));
const withMetric = (source, settings = {}, files = {}) =>
  project(
    { evaluators: [{ group: 'own', metrics: [{ module: './own.mjs' }], ...settings }] },
    { 'own.mjs': source, ...files },
  );
const seen = (server, count) =>
  eventually(async () => expect(await server.status()).toMatchObject({ lag: 0, groups: { own: { seen: count } } }));

/** The values of the series that have this name and contain `labels`. */
async function scrape(server) {
  const lines = (await (await fetch(`${server.url}/metrics`)).text()).split('\n');
  return (name, labels = '') =>
    lines
      .filter((line) => line.startsWith(`aaa_${name}{`) && line.includes(labels))
      .map((line) => Number(line.split(' ').at(-1)));
}

describe('/metrics', () => {
  test('weights a mean by the chance of selection, and keeps skips and errors out of it', async () => {
    const source = `export default function good({ answer }) {
      if (answer === 'throw') throw new Error('no');
      return answer === 'skip' ? { skipped: 'unsure' } : answer === 'good';
    }`;
    const server = await startServer(withMetric(source, { sample: 0.25, always: [{ service: 'rare' }] }));
    const rare = ['bad', 'skip', 'throw'].flatMap((answer) =>
      exactRun(answer, { answer }).map((span) => ({ ...span, resource: { 'service.name': 'rare' } })),
    );
    await server.send([
      ...rare,
      ...Array.from({ length: 40 }, (_, run) => exactRun(`t${run}`, { answer: 'good' })).flat(),
    ]);
    await seen(server, 43);

    const series = await scrape(server);
    const [sampled] = series('verdicts_total', 'result="passed"');
    expect(sampled).toBeGreaterThan(0);
    expect(series('group_runs_total', 'sampled_out')).toEqual([40 - sampled]);
    for (const result of ['failed', 'skipped', 'errored']) expect(series('verdicts_total', result)).toEqual([1]);
    expect(series('score_verdicts_total')).toEqual([sampled + 1]);
    expect(series('score_weight_total')).toEqual([4 * sampled + 1]);
    expect(series('score_weighted_value_total')).toEqual([4 * sampled]);
    expect(series('process_received_total', 'traces')).toEqual([43 * 3]);
  });

  test('stays small and well-formed, whatever a metric calls its scores', async () => {
    const source = `export default () => Array.from({ length: 300 }, (_, at) => ({ name: '"}\\n\\\\' + 'x'.repeat(500) + at, value: 1 }));`;
    const server = await startServer(withMetric(source));
    await server.send(exactRun('t'));
    await seen(server, 1);

    const lines = (await (await fetch(`${server.url}/metrics`)).text()).trimEnd().split('\n');
    expect(lines.filter((line) => line.startsWith('aaa_score_weight_total'))).toHaveLength(100);
    expect(
      lines.filter((line) => line.length > 300 || !/^(# .*|aaa_\w+\{(\w+="([^"\\]|\\.)*",?)+\} \d+)$/.test(line)),
    ).toEqual([]);
  });

  test('never shows a counter stepping back, and registers nothing globally', async () => {
    const [provider, highWater] = [metrics.getMeterProvider(), new HighWater()];
    const shown = (value) => {
      const families = ['a_total', 'b'].map((name) => ({ name, help: 'A test.', points: [[value]] }));
      highWater.raise(families);
      return exposition(families, {});
    };

    await shown(10);
    expect(await shown(7)).toMatch(/^a_total 10$.*^b 7$/ms);
    expect(metrics.getMeterProvider()).toBe(provider);
  });
});

describe('the log', () => {
  test('is JSON lines without prompts, whatever a metric throws, leaves behind or prints', async () => {
    const source = `export default function careless({ answer }) {
      console.error(answer);
      if (answer.endsWith('reject')) Promise.reject(new Error(answer));
      if (answer.endsWith('crash')) return new Promise(() => setImmediate(() => { throw new Error(answer); }));
      throw new Error(answer);
    }`;
    const server = await startServer(withMetric(source));
    for (const [index, deed] of ['throw', 'reject', 'crash'].entries()) {
      await server.send(exactRun(deed, { answer: `my diagnosis ${deed}` }));
      await seen(server, index + 1);
    }
    await server.stop();

    expect(server.output.stderr).not.toContain('diagnosis');
    expect(server.output.stderr.trimEnd().split('\n').map(JSON.parse)).toMatchObject([
      { level: 'info', message: expect.stringContaining(`listening on ${server.url} `), groups: 'own' },
      { level: 'warn', message: expect.stringMatching(/rejected promise behind: Error at .*own\.mjs:\d+$/) },
      { level: 'warn', message: expect.stringContaining('uncaught Error'), time: expect.stringMatching(/Z$/) },
    ]);
  });

  test('holds no secret of the configuration or the environment, and is text in a terminal', () => {
    const write = vi.fn();
    const config = { readToken: 'one-two', sinks: [{ headers: { 'x-team': 'Bearer three-four' } }], group: 'checks' };
    const log = logger({ isTTY: true, write }, { config, env: { JUDGE_API_KEY: 'five-six', PWD: '/home/ann' } });

    log.warn('checks: one-two three-four five-six ann@example.com /home/ann/aaa.yaml \x1b[2J');

    expect(write.mock.calls[0][0]).toMatch(
      /Z checks: \[SECRET] \[SECRET] \[SECRET] \[EMAIL_1] \/home\/ann\/aaa.yaml \\u001b\[2J\n$/,
    );
  });

  test("gives the kind of another's error, and the message only of ours", () => {
    expect(outlineOf(new TypeError('a prompt\n    at (/its/own/line:1:1)'))).toMatch(
      /^TypeError at \S+operations\.test\.ts:\d+$/,
    );
    expect(outlineOf('a prompt')).toBe('a thrown string');
    expect(outlineOf(new AaaError('any', { message: 'Ours.' }))).toBe('Ours.');
  });
});

describe('/readyz', () => {
  const readiness = async ({ url }) => {
    const response = await fetch(`${url}/readyz`);
    return [response.status, ...((await response.json()).failing ?? []).sort()];
  };
  const becomes = (server, expected) => eventually(async () => expect(await readiness(server)).toEqual(expected));

  test('fails while a metric thread cannot start again, and the stage with it, and recovers with both', async () => {
    const source = `import { existsSync } from 'node:fs';
      if (existsSync('broken')) throw new Error('broken');
      setInterval(() => existsSync('broken') && process.exit(1), 10);
      export default () => true;`;
    const cwd = withMetric(source);
    const server = await startServer(cwd);
    expect(await readiness(server)).toEqual([200]);

    writeFileSync(join(cwd, 'broken'), '');
    await becomes(server, [503, 'metrics']);
    rmSync(join(cwd, 'broken'));
    await becomes(server, [200]);

    writeFileSync(join(cwd, 'broken'), '');
    await becomes(server, [503, 'metrics']);
    await server.send(exactRun('t'));
    await becomes(server, [503, 'evaluate', 'metrics']);
    expect((await scrape(server))('process_ready')).toEqual([0]);
    expect((await server.status()).problems['metrics:own']).toContain('could not be loaded');
    rmSync(join(cwd, 'broken'));
    await becomes(server, [200]);
    await seen(server, 1);
  });

  test('fails while the disk is short of space', async () => {
    const config = { evaluators: [{ metrics: ['noToolErrors'] }], limits: { minFreeDiskBytes: '5000TiB' } };
    expect(await readiness(await startServer(project(config)))).toEqual([503, 'log']);
  });

  test('finds out by itself that a log takes writes again', async () => {
    const log = memoryLog();
    const ingest = new Ingest({ log, clock: { now: () => 0 }, warn() {} });
    const append = vi.spyOn(log, 'append').mockRejectedValue(new Error('disk I/O error'));
    await ingest.checkWrites();
    await expect(ingest.accept('traces', encodeSpans(exactRun('t')))).rejects.toThrow();

    await expect(ingest.checkWrites()).rejects.toThrow('disk I/O error');
    append.mockRestore();
    await expect(ingest.checkWrites()).resolves.toBeUndefined();
  });
});

test('a score that is better when lower says so in the status and in its series', async () => {
  const server = await startServer(withMetric('export default () => ({ value: 0.2, lowerIsBetter: true });'));
  await server.send(exactRun('a'));
  await seen(server, 1);

  expect((await server.status()).groups.own.scoreSums).toMatchObject([{ lowerIsBetter: true, total: 0.2 }]);
  expect((await scrape(server))('score_weighted_value_total', 'better="lower"')).toEqual([0.2]);
});

describe('workers with different configurations', () => {
  const workers = (...fingerprints) => fingerprints.map((fingerprint, at) => ({ host: `10.0.0.${at}`, fingerprint }));

  function watching(peers) {
    const [clock, warn, stopping] = [manualClock(), vi.fn(), new AbortController()];
    const peersOf = vi.fn().mockResolvedValue(peers);
    const watch = new ConfigurationWatch(new Map([['evaluate:checks', peersOf]]), { clock, warn });
    void watch.run(stopping.signal);
    onTestFinished(() => stopping.abort());
    return { clock, warn, peersOf, counts: watch.counts };
  }

  test('are warned of once, through rebalances and outages', async () => {
    const { clock, warn, peersOf, counts } = watching(workers('a', 'b', 'a'));
    await clock.advance(60_000);
    peersOf.mockResolvedValueOnce(null).mockRejectedValueOnce(new Error('Kafka is away.'));
    await clock.advance(20_000);
    expect(counts).toEqual({ 'evaluate:checks': 2 });

    await clock.advance(40_000);
    expect(warn).toHaveBeenCalledOnce();
    await clock.advance(600_000);
    expect(warn.mock.calls).toEqual([
      [expect.stringContaining('evaluate:checks have 2 configurations (10.0.0.0, 10.0.0.2 against 10.0.0.1)')],
    ]);
  });

  test('cause no warning in a rolling update', async () => {
    const { clock, warn, peersOf, counts } = watching(workers('a', 'b'));
    for (const peers of [workers('b', 'b'), workers('b', 'c'), workers('c', 'c')]) {
      await clock.advance(90_000);
      peersOf.mockResolvedValue(peers);
    }
    await clock.advance(90_000);
    expect([counts, warn.mock.calls]).toEqual([{ 'evaluate:checks': 1 }, []]);
  });
});

test('a data folder that fills its disk is warned of once an hour, and a small one never', async () => {
  expect(diskUseOf(project('12345'))).toEqual({ usedBytes: 5, freeBytes: expect.any(Number) });
  const [clock, warn, stop] = [manualClock(), vi.fn(), new AbortController()];
  const use = { usedBytes: 1024, freeBytes: 2048 };
  const watching = watchDisk(() => use, { clock, warn }, stop.signal);
  async function pass(minutes) {
    for (let minute = 0; minute < minutes; minute++) {
      await new Promise(setImmediate);
      await clock.advance(60_000);
    }
  }
  await pass(5);
  expect(warn).not.toHaveBeenCalled();
  use.usedBytes = 8192;
  await pass(90);
  expect(warn.mock.calls).toEqual(
    Array(2).fill([expect.stringMatching(/8192 bytes.*2048 bytes free.*retention\.maxSize/)]),
  );
  stop.abort();
  await watching;
});
