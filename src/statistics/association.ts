// Whether an outcome is commoner in one part of a weighted sample than in the rest.

/** One entry for each observation. */
export interface Observations {
  /** How many it stands for. 0 leaves it out. */
  weights: ArrayLike<number>;
  /** Observations with the same number, which is less than their count, may be alike. */
  clusters: ArrayLike<number>;
  outcomes: ArrayLike<number>;
}

export interface Association {
  /** The weighted mean outcome inside the part, and outside it. */
  inside: number;
  outside: number;
  /** Two-sided. */
  p: number;
}

/** The chance that a standard normal lies further than `z` from 0, by Börjesson and Sundberg's approximation. */
function twoTails(z: number): number {
  return Math.min(1, (Math.sqrt(2 / Math.PI) * Math.exp((-z * z) / 2)) / (0.661 * z + 0.339 * Math.sqrt(z * z + 5.51)));
}

function sumOfSquares(values: Float64Array): number {
  let sum = 0;
  for (let at = 0; at < values.length; at++) sum += (values[at] as number) ** 2;
  return sum;
}

/**
 * Gives a score test for any part, which is 1 for each observation inside it. The variance is the larger of the
 * cluster-robust one, which is too small when a part has few outcomes, and that of dealing out whole clusters at random,
 * which is too small when the weights differ between the parts. Null if the part or the rest is empty.
 */
export function associationTest({
  weights,
  clusters,
  outcomes,
}: Observations): (part: ArrayLike<number>) => Association | null {
  const { length } = weights;
  let [total, sum] = [0, 0];
  for (let at = 0; at < length; at++) {
    total += weights[at] as number;
    sum += (weights[at] as number) * (outcomes[at] as number);
  }
  const mean = sum / total;
  const residuals = new Float64Array(length);
  const byCluster = new Float64Array(length);
  for (let at = 0; at < length; at++) {
    const cluster = clusters[at] as number;
    residuals[at] = (weights[at] as number) * ((outcomes[at] as number) - mean);
    byCluster[cluster] = (byCluster[cluster] as number) + (residuals[at] as number);
  }
  const spread = sumOfSquares(byCluster);

  return (part) => {
    let [weight, score] = [0, 0];
    for (let at = 0; at < length; at++) {
      if (!part[at]) continue;
      weight += weights[at] as number;
      score += residuals[at] as number;
    }
    const share = weight / total;
    if (!(share > 0 && share < 1 - 1e-9)) return null;
    byCluster.fill(0);
    for (let at = 0; at < length; at++) {
      const cluster = clusters[at] as number;
      byCluster[cluster] = (byCluster[cluster] as number) + (residuals[at] as number) * ((part[at] as number) - share);
    }
    const variance = Math.max(sumOfSquares(byCluster), spread * share * (1 - share));
    // Rounding must not turn a rate of 0 into one just beside it.
    const rate = (value: number): number => Math.min(1, Math.max(0, Number(value.toFixed(10))));
    return {
      inside: rate(mean + score / weight),
      outside: rate(mean - score / (total - weight)),
      p: variance > 1e-12 ? twoTails(Math.abs(score) / Math.sqrt(variance)) : 1,
    };
  };
}

/**
 * The tests that count as findings, so that on average at most `rate` of the findings are false, however the tests
 * depend on each other (Benjamini and Yekutieli).
 */
export function discoveries<Test extends { p: number }>(tests: readonly Test[], rate = 0.05): Set<Test> {
  const sorted = tests.toSorted((a, b) => a.p - b.p);
  const harmonic = sorted.reduce((sum, _, index) => sum + 1 / (index + 1), 0);
  const last = sorted.findLastIndex(({ p }, index) => p <= (rate * (index + 1)) / (sorted.length * harmonic));
  return new Set(sorted.slice(0, last + 1));
}
