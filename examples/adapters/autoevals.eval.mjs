// npx aaa eval examples/adapters/autoevals.eval.mjs
import { EvalSuite, FakeLLMClient, toolCall } from 'aaa-eval';
import { autoevalsMetric } from 'aaa-eval/autoevals';
import { Factuality, Levenshtein } from 'autoevals';
import agent, { cases } from './agent.mjs';

// This judge agrees with everything. For real verdicts: new OpenAIClient({ baseUrl, model }).
const client = new FakeLLMClient(() => toolCall('select_choice', { reasons: 'The facts agree.', choice: 'C' }));

export default new EvalSuite({
  dataset: cases,
  target: agent,
  metrics: [autoevalsMetric(Levenshtein, { passThreshold: 0.9 }), autoevalsMetric(Factuality, { client })],
});
