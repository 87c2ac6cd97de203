// promptfoo's Python provider, without tracing: two of the checks read what the agent says that it did.
import { evaluate } from 'promptfoo';
import { CONCURRENCY, cases, STEP_LIMIT } from '../suites/job.mjs';

const onMetadata = (check) => ({
  type: 'javascript',
  value: (_output, { providerResponse }) => check(providerResponse.metadata),
});
const assert = [
  { type: 'contains', value: '{{expected}}' },
  onMetadata(({ tools }) => tools.includes('add')),
  onMetadata(({ steps }) => steps <= STEP_LIMIT),
];
const suite = {
  providers: ['file://suites/agent.py'],
  prompts: ['{{input}}'],
  tests: cases().map(({ id, input, expected }) => ({ description: id, vars: { input, expected } })),
  defaultTest: { assert },
  writeLatestResults: true,
  sharing: false,
};
const { prompts } = await evaluate(suite, { maxConcurrency: CONCURRENCY, cache: false, showProgressBar: false });
console.log(JSON.stringify({ passed: prompts[0].metrics.testPassCount }));
