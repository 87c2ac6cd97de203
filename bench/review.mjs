// How often the corrected rate's interval holds the truth, and how wide it is, on the verdicts of real judges.
// Usage: PUBLIC_DATA=FOLDER node bench/review.mjs [TRIALS]
import { createJiti } from 'jiti';

const { HOUR_MS, judgedSets, reviewDesk, trial, widthOfLabelsAlone } = await createJiti(import.meta.url).import(
  '../test/support/review.ts',
);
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

/** Five days on which the agent gets worse, the sample shrinks and the rubric changes, with 5 labels every six hours. */
async function liveTrial(seed) {
  const desk = reviewDesk(seed);
  const { chance: happens, below } = desk.random;
  let [good, all] = [0, 0];
  let judge = ({ truth }) => happens(truth ? 0.95 : 0.6);
  for (let shift = 0; shift < 20; shift++) {
    if (shift === 10) {
      judge = ({ truth }) => happens(truth ? 0.85 : 0.15);
      await desk.rescore(judge);
    }
    const chance = shift < 12 ? 0.5 : 0.2;
    const runs = Array.from({ length: shift % 4 ? 150 : 30 }, () => ({ truth: happens(0.9 - shift / 40), chance }));
    good += runs.filter(({ truth }) => truth).length;
    all += runs.length;
    const at = () => shift * 6 * HOUR_MS + below(6 * HOUR_MS);
    await desk.add(runs.filter(() => happens(chance)).map((run) => ({ ...run, judged: judge(run), at: at() })));
    await desk.label(await desk.draw(5));
  }
  const { mean, interval: [low, high] = [1, 0] } = (await desk.trends())[0].total.corrected ?? {};
  await desk.close();
  return { error: mean - good / all, coverage: Number(low <= good / all && good / all <= high), width: high - low };
}

const live = [];
while (live.length < trials / 5) live.push(await liveTrial(live.length + 1));
const meanText = (key) => `${key} ${(live.reduce((sum, each) => sum + each[key], 0) / live.length).toFixed(3)}`;
console.log(`five days of live traffic: ${['error', 'coverage', 'width'].map(meanText).join('  ')}`);
