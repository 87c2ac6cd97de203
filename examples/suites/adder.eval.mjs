// aaa eval examples/suites/adder.eval.mjs --min-pass-rate 0.9
// The third case fails on purpose, so this shows a missed gate.
import { budgeted, contains, EvalSuite, toolCalled } from 'aaa-eval';
import { adder } from './adder.mjs';

export default new EvalSuite({
  dataset: [
    { id: 'small', input: 'add 2 3', expected: '5' },
    { id: 'large', input: 'add 40 2', expected: '42' },
    { id: 'vague', input: 'add the numbers', expected: '7' },
  ],
  target: adder,
  metrics: [contains(), toolCalled('add'), budgeted({ steps: 5 })],
});
