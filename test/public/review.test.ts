// Recorded verdicts of real judges: tau2-bench's by Serhat Hakki Akdag and Sierra, and DevAI's by Zhuge et al. (both MIT).
// bench/review.mjs is the long form.
import { expect, test } from 'vitest';
import { judgedSets, trial, widthOfLabelsAlone } from '../support/review.js';

const sets = judgedSets(process.env.PUBLIC_DATA);

test.each(Object.keys(sets))('100 drawn labels find the true rate: %s', { timeout: 300_000 }, async (name) => {
  const { truth, corrected, coverage, width } = await trial(sets[name], { trials: 200 });
  expect(coverage).toBeGreaterThanOrEqual(0.93);
  expect(Math.abs(corrected - truth)).toBeLessThan(0.01);
  if (name === 'devai') expect(width).toBeLessThanOrEqual(widthOfLabelsAlone(sets.devai, 200, 200));
});
