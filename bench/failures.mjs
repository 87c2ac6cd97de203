// Seeded trials of the kinds of failure, through a real store. Usage: node bench/failures.mjs [TRIALS]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createJiti } from 'jiti';

// The helpers of the tests import vitest, which these trials have no use for.
const jiti = createJiti(import.meta.url, { virtualModules: { vitest: {} } });
const { findFailures } = await jiti.import('../src/analysis/failures/find.ts');
const { SqliteStore } = await jiti.import('../src/store/sqlite/store.ts');
const { plantedRuns, redactor } = await jiti.import('../test/support/failures.ts');
const { addToStore } = await jiti.import('../test/support/stored.ts');

const TRIALS = Number(process.argv[2] ?? 10);
const CAUSES = { tool: /refund failed/, error: /Rate limit/, currency: /wrong currency/ };

async function failuresOf(runs) {
  const folder = mkdtempSync(join(tmpdir(), 'aaa-bench-'));
  const store = SqliteStore.forWriting(folder);
  try {
    await addToStore(store, runs);
    return await findFailures(store, { scope: {}, between: { by: 'version', a: '1', b: '2' } }, { redactor });
  } finally {
    await store.close();
    rmSync(folder, { recursive: true });
  }
}

const CHECKS = {
  'the planted causes are the top three': ({ kinds }) =>
    Object.values(CAUSES).every((words) => kinds.slice(0, 3).some(({ kind }) => words.test(kind))),
  'their counts are within 5%': ({ kinds }, runs) =>
    Object.entries(CAUSES).every(([name, words]) => {
      const planted = runs.filter(({ cause }) => cause === name).length;
      return Math.abs((kinds.find(({ kind }) => words.test(kind))?.runs ?? 0) - planted) <= 0.05 * planted;
    }),
  'the tool is said to have grown': ({ kinds }) => kinds.some(({ by, change }) => by === 'tool' && change === 'grew'),
  'another kind is said to differ': ({ kinds }) =>
    kinds.some(({ by, change }) => by !== 'tool' && change !== 'unclear'),
  'a kind is said to rise or fall': ({ kinds }) => kinds.some(({ trend }) => trend !== 'unclear'),
  'a harmless behaviour is named': (failures) =>
    [failures, ...failures.kinds].some(({ goesWith }) =>
      goesWith.some(({ behaviour }) => !behaviour.includes('refund')),
    ),
};

for (const [name, options] of Object.entries({
  'Equal versions': {},
  'Equal versions, in sessions of 10 runs that fail together': { turns: 10 },
  'The tool fails in 6% of version 2, and 3% of version 1': { rates: (version) => [0.03 * version, 0.02, 0.015] },
})) {
  const tally = Object.fromEntries(Object.keys(CHECKS).map((check) => [check, 0]));
  for (let seed = 1; seed <= TRIALS; seed++) {
    const runs = plantedRuns(seed * 7919, options);
    const failures = await failuresOf(runs);
    for (const [check, holds] of Object.entries(CHECKS)) tally[check] += Number(holds(failures, runs));
  }
  console.log(`${name}. Of ${TRIALS} trials of 10,000 runs:`);
  for (const [check, count] of Object.entries(tally)) console.log(`  ${String(count).padStart(4)}  ${check}`);
}
