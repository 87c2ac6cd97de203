import { standardRedactor } from '../../src/core/redaction/redactor.js';
import { revisionOf } from '../../src/core/run.js';
import { parseRun } from '../../src/core/run-json.js';
import { callableMetric, FakeLLMClient, LLMError, llmJudge, text, toolCalled } from '../../src/index.js';
import { createGroups } from '../../src/log/groups.js';
import { Topic } from '../../src/log/log.js';
import { decodeScores } from '../../src/log/records.js';
import { assembleStage } from '../../src/pipeline/assemble.js';
import { evaluateStage } from '../../src/pipeline/evaluate.js';
import { exportStages } from '../../src/pipeline/export.js';
import { Ingest } from '../../src/pipeline/ingest.js';
import { sessionStages } from '../../src/pipeline/sessions.js';
import { runStage } from '../../src/pipeline/stage.js';
import { storeStages } from '../../src/pipeline/store.js';
import { scoreForExport } from '../../src/scoring/scorer.js';
import { scoreSpan } from '../../src/sinks/score-spans.js';
import { DEFAULT_ASSEMBLY } from '../../src/traces/assembly/options.js';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { manualClock } from '../support/clock.js';
import { simulatedBroker } from './broker.js';

const ASSEMBLY = { ...DEFAULT_ASSEMBLY, quietMs: 4000, orphanMs: 5000, partialMs: 6000 };
export const SAMPLE = 0.7;
const PRICE = { input: 1, output: 1 };

const quote = callableMetric(({ answer }) => [true, answer ?? 'none'], { name: 'quote' });
/** What the workers check, and the same with a changed rule, which only re-scoring uses. */
export const CHECKS = [toolCalled({ forbidden: ['shell'] }), quote];
export const CHANGED_CHECKS = [toolCalled({ forbidden: ['add'] }), quote];

/** Its reason tells its turns apart, and their revisions. */
const answers = callableMetric(({ turns, spans }) => [true, `${turns.map(([, reply]) => reply)} ${spans.length}`], {
  name: 'answers',
});
export const SESSIONS = { group: 'sessions', scope: 'session', idle: 1500, metrics: [CHECKS[0], answers] };

export const keyOf = (run) => `${run.id}/${revisionOf(run)}`;
export const recordsIn = (broker) => broker.valuesOf(Topic.scores).map(decodeScores);

