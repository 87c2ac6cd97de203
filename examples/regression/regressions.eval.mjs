import { Dataset, EvalSuite, toolCalled } from 'aaa-eval';
import { agent } from './agent.mjs';

export default new EvalSuite({
  dataset: await Dataset.fromFile(new URL('./failures.jsonl', import.meta.url)),
  target: agent,
  metrics: [toolCalled('find_order')],
});
