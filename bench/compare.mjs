// How often "aaa compare" is wrong when it is watched, and how soon it is right, in seeded trials.
// Usage: node bench/compare.mjs [TRIALS]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createJiti } from 'jiti';

const jiti = createJiti(import.meta.url);
const { compareSides } = await jiti.import('../src/analysis/compare/compare.ts');
const { SqliteStore } = await jiti.import('../src/store/sqlite/store.ts');
const { seeded } = await jiti.import('../test/support/seeded.ts');
const { EQUAL, traffic, trials } = await jiti.import('../test/support/trials.ts');

const TRIALS = Number(process.argv[2] ?? 500);
const RUNS = 20_000;
const LOOKS = [100, 200, 400, 800, 1600, 3200, 6400, 10_000, 15_000, RUNS];

const show = (name, text) => console.log(`  ${name.padEnd(52)} ${text}`);
const percent = (share) => `${(share * 100).toFixed(1)}%`;

console.log(`Equal versions that were ever called worse, in ${TRIALS} trials of ${RUNS} looks:`);
for (const [name, setting] of Object.entries(EQUAL)) {
  show(name, percent(trials(TRIALS, { ...setting, runs: RUNS, until: 'worse' }).share));
}

console.log('A fall of just the margin that was ever called no worse:');
for (const rate of [0.9, 0.99]) {
  const setting = { a: { rate }, b: { rate: rate - 0.02 }, runs: RUNS, until: 'no_worse' };
  show(`${rate} against ${(rate - 0.02).toFixed(2)}`, percent(trials(TRIALS, setting).share));
}

console.log('The median number of runs a side until the verdict:');
for (const [a, b, until] of [
  [0.9, 0.8, 'worse'],
  [0.9, 0.85, 'worse'],
  [0.99, 0.95, 'worse'],
  [0.9, 0.9, 'no_worse'],
  [0.99, 0.99, 'no_worse'],
]) {
  show(`${a} against ${b}: ${until}`, trials(TRIALS, { a: { rate: a }, b: { rate: b }, runs: RUNS, until }).median);
}

function recordsOf(version, n, { session, passed, chance, isScored }) {
  const [id, startedAt] = [`${version}-${n}`, n * 1000];
  const owners = { sessionId: `${version}-${session}`, userId: null, tenant: null };
  const header = { id, startedAt, version, agent: 'support', service: 'shop', outcome: 'success', ...owners };
  const verdict = { name: 'ok', version: '1', status: 'scored', value: +passed, passed, reason: null, code: null };
  const json = JSON.stringify({ ...header, messages: [], history: [], tools: [], subAgents: [], documents: [] });
  return {
    run: { header, json, arrivedAt: startedAt },
    scores: isScored ? { run: header, group: 'checks', chance, verdicts: [verdict], arrivedAt: startedAt } : [],
  };
}

/** The whole way from a store, where the later looks read the sums. */
async function isEverWorse(seed, side) {
  const folder = mkdtempSync(join(tmpdir(), 'aaa-bench-'));
  const store = SqliteStore.forWriting(folder);
  const random = seeded(Math.imul(seed + 1, 0x9e3779b1) >>> 0);
  const sides = Object.entries({ v1: traffic(random, side), v2: traffic(random, side) });
  try {
    let n = 0;
    for (const look of LOOKS) {
      const added = [];
      for (; n < look; n++) for (const [version, runs] of sides) added.push(recordsOf(version, n, runs.next().value));
      await store.add({ runs: added.map(({ run }) => run), scores: added.flatMap(({ scores }) => scores) });
      if ((await compareSides(store, { by: 'version', a: 'v1', b: 'v2' })).verdict === 'worse') return true;
    }
    return false;
  } finally {
    await store.close();
    rmSync(folder, { recursive: true });
  }
}

const stored = Math.ceil(TRIALS / 20);
const hardest = 'sessions, and a chance that swings from 50% to 5%';
let wrong = 0;
for (let seed = 0; seed < stored; seed++) wrong += await isEverWorse(seed, EQUAL[hardest].a);
console.log(`From a store, at ${LOOKS.length} looks, equal versions were called worse in:`);
show(hardest, `${wrong} of ${stored} trials`);
