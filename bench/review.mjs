// How often the corrected rate's interval holds the truth, and how wide it is, on the verdicts of real judges.
// Usage: PUBLIC_DATA=FOLDER node bench/review.mjs [TRIALS]
import { createJiti } from 'jiti';

const { judgedSets, trial, widthOfLabelsAlone } = await createJiti(import.meta.url).import('../test/support/review.ts');
const trials = Number(process.argv[2] ?? 1000);
const sets = judgedSets(process.env.PUBLIC_DATA);

async function report(name, items, options) {
  const figures = { ...(await trial(items, options)), alone: widthOfLabelsAlone(items, 100, trials) };
  console.log(
    name.padEnd(30),
    Object.entries(figures)
      .map(([key, value]) => `${key} ${value.toFixed(3)}`)
      .join('  '),
  );
}

for (const [name, items] of Object.entries(sets)) await report(name, items, { trials });
await report('devai, 5 at a time', sets.devai, { trials: trials / 5, counts: Array(20).fill(5) });
console.log(`devai, 200 labels alone: width ${widthOfLabelsAlone(sets.devai, 200, trials).toFixed(3)}`);
