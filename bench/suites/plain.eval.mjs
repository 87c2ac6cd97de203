// No spans: the checks read what the function returned.
import { callableMetric, EvalSuite } from 'aaa-eval';
import { agent, CONCURRENCY, cases, checks } from './job.mjs';

export default new EvalSuite({
  dataset: cases(),
  target: ({ task }) => agent(task),
  extract: ({ answer, tools, steps }) => JSON.stringify({ answer, tools, steps }),
  metrics: Object.entries(checks).map(([name, check]) =>
    callableMetric(name, ({ text, expected }) => check(JSON.parse(text), expected)),
  ),
  concurrency: CONCURRENCY,
});
