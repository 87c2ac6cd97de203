// The entry of the thread that runs one group's metrics.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import pLimit from 'p-limit';
import { messageOf } from '../../core/errors.js';
import type { Verdict } from '../../core/verdict.js';
import { scoreNamesOf } from '../../metrics/names.js';
import { versionOf } from '../../metrics/version.js';
import type { EvaluatorConfig } from '../config/schema.js';
import { scoringOf } from '../config/scoring.js';
import { unpackRecords } from '../log/packing.js';
import { connect } from '../threads.js';
import { type Job, type MetricHost, type MetricThread, type MetricThreadData, Sign } from './metric-protocol.js';
import { parseRun, type Scoring, scoreForExport } from './scorer.js';

/** Results wait for the end of the event loop's turn, but no longer than this behind slow metrics. */
const HOLD_RESULTS_MS = 20;

const { config, group, signs } = workerData as MetricThreadData;
const evaluator = config.evaluators.find((each) => each.group === group) as EvaluatorConfig;
const limit = pLimit(evaluator.concurrency);
let scoring: Scoring;
let results: [id: number, verdicts: Verdict[]][] = [];
let sentAt = 0;

const host = connect<MetricHost>(parentPort as MessagePort, {
  async load() {
    scoring = await scoringOf(config, evaluator);
  },
  take(jobs, block) {
    unpackRecords(block, (_key, json, index) => limit(score, jobs[index] as Job, json));
  },
} satisfies MetricThread);

function pulse(): void {
  signs[Sign.pulse] = (signs[Sign.pulse] as number) + 1;
}

async function score({ id, failures }: Job, json: Uint8Array): Promise<void> {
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
    verdicts = await scoreForExport(parseRun(json), { ...scoring, metrics, onMetric });
  } catch (error) {
    // The reasons could not be scrubbed or the run not read, so nothing that a metric said may leave.
    host.warn.asEvent(
      `${group} could not score a run: ${error instanceof SyntaxError ? 'it is not JSON' : messageOf(error)}`,
    );
    verdicts = places.flatMap((place) =>
      errorVerdicts(place, { code: 'scoring_failed', reason: 'See the log of the server.' }),
    );
  }
  if (!isWhole)
    for (const [place, failure] of Object.entries(failures)) verdicts.push(...errorVerdicts(Number(place), failure));

  if (results.push([id, verdicts]) === 1) setImmediate(send);
  if (performance.now() - sentAt > HOLD_RESULTS_MS) send();
}

function errorVerdicts(place: number, failure: Job['failures'][number]): Verdict[] {
  const metric = scoring.metrics[place];
  if (!metric) return [];
  const version = versionOf(metric);
  return scoreNamesOf(metric).map((name) => ({
    name,
    version,
    status: 'error',
    value: null,
    passed: null,
    ...failure,
  }));
}

function send(): void {
  if (results.length > 0) host.scored.asEvent(JSON.stringify(results));
  results = [];
  sentAt = performance.now();
}

setInterval(pulse, Math.min(evaluator.timeout / 4, 5000));

// A promise that a metric left behind says nothing about the run being scored now.
process.on('unhandledRejection', (error) => {
  const text = scoring?.redactor?.scope().text(messageOf(error)) ?? messageOf(error);
  host.warn.asEvent(`A metric of ${group} left a rejected promise behind: ${text}`);
});
