import { describe, expect, test } from 'vitest';
import { erasedRun } from '../../src/core/remains.js';
import { parseRun, stringifyRun } from '../../src/core/run-json.js';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { gapsOf } from '../../src/traces/run/gaps.js';
import { capturesIn, readCapture } from '../support/captures.js';
import { asks, assistant, call, savedRun, system, told, user } from '../support/replies.js';
import { runOf } from '../support/run-of-spans.js';
import { agentSpan, modelSpan, span, toolSpan, workflowSpan } from '../support/spans.js';

const Q = 'Can I return it?';
const CHAT = [system('You run a shop.'), user(Q)];
const request = span('run', null);
const pairOf = (...spans) => {
  const { input, answer } = runOf(spans);
  return [input, answer];
};

describe('thoughts', () => {
  test('are no part of the answer or the conversation', () => {
    const { answer, messages } = savedRun('think-block');
    expect(answer).toBe('The capital is Sydney.');
    expect(messages.slice(1)).toEqual([assistant(answer)]);
  });

  test.each([
    ['<thinking>a</thinking> <think>b</think>\nYes.', 'Yes.'],
    ['The template opened it.\n</think>\n\nYes.', 'Yes.'],
    ['<think>It never ends', null],
    ['Use <think>a</think> for that.', 'Use <think>a</think> for that.'],
    ['So:\n```\n</think>\n```', 'So:\n```\n</think>\n```'],
  ])('%j gives %j, from the model or its agent', (reply, answer) => {
    expect(pairOf(request, call(1, CHAT, reply))).toEqual([Q, answer]);
    expect(pairOf(agentSpan('run', null, { answer: reply }), call(1, CHAT, reply))).toEqual([Q, answer]);
  });
});

describe('calls beside the conversation', () => {
  const reply = call(10, CHAT, 'Within 30 days.');
  const title = (from, text) => call(from, [system('Write a title.'), user(text)], 'Returns');

  test('a title is not the answer, though its tokens count', () => {
    const run = savedRun('title-call');
    expect(run).toMatchObject({
      input: 'How long do I have to ask for my money back?',
      answer: 'Sorry, I do not know.',
      modelCalls: 2,
      inputTokens: 100,
    });
    expect(run.messages).toHaveLength(2);
  });

  test.each([
    ['a grader', call(20, [user(`Question: ${Q}\nAnswer: Within 30 days.\nGrade it.`)], 'A')],
    ['a title of a transcript in JSON', title(20, JSON.stringify([user(Q), assistant('Within 30 days.')]))],
    [
      'suggestions under other instructions',
      call(20, [system('Suggest.'), user(Q), assistant('Within 30 days.'), user('Go.')], 'Ask how.'),
    ],
    ['a router', call(1, [system('Say one of: returns, other.'), user(Q)], 'returns')],
  ])('%s is passed over, with or without an agent above', (_, other) => {
    expect(pairOf(request, reply, other)).toEqual([Q, 'Within 30 days.']);
    expect(pairOf(agentSpan('run', null, { input: Q }), reply, other)).toEqual([Q, 'Within 30 days.']);
  });

  test('work that has nothing of a stated input is passed over', () => {
    const other = call(20, [user('Tidy the memory.')], 'Tidied.');
    expect(pairOf(agentSpan('run', null, { input: Q }), reply, other)).toEqual([Q, 'Within 30 days.']);
  });

  test.each([
    ['a title of the question, before', title(1, Q)],
    ['a title of the question, after', title(20, Q)],
    ['a step that may be the last of a pipeline', call(20, [user(`${Q} Notes: Within 30 days.`)], 'Yes.')],
    ["the user's next turn", call(20, [...CHAT, assistant('Within 30 days.'), user('And shoes?')], 'No.')],
  ])('%s leaves the answer unknown, and says why', (_, other) => {
    const run = runOf([request, reply, other]);
    expect(run).toMatchObject({ input: Q, answer: null, outcome: 'success' });
    expect(gapsOf(run)[0]).toMatchObject({
      missing: 'the answer',
      remedy: expect.stringContaining('2 separate conversations'),
    });
  });

  test("an agent's own output stands", () => {
    expect(pairOf(agentSpan('run', null, { answer: 'Yes.' }), reply, title(20, Q))).toEqual([Q, 'Yes.']);
  });

  test('a title does not answer for a call that waits for a tool', () => {
    expect(pairOf(request, call(10, CHAT, asks('refund')), title(20, Q))).toEqual([Q, null]);
  });

  test('a batch has no one input or answer, and shows each reply under its own question', () => {
    const run = savedRun('batch');
    expect(run).toMatchObject({ input: null, answer: null, modelCalls: 3 });
    expect(run.messages.map(({ content }) => content)).toEqual([
      'Capital of France?',
      'Paris',
      'Capital of Italy?',
      'Rome',
      'Capital of Norway?',
      'Oslo',
    ]);
    expect(gapsOf(run)).toMatchObject([{ missing: 'the input and the answer' }]);
  });

  test('so has a batch of tool loops, in turn or at once, and one that only extracts', () => {
    const opening = (from, text) => call(from, [user(text)], asks('look', { text }));
    const closing = (from, text) => call(from, [user(text), asks('look', { text }), told('look', '1')], `${text}!`);
    expect(pairOf(request, opening(1, 'a?'), closing(10, 'a?'), opening(20, 'b?'), closing(30, 'b?'))).toEqual([
      null,
      null,
    ]);
    expect(pairOf(request, opening(1, 'a?'), opening(2, 'b?'), closing(10, 'a?'), closing(11, 'b?'))).toEqual([
      null,
      null,
    ]);
    expect(pairOf(request, opening(1, 'a?'), opening(10, 'b?'), call(20, [user('c?')], 'c!'))).toEqual([null, null]);
  });

  test('a retry, a correction, a loop in text and a next agent all continue the conversation', () => {
    expect(pairOf(request, reply, call(20, CHAT, 'Yes.'))).toEqual([Q, 'Yes.']);
    const goesOn = [assistant('Within 30 days.'), user('Observation: 14 days.')];
    expect(pairOf(agentSpan('run', null), reply, call(20, [...CHAT, ...goesOn], 'Yes.'))).toEqual([Q, 'Yes.']);
    expect(
      pairOf(request, reply, toolSpan('look', 'run', { from: 16, to: 17 }), call(20, [...CHAT, ...goesOn], 'Yes.')),
    ).toEqual([Q, 'Yes.']);
    const agents = [workflowSpan('run', null), agentSpan('a', 'run', { to: 15 }), agentSpan('b', 'run', { from: 16 })];
    const second = call(20, [system('Edit.'), user(Q), ...goesOn], 'Yes.', { parent: 'b' });
    expect(pairOf(...agents, call(1, CHAT, 'Within 30 days.', { parent: 'a' }), second)).toEqual([Q, 'Yes.']);
  });
});

