// What /metrics shows. Every label's value is fixed here or named in the configuration, except the names of scores.
import { hash } from 'node:crypto';
import { ASSEMBLE_GROUP, EVALUATOR_PREFIX, FEEDBACK_GROUP, SINK_PREFIX, STORE_GROUP } from '../../log/groups.js';
import type { SourceStatus } from '../../pipeline/source/kafka-source.js';
import type { ScoreSums } from '../../scoring/means.js';
import { RUN_ENDINGS, VERDICT_ENDINGS } from '../../scoring/tally.js';
import type { GroupStatus, SinkStatus } from './pipeline-status.js';
import type { LogStatus, ProcessStatus } from './server-status.js';

const MOST_SCORES_PER_GROUP = 100;
const MAX_SCORE_NAME_LENGTH = 100;

type Labels = Record<string, string>;
type Point = [value: number, labels?: Labels];

/** A counter if its name ends in `_total`, else a gauge. */
export interface Family {
  name: string;
  help: string;
  points: Point[];
}

const family = (name: string, help: string, points: Point[]): Family => ({ name: `aaa_${name}`, help, points });

/** A counter must not fall, so what was `replaced` stays in it. */
function byResult<Key extends string>(
  counts: Record<Key, number>,
  keys: readonly Key[],
  labels?: Labels,
  replaced?: Record<Key, number>,
): Point[] {
  return keys.map((key) => [
    counts[key] + (replaced?.[key] ?? 0),
    { ...labels, result: key.replace(/[A-Z]/g, '_$&').toLowerCase() },
  ]);
}

/** These differ from process to process, and are added up. */
export function processFamilies(
  { ingest, problems, reload, disk }: ProcessStatus,
  groups: LogStatus['groups'] = {},
): Family[] {
  return [
    family('process_ready', '1 while /readyz passes.', [[Object.keys(problems).length === 0 ? 1 : 0]]),
    family('process_reload_ok', '0 if the last reload was refused.', [[reload?.ok === false ? 0 : 1]]),
    family('process_restart_needed', '1 if a reload found changes that only a restart brings into use.', [
      [reload?.needsRestart.length ? 1 : 0],
    ]),
    family(
      'process_reloads_total',
      'Times that the configuration was loaded again.',
      byResult(reload ?? { succeeded: 0, failed: 0 }, ['succeeded', 'failed']),
    ),
    family('process_data_bytes', 'The size of the data folder.', disk ? [[disk.usedBytes]] : []),
    family('process_disk_free_bytes', 'What is left on its disk.', disk ? [[disk.freeBytes]] : []),
    family('process_memory_bytes', 'Resident memory.', [[process.memoryUsage.rss()]]),
    family('process_received_total', 'Spans and log records put on the log.', [
      [ingest.spans, { signal: 'traces' }],
      [ingest.logs, { signal: 'logs' }],
    ]),
    family(
      'process_dropped_total',
      'Items left out of requests that were taken.',
      byResult(ingest, ['rejected', 'ignored']),
    ),
    family(
      'process_failed_requests_total',
      'OTLP requests that were not taken.',
      byResult(ingest, ['refused', 'denied']),
    ),
    family(
      'process_judge_failing',
      "1 while this process's calls to a group's judge fail.",
      Object.entries(groups).map(([group, { judgeProblem }]) => [judgeProblem ? 1 : 0, { group }]),
    ),
  ];
}

/** Each stage under its name. */
export function stagesOf({
  assembly,
  store,
  feedback,
  groups,
  sinks,
  sources = {},
}: LogStatus): [string, SourceStatus][] {
  const under = (prefix: string, stages: Record<string, SourceStatus>): [string, SourceStatus][] =>
    Object.entries(stages).map(([name, stage]) => [prefix + name, stage]);
  return [
    ...under('ingest:', sources),
    [ASSEMBLE_GROUP, assembly],
    [STORE_GROUP, store],
    [FEEDBACK_GROUP, feedback],
    ...under(EVALUATOR_PREFIX, groups),
    ...under(SINK_PREFIX, sinks),
  ];
}

