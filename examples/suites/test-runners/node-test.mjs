// node --test examples/suites/test-runners/node-test.mjs
import { test } from 'node:test';
import suite from '../adder.eval.mjs';

test('the adder passes most of its cases', async () => {
  const report = await suite.run();
  report.assertOk({ minPassRate: 0.6 });
});
