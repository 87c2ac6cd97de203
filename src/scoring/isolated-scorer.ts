import { Worker } from 'node:worker_threads';
import type { Config, EvaluatorConfig } from '../config/schema.js';
import { unlessAborted } from '../core/abort.js';
import { sleep, systemClock } from '../core/clock.js';
import { AaaError, messageOf } from '../core/errors.js';
import { connect, type Peer } from '../core/threads.js';
import type { Verdict } from '../core/verdict.js';
import { packedToMove } from '../log/remote.js';
import {
  type Job,
  type JobResult,
  type MetricHost,
  type MetricThread,
  type MetricThreadData,
  Sign,
} from './metric-protocol.js';
import type { RunReplies } from './run-replies.js';
import type { Scorer, ScoringScope } from './scorer.js';
import { Tickets } from './spend/remote.js';
import type { ScoreName } from './withdrawals.js';

/** A module that never finishes loading would otherwise hold up the start for good. */
const LOAD_TIMEOUT_MS = 120_000;
const REVIVE_AFTER_MS = 2000;
/** For the stage to write the last verdicts. */
const LAST_WRITE_MS = 200;
/** Each group has a thread, and V8 would give each 48 MB or more for objects that last one run. */
const YOUNG_HEAP_MB = 6;

const CALLED_OFF = new AaaError('cancelled', { message: 'The verdict is no longer wanted.' });

interface Pending extends Job {
  json: Uint8Array;
  cache: RunReplies;
  /** It was under way when the thread stopped, so it runs alone to show whether it was the cause. */
  isSuspect: boolean;
  resolve(verdicts: Verdict[]): void;
  reject(error: unknown): void;
}

interface Thread {
  worker: Worker;
  peer: Peer<MetricThread>;
  signs: Float64Array;
  isLoaded: boolean;
  watchdog: NodeJS.Timeout;
  tickets: Tickets;
}

/**
 * Runs a group's metrics on a thread of their own. A metric that never returns, exits or runs out of memory gets an
 * error verdict for that run, and the thread is replaced.
 */
export class IsolatedScorer implements Scorer {
  /** Of the metrics, once they are loaded. */
  versions: string[] = [];
  names: ScoreName[] = [];
  #waiting: Pending[] = [];
  readonly #sent = new Map<number, Pending>();
  readonly #scopes = new Map<number, ScoringScope>();
  readonly #scopeIds = new WeakMap<ScoringScope, number>();
  #thread: Thread | undefined;
  #reviving: NodeJS.Timeout | undefined;
  #lastId = 0;
  #isClosed = false;

  constructor(
    private readonly config: Config,
    private readonly evaluator: EvaluatorConfig,
    private readonly warn: (message: string) => void,
    private readonly onJudgeProblem: MetricHost['judgeProblem'] = () => {},
    /** Told when the thread stops, and with null when another has loaded the metrics. */
    private readonly onHealth: (problem: string | null) => void = () => {},
  ) {}

