// Whole days of traffic through the group's scorer, pacer and ledger, with a stand-in for the judge. DAYS sets how many.
import { expect, test } from 'vitest';
import { scoresOf } from '../../src/core/score-record.js';
import { reserveAll } from '../../src/llm/spend.js';
import { GroupScorer } from '../../src/scoring/group-scorer.js';
import { selectRun } from '../../src/scoring/selection.js';
import { SpendLedger } from '../../src/scoring/spend/ledger.js';
import { Pacer } from '../../src/scoring/spend/pacer.js';
import { seeded } from '../support/seeded.js';

const DAYS = Number(process.env.DAYS ?? 5);
const [HOUR_MS, CAP, RUNS] = [3_600_000, 1000, 3000];

const SHAPES = { even: () => 1, 'busiest at 15:00': (hour) => 1 + 0.6 * Math.cos(((hour - 15) / 12) * Math.PI) };

function workersOn(clock, random) {
  const saved = new Map();
  const accounts = { of: async () => [...saved.values()], save: async (each) => void saved.set(each.holder, each) };
  const scorer = {
    async score(passed, { limits }) {
      const verdict = { name: 'judge', version: '1', source: 'judge' };
      const settle = await reserveAll(limits, 3).catch(() => null);
      if (!settle) return [{ ...verdict, status: 'skipped', code: 'spend_cap', value: null }];
      const cost = 0.5 + random();
      settle(cost);
      return [{ ...verdict, status: 'scored', value: Number(passed), cost }];
    },
  };
  return [1, 2].map(() => {
    const ledger = new SpendLedger({ accounts, group: 'quality', maxCostPerDay: CAP, clock, warn: expect.unreachable });
    return new GroupScorer({
      ...{ evaluator: { group: 'quality', scorer }, limits: ledger.limits, clock },
      pacer: new Pacer(ledger, { maxCostPerDay: CAP, concurrency: 8, clock }),
      subjects: { withContent: (job, _earlier, use) => use(job) },
      signal: new AbortController().signal,
    });
  });
}

async function day(seed, busyness) {
  const { below } = seeded(seed);
  const random = () => below(2 ** 32) / 2 ** 32;
  const clock = { time: 0, now: () => clock.time };
  const workers = workersOn(clock, random);
  const [byHour, sums] = [Array(24).fill(0), { runs: 0, passes: 0, w: 0, wv: 0, plain: 0, cost: 0 }];
  for (let hour = 0; hour < 24; hour += (-Math.log(1 - random()) * 24) / RUNS / busyness(hour)) {
    clock.time = hour * HOUR_MS;
    const passed = random() < (hour < 18 ? 0.9 : 0.5);
    const id = `${seed}-${sums.runs++}`;
    const header = { id, traceId: id };
    const job = { header, json: passed, choice: selectRun(header, {}) };
    const [score] = scoresOf(await workers[sums.runs % 2].recordOf(job, null));
    sums.passes += passed;
    if (score?.status !== 'scored') continue;
    byHour[Math.floor(hour)]++;
    sums.w += 1 / score.chance;
    sums.wv += score.value / score.chance;
    sums.plain += score.value;
    sums.cost += score.cost;
  }
  const truth = sums.passes / sums.runs;
  const unweighted = sums.plain / byHour.reduce((a, b) => a + b) - truth;
  return { error: sums.wv / sums.w - truth, unweighted, fewest: Math.min(...byHour), cost: sums.cost };
}

test.for(Object.keys(SHAPES))(
  'two workers judge every hour of a day that is %s, without bias',
  { timeout: 600_000 },
  async (shape) => {
    const days = [];
    for (let seed = 1; seed <= DAYS; seed++) days.push(await day(seed, SHAPES[shape]));
    const mean = (of) => days.reduce((total, each) => total + of(each), 0) / DAYS;
    const figures = {
      bias: mean(({ error }) => error),
      spread: Math.sqrt(mean(({ error }) => error ** 2)),
      unweighted: mean(({ unweighted }) => unweighted),
      fewestInAnHour: Math.min(...days.map(({ fewest }) => fewest)),
      spent: mean(({ cost }) => cost / CAP),
    };
    if (process.env.DAYS) console.log(shape, figures);
    expect(Math.abs(figures.bias)).toBeLessThan((3 * figures.spread) / Math.sqrt(DAYS));
    expect(figures.spread).toBeLessThan(0.03);
    expect(figures.fewestInAnHour).toBeGreaterThan(0);
    expect(figures.spent).toBeGreaterThan(0.95);
    expect(Math.max(...days.map(({ cost }) => cost))).toBeLessThanOrEqual(CAP);
  },
);