/** These are read from the log, so every process of a pipeline shows the same values. Never add them across processes. */
export function pipelineFamilies(status: LogStatus): Family[] {
  const { assembly, alerts, feedback, groups, sinks, configurations = {} } = status;
  const byStage = (key: keyof SourceStatus): Point[] =>
    stagesOf(status).map(([stage, counts]) => [counts[key], { stage }]);
  const byGroup = (pointsOf: (status: GroupStatus, labels: Labels) => Point[]): Point[] =>
    Object.entries(groups).flatMap(([group, status]) => pointsOf(status, { group }));
  const bySink = (pointsOf: (status: SinkStatus, labels: Labels) => Point[]): Point[] =>
    Object.entries(sinks).flatMap(([sink, status]) => pointsOf(status, { sink }));
  const byScore = (sumOf: (sums: ScoreSums) => number | undefined): Point[] =>
    byGroup(({ scoreSums }, labels) =>
      scoreSums
        .toSorted((a, b) => b.count - a.count)
        .slice(0, MOST_SCORES_PER_GROUP)
        .map((sums) => [sumOf(sums) ?? 0, { ...labels, ...labelsOf(sums) }]),
    );

  return [
    family('lag_records', 'Records that a stage has yet to read.', byStage('lag')),
    family('set_aside_total', 'Records that a stage could not use, replayed or not.', byStage('setAside')),
    family('lost_records_total', 'Records that Kafka deleted before a stage read them.', byStage('lost')),
    family(
      'configurations',
      "How many different configurations a stage's workers have, on Kafka.",
      Object.entries(configurations).map(([stage, count]) => [count, { stage }]),
    ),
    family('open_traces', 'Traces that the assembler holds.', [[assembly.openTraces]]),
    family('runs_total', 'Runs assembled.', [[assembly.runs]]),
    family('partial_runs_total', 'Runs that were emitted incomplete.', [[assembly.partialRuns]]),
    family('revisions_total', 'Runs that were emitted again, because more of them arrived.', [[assembly.revisions]]),
    family('withdrawn_runs_total', 'Runs that turned out to be part of another.', [[assembly.withdrawnRuns]]),
    family('late_spans_total', 'Spans that came when their run could no longer be revised.', [[assembly.lateSpans]]),
    family('duplicate_spans_total', 'Spans that came again.', [[assembly.duplicateSpans]]),
    family('feedback_recorded_total', 'Scores from outside that have found their runs.', [[feedback.recorded]]),
    family('alerts_firing', 'Alerts that have started and not ended.', alerts ? [[alerts.firing]] : []),
    family('alerts_unsent', 'Notices that a webhook has yet to take.', alerts ? [[alerts.unsent]] : []),
    family('feedback_waiting', 'Scores from outside whose runs have not come.', [[feedback.waiting]]),
    family(
      'group_runs_total',
      'Runs and revisions that a group has seen, by what became of them.',
      byGroup((group, labels) => byResult(group, RUN_ENDINGS, labels, group.replaced)),
    ),
    family(
      'verdicts_total',
      'Verdicts. Skips and errors are not failures.',
      byGroup(({ verdicts, replaced }, labels) => byResult(verdicts, VERDICT_ENDINGS, labels, replaced.verdicts)),
    ),
    family(
      'score_verdicts_total',
      'Verdicts of a score that have a value.',
      byScore(({ count }) => count),
    ),
    family(
      'score_weight_total',
      "Those verdicts, each divided by its run's chance of selection.",
      byScore(({ weight }) => weight),
    ),
    family(
      'score_weighted_value_total',
      'Their values, divided likewise. Over the weight, it gives the mean.',
      byScore(({ total }) => total),
    ),
    family(
      'score_replaced_weight_total',
      'The part of the weight that later revisions replaced.',
      byScore(({ replaced }) => replaced?.weight),
    ),
    family(
      'score_replaced_value_total',
      'The part of the weighted value that they replaced.',
      byScore(({ replaced }) => replaced?.total),
    ),
    family(
      'judge_cost_usd_total',
      'What judges have cost.',
      byGroup(({ judgeCost }, labels) => [[judgeCost, labels]]),
    ),
    family(
      'judge_spent_today_usd',
      'What a group with a daily cap has spent in this UTC day.',
      byGroup(({ maxCostPerDay, spentToday = 0 }, labels) =>
        maxCostPerDay === undefined ? [] : [[spentToday, labels]],
      ),
    ),
    family(
      'judge_daily_cap_usd',
      'That cap.',
      byGroup(({ maxCostPerDay }, labels) => (maxCostPerDay === undefined ? [] : [[maxCostPerDay, labels]])),
    ),
    family(
      'over_cap_total',
      'Verdicts skipped for a spend cap.',
      byGroup(({ overCap }, labels) => [[overCap, labels]]),
    ),
    family(
      'sink_items_total',
      'Items that a backend was sent.',
      bySink((sink, labels) => byResult(sink, ['exported', 'rejected'], labels)),
    ),
    family(
      'sink_failures_total',
      'Writes to a sink that failed.',
      bySink(({ failures }, labels) => [[failures, labels]]),
    ),
  ];
}

function labelsOf({ name, version, lowerIsBetter }: ScoreSums): Labels {
  return { score: labelOf(name), metric_version: version, ...(lowerIsBetter && { better: 'lower' }) };
}

/** The hash keeps apart two long names that begin alike. */
function labelOf(name: string): string {
  if (name.length <= MAX_SCORE_NAME_LENGTH && name.isWellFormed()) return name;
  return `${name.slice(0, MAX_SCORE_NAME_LENGTH - 9).toWellFormed()}~${hash('sha256', JSON.stringify(name)).slice(0, 8)}`;
}

/** A stage that starts again counts on from its snapshot. Prometheus would take that step back for a reset to zero. */
export class HighWater {
  #highest = new Map<string, number>();

  raise(families: readonly Family[]): void {
    const highest = new Map<string, number>();
    for (const { name, points } of families.filter((each) => each.name.endsWith('_total'))) {
      for (const point of points) {
        const key = JSON.stringify([name, point[1]]);
        point[0] = Math.max(point[0], this.#highest.get(key) ?? 0);
        highest.set(key, point[0]);
      }
    }
    this.#highest = highest;
  }
}
