// PYTHON=.venv/bin/python npx aaa eval examples/adapters/deepeval.eval.mjs
import { EvalSuite, FakeLLMClient } from 'aaa-eval';
import { deepEvalMetric } from 'aaa-eval/deepeval';
import agent, { cases } from './agent.mjs';

const python = process.env.PYTHON;
// This judge gives everything 9 of 10. For real verdicts: new OpenAIClient({ baseUrl, model }).
const judge = new FakeLLMClient(() => '{"reason": "It names the city and stops.", "score": 9}');

const brevity = {
  name: 'brevity',
  evaluation_steps: ['Check that the answer says no more than was asked.'],
  evaluation_params: ['input', 'actual_output'],
};

export default new EvalSuite({
  dataset: cases,
  target: agent,
  metrics: [
    deepEvalMetric('ToolCorrectnessMetric', { python }),
    deepEvalMetric('GEval', { python, judge, args: brevity }),
  ],
});
