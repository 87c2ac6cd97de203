import type { Redactor } from '../../core/redaction/redactor.js';
import type { Run } from '../../core/run.js';
import type { Verdict } from '../../core/verdict.js';
import type { Metric } from '../../metrics/metric.js';
import { type ScoreOptions, scoreRun } from '../../metrics/score-run.js';

/** Runs a group's metrics, here or on another thread. */
export interface Scorer {
  /** Takes the run as JSON. A metric's failure is a verdict, so a rejection means that the run is still to be scored. */
  score(run: Uint8Array): Promise<Verdict[]>;
}

export interface Scoring extends ScoreOptions {
  metrics: readonly Metric[];
  /** For the reasons, which leave the process. Null keeps them as they are. */
  redactor: Redactor | null;
}

/** Reasons are meant to be a line or two. Backends refuse or cut what is much longer. */
const MAX_REASON_LENGTH = 4000;

/** A run's verdicts, fit to be exported. The metrics themselves see the run as it is. */
export async function scoreForExport(run: Run, { metrics, redactor, ...options }: Scoring): Promise<Verdict[]> {
  return fitForExport(await scoreRun(run, metrics, options), redactor);
}

/** Scrubs and shortens the reasons, in place. */
export function fitForExport(verdicts: Verdict[], redactor: Redactor | null): Verdict[] {
  const scope = redactor?.scope();
  for (const verdict of verdicts) {
    if (!verdict.reason) continue;
    // Scrubbed before it is cut, so that half a secret is not left looking harmless.
    const reason = scope?.text(verdict.reason) ?? verdict.reason;
    verdict.reason =
      reason.length > MAX_REASON_LENGTH ? `${reason.slice(0, MAX_REASON_LENGTH).toWellFormed()}…` : reason;
  }
  return verdicts;
}

export function parseRun(json: Uint8Array): Run {
  return JSON.parse(new TextDecoder().decode(json)) as Run;
}
