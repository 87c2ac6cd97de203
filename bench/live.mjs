// `aaa serve` on SQLite, with three code metrics and an OTLP sink. Each measure gives rows of a name and a result.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cost, METRICS, post, send, sendEach, until, withBench } from './live/harness.mjs';
import { longRuns } from './live/long-traffic.mjs';
import { firstTurns, requestMaker, SPANS_PER_RUN } from './live/traffic.mjs';

/** As near to 512 spans as whole runs come. */
const BATCH_RUNS = 85;
const BATCHES = { requests: 500, senders: 4 };
const RUNS = BATCH_RUNS * BATCHES.requests;

const whole = (value) => Math.round(value).toLocaleString('en');

const finished = (server, runs) =>
  until(async () => {
    const { groups, lag } = await server.status();
    return groups.checks.seen === runs && lag === 0;
  }, 100);

async function endToEnd(server, runsPerRequest, load, traffic) {
  const runs = runsPerRequest * load.requests;
  const all = runs + (await server.status()).groups.checks.seen;
  let ingest;
  const total = await cost(server, async () => {
    ingest = await cost(server, () => send(server.url, requestMaker(runsPerRequest, traffic), load));
    await finished(server, all);
  });
  const { groups, store, sinks } = await server.status();
  const counts = [
    groups.checks.verdicts.passed,
    store.verdicts,
    ...Object.values(sinks).map(({ exported }) => exported),
  ];
  if (counts.some((count) => count !== 3 * all))
    throw new Error(`Not every run was scored, stored and sent: ${counts}`);
  const perCpuSecond = runs / total.cpuSeconds;
  const summary = `${whole(perCpuSecond)} runs per CPU-second, ${whole(runs / total.seconds)} runs/s, ${whole(total.peakMegabytes)} MB`;
  return {
    perCpuSecond,
    summary,
    peakMegabytes: total.peakMegabytes,
    spansPerSecond: (runs * SPANS_PER_RUN) / ingest.seconds,
  };
}

/** The CPU-seconds that an evaluator spends on a backlog of so many requests. */
async function evaluatorCpu(serve, sample, requests) {
  const args = ['--data', `sample-${sample}-${requests}`];
  const filler = await serve({ args: [...args, '--roles', 'ingest,assemble'] });
  await send(filler.url, requestMaker(BATCH_RUNS), { ...BATCHES, requests });
  await until(async () => (await filler.status()).assembly.runs === BATCH_RUNS * requests);
  await filler.stop();
  const evaluator = await serve({ group: { sample }, args: [...args, '--roles', 'evaluate'] });
  // Seldom, since the evaluator pays for each answer.
  const done = () => until(async () => (await evaluator.status()).groups.checks.lag === 0, 250);
  const { cpuSeconds } = await cost(evaluator, done);
  await evaluator.stop();
  return cpuSeconds;
}

/** Long runs take many steps by design. */
const LONG_GROUP = { metrics: [...METRICS.slice(0, 2), { budgeted: { steps: 10_000 } }] };

async function longEndToEnd({ serve, folder }, shape) {
  const server = await serve({ group: LONG_GROUP, args: ['--data', 'long'] });
  let megabytes;
  const { cpuSeconds, peakMegabytes } = await cost(server, async () => {
    megabytes = await sendEach(server.url, longRuns(shape));
    await finished(server, shape.runs);
  });
  const { groups, assembly } = await server.status();
  await server.stop();
  const files = readdirSync(join(folder, 'long')).filter((name) => name.startsWith('log.db'));
  const disk = files.reduce((total, name) => total + statSync(join(folder, 'long', name)).size, 0) / 1e6;
  const perCpuSecond = megabytes / cpuSeconds;
  const summary = [
    `${whole(perCpuSecond)} MB per CPU-second, ${whole(peakMegabytes)} MB`,
    `${assembly.partialRuns} partial, ${groups.checks.verdicts.passed} of ${3 * shape.runs} checks passed`,
    `log ${whole(disk)} MB of ${whole(megabytes)} MB sent`,
  ].join('; ');
  return { perCpuSecond, summary };
}

