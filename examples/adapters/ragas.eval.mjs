// PYTHON=.venv/bin/python npx aaa eval examples/adapters/ragas.eval.mjs
import { EvalSuite, FakeLLMClient } from 'aaa-eval';
import { ragasMetric } from 'aaa-eval/ragas';
import agent, { cases } from './agent.mjs';

const python = process.env.PYTHON;
// This judge finds everything grounded. For real verdicts: new OpenAIClient({ baseUrl, model }).
const judge = new FakeLLMClient(() => '{"rating": 2}');

export default new EvalSuite({
  dataset: cases,
  target: agent,
  metrics: [ragasMetric('ExactMatch', { python }), ragasMetric('ResponseGroundedness', { python, judge })],
});
