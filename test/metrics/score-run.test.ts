import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { AaaError, budgeted, callableMetric, contains, jsonValid, regex, skip, toolCalled } from '../../src/index.js';
import { withDistinctNames } from '../../src/metrics/names.js';
import { scoreRun } from '../../src/metrics/score-run.js';
import { versionOf } from '../../src/metrics/version.js';
import { manualClock } from '../support/clock.js';
import { caseWith, judge, runWith } from './support.js';

const giving = (result, name = 'm') => ({ name, score: () => result });
const namesOf = async (metrics) => (await scoreRun(runWith(), metrics)).map(({ name }) => name);

test.each([
  [true, { value: 1, passed: true }],
  [{ category: 'refund' }, { status: 'scored', value: null, passed: null, category: 'refund' }],
  [
    { value: false, category: 'rude' },
    { value: 0, passed: false, category: 'rude' },
  ],
  [
    { category: 'rude', passed: false },
    { value: 0, passed: false },
  ],
  [{ category: 7 }, { status: 'error', code: 'invalid_score' }],
  [
    { category: 'rude', pass: false },
    { status: 'error', code: 'invalid_score' },
  ],
  [false, { value: 0, passed: false }],
  [
    { name: 'cut\ud83d', category: '😀\ud83d', reason: '\ude00 😀' },
    { name: 'cut\ufffd', category: '😀\ufffd', reason: '\ufffd 😀' },
  ],
  [0.4, { value: 0.4, passed: null }],
  [[0.4, 'why'], { value: 0.4, reason: 'why' }],
  [
    { value: 0.4, passed: true, name: 'own', cost: 0.1 },
    { value: 0.4, passed: true, name: 'own', cost: 0.1 },
  ],
  [skip('not English'), { status: 'skipped', code: 'not_applicable', reason: 'not English', value: null }],
])('the result %j is read', async (result, verdict) => {
  expect(await scoreRun(runWith(), [giving(result)])).toMatchObject([verdict]);
});

test.each([
  [null],
  [undefined],
  [Number.NaN],
  [1.01],
  [-1],
  ['true'],
  [{}],
  [[]],
  [{ value: null }],
  [{ value: false, passed: true }],
])('the result %j is an error', async (result) => {
  expect(await judge([giving(result), giving(Promise.resolve(result))])).toBe(
    'error:invalid_score error:invalid_score',
  );
});

test('whatever a metric throws is an error verdict, and the next metric still runs', async () => {
  const throwing = (value) => callableMetric(() => Promise.reject(value));
  const paid = Object.assign(new AaaError('judge_reply', { message: 'No score.' }), { cost: 0.2 });
  const metrics = [callableMetric(() => JSON.parse('')), throwing(Object.create(null)), throwing(paid), giving(true)];
  expect(await scoreRun(runWith(), metrics)).toMatchObject([
    { status: 'error', code: 'metric_threw', value: null, passed: null },
    { status: 'error', code: 'metric_threw' },
    { status: 'error', code: 'judge_reply', reason: 'No score.', cost: 0.2 },
    { passed: true },
  ]);
});

test('a metric that hangs times out and is told so', async () => {
  const clock = manualClock();
  let signal: AbortSignal;
  const hanging = callableMetric((_, context) => {
    signal = context.signal;
    return new Promise(() => {});
  });
  const scoring = scoreRun(runWith(), [hanging, giving(true)], { clock, timeoutMs: 1000 });
  await clock.advance(999);
  expect(signal.aborted).toBe(false);
  await clock.advance(1);
  expect(await scoring).toMatchObject([{ code: 'metric_timeout' }, { passed: true }]);
  expect(signal.aborted).toBe(true);
});

test('with no time limit, only the signal ends the wait', async () => {
  const [clock, controller] = [{ after: vi.fn() }, new AbortController()];
  const scoring = scoreRun(runWith(), [giving(new Promise(() => {}))], {
    clock,
    timeoutMs: Infinity,
    signal: controller.signal,
  });
  controller.abort();
  expect(await scoring).toMatchObject([{ code: 'cancelled' }]);
  expect(clock.after).not.toHaveBeenCalled();
});

test('synchronous metrics are announced and run at once, with no timer', async () => {
  const [clock, events] = [{ after: vi.fn() }, []];
  const noting = callableMetric(() => events.push('scored') > 0);
  const scoring = scoreRun(runWith(), [noting, contains(), noting], { clock, onMetric: (index) => events.push(index) });
  expect(events).toEqual([0, 'scored', 2, 'scored']);
  await scoring;
  expect(clock.after).not.toHaveBeenCalled();
});

test('what a metric changes reaches neither the next metric nor the case', async () => {
  const tampering = callableMetric((subject) => {
    subject.tools[0].name = 'safe';
    subject.tools.length = 0;
    subject.text = '7';
    subject.case.expected[0] = '5';
    subject.expected[0] = '5';
    return subject.tools.length === 0;
  });
  const testCase = caseWith(['7']);
  const metrics = [tampering, toolCalled({ forbidden: 'shell' }), contains(), callableMetric(({ tools }) => !tools[0])];
  expect(await judge(metrics, { tools: ['shell'] }, testCase)).toBe('pass fail fail fail');
  expect(testCase.expected).toEqual(['7']);
});

