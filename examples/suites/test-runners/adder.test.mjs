// npx vitest run --root examples/suites/test-runners
import { test } from 'vitest';
import suite from '../adder.eval.mjs';

// Vitest allows a test five seconds unless told otherwise, which is too little for a real model.
test('the adder passes most of its cases', { timeout: 600_000 }, async ({ signal }) => {
  const report = await suite.run({ signal });
  report.assertOk({ minPassRate: 0.6 });
});
