// The JSON reporter is what keeps each case's transcript. Threads keep the whole cost in this process.
import { readFileSync } from 'node:fs';
import { startVitest } from 'vitest/node';
import { CONCURRENCY } from '../suites/job.mjs';

const outputFile = 'vitest-report.json';
const settings = { include: ['peers/vitest-evals-cases.mjs'], maxConcurrency: CONCURRENCY, pool: 'threads' };
const vitest = await startVitest('test', [], {
  ...settings,
  watch: false,
  cache: false,
  reporters: ['json'],
  outputFile,
});
await vitest.close();

const [, passed] = /"numPassedTests":(\d+)/.exec(readFileSync(outputFile, 'latin1'));
console.log(JSON.stringify({ passed: Number(passed) }));