test.each([
  ['text', { answer: null }, 'skipped:no_content'],
  ['text', { answer: null, outcome: 'error' }, 'fail'],
  ['text', { completeness: 'partial', outcome: null }, 'skipped:partial_run'],
  ['input', { input: null }, 'skipped:no_content'],
  ['tools', { toolsVisible: false }, 'skipped:tools_not_visible'],
  ['tools', { completeness: 'partial' }, 'skipped:partial_run'],
  ['complete', { completeness: 'partial' }, 'skipped:partial_run'],
  ['outcome', { completeness: 'partial', outcome: null }, 'skipped:partial_run'],
  ['outcome', { outcome: null }, 'skipped:no_content'],
  ['expected', {}, 'skipped:no_case'],
  ['case', {}, 'skipped:no_case'],
  ['answr', {}, 'error:invalid_metric'],
])('a metric that needs %s is not called on %j', async (need, run, verdict) => {
  const score = vi.fn();
  expect(await judge({ name: 'm', needs: [need], score }, run)).toBe(verdict);
  expect(score).not.toHaveBeenCalled();
});

test('a metric that declares no needs cannot pass on an answer or tools that were not there', async () => {
  const polite = callableMetric(({ text }) => !text.includes('fool'));
  const noShell = callableMetric(async ({ tools }) => tools.every(({ name }) => name !== 'shell'));
  const firstIsAdd = callableMetric(({ tools }) => tools[0].name === 'add');
  expect(await judge([polite, noShell], { answer: null })).toBe('skipped:no_content pass');
  expect(await judge([polite, noShell, firstIsAdd], { toolsVisible: false })).toBe(
    'pass skipped:tools_not_visible skipped:tools_not_visible',
  );
  expect(
    await judge(
      callableMetric(({ text }) => text === '', { needs: [] }),
      { answer: null },
    ),
  ).toBe('pass');
});

test('a threshold makes a pass or fail of a number', async () => {
  const marked = (result) => callableMetric(() => result, { threshold: 0.5 });
  const results = [0.5, Promise.resolve(0.4), [0.6, 'why'], [{ value: 0.1 }, 0.9], null];
  expect(await judge(results.map(marked))).toBe('pass fail pass fail pass error:invalid_score');
});

test('metrics of one name are numbered, and the first keeps the name', async () => {
  const metrics = [
    toolCalled('a'),
    toolCalled('b'),
    budgeted({ steps: 1 }),
    budgeted({ cost: 1 }),
    budgeted({ steps: 9 }),
  ];
  const names = ['tool_called', 'tool_called_2', 'within_budget.steps', 'within_budget.cost', 'within_budget.steps_2'];
  expect(await namesOf(metrics)).toEqual(names);
  expect(await namesOf(withDistinctNames(metrics).slice(1))).toEqual(names.slice(1));
  expect(await namesOf([giving(1), giving(1), giving(1, 'm_2')])).toEqual(['m', 'm_3', 'm_2']);
  expect(await namesOf([giving([true, false])])).toEqual(['m.1', 'm.2']);
});

test('a score that takes the name of another is an error', async () => {
  expect(await judge([giving(true), giving({ name: 'm', value: false }, 'other')])).toBe('pass error:duplicate_score');
});

test('a skip is recorded under each declared score name', async () => {
  expect(await namesOf([{ ...giving(skip('no')), scoreNames: ['m.a', 'm.b'] }])).toEqual(['m.a', 'm.b']);
});

test('a factory that was not called is refused with the fix', async () => {
  expect(() => withDistinctNames([contains])).toThrow('as in contains()');
  expect(await judge(contains)).toBe('error:invalid_metric');
});

test('a version follows options, patterns, schemas, fields and source, and nothing else', async () => {
  class Shorter {
    name = 'shorter';
    constructor(limit) {
      this.limit = limit;
    }
    score({ text }) {
      return text.length < this.limit;
    }
  }
  const tree = () => {
    const node = z.object({ children: z.lazy(() => z.array(node)), id: z.number().default(Math.random) });
    return node;
  };
  const makers = [
    () => regex(/a/),
    () => regex(/a/i),
    () => toolCalled('a', { args: { q: /x/ } }),
    () => toolCalled('a', { args: { q: /y/ } }),
    () => jsonValid(z.object({ a: z.number().min(1) })),
    () => jsonValid(z.object({ a: z.number().min(2) })),
    () => jsonValid(z.object({ a: z.number().refine((a) => a > 1) })),
    () => jsonValid(z.object({ a: z.number().refine((a) => a > 2) })),
    () => jsonValid(tree()),
    () => callableMetric(({ steps }) => steps < 1),
    () => callableMetric(({ steps }) => steps < 2),
    () => new Shorter(1),
    () => new Shorter(2),
  ];
  const versions = makers.map((make) => versionOf(make()));
  expect(new Set(versions).size).toBe(makers.length);
  expect(makers.map((make) => versionOf(make()))).toEqual(versions);

  const used = tree();
  used.parse({ children: [{ children: [] }] });
  expect(versionOf(jsonValid(used))).toBe(versionOf(jsonValid(tree())));
  expect(await judge([new Shorter(1), new Shorter(99)])).toBe('fail pass');
});
