import { describe, expect, test } from 'vitest';
import { customRedactor, Dataset, datasetFromTraces, Engine } from '../../src/index.js';
import { idOf } from '../support/spans.js';
import { dataFolder, nthRun, START, verdict } from '../support/stored.js';

const numbers = ({ cases }) => cases.map(({ input }) => Number(input.task.split(' ')[1]));
const range = (count) => Array.from({ length: count }, (_, n) => n);
const call = (fields) => ({ id: null, name: 'find', args: {}, result: 'ok', error: false, spanId: null, ...fields });

describe.each([
  ['a data folder', (runs, options) => datasetFromTraces(dataFolder(runs), options)],
  ['runs oldest first', (runs, options) => datasetFromTraces(runs, { verdictsOf, ...options })],
  ['runs newest first', (runs, options) => datasetFromTraces(runs.toReversed(), { verdictsOf, ...options })],
])('from %s', (_, select) => {
  test('by default the newest 100 runs become cases, named after their runs', async () => {
    const dataset = await select(range(450).map((n) => nthRun(n)));
    expect(dataset).toBeInstanceOf(Dataset);
    expect(dataset.name).toBe('traces');
    expect(numbers(dataset)).toEqual(range(450).slice(350));
    expect(dataset.cases.at(-1)).toEqual({
      id: nthRun(449).id,
      input: { task: 'question 449' },
      expected: null,
      tags: [],
      metadata: { agent: 'support', outcome: 'success' },
    });
  });

  test('runs that cannot be cases are counted by reason', async () => {
    const odd = [
      { isEval: true },
      { completeness: 'partial' },
      { outcome: 'error' },
      { input: null },
      { answer: null },
      { toolsVisible: false },
      { tools: [call({ result: null })] },
      { input: ' question 8\n' },
      { sessionId: 'chat' },
    ];
    const dataset = await select(
      odd.map((fields, n) => nthRun(n, fields)),
      { expected: 'output', recordTools: true },
    );
    expect(dataset.cases).toMatchObject([{ id: nthRun(8).id, expected: 'answer 8' }]);
    const once = { eval: 1, incomplete: 1, outcome: 1, no_input: 1, no_answer: 1, duplicate: 1 };
    expect(dataset.skipped).toEqual({ ...once, no_tools: 2 });
  });

  test('an agent in another service is a child only if an agent called it', async () => {
    const caller = nthRun(0, { agent: 'front', subAgents: [{ spanId: idOf('child'), name: 'support', remote: true }] });
    const child = nthRun(1, { traceId: caller.traceId, spanId: idOf('child'), remoteParent: true });
    const dataset = await select([caller, child, nthRun(2, { remoteParent: true })], { agent: 'support' });
    expect([numbers(dataset), dataset.skipped]).toEqual([[2], { child: 1 }]);
  });

  test.each([
    [{ algo: 'billing' }, [1]],
    [{ tenant: ['acme', 'other'] }, [2]],
    [{ outcomes: 'blocked' }, [3]],
    [{ outcomes: null }, [0, 1, 2, 3, 4, 5]],
    [{ since: new Date(START + 4000) }, [4, 5]],
    [{ filter: async (run) => run.input < 'question 3', limit: 2 }, [1, 2]],
    [{ failed: true }, [1, 3]],
    [{ failed: 'budget' }, [3]],
    [{ failed: 'checks', outcomes: 'success' }, [1]],
    [{ below: { judge: 0.8 } }, [1, 2]],
    [{ below: { judge: 0.8 }, failed: true }, [1]],
    [{ passed: true }, [0, 2]],
  ])('%o selects %j', async (options, expected) => {
    const runs = [
      nthRun(0, { verdicts: [verdict('judge', 0.9)] }),
      nthRun(1, { agent: 'billing', verdicts: [verdict('judge', 0.1), verdict('tone', 0)] }),
      nthRun(2, { tenant: 'acme', verdicts: [verdict('judge', 0.6)] }),
      nthRun(3, { outcome: 'blocked', verdicts: [verdict('budget.steps', 0)] }),
      nthRun(4, { verdicts: [verdict('judge', null), verdict('tone', 1)] }),
      nthRun(5),
    ];
    expect(numbers(await select(runs, options))).toEqual(expected);
  });

  test('failures are found across pages, each once', async () => {
    const runs = range(300).map((n) => nthRun(n, { verdicts: ['a', 'b', 'c'].map((name) => verdict(name, 0)) }));
    const dataset = await select(runs, { failed: true, limit: 500 });
    expect([numbers(dataset), dataset.skipped]).toEqual([range(300), {}]);
    expect(dataset.cases[0].tags).toEqual(['failed:a', 'failed:b', 'failed:c']);
  });
});

