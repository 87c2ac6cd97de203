// Real applications beyond one agent with tools: routers, pipelines, teams, memory, MCP servers and cut attributes.
import { expect, test } from 'vitest';
import { scoreRun, toolCalled } from '../../src/index.js';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { capturesIn, eachTool, expectedOf, readCapture } from '../support/captures.js';

const SHAPES = 'test/fixtures/shapes';
/** These put their agents right under a request's span, so each is a run. */
const SEVERAL_AGENTS =
  /^autogen|^(pydantic-ai-2|vercel-ai-7).(after-answer|fan-out|input-guard|pipeline|rag|reviewer|router)/;

const unknown =
  (...fields) =>
  () =>
    Object.fromEntries(fields.map((field) => [field, null]));
const withoutCall = (inputTokens, outputTokens) => (truth) => ({
  modelCalls: truth.modelCalls - 1,
  inputTokens: truth.inputTokens - inputTokens,
  outputTokens: truth.outputTokens - outputTokens,
});

/** Where a run differs from its truth file, and why. */
const DIFFERENCES = [
  [/cut$/, unknown('input', 'answer')],
  [/^(?!crewai|strands).*cut$/, () => ({ toolsVisible: false })],
  // No span says what the workflow returned, and its last step could be a grader or a title.
  [/^(adk|agent-framework|openai|strands).*fan-out|^adk.*pipeline|^strands.(reviewer|team)/, unknown('answer')],
  [/^(adk|openai).*reviewer|^agent-framework.team/, unknown('input', 'answer')],
  // The summary's call and the guard's have no span.
  [/^adk.*compaction/, withoutCall(207, 25)],
  [/^mastra.input-guard/, withoutCall(101, 11)],
  [/^openai.*team/, eachTool(({ name }) => (/^transfer/.test(name) ? { error: null } : {}))],
];

const byName = (a, b) => a.name.localeCompare(b.name);

function runsOf(capture, options?) {
  const { spans, logs, truth } = readCapture(`${SHAPES}/${capture}`);
  // Under LangChain, each call of the MCP client is also a trace of its own.
  const runs = assembleRuns(spans, logs, options).filter(({ scopes }) => String(scopes) !== 'mcp-python-sdk');
  return { runs: runs.sort((a, b) => a.startedAt - b.startedAt), truth };
}

test.each(capturesIn(SHAPES).filter((capture) => !SEVERAL_AGENTS.test(capture)))(
  '%s matches what happened',
  (capture) => {
    const { runs, truth } = runsOf(capture);
    const expected = (truth.each ?? [truth]).map((each) => expectedOf(each, capture, DIFFERENCES));
    // Parallel branches call their tools in any order.
    if (capture.endsWith('fan-out')) for (const { tools } of [...runs, ...expected]) tools.sort(byName);
    expect(runs).toMatchObject(expected);
  },
);

test.each(capturesIn(SHAPES).filter((capture) => SEVERAL_AGENTS.test(capture)))(
  '%s is a run for each agent, or one with no wrong answer if its request is the run span',
  (capture) => {
    const { runs, truth } = runsOf(capture);
    expect(runs.length).toBeGreaterThan(1);
    expect(runs.reduce((sum, run) => sum + run.inputTokens, 0)).toBe(truth.inputTokens);

    const { runs: whole } = runsOf(capture, { runSpan: 'POST /chat' });
    expect(whole).toMatchObject([{ modelCalls: truth.modelCalls, inputTokens: truth.inputTokens }]);
    expect([truth.input, null]).toContain(whole[0].input);
    expect([truth.answer, null]).toContain(whole[0].answer);
  },
);

test('neither of two agents that work at once speaks for their workflow', () => {
  const { spans } = readCapture(`${SHAPES}/adk-2/fan-out`);
  const branches = spans.filter(({ attributes }) => attributes['gen_ai.agent.name'] !== 'editor');
  expect(assembleRuns(branches)).toMatchObject([{ answer: null, unread: [{ cause: 'several_conversations' }] }]);
});

test("CrewAI's tool is known by its title and by the name that the model calls it by", async () => {
  const [run] = runsOf('crewai/team').runs;
  for (const name of ['Delegate work to coworker', 'delegate_work_to_coworker']) {
    expect(await scoreRun(run, [toolCalled(name, { times: 2 })])).toMatchObject([{ passed: true }]);
    expect(await scoreRun(run, [toolCalled({ forbidden: [name] })])).toMatchObject([{ passed: false }]);
  }
});
