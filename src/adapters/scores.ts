// From what a library calls a score to what we do.
import { AaaError } from '../core/errors.js';
import { type Score, type Skip, skip } from '../metrics/metric.js';

const PASS_THRESHOLD = 0.5;

/** `AnswerRelevancyMetric` becomes `answer_relevancy`, and `JSONDiff` becomes `json_diff`. */
export function scoreNameOf(libraryName: string): string {
  return libraryName
    .replace(/(?<=.)Metric$/, '')
    .replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, '_')
    .toLowerCase();
}

export interface LibraryScore {
  value: unknown;
  reason?: string | null;
  /** The library's own ruling. Left out when it has none. */
  passed?: boolean | null;
}

export interface PassRule {
  passThreshold?: number | null;
  lowerIsBetter?: boolean;
}

export function scoreFrom(library: string, { value, reason, passed }: LibraryScore, rule: PassRule): Score | Skip {
  if (value === null || value === undefined || Number.isNaN(value)) {
    return skip(`${library} gave no score${reason ? `: ${reason}` : '.'}`, 'no_score');
  }
  if (typeof value !== 'number' || value < 0 || value > 1) {
    const message = `${library} gave ${JSON.stringify(value)}, which is not a score from 0 to 1.`;
    throw new AaaError('invalid_score', { message });
  }
  const { passThreshold = PASS_THRESHOLD, lowerIsBetter } = rule;
  const score = { value, reason, lowerIsBetter };
  if (passThreshold === null) return score;
  return { ...score, passed: passed ?? (lowerIsBetter ? value <= passThreshold : value >= passThreshold) };
}
