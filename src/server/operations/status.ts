import { unlessAborted } from '../../core/abort.js';
import type { SourceStatus } from '../../pipeline/source/kafka-source.js';
import type { IngestCounts } from '../../pipeline/stages/ingest.js';
import type { PipelineStatus } from '../../pipeline/status.js';
import { HighWater, pipelineFamilies, processFamilies } from './series.js';

/** Within the ten seconds that Prometheus gives a scrape. */
const LOG_TIMEOUT_MS = 6000;

export interface ProcessStatus {
  /** Since this process started. `refused` counts requests, and `denied` those that had no right to send. */
  ingest: IngestCounts & { refused: number; denied: number };
  /** Why this process is not ready, part by part. */
  problems: Record<string, string>;
}

export interface LogStatus extends PipelineStatus {
  /** On Kafka, the Collector's topics. */
  sources?: Record<string, SourceStatus>;
}

export interface StatusReader {
  ofProcess(): Promise<ProcessStatus>;
  ofLog(): Promise<LogStatus>;
}

/** Answers scrapes. While the log cannot be read, its series are left out and the process's own still show. */
export function scraper({ ofProcess, ofLog }: StatusReader, pipelineName: () => string): () => Promise<string> {
  const highWater = new HighWater();
  return async () => {
    const { exposition } = await import('./metrics.js');
    const [own, shared] = await Promise.all([
      ofProcess(),
      unlessAborted(ofLog(), AbortSignal.timeout(LOG_TIMEOUT_MS)).catch(() => undefined),
    ]);
    const families = shared ? pipelineFamilies(shared) : [];
    if (shared) highWater.raise(families);
    return exposition([...processFamilies(own, shared?.groups), ...families], { pipeline: pipelineName() });
  };
}
