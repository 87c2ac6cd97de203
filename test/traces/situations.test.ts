// Real frameworks when a run goes wrong: bad calls, limits, cancellations, approvals, filters and fallbacks.
import { expect, test } from 'vitest';
import { outcomeIs, scoreRun } from '../../src/index.js';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { gapsOf } from '../../src/traces/run/gaps.js';
import { capturesIn, expectedOf, readCapture } from '../support/captures.js';

const SITUATIONS = 'test/fixtures/situations';

const firstTool =
  (change) =>
  ({ tools: [first, ...rest] }) => ({ tools: [{ ...first, ...change }, ...rest] });
const alsoAsked = (call) => (truth) => ({ tools: [...truth.tools, { ...call, result: null, error: null }] });

/** Where a run differs from its truth file, and why. */
const DIFFERENCES = [
  // A call that is refused has no span, and only the words of its result tell of that.
  [/^(?!adk|strands|openai).*unknown-tool|^vercel.*bad-|^mastra.bad-json/, firstTool({ error: null })],
  // A call counts once the model has asked for it.
  [/^openai.*unknown-tool/, alsoAsked({ name: 'get_forecast' })],
  [/^openai.*repeated-ids|^langgraph-(langfuse|openinference).step-limit/, alsoAsked({ name: 'add' })],
  [/^langgraph.*bad-json/, alsoAsked({ name: 'add' })],
  // LangGraph returns as if all were well, though it could not run the call.
  [/^langgraph.*bad-json/, () => ({ outcome: 'error' })],
  // These record broken arguments in a way of their own, or not at all.
  [/^pydantic.*bad-json/, firstTool({ args: { INVALID_JSON: '{"a": 4, "b": ' } })],
  [/^strands.bad-json/, firstTool({ args: {} })],
  [/^mastra.bad-json/, firstTool({ args: null })],
  [/^adk.*bad-json/, () => ({ toolsVisible: false })],
  // A limit that is thrown is a failure of the run's span.
  [/^(adk|langgraph|openai|pydantic).*step-limit|^(openai|strands).*cut-reply/, () => ({ outcome: 'error' })],
  [/^openai-agents-(?!otel).*cut-reply/, () => ({ inputTokens: 101, outputTokens: 11 })],
  // Only the reply's own span shows the limit.
  [/^openai-agents-otel.cut-reply/, () => ({ outcome: 'budget_exceeded', answer: expect.stringMatching(/pack a$/) })],
  [/^openai-agents-otel.stream-broken/, () => ({ inputTokens: null, outputTokens: null })],
  // Nothing records why these stopped.
  [/^(mastra|vercel).*step-limit|^(adk|agent-framework).*cancelled/, () => ({ outcome: null })],
  [/langfuse.cancelled/, () => ({ outcome: 'error' })],
  [/^(?!adk|strands|agno|agent-framework).*cancelled/, firstTool({ error: true })],
  // ADK tells only its caller that an empty reply is an error.
  [/^adk.*empty-reply/, () => ({ outcome: 'success' })],
  // The traces of these look like those of other runs.
  [/^agno.cancelled/, () => ({ outcome: 'paused' })],
  [/^agno.cut-reply|^agent-framework.step-limit/, () => ({ outcome: 'success' })],
  [/^adk.*guardrail/, () => ({ answer: 'Write to kari@example.com today.' })],
  [/^mastra.guardrail/, () => ({ outcome: 'error' })],
  // One span holds a request and its retry.
  [/^(adk|openai|pydantic|vercel).*fallback/, () => ({ modelCalls: 2 })],
  // What a filter stopped is no answer, and neither is a tool's result that no span gives as one.
  [/filtered|^(?!pydantic|strands).*direct-return/, () => ({ answer: null })],
  [/^(mastra|vercel).*direct-return/, () => ({ outcome: null })],
  [/^strands.direct-return/, ({ answer }) => ({ answer: `${answer}\n` })],
  [/^pydantic.*structured/, ({ tools }) => ({ tools: tools.slice(0, -1) })],
  [/^mastra.approval/, () => ({ tools: [], toolsVisible: false })],
];

const DENIED = /approval-denied/;

function runsOf(capture) {
  const { spans, logs, truth } = readCapture(`${SITUATIONS}/${capture}`);
  return { runs: assembleRuns(spans, logs), truth };
}

test.each(capturesIn(SITUATIONS).filter((capture) => !DENIED.test(capture)))('%s matches what happened', (capture) => {
  const { runs, truth } = runsOf(capture);
  const truths = truth.each ?? [truth];
  expect(runs).toHaveLength(truths.length);
  for (const each of truths) {
    expect(runs.find(({ input }) => input === each.input)).toMatchObject(expectedOf(each, capture, DIFFERENCES));
  }
});

test.each(capturesIn(SITUATIONS).filter((capture) => DENIED.test(capture) && !capture.startsWith('mastra')))(
  '%s pauses, and its call never succeeds',
  (capture) => {
    const { runs, truth } = runsOf(capture);
    const [paused, resumed] = runs.sort((a, b) => a.startedAt - b.startedAt);
    expect(paused).toMatchObject({ outcome: 'paused', answer: null, tools: [{ name: 'cancel_trip', error: null }] });
    // OpenInference records nothing of a resumed OpenAI agent.
    if (capture.startsWith('openai')) return expect(runs).toHaveLength(1);
    const { answer, inputTokens } = truth.each[1];
    // These do not show that they took up an earlier run, so spans may have been lost.
    const counts = /^(adk|strands)/.test(capture)
      ? { completeness: 'partial', inputTokens: null }
      : { completeness: 'settled', inputTokens };
    expect(resumed).toMatchObject({ outcome: 'success', answer, tools: [{ name: 'cancel_trip' }], ...counts });
    expect(resumed.tools[0].error).not.toBe(false);
  },
);

test('Mastra resumes a run below the span that paused, and that one run has the answer', () => {
  const { runs, truth } = runsOf('mastra/approval-denied');
  const { input, answer } = truth.each[1];
  expect(runs).toMatchObject([{ outcome: 'success', input, answer, toolsVisible: false }]);
});

test('a run that stops at a tool for no recorded reason is no success, and says why', async () => {
  const [run] = runsOf('vercel-ai-7/step-limit').runs;
  const why = expect.stringContaining('at a limit on steps');
  expect(await scoreRun(run, [outcomeIs('success')])).toMatchObject([{ passed: null, reason: why }]);
  expect(gapsOf(run)).toMatchObject([{ kind: 'outcome', remedy: why }]);
});
