import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as textOf } from 'node:stream/consumers';
import { trace } from '@opentelemetry/api';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  agentTool,
  contains,
  datasetFromTraces,
  Engine,
  EvalSuite,
  FakeLLMClient,
  httpTarget,
  replayable,
  ToolLoop,
  text,
  tool,
  toolCall,
  toolSequence,
} from '../../src/index.js';
import { runOf } from '../support/run-of-spans.js';
import { runSuite } from './suites.js';

/** Makes the calls in turn, then repeats all that it was told. */
function caller(calls, tools, name = 'caller') {
  const llm = new FakeLLMClient(({ messages }) => {
    const next = calls[messages.filter(({ role }) => role === 'tool').length];
    return next ? toolCall(...next) : text(messages.map(({ content }) => content).join('|'));
  });
  return new ToolLoop({ name, llm, tools });
}

async function recorded(agent, input, options = {}) {
  const { spans, spanId } = await new Engine().run(agent, input, { collectSpans: true, ...options });
  return datasetFromTraces([runOf(spans, { spanId })], { expected: 'output', expectedTools: true, recordTools: true });
}

const metrics = [contains(), toolSequence({ mode: 'exact' })];

test('a recorded run replays with its history, results and errors, and no real tool', async () => {
  let stock = 3;
  const run = vi.fn(({ item }) => {
    if (item === 'gold') throw new Error('no such item');
    return item === 'air' ? undefined : { left: stock-- };
  });
  const calls = ['pen', 'pen', 'gold', 'air'].map((item) => ['take', { item, to: 'ann@example.com' }]);
  const history = [{ role: 'user', content: 'earlier' }];
  const dataset = await recorded(caller(calls, [tool({ name: 'take', run })]), 'go', { history });
  run.mockClear();

  const scrubbedCalls = calls.map(([name, { item }]) => [name, { to: '[EMAIL_1]', item }]);
  const report = await runSuite({ dataset, target: caller(scrubbedCalls, [tool({ name: 'take', run })]), metrics });

  expect(report.results).toMatchObject([{ passed: true, text: dataset.cases[0].expected }]);
  expect(report.results[0].text).toMatch(/^earlier\|go.*3.*2.*Error: no such item/);
  expect(run).not.toHaveBeenCalled();
});

test('a sub-agent runs, on its recorded tools', async () => {
  const run = vi.fn(() => 'sunny');
  const helper = caller([['weather', {}]], [tool({ name: 'weather', run })], 'helper');
  const target = caller([['helper', { task: 'look' }]], [agentTool(helper, { description: 'Helps.' })]);
  const dataset = await recorded(target, 'go');
  expect((await runSuite({ dataset, target, metrics })).results).toMatchObject([{ passed: true }]);
  expect(run).toHaveBeenCalledTimes(1);
});

const refund = ['refund', { order: 1 }];
const dataset = [{ input: 'go', metadata: { recorded_tools: [{ name: 'refund', args: { order: 1 }, result: 'ok' }] } }];

test.each([
  [[['refund', { order: 2 }]], dataset, /refund was called with arguments that have no recording/],
  [[refund, refund], dataset, /more often than was recorded/],
  [[refund], [...dataset, { input: 'go on' }], /no recording/],
])('a call with no recording fails the case, though the agent recovers (%#)', async (calls, dataset, error) => {
  const run = vi.fn();
  const target = caller(calls, [tool({ name: 'refund', run })]);
  const { results } = await runSuite({ dataset, target, metrics: [contains('go')] });
  expect(results.at(-1)).toMatchObject({ passed: false, failure: 'agent', error: expect.stringMatching(error) });
  expect(run).not.toHaveBeenCalled();
});

test('a replayable function is real outside a replay', async () => {
  const pay = replayable('refund', () => 'real');
  const answerWith = async (replay) =>
    (await runSuite({ dataset, target: () => pay({ order: 1 }), metrics: [contains('ok')], replay })).results[0].text;
  expect([await answerWith(undefined), await answerWith(false), await pay()]).toEqual(['ok', 'real', 'real']);
});

test('a tool that was not made replayable fails the case', async () => {
  const attributes = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'refund' };
  const target = () => {
    trace.getTracer('app').startSpan('refund', { attributes }).end();
    return 'ok';
  };
  const { results } = await runSuite({ dataset, target, metrics: [contains('ok')] });
  expect(results).toMatchObject([{ passed: false, error: expect.stringMatching(/refund ran for real/) }]);
});

test('an HTTP target is refused before any case is sent', () => {
  expect(() => new EvalSuite({ dataset, target: 'http://localhost/agent', metrics })).toThrow(/replay: false/);
});

test('an HTTP target that asks for the recordings is sent them, and null outside a replay', async () => {
  const server = createServer(async (request, response) => response.end(`got ${await textOf(request)}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const target = httpTarget({ url, body: { tools: '{{recorded_tools}}' }, receiver: false });
  const cases = [{ input: 'a', metadata: { recorded_tools: '[{"name":"add","result":3}]' } }, { input: 'b' }];
  const sent = async (replay) =>
    (await runSuite({ dataset: cases, target, metrics: [contains('got')], replay })).results.map(({ text }) => text);

  expect(await sent(undefined)).toEqual(['got {"tools":[{"name":"add","result":3}]}', 'got {"tools":[]}']);
  expect(await sent(false)).toEqual(['got {"tools":null}', 'got {"tools":null}']);
});
