import { hash } from 'node:crypto';
import type { RunHeader } from '../../core/run.js';

/** Each field lists the values that match. A run must match every field that is given. */
export type Where = Partial<Record<'service' | 'agent' | 'version' | 'environment' | 'outcome', readonly string[]>>;

export interface Selection {
  where?: Where;
  tenant?: readonly string[];
  /** The share of traces to score, from 0 to 1. */
  sample?: number;
}

/** Changing it would change which traces every deployment scores. */
const SAMPLING_SALT = 'aaa.eval.sample/1:';

/** Hashed, so the choice is unrelated to upstream samplers, which read the trace id's own bits. */
export function isSampled(traceId: string, rate: number): boolean {
  if (rate >= 1) return true;
  return Number.parseInt(hash('sha256', SAMPLING_SALT + traceId).slice(0, 12), 16) / 2 ** 48 < rate;
}

/** Why a group leaves a run out, or null if it scores it. */
export function leftOut(
  run: RunHeader,
  { where = {}, tenant, sample = 1 }: Selection,
): 'filtered' | 'sampledOut' | null {
  const matches = (value: string | null, allowed: readonly string[] | undefined): boolean =>
    allowed === undefined || (value !== null && allowed.includes(value));
  const fields = Object.keys(where) as (keyof Where)[];
  if (run.isEval || !matches(run.tenant, tenant) || !fields.every((field) => matches(run[field], where[field]))) {
    return 'filtered';
  }
  return isSampled(run.traceId, sample) ? null : 'sampledOut';
}