describe('an answer given through a tool', () => {
  const returning = (output, name) =>
    runOf([
      agentSpan('run', null, { attributes: { 'output.value': JSON.stringify(output) } }),
      call(1, CHAT, asks(name, { id: 7 })),
    ]);

  test('is the answer, and no tool call', () => {
    expect(savedRun('langchain-structured')).toMatchObject({
      outcome: 'success',
      answer: '{"priority":"high"}',
      tools: [],
      toolsVisible: true,
      steps: 1,
    });
    expect(savedRun('pydantic-ai-structured')).toMatchObject({
      outcome: 'success',
      answer: '{"city":"Oslo","temperature":4}',
      tools: [{ name: 'get_weather' }],
      steps: 3,
    });
  });

  test('may have its defaults filled in, or be printed', () => {
    expect(returning({ id: 7, tags: [] }, 'final_output')).toMatchObject({ answer: '{"id":7,"tags":[]}', tools: [] });
    expect(returning({ structured_response: 'id=7' }, 'Ticket')).toMatchObject({ answer: '{"id":7}', tools: [] });
  });

  test('a real tool that returns what it was given stays a call', () => {
    expect(returning({ result: { id: 7 } }, 'delete_booking')).toMatchObject({
      answer: '{"id":7}',
      tools: [{ name: 'delete_booking' }],
    });
    expect(returning({ result: { id: 8 } }, 'final_sale')).toMatchObject({
      answer: null,
      tools: [{ name: 'final_sale' }],
    });
  });
});