const longMeasure = (work, shape) => async (bench) => [[work, (await longEndToEnd(bench, shape)).summary]];
const LONG = { runs: 20, calls: 140 };

const MEASURES = {
  async short({ serve, bareLoop }) {
    const [load, traffic] = [{ ...BATCHES, requests: 353 }, { counted: false }];
    const server = await serve();
    const { perCpuSecond, peakMegabytes } = await endToEnd(server, BATCH_RUNS, load, traffic);
    await server.stop();
    const bare = await bareLoop();
    const { cpuSeconds } = await cost(bare, () => send(bare.url, requestMaker(BATCH_RUNS, traffic), load));
    const bareRate = (BATCH_RUNS * load.requests) / cpuSeconds;
    return [
      ['30,000 short runs', `${whole(perCpuSecond)} runs per CPU-second, ${whole(peakMegabytes)} MB`],
      ['Their bare loop', `${whole(bareRate)} runs per CPU-second; we reach ${(perCpuSecond / bareRate).toFixed(2)}`],
    ];
  },

  async long(bench) {
    const { perCpuSecond, summary } = await longEndToEnd(bench, LONG);
    const bare = await bench.bareLoop('bare-long-loop');
    let megabytes;
    const { cpuSeconds } = await cost(bare, async () => {
      megabytes = await sendEach(bare.url, longRuns(LONG));
    });
    const bareRate = megabytes / cpuSeconds;
    return [
      ['20 runs of 140 model calls', summary],
      ['Their bare loop', `${whole(bareRate)} MB per CPU-second; we reach ${(perCpuSecond / bareRate).toFixed(2)}`],
    ];
  },

  flattened: longMeasure('The same in flattened attributes', { ...LONG, convention: 'flattened' }),
  structured: longMeasure('The same in structured attributes', { ...LONG, convention: 'structured' }),
  json: longMeasure('The same in OTLP/JSON', { ...LONG, asJson: true }),
  untraced: longMeasure('The same without tool spans', { ...LONG, toolSpans: false }),
  screenshots: longMeasure('One run of 60 calls with 12 screenshots', { runs: 1, calls: 60, screenshots: 12 }),
  many: longMeasure('400 runs of 40 calls at once', { runs: 400, calls: 40 }),
  large: longMeasure('4 runs with two tool results of 5 MB', { runs: 4, calls: 3, resultBytes: 5_000_000 }),
  longest: longMeasure('One run of 1,000 calls', { runs: 1, calls: 1000 }),

  /** The first round includes compiling the code, which a process does once. */
  async counted({ serve, bareLoop }) {
    const server = await serve();
    const rounds = [await endToEnd(server, BATCH_RUNS, BATCHES), await endToEnd(server, BATCH_RUNS, BATCHES)];
    await server.stop();
    const bare = await bareLoop();
    const rows = [['Durable ingest, while every stage runs', `${whole(rounds[0].spansPerSecond)} spans/s`]];
    for (const [index, { summary, perCpuSecond }] of rounds.entries()) {
      const bareRate = RUNS / (await cost(bare, () => send(bare.url, requestMaker(BATCH_RUNS), BATCHES))).cpuSeconds;
      const share = (perCpuSecond / bareRate).toFixed(2);
      rows.push(
        [`Received, assembled, scored, stored and exported, round ${index + 1}`, summary],
        ['A bare loop that exports nothing', `${whole(bareRate)} runs per CPU-second; we reach ${share} of it`],
      );
    }
    return rows;
  },

  async ingest({ serve }) {
    const server = await serve({ args: ['--roles', 'ingest'] });
    const { seconds } = await cost(server, () => send(server.url, requestMaker(BATCH_RUNS), BATCHES));
    return [['Durable ingest alone', `${whole((RUNS * SPANS_PER_RUN) / seconds)} spans/s`]];
  },

  async single({ serve }) {
    const { summary } = await endToEnd(await serve(), 1, { requests: 20_000, senders: 16 });
    return [['End to end at one run per request, 16 senders', summary]];
  },

  async latency({ serve, sink }) {
    const [server, makeRequest] = [await serve(), requestMaker(BATCH_RUNS)];
    await send(server.url, makeRequest, { requests: 20, senders: 1 });
    await finished(server, 20 * BATCH_RUNS);
    const [sentAt, waits, requests, runsPerSecond] = [new Map(), [], 300, 1500];
    sink.onScores = (body) => {
      for (const [traceId, time] of sentAt)
        if (body.includes(traceId) && sentAt.delete(traceId)) waits.push(performance.now() - time);
    };
    for (let sent = 0, start = performance.now(); sent < requests; sent++) {
      await sleep(Math.max(0, start + (sent * BATCH_RUNS * 1000) / runsPerSecond - performance.now()));
      const { body, firstTraceId } = makeRequest();
      sentAt.set(firstTraceId, performance.now());
      await post(server.url, body);
    }
    await until(() => waits.length === requests);
    const percentile = (share) => whole(waits.sort((a, b) => a - b)[Math.ceil(share * requests) - 1]);
    return [
      [
        `Last span sent to score at the sink, at ${whole(runsPerSecond)} runs/s`,
        `median ${percentile(0.5)} ms, p99 ${percentile(0.99)} ms`,
      ],
    ];
  },

  async open({ serve }) {
    const server = await serve();
    await send(server.url, requestMaker(100, { counted: false, finished: false }), { requests: 500, senders: 2 });
    await until(async () => (await server.status()).assembly.openTraces === 50_000);
    return [['50,000 traces open at once', `${whole((await server.usage()).peakMegabytes)} MB`]];
  },

  /** The server is stopped while they are open, and the next one finds them idle. */
  async sessions({ serve }) {
    const [group, sessions] = [{ scope: 'session', idle: '1d', metrics: METRICS.slice(0, 1) }, 1_000_000];
    const first = await serve({ group });
    await sendEach(first.url, [firstTurns(sessions)]);
    await until(async () => (await first.status()).groups.checks.openSessions === sessions, 1000);
    const { peakMegabytes } = await first.usage();
    await first.stop();
    const second = await serve({ group: { ...group, idle: '1s' } });
    const scoring = await cost(second, async () => {
      for (let goal = sessions / 10; goal <= sessions; goal += sessions / 10)
        await until(async () => (await second.status()).groups.checks.scored >= goal, 1000);
    });
    return [
      ['A million sessions open at once', `${whole(peakMegabytes)} MB`],
      [
        'Scoring them after a restart',
        `${whole(sessions / scoring.cpuSeconds)} per CPU-second, ${whole(scoring.peakMegabytes)} MB`,
      ],
    ];
  },

  async sampling({ serve }) {
    const rows = [];
    for (const requests of [BATCHES.requests, 4 * BATCHES.requests]) {
      const share = (await evaluatorCpu(serve, 0.05, requests)) / (await evaluatorCpu(serve, 1, requests));
      rows.push([
        `Evaluators at 5% sampling, on ${whole(BATCH_RUNS * requests)} runs`,
        `${share.toFixed(2)} of their CPU at 100%`,
      ]);
    }
    return rows;
  },

  async idle({ serve }) {
    const server = await serve();
    await send(server.url, requestMaker(1, { finished: false }), { requests: 1, senders: 1 });
    await sleep(10_000);
    const { cpuSeconds, seconds } = await cost(server, () => sleep(10_000));
    return [['Idle, with a trace open', `${((100 * cpuSeconds) / seconds).toFixed(1)}% of a core`]];
  },
};

// A million sessions take a quarter of an hour.
const chosen =
  process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MEASURES).filter((name) => name !== 'sessions');
for (const name of chosen) {
  if (!MEASURES[name]) throw new Error(`Choose from: ${Object.keys(MEASURES).join(', ')}`);
  for (const [work, result] of await withBench(MEASURES[name])) console.log(`${work.padEnd(60)}${result}`);
}
