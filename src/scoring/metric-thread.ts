// The entry of the thread that runs one group's metrics.

import { setMaxListeners } from 'node:events';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import pLimit from 'p-limit';
import type { EvaluatorConfig } from '../config/schema.js';
import { release } from '../core/buffers.js';
import { sleep, systemClock } from '../core/clock.js';
import { collectIfLarge } from '../core/collect.js';
import { outlineOf } from '../core/errors.js';
import { parseRun } from '../core/run-json.js';
import { connect } from '../core/threads.js';
import type { Verdict } from '../core/verdict.js';
import { unpackRecords } from '../log/packing.js';
import type { Judging } from '../metrics/metric.js';
import { labelsOf, unscoredAll } from '../metrics/verdicts.js';
import { versionOf } from '../metrics/version.js';
import { isCapped, scoringOf } from './configured.js';
import { JudgeWatch } from './judge-watch.js';
import {
  type Job,
  type JobResult,
  type MetricHost,
  type MetricThread,
  type MetricThreadData,
  Sign,
} from './metric-protocol.js';
import { RunReplies } from './run-replies.js';
import { type Scoring, scoreForExport } from './scorer.js';
import { remoteLimit } from './spend/remote.js';

/** Results wait for the end of the event loop's turn, but no longer than this behind slow metrics. */
const HOLD_RESULTS_MS = 20;

interface ScopeTerms {
  ending: AbortController;
  judging: Judging;
}

const { config, group, signs } = workerData as MetricThreadData;
const evaluator = config.evaluators.find((each) => each.group === group) as EvaluatorConfig;
const limit = pLimit(evaluator.concurrency);
let scoring: Scoring;
let results: JobResult[] = [];
let sentAt = 0;
const scopes = new Map<number, ScopeTerms>();

const host = connect<MetricHost>(parentPort as MessagePort, {
  async load() {
    scoring = await scoringOf(config, evaluator);
    const names = scoring.metrics.flatMap((metric) => unscoredAll(labelsOf(metric), 'skipped', '', ''));
    return { versions: scoring.metrics.map(versionOf), names };
  },
  take(jobs, block) {
    const scores = unpackRecords(block, (_key, json, index) => {
      const job = jobs[index] as Job;
      return limit(score, job, json, termsOf(job.scope));
    });
    void Promise.all(scores).then(() => {
      const { length } = block;
      release([block]);
      collectIfLarge(length);
    });
  },
  async windDown() {
    limit.clearQueue();
    while (limit.activeCount > 0) await sleep(systemClock, HOLD_RESULTS_MS);
    send();
  },
  endScope(scope) {
    scopes.get(scope)?.ending.abort();
    scopes.delete(scope);
  },
} satisfies MetricThread);

const watch = new JudgeWatch(group, {
  clock: systemClock,
  warn: (message) => void host.warn.asEvent(message),
  onChange: (problem) => void host.judgeProblem.asEvent(problem),
});

/** The runs are safe on the log, so judges are waited for however long, even when their key has to be corrected. */
function termsOf(scope: number): ScopeTerms {
  let terms = scopes.get(scope);
  if (!terms) {
    const limits = isCapped(evaluator) ? [remoteLimit(host, scope)] : [];
    const judging = { limits, waitsOut: () => true, onTrouble: watch.onTrouble, timeoutMs: evaluator.timeout };
    terms = { ending: new AbortController(), judging };
    setMaxListeners(0, terms.ending.signal);
    scopes.set(scope, terms);
  }
  return terms;
}

function pulse(): void {
  signs[Sign.pulse] = (signs[Sign.pulse] as number) + 1;
}

async function score({ id, failures, replies }: Job, json: Uint8Array, terms: ScopeTerms): Promise<void> {
  const cache = new RunReplies(replies);
  const places = [...scoring.metrics.keys()].filter((place) => !failures[place]);
  const isWhole = places.length === scoring.metrics.length;
  const metrics = isWhole ? scoring.metrics : scoring.metrics.filter((_, place) => !failures[place]);
  const onMetric = (index: number): void => {
    signs[Sign.job] = id;
    signs[Sign.metric] = places[index] as number;
    pulse();
  };
  let verdicts: Verdict[];
  try {
    const [judging, { signal }] = [{ cache, ...terms.judging }, terms.ending];
    verdicts = await scoreForExport(parseRun(json), { ...scoring, metrics, onMetric, judging, signal });
  } catch (error) {
    // The reasons could not be scrubbed or the run not read, so nothing that a metric said may leave.
    host.warn.asEvent(`${group} could not score a run: ${outlineOf(error)}`);
    verdicts = places.flatMap((place) =>
      errorVerdicts(place, { code: 'scoring_failed', reason: 'See the log of the server.' }),
    );
  }
  if (!isWhole)
    for (const [place, failure] of Object.entries(failures)) verdicts.push(...errorVerdicts(Number(place), failure));

  if (results.push(cache.used ? [id, verdicts, cache.used] : [id, verdicts]) === 1) setImmediate(send);
  if (performance.now() - sentAt > HOLD_RESULTS_MS) send();
}

function errorVerdicts(place: number, { code, reason }: Job['failures'][number]): Verdict[] {
  const metric = scoring.metrics[place];
  return metric ? unscoredAll(labelsOf(metric), 'error', code, reason) : [];
}

function send(): void {
  if (results.length > 0) host.scored.asEvent(JSON.stringify(results));
  results = [];
  sentAt = performance.now();
}

setInterval(pulse, Math.min(evaluator.timeout / 4, 5000));

// A promise that a metric left behind says nothing about the run being scored now.
process.on('unhandledRejection', (error) => {
  host.warn.asEvent(`A metric of ${group} left a rejected promise behind: ${outlineOf(error)}`);
});