/** Workers, their log, a judge, a store and two sinks, any of which fail while `world.isHostile`. */
export async function startWorld(random, flaws, store) {
  const clock = manualClock();
  const broker = simulatedBroker({ clock, random, flaws });
  const maxCost = random.pick([undefined, 0.002, 0.01]);
  const world = {
    clock,
    broker,
    maxCost,
    isHostile: true,
    workers: [],
    delivered: { a: [], b: [] },
    store,
    /** Otherwise every span that comes after its run was emitted is too late. */
    revises: random.chance(0.85),
    hasSessions: random.chance(0.5),
    prompts: [],
    repeats: [],
  };
  const falters = (share) => world.isHostile && random.chance(share);

  function stagesOf(worker) {
    const judge = new FakeLLMClient(
      async ({ messages }) => {
        world.prompts.push(JSON.stringify(messages));
        if (falters(0.3)) throw new LLMError('overloaded', { status: 503 });
        if (falters(0.2)) await new Promise((resolve) => clock.after(random.below(5000), resolve));
        // Never the same twice, so that a second verdict would show.
        return text(
          random.chance(0.1)
            ? 'Looks fine to me'
            : JSON.stringify({ reason: 'fine', score: random.below(1000) / 1000 }),
        );
      },
      { price: PRICE },
    );
    const complete = judge.complete.bind(judge);
    judge.complete = async (request) => {
      const response = await complete(request);
      worker.spent += (response.usage.inputTokens + response.usage.outputTokens) / 1e6;
      return response;
    };
    const groups = [
      { group: 'checks', metrics: CHECKS },
      { group: 'quality', metrics: [llmJudge(judge, 'Is it polite?')], sample: SAMPLE, maxCost },
      ...(world.hasSessions ? [SESSIONS] : []),
    ];
    const evaluators = groups.map(({ metrics, ...group }) => {
      function score(json, { signal, limits }, cache) {
        const run = parseRun(json);
        const isDone = recordsIn(broker).some((each) => keyOf(each.run) === keyOf(run) && each.group === group.group);
        if (isDone && !worker.wasPaused && worker.state === 'running' && !signal.aborted) world.repeats.push(run.id);
        const judging = { limits, cache, clock, waitsOut: () => true };
        return scoreForExport(run, {
          metrics,
          redactor: standardRedactor(),
          clock,
          signal,
          judging,
          timeoutMs: Number.POSITIVE_INFINITY,
        });
      }
      return evaluateStage({ ...group, scorer: { score } });
    });
    const sinks = Object.entries(world.delivered).map(([name, delivered]) => ({
      name,
      write(batch) {
        if (worker.state === 'dead' || falters(0.3)) throw new Error('down');
        delivered.push(...batch);
        // As through a Collector that sends everything back to us.
        if (name === 'a') worker.ingest.accept('traces', encodeSpans(batch.map((score) => scoreSpan(score))));
        if (falters(0.1)) throw new Error('the answer was lost');
      },
    }));
    const ownStore = {
      async add(additions) {
        if (falters(0.02)) throw new Error('the disk is busy');
        return worker.state === 'dead' ? new Promise(() => {}) : store.add(additions);
      },
      find: (query) => store.find(query),
      facets: (range) => store.facets(range),
      offsets: () => store.offsets(),
    };
    // Workers may differ in their memory, which must change no result.
    const maxOpenBytes = random.pick([1, 50_000, ASSEMBLY.maxOpenBytes]);
    const assembly = { ...ASSEMBLY, maxOpenBytes, reviseMs: world.revises ? ASSEMBLY.reviseMs : 0 };
    const collectors = world.hasSessions ? sessionStages(SESSIONS, ASSEMBLY) : [];
    return [assembleStage(assembly), ...evaluators, ...collectors, ...storeStages(ownStore), ...exportStages(sinks)];
  }

  function newWorker() {
    const worker = { state: 'running', claims: [], spent: 0, stopping: new AbortController() };
    const expectSilence = () => {
      worker.unresponsive = new Promise((resolve) => Object.assign(worker, { fallSilent: resolve }));
    };
    expectSilence();
    Object.defineProperty(worker, 'frailty', { get: () => (world.isHostile ? world.frailty : 0) });
    worker.crash = () => {
      worker.state = 'dead';
      worker.fallSilent();
      for (const each of [worker.stopping, ...worker.claims]) each.abort();
      broker.rebalanceAll();
    };
    worker.pause = (ms) => {
      Object.assign(worker, { state: 'paused', wasPaused: true });
      worker.fallSilent();
      worker.awake = new Promise((resolve) => clock.after(ms, resolve)).then(() => {
        if (worker.state === 'dead') return;
        worker.state = 'running';
        expectSilence();
        // Its next heartbeat tells it that it lost its partitions.
        const stale = worker.claims.splice(0);
        clock.after(500, () => broker.rebalanceAll(stale.map((claim) => claim.abort())));
      });
      broker.rebalanceAll();
    };
    worker.context = {
      log: broker.clientOf(worker),
      clock,
      warn() {},
      paceMs: 0,
      commitEveryMs: random.pick([0, 200, 3000]),
    };
    worker.ingest = new Ingest(worker.context);
    return worker;
  }

  world.observer = newWorker();
  await createGroups(
    world.observer.context.log,
    stagesOf(world.observer).map(({ topic, group }) => ({ topic, group, from: 'earliest' })),
  );
  world.frailty = random.pick([0, 0.005, 0.03]);
  world.running = () => world.workers.filter(({ state }) => state === 'running');
  world.addWorker = () => {
    const worker = newWorker();
    world.workers.push(worker);
    worker.ingest.mark('resume');
    worker.ingest.tick(1000, worker.stopping.signal);
    for (const stage of stagesOf(worker)) runStage(worker.context, stage, worker.stopping.signal);
    return worker;
  };
  return world;
}
