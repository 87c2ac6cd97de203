export interface Labelled {
  /** Whether the metric passed the run. */
  passed: boolean;
  /** Whether the labeller did. */
  label: boolean;
}

export interface Agreement {
  compared: number;
  /** The share of runs on which both say the same. Null with none. */
  agreement: number | null;
  /** Cohen's kappa: 1 is full agreement and 0 what chance would give. Null when both always say one same thing. */
  kappa: number | null;
  /** Passed by the metric and failed by the labeller. */
  wrongPasses: number;
  wrongFails: number;
}

export function agreementOf(pairs: readonly Labelled[]): Agreement {
  const compared = pairs.length;
  const count = (holds: (pair: Labelled) => boolean): number => pairs.filter(holds).length;
  const wrongPasses = count(({ passed, label }) => passed && !label);
  const wrongFails = count(({ passed, label }) => !passed && label);
  if (compared === 0) return { compared, agreement: null, kappa: null, wrongPasses, wrongFails };
  const agreement = (compared - wrongPasses - wrongFails) / compared;
  const [passRate, labelRate] = [count(({ passed }) => passed) / compared, count(({ label }) => label) / compared];
  const byChance = passRate * labelRate + (1 - passRate) * (1 - labelRate);
  const kappa = byChance === 1 ? null : (agreement - byChance) / (1 - byChance);
  return { compared, agreement, kappa, wrongPasses, wrongFails };
}
