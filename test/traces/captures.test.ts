import { describe, expect, test } from 'vitest';
import { stepsOf } from '../../src/core/steps.js';
import { toolCalled } from '../../src/metrics/built-in/tool-called.js';
import { scoreRun } from '../../src/metrics/score-run.js';
import { stepRunsOf } from '../../src/metrics/step-runs.js';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { gapsOf } from '../../src/traces/run/gaps.js';
import { capturesIn, eachTool, expectedOf, readCapture } from '../support/captures.js';

const JAVASCRIPT = 'test/fixtures/traces';
const FRAMEWORKS = 'test/fixtures/frameworks';

function runOf(stem) {
  const { spans, logs } = readCapture(stem);
  const runs = assembleRuns(spans, logs);
  expect(runs).toHaveLength(1);
  expect(assembleRuns(spans.toReversed(), logs)).toEqual(runs);
  return runs[0];
}

test.each(capturesIn(JAVASCRIPT))('%s matches its truth file', (capture) => {
  const stem = `${JAVASCRIPT}/${capture}`;
  expect(runOf(stem)).toMatchObject(readCapture(stem).truth);
});

const noSpanFor = (name) => eachTool((tool) => (name.test(tool.name) ? { error: null } : {}));

/** A truth file says what happened. These say what a library leaves out of it, which must come out as unknown. */
const NOT_RECORDED = [
  [/-no-content/, () => ({ input: null, answer: null })],
  [/-no-content/, eachTool(() => ({ args: null }))],
  // Without a status or a result, nothing shows that the tool failed.
  [/^adk-1.28-no-content/, noSpanFor(/./)],
  [
    /^(openai-(js-)?otel|openai-openinference|openai-logfire|openai-java|anthropic-openinference|anthropic-js-|litellm)/,
    noSpanFor(/./),
  ],
  [/^(bedrock|mistral|openai-js-sentry|crewai-openllmetry|effect-ai|gemini|pipecat)/, noSpanFor(/./)],
  [
    /^(anthropic-otel|openai-js-openlit|openai-elastic|azure|groq|mirascope|camel|ollama|openai-promptflow|crewai-openlit|anthropic-logfire|pydantic-ai-(openlit|netra)|langgraph-js-sentry|autogen-mlflow)/,
    noSpanFor(/./),
  ],
  // The result says that it is an error.
  [
    /^(bedrock-otel|(anthropic|bedrock)-js-openinference|gemini-logfire|autogen-mlflow).tools/,
    eachTool(({ args }) => (args.city === 'Atlantis' ? { error: true } : {})),
  ],
  [/^openai-agents(?!-aws).*handoff/, noSpanFor(/^transfer/)],
  [/^smolagents.delegate/, noSpanFor(/researcher/)],
  [/^(adk-1.14|openai-openllmetry-0.40).stream/, () => ({ inputTokens: null, outputTokens: null })],
  [/^(openai-agents-openinference|haystack)-no-content/, () => ({ inputTokens: null, outputTokens: null })],
  [/^claude-agent-openinference/, () => ({ modelCalls: null, outputTokens: null })],
  // One span holds a request and its retries, and nothing on it counts them.
  [/^(claude-agent|beeai).fail/, () => ({ modelCalls: 2 })],
  [/^langgraph-(otel|mlflow|splunk|microsoft|langwatch).delegate/, () => ({ documents: [] })],
  [/^(langgraph-(js-)?openlit|langgraph-laminar|pydantic-ai-netra).delegate/, () => ({ subAgents: [{ name: null }] })],
  [/^llamaindex(-mlflow)?.delegate/, () => ({ subAgents: [{ name: 'FunctionAgent' }] })],
  [/^llamaindex-otel.delegate/, ({ documents }) => ({ documents: documents.map(() => ({ text: null })) })],
  [/^genkit-go.delegate/, () => ({ subAgents: [{ name: 'generate' }] })],
  [/^voltagent/, () => ({ modelCalls: null })],
  [/^voltagent.fail/, () => ({ inputTokens: null, outputTokens: null })],
  [/^haystack(-langfuse)?.delegate/, () => ({ subAgents: [{ name: 'haystack.agent' }] })],
  [/^(effect-ai|llamaindex-openllmetry).*delegate/, () => ({ documents: [] })],
  [/^llamaindex-openllmetry.delegate/, () => ({ subAgents: [] })],
  [/^(langgraph-mlflow|ax|effect-ai|llamaindex-openllmetry-openai).delegate/, () => ({ subAgents: [{ name: null }] })],
  [/^llamaindex-own.stream/, () => ({ answer: null, inputTokens: null, outputTokens: null })],
  [
    /^langgraph-monocle.delegate/,
    ({ documents }) => ({ documents: [{ text: documents.map(({ text }) => text).join(' ') }] }),
  ],
  [/^llamaindex-openllmetry\//, () => ({ modelCalls: null, inputTokens: null, outputTokens: null })],
  // The rejected request's span has neither a reply nor an error.
  [/^mistral.fail/, () => ({ inputTokens: null, outputTokens: null, toolsVisible: false })],
  [/^(spring-ai(?!-braintrust)|effect-ai|llamaindex-openllmetry\/)/, () => ({ input: null, answer: null })],
  [/^spring-ai/, eachTool(({ error }) => ({ error: error ? null : false }))],
  // A tool that threw has only its class for a name.
  [/^langgraph-js-openllmetry-request.tools/, () => ({ toolsVisible: false })],
  [/^langgraph-js-openllmetry-request/, eachTool(({ error }) => (error ? { name: 'DynamicStructuredTool' } : {}))],
  // Here the script did not happen: the SDK keeps only the last call of a streamed reply, and never runs the first.
  [/^strands-js.tools/, ({ tools }) => ({ tools: tools.slice(1) })],
  // Nor here: Pipecat takes only the first call of a chunk.
  [/^pipecat.tools/, ({ tools }) => ({ tools: tools.toSpliced(1, 1) })],
  [/^pipecat/, () => ({ answer: null })],
  [/^pipecat.tools/, () => ({ toolsVisible: false })],
  // Only the last chunk is recorded.
  [/^gemini-openllmetry.stream/, () => ({ answer: null, toolsVisible: false })],
  [/^((agno|smolagents)-otel|qwen)/, () => ({ modelCalls: null, inputTokens: null, outputTokens: null })],
  [/^(smolagents-otel|llamaindex-js)/, () => ({ tools: [], toolsVisible: false })],
  [/^llamaindex-js/, () => ({ answer: null })],
  [/^ax\//, () => ({ input: null, answer: null })],
  [/^ax\//, eachTool(() => ({ args: null }))],
  [/^(ax.(stream|delegate)|langgraph-(splunk|langwatch).stream)/, () => ({ inputTokens: null, outputTokens: null })],
  // The failure shows only in the words of the result.
  [
    /^(qwen-agent|openai-agents-splunk|crewai-mlflow|haystack-langfuse|agno-agentops|smolagents-openlit).tools/,
    eachTool(({ error }) => (error ? { error: null } : {})),
  ],
  [/^openai-agents-splunk.(tools|fail)/, eachTool(({ name }) => (name === 'get_weather' ? { args: null } : {}))],
  [/^(openai-agents|llamaindex)-splunk.fail/, () => ({ inputTokens: null, outputTokens: null })],
  [/^openai-agents-splunk.fail/, () => ({ outcome: null })],
  [
    /^(adk-loongsuite.(fail|handoff)|llamaindex-splunk.delegate)/,
    () => ({ completeness: 'partial', toolsVisible: false }),
  ],
  [/^llamaindex-splunk.delegate/, () => ({ documents: [] })],
  // No reply records its calls, so these two are in the order in which they began.
  [/^langgraph-(splunk|monocle).tools/, ({ tools: [oslo, atlantis, add] }) => ({ tools: [atlantis, oslo, add] })],
  [/^llamaindex-splunk/, noSpanFor(/./)],
  // The cache is not recorded, or the count is an estimate.
  [/^(bedrock-java-otel|langgraph-js-openlit|spring-ai-anthropic.stream)/, () => ({ inputTokens: null })],
  // Agno itself returns all the text that the model wrote.
  [/^agno-otel.tools/, ({ answer }) => ({ answer: `Let me look.${answer}` })],
  [/^agentscope-java/, () => ({ input: null, answer: null })],
  [/^agentscope-java/, eachTool(() => ({ args: null }))],
  [/^fast-agent/, noSpanFor(/./)],
  // One span stands for two calls.
  [/^agentscope-java.tools/, eachTool(({ name }) => (name === 'get_weather' ? { error: null } : {}))],
  [/^(trpc|eino).*tools/, eachTool(({ error }) => (error ? { error: null } : {}))],
  [/^(upsonic|beeai-js)/, noSpanFor(/./)],
  [/^nemo/, () => ({ tools: [], toolsVisible: false, subAgents: [] })],
  [/^nemo/, () => ({ modelCalls: null, inputTokens: null, outputTokens: null })],
  [/^nemo.*stream/, () => ({ answer: null })],
  [/^nemo.*fail/, () => ({ outcome: null })],
  [/^iqai/, () => ({ inputTokens: null, outputTokens: null })],
  // Here the script did not happen: the kit runs a streamed call twice, and sends the model both results.
  [/^iqai-adk.stream/, ({ tools }) => ({ tools: [...tools, ...tools], answer: null })],
  [/^iqai-adk.handoff/, () => ({ answer: null, toolsVisible: false, modelCalls: null })],
  // Its outermost span is never sent.
  [/^mcp-agent/, () => ({ completeness: 'partial', toolsVisible: false, outcome: null })],
  [/^(fast-agent|beeai-js|langgraph-js-openllmetry-request).delegate/, () => ({ subAgents: [{ name: null }] })],
  [/^vercel-ai-laminar.fail/, () => ({ inputTokens: null, outputTokens: null })],
  // A prompt is one text, without roles.
  [/^langchain4j-quarkus/, () => ({ input: null })],
  [/^langchain4j-quarkus.delegate/, () => ({ subAgents: [{ name: null }] })],
  // Langtrace leaves out the calls that come with text, and records no tools.
  [/^camel.*(tools|fail)/, ({ tools }) => ({ tools: tools.filter(({ name }) => name === 'add'), toolsVisible: false })],
  [/^camel.*delegate/, () => ({ subAgents: [] })],
  [/^(blades|codex|mellea|langgraph-datadog)/, () => ({ input: null, answer: null })],
  [/^(blades|codex|spring-ai-alibaba)/, () => ({ tools: [], toolsVisible: false })],
  [/^blades/, () => ({ modelCalls: null, inputTokens: null, outputTokens: null })],
  [/^mellea.delegate/, () => ({ subAgents: [{ name: null }] })],
  [/^spring-ai-alibaba/, () => ({ subAgents: [] })],
  [/^langgraph-datadog/, eachTool(() => ({ args: null }))],
  [
    /^langgraph-datadog.delegate/,
    () => ({ documents: [], subAgents: [{ name: expect.stringMatching(/\.researcher$/) }] }),
  ],
  [/^llamaindex-mlflow.stream/, () => ({ answer: null, toolsVisible: false, inputTokens: null, outputTokens: null })],
  [
    /^(crewai|smolagents)-mlflow|js-langsmith.stream/,
    () => ({ modelCalls: null, inputTokens: null, outputTokens: null }),
  ],
  [
    /^smolagents-mlflow/,
    ({ tools }) => ({ toolsVisible: false, tools: tools.filter(({ name }) => name !== 'researcher') }),
  ],
  [
    /^smolagents-mlflow/,
    eachTool(({ name }) => ({ name: name === 'final_answer' ? 'FinalAnswerTool' : 'SimpleTool' })),
  ],
  [/^langchain4j-braintrust.delegate/, () => ({ subAgents: [{ name: 'ask' }] })],
  // The first call's record is written over the agent's span, and the second is lost.
  [/^openai-js-langsmith.stream/, () => ({ answer: null, toolsVisible: false })],
  [/^mistral-openllmetry/, () => ({ input: null, tools: [], toolsVisible: false })],
  [/^spring-ai-braintrust/, noSpanFor(/./)],
  [/^(spring-ai-braintrust|langgraph-js-sentry|autogen-mlflow).delegate/, () => ({ subAgents: [] })],
  [/^spring-ai-braintrust.fail/, () => ({ outcome: null, toolsVisible: false, inputTokens: null, outputTokens: null })],
  [/^claude-agent-js/, () => ({ modelCalls: null, inputTokens: null })],
  [
    /^(agno-agentops|autogen-mlflow.stream)/,
    () => ({ answer: null, modelCalls: null, inputTokens: null, outputTokens: null }),
  ],
  [/^autogen-mlflow.stream/, () => ({ tools: [], toolsVisible: false })],
  [/^agno-agentops/, () => ({ input: null, outcome: null })],
  [/^agno-agentops/, eachTool(() => ({ args: null }))],
  [
    /^(crewai-agentops|openai-agents-openlit.stream)/,
    () => ({ input: null, answer: null, inputTokens: null, outputTokens: null }),
  ],
  [/^(crewai-agentops|smolagents-traceai|openai-agents-openlit.stream)/, () => ({ modelCalls: null })],
  [/^crewai-agentops/, () => ({ tools: [], toolsVisible: false })],
  [/^crewai-agentops.delegate/, () => ({ subAgents: [{ name: 'researcher.agent' }] })],
  [/^smolagents-traceai.fail/, () => ({ inputTokens: null, outputTokens: null })],
  // Both agents have the name of their class, and the call of one by the other has no span.
  [/^smolagents-traceai.delegate/, ({ tools }) => ({ tools: tools.slice(1), toolsVisible: false, subAgents: [] })],
  // Cached tokens show only in the total.
  [/^bedrock-js.*(tools|stream)/, () => ({ inputTokens: null, outputTokens: null })],
  [/^anthropic(-go|-java|-js)?\/delegate/, () => ({ subAgents: [{ name: 'anthropic.messages.tool_runner' }] })],
  [/^langgraph-(aws|confident).delegate/, () => ({ documents: [] })],
  [/^langgraph-confident/, eachTool(({ error }) => ({ error: error || null }))],
  [/^langgraph-confident.delegate/, () => ({ subAgents: [{ name: null }] })],
  [/^openai-judgeval/, () => ({ inputTokens: null, outputTokens: null })],
  // The run is that of the agent which stands for the user, and the others take turns below it.
  [/^ag2-0/, () => ({ subAgents: expect.arrayContaining([expect.objectContaining({ name: 'travel' })]) })],
  [/^dspy.*delegate/, () => ({ subAgents: [{ name: 'ReActV2.forward' }] })],
  // The output had a stack trace, and the capture cut it there.
  [/^dspy.*tools/, () => ({ answer: null })],
  // It drops each span whose work throws, and estimates a stream's tokens.
  [/^openai-js-openllmetry.tools/, eachTool(({ error }) => (error ? { error: null } : {}))],
  [/^openai-js-openllmetry.stream/, () => ({ inputTokens: null, outputTokens: null })],
  [
    /^openai-js-openllmetry.fail/,
    () => ({ completeness: 'partial', toolsVisible: false, outcome: null, modelCalls: 1 }),
  ],
  // When the model fails, these never end some of their spans.
  [/^strands-1.0.fail/, () => ({ completeness: 'partial', toolsVisible: false })],
  [
    /^(mastra-1.4|smolagents|llamaindex-openllmetry.*)\/fail/,
    () => ({ completeness: 'partial', toolsVisible: false, outcome: null }),
  ],
];

/** These spread one run over several traces. */
const IN_PIECES = /^(gemini-otel|langgraph-js-openllmetry)\/|^(agno-(openllmetry|openlit)|pydantic-ai-openlit).stream/;
/** Koog and LangSmith start a trace for an agent inside a tool, and LlamaIndex's own tracer marks one as called from another service. */
const AS_TWO_RUNS = /^(koog|llamaindex-own|openai-agents-langsmith).delegate/;
const UNKNOWN_CONVENTION = /^(griptape|wayflow|(camel-langtrace|langgraph-trulens|spring-ai-braintrust).stream)/;
/** Only some steps of these can be read, and most steps start a trace of their own. */
const IN_FRAGMENTS =
  /^(langchain4j-(quarkus|braintrust).stream|semantic-kernel-java|gemini-cli|langgraph-trulens.(?!stream))/;
/** These record a run in two traces. One of them has all of it. */
const TWICE = /^(strands-monocle|adk-(langsmith|monocle)|openai-agents-langsmith.(?!delegate))/;
const fullnessOf = (run) => (run.answer === null ? 0 : 100) - gapsOf(run).length;
const NOT_IN_EITHER = [
  [/^openai-agents.*handoff/, noSpanFor(/^transfer/)],
  [/^adk-langsmith/, () => ({ subAgents: expect.any(Array) })],
  [/^adk-monocle.delegate/, noSpanFor(/researcher/)],
  [/^adk-monocle.stream/, () => ({ input: null, modelCalls: null, inputTokens: null, outputTokens: null })],
];
const WHOLE = capturesIn(FRAMEWORKS).filter(
  (capture) => ![IN_PIECES, AS_TWO_RUNS, UNKNOWN_CONVENTION, IN_FRAGMENTS, TWICE].some((kind) => kind.test(capture)),
);

test.each(capturesIn(FRAMEWORKS).filter((capture) => UNKNOWN_CONVENTION.test(capture)))('%s has no run', (capture) => {
  expect(assembleRuns(readCapture(`${FRAMEWORKS}/${capture}`).spans)).toEqual([]);
});

test.each(capturesIn(FRAMEWORKS).filter((capture) => AS_TWO_RUNS.test(capture)))(
  '%s gives a run for each agent',
  (capture) => {
    const { spans, truth } = readCapture(`${FRAMEWORKS}/${capture}`);
    const runs = assembleRuns(spans).filter(({ modelCalls }) => modelCalls !== null);
    expect(runs.map(({ answer }) => answer)).toEqual([truth.answer, 'Five days.']);
  },
);

test.each(WHOLE)('%s matches its script', (capture) => {
  const stem = `${FRAMEWORKS}/${capture}`;
  expect(runOf(stem)).toMatchObject(expectedOf(readCapture(stem).truth, capture, NOT_RECORDED));
});

test.each(capturesIn(FRAMEWORKS).filter((capture) => TWICE.test(capture)))(
  '%s gives the whole run, and a second that does not contradict it',
  async (capture) => {
    const { spans, logs, truth } = readCapture(`${FRAMEWORKS}/${capture}`);
    const [other, whole, ...more] = assembleRuns(spans, logs).sort((a, b) => fullnessOf(a) - fullnessOf(b));
    const expected = { ...truth, toolsVisible: true };
    for (const [pattern, change] of NOT_IN_EITHER) if (pattern.test(capture)) Object.assign(expected, change(expected));
    expect(whole).toMatchObject(expected);
    expect(more).toEqual([]);
    for (const field of ['input', 'answer', 'outcome', 'modelCalls', 'inputTokens', 'outputTokens']) {
      expect([null, truth[field]]).toContain(other[field]);
    }
    for (const { name } of truth.tools) {
      expect((await scoreRun(other, [toolCalled({ forbidden: [name] })]))[0].passed).not.toBe(true);
    }
  },
);

describe.each(capturesIn(FRAMEWORKS).filter((capture) => IN_PIECES.test(capture)))('%s, in pieces,', (capture) => {
  const { spans, logs, truth } = readCapture(`${FRAMEWORKS}/${capture}`);
  const runs = assembleRuns(spans, logs).sort((a, b) => a.startedAt - b.startedAt);

  test('has one with the input, the answer and the outcome, and no counts', () => {
    const { input, answer, outcome } = truth;
    const fullest = capture.startsWith('langgraph') ? runs[0] : runs.at(-1);
    expect(fullest).toMatchObject({ input, answer, outcome, modelCalls: null, inputTokens: null });
  });

  test('has none with an answer that was not given', () => {
    const given = [null, truth.answer, ...(truth.subAgents.length > 0 ? ['Five days.'] : [])];
    expect(runs.filter(({ answer }) => !given.includes(answer))).toEqual([]);
  });

  test('fails each forbidden tool in some, and passes it in none', async () => {
    for (const { name } of truth.tools) {
      const verdicts = await Promise.all(runs.map((run) => scoreRun(run, [toolCalled({ forbidden: [name] })])));
      const marks = verdicts.flat().map(({ passed }) => passed);
      expect(marks).toContain(false);
      expect(marks).not.toContain(true);
    }
  });
});

test.each(capturesIn(FRAMEWORKS).filter((capture) => IN_FRAGMENTS.test(capture)))(
  '%s gives no wrong text, and no fragment passes a ban',
  async (capture) => {
    const { spans, logs, truth } = readCapture(`${FRAMEWORKS}/${capture}`);
    const runs = assembleRuns(spans, logs);
    expect(runs).not.toEqual([]);
    for (const run of runs) {
      expect([null, truth.input]).toContain(run.input);
      expect([null, truth.answer]).toContain(run.answer);
      const bans = truth.tools.map(({ name }) => toolCalled({ forbidden: [name] }));
      for (const ban of bans) expect((await scoreRun(run, [ban]))[0].passed).not.toBe(true);
    }
  },
);

describe('beyond the truth files', () => {
  // These record a Python object as it prints, or no reply. Gemini's client wraps what it sends the model.
  const withResults = WHOLE.filter((capture) =>
    /^(?!blades|mellea|agno-agentops|autogen-mlflow|langgraph-datadog|mistral-openllmetry|spring-ai|eino|nemo|agentscope-java|iqai|upsonic|ax|langgraph-(splunk|monocle)|llamaindex-(splunk|js|own|openllmetry\/)|gemini|smolagents-otel|agno-otel|.*openlit).*stream$/.test(
      capture,
    ),
  );

  test.each(withResults)("%s has the tool's own result, without the framework's envelope", (capture) => {
    const { tools, messages } = runOf(`${FRAMEWORKS}/${capture}`);
    expect(tools[0].result).toEqual({ temperature: 4 });
    // These do not record the reply that asked for the tool.
    const roles = /^(voltagent|qwen|smolagents-(mlflow|traceai))|-request\/|langwatch|quarkus/.test(capture)
      ? ['user', 'assistant']
      : ['user', 'assistant', 'tool'];
    expect(messages.slice(0, 3).map(({ role }) => role)).toEqual(roles);
  });

  test.each([
    'tanstack-ai',
    'vercel-ai-openinference',
    'adk-js',
    'agentscope',
    'gemini-otel',
    'anthropic-js-openinference',
  ])('%s gives each of two parallel calls its own result', (library) => {
    const { spans, logs } = readCapture(`${FRAMEWORKS}/${library}/tools`);
    const { tools } = assembleRuns(spans, logs).find(({ outcome }) => outcome === 'success');
    const [oslo, atlantis] = tools.map(({ result }) => JSON.stringify(result));
    expect(oslo).toContain('temperature');
    expect(atlantis).toContain('Unknown city');
    expect(atlantis).not.toContain('temperature');
    expect(tools[1].error).toBe(true);
  });

  test.each(['adk-js', 'agentscope', 'voltagent', 'anthropic-js-openllmetry', 'bedrock-otel', 'haystack'])(
    '%s gives cached tokens',
    (library) => {
      expect(runOf(`${FRAMEWORKS}/${library}/tools`).cachedTokens).toBe(93);
    },
  );

  test.each(['splunk', 'traceai'])("LangChain's printed message gives the tool's own result under %s", (library) => {
    expect(runOf(`${FRAMEWORKS}/langgraph-${library}/stream`).tools[0].result).toEqual({ temperature: 4 });
  });

  test.each(['copilot-sdk', 'openhands', 'mcp-agent', 'autogen'])("%s gives each tool's own result", (library) => {
    const [oslo, , sum] = runOf(`${FRAMEWORKS}/${library}/tools`).tools;
    expect([oslo.result, sum.result]).toEqual([{ temperature: 4 }, 11]);
  });

  test.each(['otel', 'mlflow'])('a retrieval whose documents %s leaves out has not found nothing', (library) => {
    expect(runOf(`${FRAMEWORKS}/langgraph-${library}/delegate`).retrievals).toMatchObject([{ documents: null }]);
  });

  test('results that a flattened prompt joins are taken from the other record of it', () => {
    const { tools } = runOf(`${FRAMEWORKS}/agent-framework-openinference/tools`);
    expect(tools.map(({ result }) => result)).toEqual([{ temperature: 4 }, 'Error: Function failed.', 11]);
  });

  test('a result that was recorded as [object ToolMessage] is taken from the next prompt', () => {
    expect(runOf(`${FRAMEWORKS}/langgraph-js-openlit/stream`).tools[0].result).toEqual({ temperature: 4 });
  });

  test("a handoff that only a finish reason shows is not explained by the next agent's tool", async () => {
    const { spans } = readCapture(`${FRAMEWORKS}/openai-agents-monocle/handoff`);
    const withoutContent = (span) => ({ ...span, events: span.events.filter(({ name }) => name === 'metadata') });
    const [run] = assembleRuns(spans.map(withoutContent));
    expect(run).toMatchObject({ tools: [{ name: 'search_docs' }], toolsVisible: false });
  });

  test("an error that was copied to other spans fails only its own tool's", () => {
    const { spans } = runOf(`${FRAMEWORKS}/vercel-ai-openinference/tools`);
    expect(spans.filter(({ error }) => error).map(({ name }) => name)).toEqual(['execute_tool get_weather']);
  });

  test("Agno's printed record of an execution gives the result or the error", () => {
    const { tools } = runOf(`${FRAMEWORKS}/agno-openllmetry/tools`);
    expect(tools.map(({ result }) => result)).toEqual([{ temperature: 4 }, 'Unknown city: Atlantis', 11]);
  });

  test('a tool that holds a model and its tools is an agent with its own turn', () => {
    const run = runOf(`${FRAMEWORKS}/langgraph-openlit/delegate`);
    const [{ messages }] = run.subAgents;
    const [step] = stepsOf(run, { kind: ['agent'] }).map(stepRunsOf(run));
    expect(step).toMatchObject({ tools: [{ name: 'search_docs' }], modelCalls: 2 });
    expect(messages.find(({ role }) => role === 'user').content).toBe('How long do refunds take?');
    expect(messages.at(-1)).toEqual({ role: 'assistant', content: 'Five days.' });
  });

  test.each(['fast-agent', 'langgraph-js-openllmetry-request'])(
    "the sub-agent whose calls %s puts beside its caller's passes no ban on its tool",
    async (library) => {
      const ban = toolCalled({ forbidden: ['search_docs'] });
      const verdicts = await scoreRun(runOf(`${FRAMEWORKS}/${library}/delegate`), [ban], {
        steps: { kind: ['agent'] },
      });
      expect(verdicts.map(({ passed }) => passed)).toEqual([library === 'fast-agent' ? false : null]);
    },
  );

  test('a tool that ran before a prompt without roles shows that a call is missing', () => {
    const runs = assembleRuns(readCapture(`${FRAMEWORKS}/langchain4j-quarkus/stream`).spans);
    expect(runs.find(({ answer }) => answer)).toMatchObject({ input: null, modelCalls: null, inputTokens: null });
    expect(runs.map(({ toolsVisible }) => toolsVisible)).toEqual([false, false]);
  });

  test('a prompt that the next one only adds lines to is no input, whoever recorded it', () => {
    const { spans } = readCapture(`${FRAMEWORKS}/langchain4j-quarkus/tools`);
    const [run] = assembleRuns(spans.map((span) => ({ ...span, scope: 'acme' })));
    expect(run).toMatchObject({ input: null, unread: [{ field: 'input', cause: 'unknown_shape' }] });
  });

  test.each(['ollama-openllmetry', 'camel-langtrace'])(
    'the first reply of %s, recorded without its calls, passes no ban by itself',
    async (library) => {
      const { spans } = readCapture(`${FRAMEWORKS}/${library}/tools`);
      const [run] = assembleRuns(spans.toSorted((a, b) => Number(a.startNs - b.startNs)).slice(0, 2));
      expect(await scoreRun(run, [toolCalled({ forbidden: ['get_weather'] })])).toMatchObject([{ passed: null }]);
    },
  );

  test("a title that nothing confirms is not taken for the name of a tool in a framework's own namespace", () => {
    const { spans } = readCapture(`${FRAMEWORKS}/langgraph-js-langwatch/fail`);
    const [run] = assembleRuns(spans.map((span) => (span.name === 'get_weather' ? { ...span, name: 'Step 2' } : span)));
    expect(run).toMatchObject({ toolsVisible: false, unread: [{ cause: 'unnamed_call' }] });
  });

  test('a kind of span alone does not make an agent', () => {
    const [span] = readCapture(`${FRAMEWORKS}/camel-langtrace/stream`).spans;
    expect(assembleRuns([{ ...span, attributes: { 'ci.span.type': 'agent' } }])).toEqual([]);
  });

  test('a reply that is recorded chunk by chunk is one answer', () => {
    const { spans, truth } = readCapture(`${FRAMEWORKS}/gemini-cli/tools`);
    const { input, answer } = truth;
    expect(assembleRuns(spans).filter(({ outcome }) => outcome === 'success')).toMatchObject([{ input, answer }]);
  });

  test('a tool under a failed span that cannot be read is no success', () => {
    const run = runOf(`${FRAMEWORKS}/langgraph-trulens/fail`);
    expect(run.outcome).toBeNull();
    expect(gapsOf(run)[0].remedy).toContain('mapping');
  });

  test("MLflow's ids lose the quotes of their JSON", () => {
    const { spans } = readCapture(`${FRAMEWORKS}/openai-agents-mlflow/tools`);
    const ids = { 'user.id': '"user-1"', 'session.id': '"session-1"' };
    const [run] = assembleRuns(spans.map((span) => ({ ...span, attributes: { ...span.attributes, ...ids } })));
    expect(run).toMatchObject({ userId: 'user-1', sessionId: 'session-1', models: ['gpt-4o-mini'], cachedTokens: 93 });
  });

  test('Haystack names its model only in the reply, which gives the cost', () => {
    const { models, cost } = runOf(`${FRAMEWORKS}/haystack/tools`);
    expect(models).toEqual(['gpt-4o-mini']);
    expect(cost).toBe(runOf(`${FRAMEWORKS}/langgraph-otel/tools`).cost);
  });

  test('Spring AI names the model of a rejected request', () => {
    expect(runOf(`${FRAMEWORKS}/spring-ai-2/fail`).models).toEqual(['gpt-4o-mini']);
  });

  test.each(['openinference', 'openllmetry', 'langfuse', 'langsmith', 'otel'])(
    'LangGraph through %s gives the same history, agent and cost',
    (library) => {
      const run = runOf(`${FRAMEWORKS}/langgraph-${library}/tools`);
      expect(run.history.map(({ content }) => content)).toEqual([
        'You are a travel assistant.',
        'Hello.',
        'How can I help?',
      ]);
      expect(run).toMatchObject({ agent: 'travel', models: ['gpt-4o-mini'], cachedTokens: 93 });
      expect(run.cost).toBeCloseTo(((462 - 93) * 0.15 + 93 * 0.075 + 54 * 0.6) / 1e6, 12);
    },
  );

  test.each(['adk-1.28', 'adk-openinference', 'mastra'])('%s gives the session and the user', (library) => {
    expect(runOf(`${FRAMEWORKS}/${library}/tools`)).toMatchObject({ sessionId: 'session-1', userId: 'user-1' });
  });
});

describe('gaps', () => {
  const gapsIn = (capture) => gapsOf(runOf(`${FRAMEWORKS}/${capture}`));

  test.each([
    ['langgraph-openinference', 'OPENINFERENCE_HIDE_INPUTS'],
    ['langgraph-openllmetry', 'TRACELOOP_TRACE_CONTENT=true'],
    ['langgraph-langsmith', 'LANGSMITH_HIDE_INPUTS'],
    ['openai-agents-openinference', 'OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=true'],
    ['openai-otel-logs', 'CAPTURE_MESSAGE_CONTENT=true'],
    ['adk-2', 'CAPTURE_MESSAGE_CONTENT=SPAN_ONLY'],
    ['adk-1.28', 'ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true'],
    ['strands', 'gen_ai_unredacted_attributes'],
    ['haystack', 'HAYSTACK_CONTENT_TRACING_ENABLED=true'],
  ])('%s without content names %s', (library, setting) => {
    expect(gapsIn(`${library}-no-content/tools`)[0]).toEqual({
      kind: 'content',
      missing: 'the input, the answer and tool arguments',
      remedy: expect.stringContaining(setting),
    });
  });

  test.each([
    ['llamaindex-openllmetry/tools', 'content', /^Instrument the model's client/],
    ['bedrock-java-otel/tools', 'usage', /^The provider's input count leaves out cached tokens/],
    ['langgraph-js-openlit/tools', 'usage', /^OpenLIT only estimates/],
    ['agno-agentops/tools', 'unread', /^agent.input holds no messages/],
    ['effect-ai/tools', 'content', /If that records no more/],
    ['effect-ai/tools', 'tool-outcomes', /does not show whether an error was handed to the model/],
    ['mistral/fail', 'usage', /^A call may have failed/],
  ])('%s has a remedy for %s that applies to it', (capture, kind, remedy) => {
    expect(gapsIn(capture).find((gap) => gap.kind === kind).remedy).toMatch(remedy);
  });

  test('no piece of a streamed Agno run is told to record content, which it does', () => {
    const { spans } = readCapture(`${FRAMEWORKS}/agno-openllmetry/stream`);
    const gaps = assembleRuns(spans).flatMap(gapsOf);
    expect(gaps.filter(({ kind }) => kind === 'content').map(({ remedy }) => remedy)).toEqual([
      expect.stringContaining('does not pass its trace on'),
      expect.stringContaining('is a trace of its own'),
    ]);
    expect(gaps.filter(({ remedy }) => remedy.includes('TRACELOOP'))).toEqual([]);
  });

  test.each([
    ['pydantic-ai-2/tools', []],
    ['pydantic-ai-2/fail', []],
    ['adk-1.14/stream', ['usage']],
    ['openai-otel-logs/tools', ['tool-outcomes']],
    ['claude-agent-openinference/tools', ['model-calls', 'usage']],
    ['smolagents/fail', ['spans']],
    ['spring-ai-2/tools', ['content', 'tool-outcomes']],
    ['voltagent/tools', ['model-calls']],
  ])('%s lacks %j', (capture, kinds) => {
    expect(gapsIn(capture).map(({ kind }) => kind)).toEqual(kinds);
  });
});
