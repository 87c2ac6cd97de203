import type { Config } from '../config/schema.js';
import type { ScoresRecord } from '../core/score-record.js';
import type { Verdict } from '../core/verdict.js';
import type { SpendHost } from './spend/remote.js';
import type { ScoreName } from './withdrawals.js';

/** A run to score. */
export interface Job {
  id: number;
  /** The number of its ScoringScope. */
  scope: number;
  /** Metrics that stopped the thread on this run, by their place in the group, and so get an error without being run. */
  failures: Record<number, { code: string; reason: string }>;
  /** What judges replied about the run's earlier revisions. */
  replies?: ScoresRecord['replies'];
}

export type JobResult = [id: number, verdicts: Verdict[], usedReplies?: ScoresRecord['replies']];

export interface MetricThreadData {
  config: Config;
  group: string;
  /** Shared memory, which can be read even when the thread is stuck. */
  signs: Float64Array;
}

/** Places in `signs`: a count that rises while the thread is alive, and the job and metric it started last. */
export const Sign = { pulse: 0, job: 1, metric: 2 } as const;

export interface MetricThread {
  /** Resolves to the metrics' versions, and the scores that they are known to give. */
  load(): Promise<{ versions: string[]; names: ScoreName[] }>;
  /** The block holds each job's run, in order. */
  take(jobs: Job[], block: Uint8Array): void;
  /** Starts no more jobs. Resolves once the results of those under way have been sent. */
  windDown(): Promise<void>;
  /** Calls off the scope's judges. */
  endScope(scope: number): void;
}

export interface MetricHost extends SpendHost {
  /** A list of `JobResult` as JSON, which crosses threads faster than objects do. */
  scored(results: string): void;
  warn(message: string): void;
  /** Why the group's judges are failing, or null when they answer again. */
  judgeProblem(problem: string | null): void;
}
