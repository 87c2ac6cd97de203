import type { AaaError } from '../core/errors.js';
import type { Log } from '../pipeline/log/log.js';

/** A log, and what a server must do differently for its kind. */
export interface Backend {
  log: Log;
  /** Creates the configuration's groups. Called once the metrics and sinks are known to work. */
  prepare(): Promise<void>;
  /** Why ingest should refuse more right now, or null. */
  pressure(): AaaError | null;
  close(): Promise<void>;
}
