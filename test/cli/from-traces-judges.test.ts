import { expect, test } from 'vitest';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { aaa, project } from '../support/command.js';
import { judgeServer } from '../support/judge.js';
import { simpleRun } from '../support/spans.js';

/** Collects the failures among five runs in a file. Each verdict costs one dollar. */
function collect({ models }, caps) {
  const config = { models, evaluators: [{ ...caps, metrics: [{ llmJudge: 'Is it right?' }] }] };
  const spans = [...'abcde'].flatMap((input) => simpleRun(input, { input, answer: 'WRONG' }));
  const cwd = project(config, { 'spans.pb': encodeSpans(spans) });
  return aaa(['dataset', 'from-traces', 'spans.pb', '--failed', '--out', 'failures.csv', '--append'], { cwd });
}

test.each(['maxCost', 'maxCostPerDay'])('judging a file keeps to %s, and says what it left', async (cap) => {
  const judge = await judgeServer();
  const { code, stderr } = await collect(judge, { [cap]: 2.5 });
  expect([code, judge.answered.length]).toEqual([0, 2]);
  expect(stderr).toMatch(/3 runs lacked a verdict.*Wrote 2 cases/s);
});

test('a judge that refuses the key is not taken for a file without failures', async () => {
  const judge = await judgeServer();
  judge.trouble = { status: 401, body: { error: { message: 'Incorrect API key' } } };
  const { code, stderr } = await collect(judge, {});
  expect([code, stderr]).toEqual([2, expect.stringMatching(/judge could not score.*401/)]);
});