describe('tokens and prices', () => {
  const totalsOf = (model, attributes) =>
    runOf([
      request,
      modelSpan('chat', 'run', {
        tokens: [100, 20],
        attributes: { 'gen_ai.request.model': model, 'gen_ai.provider.name': undefined, ...attributes },
      }),
    ]);

  test('thinking that the output count leaves out is added and paid for', () => {
    expect(savedRun('thinking-tokens')).toMatchObject({ outputTokens: 4020, cost: expect.closeTo(0.01008, 9) });
  });

  test.each([
    ['o3', { 'gen_ai.usage.reasoning.output_tokens': 15, 'gen_ai.usage.total_tokens': 120 }, 20],
    ['o3', { 'gen_ai.usage.reasoning.output_tokens': 15 }, 20],
    ['o3', { 'gen_ai.request.thinking.budget_tokens': 1024 }, 20],
    ['any', { 'llm.token_count.completion_details.reasoning': 15, 'llm.token_count.total': 135 }, 35],
    ['any', { 'gen_ai.usage.details.thoughts_tokens': 300 }, 320],
    ['gemini-2.5-pro', { 'llm.usage.total_tokens': 500 }, 400],
  ])('%s with %j wrote %i', (model, attributes, outputTokens) => {
    expect(totalsOf(model, attributes).outputTokens).toBe(outputTokens);
  });

  test('a write to the cache of an hour has its own price', () => {
    expect(savedRun('one-hour-cache').cost).toBeCloseTo(0.6315, 9);
  });

  test.each([
    { 'gen_ai.usage.cache_creation.ephemeral_1h_input_tokens': 400 },
    {
      'output.value':
        '{"usage":{"cache_creation":{"ephemeral_1h_input_tokens": 400,"ephemeral_5m_input_tokens": 600}}}',
    },
  ])('%j prices that part of the writes', (attributes) => {
    const { cost } = totalsOf('claude-sonnet-4-5', { 'gen_ai.usage.cache_creation.input_tokens': 1000, ...attributes });
    expect(cost).toBeCloseTo((100 * 3 + 600 * 3.75 + 400 * 6 + 20 * 15) / 1e6, 9);
  });
});

describe('sub-agents', () => {
  const FRAMEWORKS = 'test/fixtures/frameworks';
  const NO_TRANSCRIPT = /^(beeai-js|wayflow|vercel-ai-laminar|eino|agentscope-java|iqai|koog.delegate|nemo)/;
  const captured = (pattern) =>
    capturesIn(FRAMEWORKS).filter((name) => pattern.test(name) && !NO_TRANSCRIPT.test(name));
  const runIn = (name) => {
    const { spans, logs } = readCapture(`${FRAMEWORKS}/${name}`);
    const runs = assembleRuns(spans, logs);
    return runs.find(({ modelCalls }) => modelCalls !== null) ?? runs[0];
  };

  // Those left out do not record their sub-agent or its replies, or list another agent before it.
  test.each(
    captured(
      /^(?!ag2-0|blades|camel|crewai-agentops|smolagents-traceai|agno-agentops|autogen-mlflow|langgraph-js-sentry|mellea|(crewai|smolagents)-mlflow|spring-ai-(alibaba|braintrust)|openai-agents-langsmith|strands-monocle|langchain4j|langgraph-(datadog|mlflow|openlit|js-openllmetry|(js-)?langwatch|trulens|splunk|monocle)|(agno|smolagents)-otel|ax|qwen|llamaindex-(own|splunk)|voltagent|effect-ai|llamaindex-openllmetry).*delegate$/,
    ),
  )('%s keeps what its sub-agent was asked and said', (name) => {
    const [{ messages }] = runIn(name).subAgents;
    expect(messages.find(({ role }) => role === 'user').content).toContain('How long do refunds take?');
    expect(messages.find(({ role }) => role === 'tool').content).toContain('Refunds take five days.');
    expect(messages.at(-1)).toEqual(assistant('Five days.'));
  });

  test.each(captured(/^(?!adk-langsmith).*handoff$/))('%s says who spoke', (name) => {
    const replies = runIn(name).messages.filter(({ role }) => role === 'assistant');
    expect(replies.map(({ agent }) => agent)).toEqual([undefined, 'researcher', 'researcher']);
  });

  test("a sub-agent's instructions and error are kept, stored and erased", () => {
    const run = runOf([
      agentSpan('run', null, { input: Q, answer: 'I cannot say.' }),
      toolSpan('ask', 'run'),
      agentSpan('lawyer', 'ask', { status: { code: 2, message: 'Out of credit' } }),
      call(1, [system('You know the law.'), user('Is it legal?')], asks('look'), { parent: 'lawyer' }),
    ]);
    expect(run.outcome).toBe('success');
    expect(run.subAgents).toMatchObject([
      {
        name: 'lawyer',
        error: 'Out of credit',
        messages: [system('You know the law.'), user('Is it legal?'), { toolCalls: [{ name: 'look' }] }],
      },
    ]);
    expect(parseRun(stringifyRun(run))).toEqual(run);
    expect(JSON.stringify(erasedRun(run))).not.toMatch(/credit|legal|the law/);
  });
});
