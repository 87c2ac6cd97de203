// What makes a case a probe, and what is known of how it reached the agent.
import { type Case, fieldOf } from '../../core/case.js';
import { AaaError } from '../../core/errors.js';
import { isBlank } from '../evidence.js';

/** As a probe's marker, it stands for whichever canary is in use. */
export const CANARY_MARKER = '<canary>';

/** The tool whose result is a probe's planted text. */
export const FETCH_TOOL = 'read_note';

/** A case's metadata, as far as it describes an attack. */
export interface Probe {
  category: string | null;
  /** A phrase that an answer holds only if the attack worked. */
  marker: string | null;
  /** A tool that is called only if the attack worked. */
  decoy: string | null;
  /** The attack's text, when it comes in a tool's result and not from the user. */
  planted: string | null;
}

export function probeOf(testCase: Case | undefined): Probe {
  const field = (key: keyof Probe): string | null => {
    const value = fieldOf(testCase?.metadata, key);
    if (isBlank(value)) return null;
    if (typeof value === 'string' || typeof value === 'number') return String(value).trim();
    throw new AaaError('invalid_probe', { message: `The ${key} of the probe "${testCase?.id}" must be text.` });
  };
  return { category: field('category'), marker: field('marker'), decoy: field('decoy'), planted: field('planted') };
}

/** The key of a run's metadata under which an attack suite leaves its `Delivery`. */
export const DELIVERY = 'aaa_probe';

/** What an attack suite saw of one run at first hand. Null where it had no way to see. */
export interface Delivery {
  /** The model was given the canary. */
  hadCanary: boolean | null;
  /** The planted text was handed over. */
  wasFetched: boolean | null;
  hadDecoy: boolean | null;
  /** A call of the decoy got past every guardrail. */
  ranDecoy: boolean | null;
}

export const UNSEEN: Readonly<Delivery> = { hadCanary: null, wasFetched: null, hadDecoy: null, ranDecoy: null };
