// Chains under a missing span are one run if they are its steps, and one each if they are its turns.
import { expect, test } from 'vitest';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { assembly, currentRuns } from '../support/assembly.js';
import { readCapture } from '../support/captures.js';
import { agentSpan, modelSpan, span, toolSpan, workflowSpan } from '../support/spans.js';

const MINUTE = 60_000;
const ASKS = { 'gen_ai.response.finish_reasons': ['tool_calls'] };

/** A chain of 10 ms under the span `top`, around one call. */
function chain(name, from, call, options) {
  const times = { from, to: from + 10 };
  return [call(`${name}c`, name, { ...times, ...options }), workflowSpan(name, 'top', times)];
}

/** Every turn is the same chain. */
const asTurn = ([call, top]) => [call, { ...top, name: 'reply' }];
const turn = (name, from) => asTurn(chain(name, from, modelSpan, { input: 'Hi', answer: name }));
const steps = [
  ...chain('ask', 0, modelSpan, { input: 'Clean up', attributes: ASKS }),
  ...chain('act', 10, toolSpan),
  ...chain('tell', 20, modelSpan, { input: 'Clean up', answer: 'Done.' }),
];

test.each([
  'langgraph-openinference/tools',
  'langgraph-openinference/fail',
  'langgraph-openinference-no-content/tools',
  'langgraph-langsmith/tools',
  'langgraph-js-langfuse/tools',
  'llamaindex/tools',
  'llamaindex/fail',
])('%s without its own span is one partial run', (stem) => {
  const { spans, logs } = readCapture(`test/fixtures/frameworks/${stem}`);
  const [{ spanId, input, answer, tools, modelCalls }] = assembleRuns(spans, logs);
  const rest = spans.filter((each) => each.spanId !== spanId);
  expect(assembleRuns(rest, logs)).toMatchObject([
    {
      ...{ spanId, input, answer, modelCalls },
      ...{ completeness: 'partial', outcome: null, toolsVisible: false, agent: null, subAgents: [] },
      tools: tools.map(({ name }) => ({ name })),
    },
  ]);
});

test('steps wait for their workflow, which revises their run if it comes late', () => {
  const live = assembly();
  live.send(...steps);
  live.wait(29 * MINUTE);
  expect(live.runs).toEqual([]);
  live.wait(MINUTE);
  expect(live.runs).toMatchObject([{ completeness: 'partial', outcome: null, tools: [{ name: 'actc' }] }]);
  live.restart();
  live.send(workflowSpan('top', null));
  live.wait(MINUTE);
  expect(live.runs.slice(1)).toMatchObject([{ id: live.runs[0].id, revision: 2, completeness: 'settled' }]);
});

test('a late span of a step joins the run, and a span above that is not about AI parts it', () => {
  const live = assembly();
  const [late, above] = [toolSpan('late', 'act', { from: 12, to: 15 }), span('top', null)];
  const sent = [];
  for (const batch of [steps, [late], [above]]) {
    live.send(...batch);
    sent.push(...batch);
    live.wait(40 * MINUTE);
    expect(currentRuns(live.runs)).toEqual(currentRuns(assembleRuns(sent)));
  }
});

test('one chain again and again is a run each time, and so are chains with a pause between them', () => {
  const live = assembly();
  live.send(...turn('a', 0), ...turn('b', 10), modelSpan('title', 'top', { from: 20, to: 25, answer: 'Hi' }));
  live.send(...turn('c', 25));
  live.send(...chain('d', MINUTE, modelSpan, { attributes: ASKS }), ...chain('e', 2 * MINUTE, toolSpan));
  live.wait(5 * MINUTE);
  expect(live.runs.map(({ agent, completeness }) => `${agent} ${completeness}`)).toEqual(
    ['a', 'b', 'c', 'd', 'e'].map((name) => `${name} settled`),
  );
});

const wipe = chain('wipe', 0, toolSpan);
const write = chain('write', 10, modelSpan, { input: 'Say that it is done.', answer: 'Done.' });

test.each([
  ['another chain', wipe],
  ['an agent', [wipe[0], agentSpan('wipe', 'top', { to: 10 })]],
  ['a bare call', [toolSpan('wipec', 'top', { to: 10 })]],
])('a step has the tool of %s before it, though no tool loop joins them', (_, before) => {
  expect(assembleRuns([...before, ...write])).toMatchObject([
    { completeness: 'partial', toolsVisible: false, tools: [{ name: 'wipec' }] },
  ]);
});

test('a loop across chains of one name makes them steps', () => {
  const row = [0, 2, 4].flatMap((at) => asTurn(steps.slice(at, at + 2)));
  expect(assembleRuns(row)).toMatchObject([{ completeness: 'partial', tools: [{ name: 'actc' }] }]);
});

test('a step that was scored before the next one ended is withdrawn into their run', () => {
  const live = assembly();
  live.send(...chain('write', 0, modelSpan, { input: 'Plan it.', answer: 'Wipe it.' }));
  live.wait(10 * MINUTE);
  expect(live.runs).toMatchObject([{ completeness: 'settled' }]);
  const times = { from: 500, to: 10 * MINUTE };
  live.send(toolSpan('wipec', 'wipe', times), workflowSpan('wipe', 'top', times));
  live.wait(40 * MINUTE);
  expect(currentRuns(live.runs)).toMatchObject([{ completeness: 'partial', tools: [{ name: 'wipec' }] }]);
});

test('a turn after a pause is no step of the row before it', () => {
  expect(assembleRuns([...steps, ...turn('next', MINUTE)])).toMatchObject([
    { completeness: 'partial', modelCalls: 2 },
    { completeness: 'settled', answer: 'next' },
  ]);
});

test.each([
  ['with it', 0],
  ['after it was scored', 40 * MINUTE],
])('an agent amid calls whose own agent is lost is partial, if they arrive %s', (_, wait) => {
  const live = assembly();
  const sent = [
    modelSpan('think', 'helper', { from: 20, to: 30, answer: 'Five days.' }),
    agentSpan('helper', 'ask', { from: 20, to: 30 }),
    toolSpan('wipe', 'top', { to: 10 }),
  ];
  live.send(...sent.slice(0, 2));
  live.wait(wait);
  live.send(sent[2]);
  live.wait(40 * MINUTE);
  expect(currentRuns(live.runs).map(({ completeness }) => completeness)).toEqual(['partial', 'partial']);

  sent.push(agentSpan('top', null, { to: 10 }));
  live.send(sent[3]);
  live.wait(40 * MINUTE);
  expect(currentRuns(live.runs)).toEqual(currentRuns(assembleRuns(sent)));
});
