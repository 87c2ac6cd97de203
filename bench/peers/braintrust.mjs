// Run locally, Braintrust keeps no spans and stores nothing.
import { Eval } from 'braintrust';
import { agent, CONCURRENCY, cases, checks } from '../suites/job.mjs';

const scorer =
  ([name, check]) =>
  ({ output, expected }) => ({ name, score: check(output, expected) ? 1 : 0 });
const evaluator = {
  data: cases(),
  task: (input) => agent(input),
  scores: Object.entries(checks).map(scorer),
  maxConcurrency: CONCURRENCY,
};
const { results } = await Eval('bench', evaluator, { noSendLogs: true, enableCache: false });

const passed = results.filter(({ scores }) => Object.keys(checks).every((name) => scores[name] === 1));
console.log(JSON.stringify({ passed: passed.length }));
