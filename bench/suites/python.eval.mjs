import { fileURLToPath } from 'node:url';
import { budgeted, contains, EvalSuite, pythonTarget, toolCalled } from 'aaa-eval';
import { CONCURRENCY, cases, STEP_LIMIT } from './job.mjs';

export default new EvalSuite({
  dataset: cases(),
  target: pythonTarget(`${fileURLToPath(new URL('agent.py', import.meta.url))}:traced`),
  metrics: [contains(), toolCalled('add'), budgeted({ steps: STEP_LIMIT })],
  concurrency: CONCURRENCY,
});
