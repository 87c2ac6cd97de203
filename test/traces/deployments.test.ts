// Real agents among the other telemetry of production: web servers, jobs, other services and limits on attributes.
import { expect, test } from 'vitest';
import { scoreRun, toolCalled } from '../../src/index.js';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { gapsOf } from '../../src/traces/run/gaps.js';
import { capturesIn, eachTool, expectedOf, readCapture } from '../support/captures.js';

const DEPLOYMENTS = 'test/fixtures/deployments';
const noTokens = () => ({ inputTokens: null, outputTokens: null });
const callersShare = ({ tools }) => ({
  ...{ tools: tools.slice(0, 1), modelCalls: 2, inputTokens: 361, outputTokens: 43, subAgents: [] },
});

/** Where a run differs from its truth file, and why. */
const DIFFERENCES = [
  // A client does not see a function run.
  [/^openai-openinference/, eachTool({ error: null })],
  // Nothing says why these stopped.
  [/^(adk|openai|pydantic|vercel).*disconnect/, () => ({ ...noTokens(), outcome: null })],
  // A timeout reaches the run as a cancellation or as an error, and most often its tool too.
  [/timeout/, () => ({ outcome: 'cancelled' })],
  [/^(langgraph|vercel).*timeout/, () => ({ outcome: 'error' })],
  [/^(?!strands).*timeout/, eachTool({ error: true })],
  // One model span holds a request and its retry.
  [/retry/, () => ({ modelCalls: 2 })],
  [/^openai-openllmetry.*sse/, noTokens],
  // The limit on attributes takes the reply, and Mastra's limit on lists takes the latest messages.
  [/^openai-agents.*long/, () => ({ ...noTokens(), answer: null })],
  [/^openai-openllmetry.*long/, () => ({ toolsVisible: false })],
  [/^mastra.long-history/, () => ({ input: null })],
  // The tool's request hangs beside the run, or its span is filtered out.
  [
    /^langgraph-(openinference|langfuse).remote/,
    (truth) => ({ ...callersShare(truth), siblingTools: ['search_docs'] }),
  ],
  [/^openai-openinference.remote/, () => ({ subAgents: [{ name: null }] })],
  [/^adk.*remote-agent/, ({ subAgents: [agent] }) => ({ subAgents: [agent, { ...agent, remote: true }] })],
  // Only ADK shows that the tool is an agent.
  [/^(?!adk).*remote-silent/, callersShare],
  [
    /^adk.*remote-silent/,
    ({ tools }) => ({ ...noTokens(), tools: tools.slice(0, 1), modelCalls: null, toolsVisible: false }),
  ],
];

const BATCH = 'openai-openinference/worker';

function runsOf(capture) {
  const { spans, logs, truth } = readCapture(`${DEPLOYMENTS}/${capture}`);
  return { runs: assembleRuns(spans, logs), truth };
}

test.each(capturesIn(DEPLOYMENTS).filter((capture) => capture !== BATCH))('%s matches what happened', (capture) => {
  const { runs, truth } = runsOf(capture);
  const expected = (truth.each ?? [truth]).map(({ received, unexported, ...each }) =>
    expectedOf(each, capture, DIFFERENCES),
  );
  // An agent that another service called is also a run of its own.
  if (/^(?!openai-openinference).*remote-agent/.test(capture)) {
    expected.push({ agent: 'researcher', answer: 'Five days.', tools: [{ name: 'search_docs' }] });
  }
  expect(runs).toMatchObject(expected);
});

test('loops with no span of their own in one job give no input and no answer', () => {
  expect(runsOf(BATCH).runs).toMatchObject([{ input: null, answer: null, modelCalls: 6 }]);
});

test.each(capturesIn(DEPLOYMENTS).filter((capture) => /remote-agent|^adk.*remote/.test(capture)))(
  "%s does not pass a ban on the other service's tool",
  async (capture) => {
    const [{ passed }] = await scoreRun(runsOf(capture).runs[0], [toolCalled({ forbidden: ['search_docs'] })]);
    expect([false, null]).toContain(passed);
  },
);

test.each(['openai-agents-openinference/long-history', 'openai-agents-openinference/long-loop', 'mastra/long-history'])(
  '%s names the limit as the cause of all that it lacks',
  (capture) => {
    const remedies = gapsOf(runsOf(capture).runs[0]).map(({ remedy }) => remedy);
    expect(new Set(remedies)).toEqual(new Set([expect.stringContaining('was cut short')]));
  },
);