function verdictsOf({ verdicts = [] }) {
  return verdicts.map((each) => ({ ...each, group: 'checks' }));
}

test('earlier turns are the history, without the instructions, and tell equal inputs apart', async () => {
  const turn = (n, asked) =>
    nthRun(n, {
      input: 'Yes',
      history: [
        { role: 'system', content: 'Be brief.' },
        { role: 'assistant', content: asked },
      ],
    });
  const { cases } = await datasetFromTraces([turn(0, 'Cancel it?'), turn(1, 'Refund it?')]);
  expect(cases.map(({ input }) => input)).toEqual([
    { task: 'Yes', history: [{ role: 'assistant', content: 'Cancel it?' }] },
    { task: 'Yes', history: [{ role: 'assistant', content: 'Refund it?' }] },
  ]);
});

describe('scrubbing', () => {
  const planted = ['ann@example.com', '4111 1111 1111 1111', '+44 20 7946 0958', 'sk-proj-4fQz81LmXw02RtYb7NcK'];
  const all = planted.join(' and ');
  const nested = { [all]: [{ note: all }], password: 'tr0ub4dor&3' };
  const run = nthRun(0, {
    ...{ input: `${all} tr0ub4dor&3`, answer: all, agent: all, tenant: all, metadata: nested },
    ...{ userId: 'user-77', sessionId: 'session-77', verdicts: [verdict(all, 0, all)] },
    history: [
      { role: 'assistant', content: all, toolCalls: [{ id: all, name: all, args: nested }] },
      { role: 'tool', content: JSON.stringify(nested), toolCallId: all },
    ],
    tools: [call({ name: all, args: nested, result: nested })],
  });
  const everything = { expected: 'output', expectedTools: true, recordTools: true, includeTenant: true };

  test.each(['jsonl', 'json', 'yaml', 'csv'])('nothing planted in any field reaches %s', async (format) => {
    const text = await (await datasetFromTraces(dataFolder([run]), everything)).toText(format);
    for (const secret of [...planted, 'tr0ub4dor', 'user-77', 'session-77']) expect(text).not.toContain(secret);
    expect(text).toContain('[EMAIL_1]');
  });

  test('it can be replaced or turned off', async () => {
    const taskWith = async (scrub) => (await datasetFromTraces([run], { scrub })).cases[0].input.task;
    expect(await taskWith(customRedactor(() => 'gone'))).toBe('gone');
    expect(await taskWith(false)).toBe(run.input);
  });
});

test('a trace file is read by its path', async () => {
  const { cases } = await Dataset.fromTraces('test/fixtures/traces', { limit: 3, warn() {} });
  expect(cases).toHaveLength(3);
});

test.each([
  [[nthRun(0)], { limt: 5 }, /limt/],
  [[nthRun(0)], { limit: 0 }, /limit/],
  [[nthRun(0)], { failed: true }, /only a data folder holds scores/],
  [new Engine(), {}, /An engine keeps no runs/],
])('a mistake is refused (%#)', async (source, options, message) => {
  await expect(datasetFromTraces(source, options)).rejects.toThrow(message);
});
