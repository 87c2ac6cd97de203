import { expect, test } from 'vitest';
import { contains, EvalReport, EvalSuite } from '../../src/index.js';
import { variantTableOf } from '../../src/suites/reports/variants.js';

const dataset = [...'abcdefgh'].map((id) => ({ id, input: id, expected: 'yes' }));
const agent =
  (answers) =>
  ({ task }) =>
    answers[task] ?? 'yes';
const brevity = { name: 'brevity', score: ({ text }) => ({ value: text.length > 3 ? 0.25 : 1 }) };
const suite = new EvalSuite({
  dataset,
  metrics: [contains(), brevity],
  targets: { old: agent({ b: 'no' }), new: agent({ b: 'no', c: 'yes indeed', d: 'no' }) },
});
const tableOf = (reports) =>
  variantTableOf(
    'suite',
    reports.map((report) => ({ label: report.target, report, ok: null })),
  );

test('a suite of several targets is run by its variants, and a bad one is named', async () => {
  await expect(suite.run()).rejects.toThrow('suite.variants');
  expect(suite.variants.map(({ variant }) => variant)).toEqual(['old', 'new']);
  expect(await suite.with({ target: agent({}) }).run()).toMatchObject({ target: undefined, passRate: 1 });
  expect(() => new EvalSuite({ ...suite.options, target: agent({}) })).toThrow('not both');
  expect(() => suite.with({ targets: { old: agent({}), typo: undefined } })).toThrow('The target "typo"');
});

test('one variant is never the baseline of another', async () => {
  const [old, next] = [await suite.variants[0].run(), await suite.variants[1].run()];
  expect(() => next.check({ baseline: old.toJSON() })).toThrow('[new]" in it');
  expect(next.compare(old).broke).toEqual(['d']);
});

test('the table puts first the cases that differ, and pairs cost and latency by case', async () => {
  const reports = [];
  for (const [column, variant] of suite.variants.entries()) {
    const report = await variant.run();
    // Cases differ far more than variants do, so only pairing can show the difference.
    const results = report.results.map((result, at) => ({
      ...result,
      cost: at + column * 0.01,
      latencyMs: 1000 * (at + 1) - column * (200 + at),
    }));
    reports.push(new EvalReport({ ...report, results }));
  }
  const { cases, figures } = tableOf(reports);
  expect(cases.slice(0, 4)).toMatchObject([
    { id: 'd', kind: 'passes differ' },
    { id: 'c', kind: 'scores differ', score: 'brevity', cells: [{ value: 1 }, { value: 0.25 }] },
    { id: 'b', kind: 'all fail' },
    { id: 'a', kind: 'all pass' },
  ]);
  expect(figures.map(({ name, cells }) => [name, cells[1].change, cells[1].verdict])).toEqual([
    ['pass rate', -1 / 8, null],
    ['contains', -1 / 8, null],
    ['brevity', -0.75 / 8, null],
    ['cost per run', expect.closeTo(0.01), 'worse'],
    ['mean latency', -203.5, 'better'],
  ]);
});
