import { scoreRun } from '../../src/metrics/score-run.js';

export const call = (name, args = {}, error = false) => ({ id: null, name, args, result: null, error, spanId: null });

/** A whole, successful run, with only the fields that metrics read. A tool may be given by its name. */
export const runWith = ({ tools = [], ...fields } = {}) => ({
  completeness: 'exact',
  outcome: 'success',
  input: 'add 2 3',
  answer: 'The answer is 5',
  tools: tools.map((tool) => (typeof tool === 'string' ? call(tool) : tool)),
  toolsVisible: true,
  steps: 3,
  inputTokens: 80,
  outputTokens: 20,
  cost: 0.01,
  latencyMs: 1000,
  metadata: {},
  ...fields,
});

export const caseWith = (expected, metadata = {}) => ({
  id: 'c',
  input: { task: 'add 2 3' },
  expected,
  tags: [],
  metadata,
});

/** A metric's verdicts in a word each: `pass`, `fail`, `measured`, or the status and its code. */
export async function judge(metric, run = {}, testCase = undefined) {
  const verdicts = await scoreRun(runWith(run), [metric].flat(), { case: testCase });
  const word = ({ status, passed, code }) =>
    status === 'scored' ? { true: 'pass', false: 'fail', null: 'measured' }[passed] : `${status}:${code}`;
  return verdicts.map(word).join(' ');
}
