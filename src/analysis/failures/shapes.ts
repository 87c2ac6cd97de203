// What `findFailures` answers. Every text in it is scrubbed.

/** Something that runs do or have, with which a failure is more common. It says nothing of cause. */
export interface Behaviour {
  /** Words that follow "runs that", such as `call refund`. */
  behaviour: string;
  /** The share of the runs with it that failed so, and of the others. */
  rateWith: number;
  rateWithout: number;
  /** Between two sides, the share of each side's runs that have it. */
  shares?: { a: number; b: number };
}

/** `unclear` is no proof that the sides are equal. `not_comparable`: no one rubric scored both. */
export type Change = 'grew' | 'shrank' | 'unclear' | 'not_comparable';

interface SideOfKind {
  runs: number;
  /** Its share of that side's runs, with sampled scores weighed up. Null where it cannot be told. */
  rate: number | null;
}

interface Example {
  /** The run's. */
  id: string;
  startedAt: number;
  /** Its own reason or error. */
  text: string | null;
}

export interface FailureKind {
  /** Names the kind when a dataset is asked for. */
  id: string;
  /** In words. */
  kind: string;
  runs: number;
  /** Its share of the failing runs. */
  share: number;
  /** What its runs have in common: a failing tool, an outcome, a failed score, or that their content is gone. */
  by: 'tool' | 'outcome' | 'score' | 'erased';
  /** The name of that tool, outcome or score. */
  name: string;
  /** The part of `kind` that comes from the reasons or errors. */
  text: string | null;
  /** Its reasons differ in more than their values, and were put together for being alike. */
  isVaried: boolean;
  /** The scores that its runs failed, the commonest first. */
  scores: { group: string; name: string; runs: number }[];
  /** Within the range, in milliseconds since the epoch. */
  firstSeen: number;
  lastSeen: number;
  /** Its rate in the later half of the runs, against the earlier half. */
  trend: 'rising' | 'falling' | 'unclear';
  /** Its runs in each of the answer's `steps`. */
  counts: number[];
  examples: Example[];
  goesWith: Behaviour[];
  /** Only between two sides. */
  a?: SideOfKind;
  b?: SideOfKind;
  change?: Change;
  /** Present when the counts are estimated from a sample of the failing runs. */
  isEstimate?: true;
}

export interface Totals {
  runs: number;
  failing: number;
}

export interface Failures extends Totals {
  /** Largest first. A failing run is in exactly one kind. */
  kinds: FailureKind[];
  /** The smaller kinds that are not listed. */
  rest: { kinds: number; runs: number };
  /** What goes with failing in any way. */
  goesWith: Behaviour[];
  between?: { by: string; a: Totals & { value: string }; b: Totals & { value: string } };
  steps: { from: number; stepMs: number; count: number };
  /** How many failing runs were read, if that was only a sample. */
  sampled: number | null;
  /** What decided which reasons are alike. */
  groupedBy: 'words' | 'embedder' | 'judge';
  /** What a reader should know of this answer, in whole sentences. */
  notes: string[];
}

export interface FailuresAnswer extends Failures {
  /** YAML for a group whose judge tracks the largest kinds as categories. Null without kinds. */
  evaluator: string | null;
}
