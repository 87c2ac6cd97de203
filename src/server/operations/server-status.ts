import type { IngestCounts } from '../../pipeline/ingest.js';
import type { SourceStatus } from '../../pipeline/source/kafka-source.js';
import type { PipelineStatus } from './pipeline-status.js';

/** How the last SIGHUP went. */
export interface ReloadStatus {
  at: string;
  ok: boolean;
  /** Why the file was refused. */
  problem?: string;
  /** The settings of the last accepted file that only a restart can bring into use. */
  needsRestart: string[];
  /** Reloads since this process started. */
  succeeded: number;
  failed: number;
}

/** What the data folder's files take, and what is left on their disk. */
export interface DiskUse {
  usedBytes: number;
  freeBytes: number;
}

export interface ProcessStatus {
  disk?: DiskUse;
  reload?: ReloadStatus;
  /** Since this process started. `refused` counts requests, and `denied` those that had no right to send. */
  ingest: IngestCounts & { refused: number; denied: number };
  /** Why this process is not ready, part by part. */
  problems: Record<string, string>;
}

export interface LogStatus extends PipelineStatus {
  /** On Kafka, the Collector's topics. */
  sources?: Record<string, SourceStatus>;
  /** On Kafka, how many different ones the workers of each stage have. */
  configurations?: Record<string, number>;
  /** By group, the records that are kept for a group or sink that is not configured now. */
  backlogs: Record<string, number>;
  /** Every record that was ever set aside, whatever became of it. */
  setAsideTotal: number;
}

export interface ServerStatus extends ProcessStatus, LogStatus {
  /** Why this process cannot reach ClickHouse. */
  storeProblem?: string;
}
