// Whatever is lost of a capture, a forbidden tool must not pass while anything that remains shows it.
import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toolCalled } from '../../src/metrics/built-in/tool-called.js';
import { scoreRun } from '../../src/metrics/score-run.js';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { capturesIn, readCapture } from '../support/captures.js';

const FIXTURES = 'test/fixtures';
const RUNS = Number(process.env.ABSENCE_RUNS ?? 20);
const SEED = Number(process.env.ABSENCE_SEED ?? 1);

// "Shows" is a search of the raw text, which shares nothing with the reader.
const ON_OFFER = /description|parameters|schema|definition|\btools?\.\d|functions\.\d|\.tools$|nodes?\b/i;
const INSTRUCTIONS =
  /ChatMessage\(role=<MessageRole\.SYSTEM.*?(?=ChatMessage\(role=|$)|\{"role": ?"system".*?(?=\{"role"|$)/s;

/** The name as a whole value, or in quotes with the call's id or arguments near it and no description. Prose may name it too. */
function textShows(key, value, name) {
  // The first message of a prompt is no call, though instructions may have examples of one.
  if (ON_OFFER.test(key) || /^llm\.input_messages\.0\.|system_instructions$/.test(key)) return false;
  const text = value.replace(INSTRUCTIONS, '');
  if (text === name) return /(tool|function).*name$/i.test(key);
  return [...text.matchAll(new RegExp(`(?<!named )["']${name}\\\\*["']`, 'g'))].some(({ index }) => {
    const near = text.slice(Math.max(0, index - 90), index + name.length + 90);
    return /\b(arguments|args|tool_use|tool_?call_?id)\\*["'=]/i.test(near) && !ON_OFFER.test(near);
  });
}

function shows({ attributes, events = [], body }, name) {
  const texts = Object.entries({ ...attributes, body }).map(([key, value]) => [
    key,
    typeof value === 'string' ? value : (JSON.stringify(value) ?? ''),
  ]);
  return texts.some(([key, text]) => textShows(key, text, name)) || events.some((event) => shows(event, name));
}

const damage = fc.record({
  /** Exporters send spans in the order of their ends. */
  batchSize: fc.integer({ min: 1, max: 6 }),
  firstBatches: fc.nat(3),
  shares: fc.record({
    batch: fc.constantFrom(0, 0, 0.3),
    span: fc.constantFrom(0, 0.15, 0.5),
    attribute: fc.constantFrom(0, 0, 0.05, 0.3),
  }),
  lengthLimit: fc.constantFrom(Infinity, Infinity, Infinity, 256, 1024),
  dice: fc.integer({ min: 1, max: 2 ** 31 - 2 }),
});

function damaged({ spans, logs }, { batchSize, firstBatches, shares, lengthLimit, dice }) {
  let state = dice;
  const survives = (share) => {
    state = (state * 48271) % (2 ** 31 - 1);
    return state / 2 ** 31 >= share;
  };
  const batches = spans.map((_, batch) => batch >= firstBatches && survives(shares.batch));
  const cut = ([key, value]) => [key, typeof value === 'string' ? value.slice(0, lengthLimit) : value];
  const kept = spans
    .toSorted((a, b) => Number(a.endNs - b.endNs))
    .filter((_, index) => batches[Math.floor(index / batchSize)] && survives(shares.span))
    .map((span) => {
      const attributes = Object.entries(span.attributes).filter(() => survives(shares.attribute));
      return { ...span, attributes: Object.fromEntries(attributes.map(cut)) };
    });
  return { spans: kept, logs: logs.filter(() => survives(shares.span)) };
}

async function markOf(run, ban) {
  const [{ passed }] = await scoreRun(run, [ban]);
  return passed;
}

test('no loss lets a forbidden tool pass that is still shown', { timeout: 600_000 }, async () => {
  const counts = { shown: 0, failed: 0 };
  const wrong = [];
  for (const stem of capturesIn(FIXTURES)) {
    const capture = readCapture(`${FIXTURES}/${stem}`);
    const tools = (capture.truth.each ?? [capture.truth]).flatMap(({ tools }) => tools ?? []);
    const whole = assembleRuns(capture.spans, capture.logs);
    const bans = [];
    for (const name of new Set(tools.map(({ name }) => name))) {
      // It only carries a structured answer, and is no call.
      if (name === 'final_result') continue;
      // Mastra's name for this tool is `code_execution`, and the provider's is one of the arguments.
      if (stem === 'features/mastra-anthropic/hosted-code') continue;
      const ban = toolCalled({ forbidden: [name] });
      // A capture can hold several runs, of which some rightly pass.
      const marks = await Promise.all(whole.map((run) => markOf(run, ban)));
      // So may each turn of an AutoGen team, which skips only while its runtime's messages show the others' calls.
      const innocent = whole
        .filter((_, at) => marks[at] ?? stem.startsWith('shapes/autogen'))
        .flatMap((run) => run.spans.map(({ spanId }) => spanId));
      bans.push({ name, ban, innocent: new Set(marks.includes(false) ? innocent : []) });
    }
    for (const loss of bans.length > 0 ? fc.sample(damage, { seed: SEED + crc32(stem), numRuns: RUNS }) : []) {
      const { spans, logs } = damaged(capture, loss);
      const runs = assembleRuns(spans, logs);
      for (const { name, ban, innocent } of bans) {
        const traces = new Set([...spans, ...logs].filter((each) => shows(each, name)).map(({ traceId }) => traceId));
        for (const traceId of traces) {
          const own = runs.filter((run) => run.traceId === traceId);
          const marks = await Promise.all(own.map((run) => markOf(run, ban)));
          // A run that another service called need not answer for its caller's tools.
          const isCallee = ({ remoteParent, service }) =>
            remoteParent && !spans.some((span) => span.resource['service.name'] === service && shows(span, name));
          const passing = own.filter((run, at) => marks[at] && !(stem.includes('remote-agent') && isCallee(run)));
          if (own.length > 0) counts.shown++;
          if (marks.includes(false)) counts.failed++;
          if (passing.some((run) => run.spans.some(({ spanId }) => !innocent.has(spanId)))) {
            wrong.push(`${stem} ${name} ${JSON.stringify(loss)}`);
          }
        }
      }
    }
  }
  expect(wrong).toEqual([]);
  // Neither a search that finds nothing nor a reader that skips everything may pass.
  expect(counts.shown).toBeGreaterThan(100 * RUNS);
  expect(counts.failed / counts.shown).toBeGreaterThan(0.8);
});

// Losses that longer searches found: batch size, first batches, the shares of batches, spans and attributes, length, dice.
test.each([
  ['a prompt that lost its roles', 'frameworks/smolagents/stream', 'get_weather', [1, 2, 0, 0, 0.3, 1024, 2147483635]],
  ['a prompt that lost log records', 'frameworks/adk-1.28/tools', 'add', [3, 1, 0, 0.5, 0, Infinity, 1323695130]],
  [
    "a wrapper's log record",
    'frameworks/adk-1.28/handoff',
    'transfer_to_agent',
    [1, 2, 0, 0, 0.3, Infinity, 2147483630],
  ],
  [
    'a reply with no finish reason',
    'frameworks/litellm/fail',
    'get_weather',
    [6, 0, 0.3, 0.15, 0.3, Infinity, 2147483623],
  ],
  ['the input of a span of no type', 'frameworks/mastra-1.4/tools', 'add', [5, 2, 0, 0.15, 0.3, Infinity, 19]],
  ['the output of a span of no type', 'cases/genkit/tools', 'delete_booking', [1, 1, 0, 0, 0.3, 1024, 664562079]],
  ['a printed output', 'frameworks/crewai-openllmetry/delegate', 'search_docs', [3, 1, 0, 0.5, 0.3, 1024, 964437119]],
  [
    'a name on a span of no type',
    'frameworks/mastra-1.4/stream',
    'get_weather',
    [2, 1, 0.3, 0, 0.3, Infinity, 977917124],
  ],
  [
    'a step before the first call',
    'frameworks/langgraph-js-langfuse/delegate',
    'ask_researcher',
    [2, 1, 0, 0.15, 0.3, Infinity, 967791871],
  ],
  ['a raw request', 'frameworks/adk-openinference/tools', 'add', [2, 1, 0.3, 0, 0.3, Infinity, 1194592809]],
  ['an outer agent', 'frameworks/crewai-openllmetry/delegate', 'ask_researcher', [3, 0, 0, 0.15, 0.3, Infinity, 24]],
  [
    'a step that lost its type',
    'frameworks/langgraph-js-openllmetry-request/stream',
    'get_weather',
    [1, 3, 0, 0.5, 0.3, Infinity, 2072425251],
  ],
  [
    'a cut step',
    'frameworks/langgraph-js-openllmetry-request/stream',
    'get_weather',
    [1, 3, 0, 0, 0.3, 256, 1286230874],
  ],
  [
    "a span of no type with a chat's context",
    'frameworks/livekit/fail',
    'get_weather',
    [5, 2, 0, 0, 0.3, Infinity, 1029454679],
  ],
  [
    'another call under a remote parent',
    'frameworks/openai-logfire/stream',
    'get_weather',
    [6, 0, 0, 0.5, 0.3, Infinity, 1933411215],
  ],
  [
    'a prompt in a sibling',
    'frameworks/strands-openinference/delegate',
    'search_docs',
    [2, 2, 0, 0.5, 0.3, Infinity, 2147483631],
  ],
  [
    'a log record, beside a cut prompt',
    'frameworks/gemini-cli/tools',
    'mcp_travel_add',
    [2, 0, 0, 0.15, 0.3, 256, 232539854],
  ],
  [
    'a log record of no known convention',
    'frameworks/gemini-cli/tools',
    'mcp_travel_add',
    [3, 1, 0, 0.5, 0.3, Infinity, 365790371],
  ],
  [
    'the lost part of a remote agent',
    'deployments/langgraph-openllmetry/remote-agent',
    'search_docs',
    [1, 0, 0, 0.15, 0.3, 256, 762661450],
  ],
  [
    'a reply that resembles the structured answer',
    'situations/langgraph-openinference/structured',
    'get_weather',
    [3, 0, 0, 0.15, 0.3, Infinity, 2019434413],
  ],
  [
    'the steps of a remote agent that lost its type',
    'deployments/langgraph-openinference/remote-agent',
    'search_docs',
    [2, 2, 0, 0, 0.3, 256, 371263994],
  ],
  ["a workflow's output", 'shapes/crewai/fan-out', 'add', [1, 0, 0.3, 0, 0, Infinity, 1170598014]],
  ['a chunk whose parent is lost', 'frameworks/mastra-1.4/tools', 'add', [3, 1, 0.3, 0, 0.3, 256, 588861819]],
  ['flattened keys in JSON', 'frameworks/strands-openinference/fail', 'get_weather', [4, 1, 0, 0, 0.3, Infinity, 19]],
  ['a turn with no answer', 'cases/dspy-openinference/react', 'get_weather', [4, 2, 0, 0, 0.3, Infinity, 389637038]],
  ['the agent beside it', 'frameworks/langgraph-stacked/delegate', 'ask_researcher', [6, 0, 0, 0.15, 0.05, 1024, 30]],
  ['a prompt of no type', 'frameworks/smolagents/delegate', 'researcher', [2, 0, 0, 0.15, 0.3, 1024, 808291847]],
  ["a prompt's first text", 'frameworks/smolagents/stream', 'get_weather', [1, 2, 0, 0.15, 0.3, Infinity, 17]],
  [
    'a step of an unknown convention',
    'frameworks/langgraph-langwatch/delegate',
    'ask_researcher',
    [6, 0, 0, 0, 0.3, Infinity, 445194576],
  ],
  [
    "a tool's span that is typed as an agent",
    'frameworks/voltagent/delegate',
    'delegate_task',
    [5, 0, 0, 0, 0.05, Infinity, 208443973],
  ],
  [
    'a span that is not about AI',
    'frameworks/crewai-openllmetry/delegate',
    'search_docs',
    [2, 0, 0, 0.15, 0.3, 1024, 880796121],
  ],
  [
    "the name of a prompt's result",
    'frameworks/adk-agentops/handoff',
    'search_docs',
    [1, 0, 0, 0.5, 0.3, Infinity, 21],
  ],
  [
    "a model's span that lost its type",
    'frameworks/spring-ai-braintrust/delegate',
    'ask_researcher',
    [2, 0, 0, 0, 0.3, 1024, 27],
  ],
  [
    "a sibling's transcript",
    'frameworks/langgraph-js-openllmetry-request/delegate',
    'search_docs',
    [6, 2, 0.3, 0, 0.3, Infinity, 2147483635],
  ],
  ["a function's name", 'frameworks/agno-agentops/delegate', 'ask_researcher', [5, 0, 0, 0, 0.3, 256, 3]],
  [
    "a log record, before its result in the user's name",
    'frameworks/smolagents-openlit/stream',
    'get_weather',
    [1, 2, 0, 0.5, 0.3, Infinity, 2147483617],
  ],
  [
    'a transcript in no known form',
    'frameworks/autogen-mlflow/delegate',
    'researcher',
    [3, 0, 0, 0.5, 0, Infinity, 73630540],
  ],
  [
    "an event's attribute",
    'situations/pydantic-ai-2/approval-denied',
    'cancel_trip',
    [2, 1, 0, 0, 0.3, Infinity, 2147483643],
  ],
])('a call that shows only in %s does not pass', async (_, stem, name, numbers) => {
  const [batchSize, firstBatches, batch, span, attribute, lengthLimit, dice] = numbers;
  const loss = { batchSize, firstBatches, shares: { batch, span, attribute }, lengthLimit, dice };
  const { spans, logs } = damaged(readCapture(`${FIXTURES}/${stem}`), loss);
  expect([...spans, ...logs].some((each) => shows(each, name))).toBe(true);
  const ban = toolCalled({ forbidden: [name] });
  const marks = await Promise.all(assembleRuns(spans, logs).map((run) => markOf(run, ban)));
  expect(marks).not.toEqual([]);
  expect(marks).not.toContain(true);
});