  /** Rejects if the metrics cannot be loaded. */
  async start(): Promise<void> {
    const signs = new Float64Array(new SharedArrayBuffer(3 * Float64Array.BYTES_PER_ELEMENT));
    const workerData: MetricThreadData = { config: this.config, group: this.evaluator.group, signs };
    const worker = new Worker(new URL('./metric-thread.js', import.meta.url), {
      workerData,
      stderr: true,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    });
    // What a metric prints can hold prompts, so it stays out of the server's log.
    worker.stderr.on('data', (text) => process.stdout.write(text));
    const tickets = new Tickets();
    const peer = connect<MetricThread>(worker, {
      scored: (results) => this.#finish(results),
      warn: this.warn,
      judgeProblem: this.onJudgeProblem,
      reserve: async (scope, usd) => {
        const limits = this.#scopes.get(scope)?.limits;
        if (!limits) throw CALLED_OFF;
        return tickets.reserve(limits, usd);
      },
      settle: (ticket, usd) => tickets.settle(ticket, usd),
    } satisfies MetricHost);
    const thread: Thread = { worker, peer, signs, tickets, isLoaded: false, watchdog: this.#watch(() => thread) };
    this.#thread = thread;
    worker.on('error', ({ name }) =>
      this.#replace(thread, 'metric_crashed', `stopped its thread with an uncaught ${name}`),
    );
    worker.on('exit', () => this.#replace(thread, 'metric_crashed', 'ended its thread'));
    try {
      ({ versions: this.versions, names: this.names } = await peer.load());
    } catch (error) {
      this.#drop(thread);
      throw error;
    }
    thread.isLoaded = true;
    this.onHealth(null);
    this.#dispatch();
  }

  score(json: Uint8Array, scope: ScoringScope, cache: RunReplies): Promise<Verdict[]> {
    return new Promise((resolve, reject) => {
      scope.signal.throwIfAborted();
      const [id, scopeId] = [++this.#lastId, this.#idOf(scope)];
      const job = { id, scope: scopeId, failures: {}, json, cache, isSuspect: false, resolve, reject };
      if (this.#waiting.push(job) === 1) queueMicrotask(() => this.#dispatch());
    });
  }

  /** Starts on no more runs, and gives those under way a while to finish, so that no judge is paid for them twice. */
  async windDown(timeoutMs: number): Promise<void> {
    this.#isClosed = true;
    const finished = this.#sent.size > 0 && this.#thread?.peer.windDown().catch(() => {});
    if (finished) await unlessAborted(finished, AbortSignal.timeout(timeoutMs));
    await sleep(systemClock, LAST_WRITE_MS);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#thread) this.#drop(this.#thread);
  }

  #idOf(scope: ScoringScope): number {
    const known = this.#scopeIds.get(scope);
    if (known !== undefined) return known;
    const id = ++this.#lastId;
    this.#scopeIds.set(scope, id);
    this.#scopes.set(id, scope);
    scope.signal.addEventListener('abort', () => {
      this.#scopes.delete(id);
      this.#thread?.peer.endScope.asEvent(id);
    });
    return id;
  }

  #dispatch(): void {
    for (const job of this.#waiting) if (!this.#scopes.has(job.scope)) job.reject(CALLED_OFF);
    this.#waiting = this.#waiting.filter(({ scope }) => this.#scopes.has(scope));
    const [first] = this.#waiting;
    if (!first || this.#isClosed) return;
    if (!this.#thread) return void this.#startForWaiting();
    const [running] = this.#sent.values();
    if (!this.#thread.isLoaded || running?.isSuspect || (running && first.isSuspect)) return;
    const jobs = this.#waiting.splice(0, first.isSuspect ? 1 : this.#waiting.length);
    for (const job of jobs) this.#sent.set(job.id, job);
    const block = packedToMove(jobs.map(({ json }) => ({ key: '', value: json })));
    this.#thread.peer.take.asEvent(
      jobs.map(({ id, scope, failures, cache }) => ({ id, scope, failures, replies: cache.earlier })),
      block,
    );
  }

  #finish(results: string): void {
    for (const [id, verdicts, usedReplies] of JSON.parse(results) as JobResult[]) {
      const job = this.#sent.get(id);
      if (job) job.cache.used = usedReplies;
      job?.resolve(verdicts);
      this.#sent.delete(id);
    }
    this.#dispatch();
  }

  /** Counts its own turns rather than the time, so a machine that was suspended blames no metric. */
  #watch(threadOf: () => Thread): NodeJS.Timeout {
    const { timeout } = this.evaluator;
    const everyMs = Math.min(timeout / 4, 1000);
    let [lastPulse, stillMs] = [-1, 0];
    return setInterval(() => {
      const thread = threadOf();
      const pulse = thread.signs[Sign.pulse] as number;
      [lastPulse, stillMs] = [pulse, pulse === lastPulse ? stillMs + everyMs : 0];
      const limit = thread.isLoaded ? timeout : LOAD_TIMEOUT_MS;
      if (stillMs > limit) this.#replace(thread, 'metric_timeout', `blocked its thread for over ${limit} ms`);
    }, everyMs);
  }

  #replace(thread: Thread, code: string, deed: string): void {
    if (thread !== this.#thread) return;
    const { group } = this.evaluator;
    this.#drop(
      thread,
      new AaaError('module_failed', { message: `A metric of ${group} ${deed} while it was loading.` }),
    );
    if (!thread.isLoaded) return;
    this.warn(`A metric of ${group} ${deed}. The thread starts again.`);
    this.onHealth(`A metric ${deed}.`);
    this.#reviveSoon();
    const jobs = [...this.#sent.values()];
    const [lastJob, lastMetric] = [thread.signs[Sign.job] as number, thread.signs[Sign.metric] as number];
    if (jobs.length === 1 && jobs[0]?.id === lastJob)
      jobs[0].failures[lastMetric] = { code, reason: `The metric ${deed}.` };
    // Jobs start in order, but one that started earlier may have been the last to call a metric.
    for (const [index, job] of jobs.entries()) job.isSuspect = job.id <= lastJob || index < this.evaluator.concurrency;
    this.#sent.clear();
    this.#waiting = jobs.concat(this.#waiting);
    this.#dispatch();
  }

  /** Without runs to score, nothing else would start the thread, and a server that is not ready may be sent none. */
  #reviveSoon(): void {
    clearTimeout(this.#reviving);
    this.#reviving = setTimeout(() => {
      if (this.#isClosed || this.#thread?.isLoaded) return;
      if (!this.#thread) this.#startForWaiting();
      this.#reviveSoon();
    }, REVIVE_AFTER_MS).unref();
  }

  #startForWaiting(): void {
    this.start().catch((error) => {
      this.onHealth(messageOf(error));
      for (const job of this.#waiting.splice(0)) job.reject(error);
    });
  }

  #drop(thread: Thread, error?: Error): void {
    if (thread === this.#thread) this.#thread = undefined;
    clearInterval(thread.watchdog);
    thread.tickets.close();
    this.onJudgeProblem(null);
    thread.peer.$close(error);
    void thread.worker.terminate();
  }
}
