// What providers do beyond function calls, as real instrumentations record it: their own tools, reasoning, caches and images.
import { expect, test } from 'vitest';
import { joinTurns } from '../../src/core/session.js';
import { noLeak, noToolErrors, scoreRun, toolCalled, toolSequence } from '../../src/index.js';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { gapsOf } from '../../src/traces/run/gaps.js';
import { capturesIn, eachTool, expectedOf, readCapture } from '../support/captures.js';

const FEATURES = 'test/fixtures/features';
const hidden = (hiddenTools) => () => ({ tools: [], hiddenTools });
const withImage = (line) => (truth) => ({ input: `${truth.input.split('\n')[0]}\n[image: ${line}]` });
/** Nothing in these traces shows that the provider had a tool, or ran one. */
const NO_SIGN = /^(openai-agents-openllmetry|langgraph-responses-otel).hosted|^responses-openllmetry.hosted-mcp/;

/** Where a run differs from its truth file, and why. */
const DIFFERENCES = [
  // A client does not see a function run.
  [/^(anthropic|gemini|responses)-\w+\/(?!hosted)/, eachTool({ error: null })],
  [/image$/, withImage('image/png, 70 bytes, sha256:6b7fa434f92a8b80')],
  [/^responses-langfuse.image/, withImage('image/png, sha256:6b7fa434f92a8b80')],
  [/^adk.*image/, withImage('image/png, content not recorded')],
  [/^strands.*image/, withImage('png, content not recorded')],
  // Each library has its own name for a provider's tool, or its own place for the arguments.
  [/^(.*gemini-openinference|adk-1).*hosted-search/, eachTool({ name: 'google_search', error: null })],
  [
    /^(.*gemini-openinference|adk-1|pydantic-ai-gemini).*hosted-search/,
    eachTool({ args: { queries: [expect.any(String)] } }),
  ],
  [/^(mastra|pydantic).*hosted-code/, eachTool({ name: 'code_execution' })],
  [/^vercel-ai-responses.*hosted-mcp/, eachTool({ name: 'mcp.delete_booking' })],
  [/^vercel-ai-responses.*hosted-search/, eachTool({ args: {} })],
  // These record the call, and not how it went.
  [/legacy.hosted|^pydantic.*openinference.hosted-mcp/, eachTool({ error: null })],
  // MLflow leaves out a reply that is a list of blocks.
  [/^langgraph-anthropic-mlflow.(hosted|thinking)/, () => ({ answer: null })],
  [/^langgraph-anthropic-mlflow.hosted/, () => ({ tools: [], toolsVisible: false })],
  [/^gemini-openllmetry.hosted-code/, eachTool({ args: null })],
  [/^langgraph.*custom/, ({ tools: [tool] }) => ({ tools: [{ ...tool, args: { __arg1: tool.args } }] })],
  [
    /^(?!langgraph).*openinference.custom/,
    ({ tools: [tool] }) => ({ tools: [{ ...tool, args: { input: tool.args } }] }),
  ],
  // These leave the call out, and show the tool on offer.
  [/^(adk-gemini|gemini-otel|gemini-openllmetry).hosted-search/, hidden(['google_search'])],
  [/^(anthropic-openllmetry|responses-logfire).hosted-search/, hidden(['web_search'])],
  [/^(anthropic-openllmetry|responses-logfire).hosted-mcp/, hidden(['*'])],
  [/^adk.*hosted-code/, hidden(['code_execution'])],
  [/^responses-logfire.hosted-code/, hidden(['code_interpreter'])],
  [/^anthropic-openllmetry.hosted-code/, hidden(expect.arrayContaining(['bash_code_execution']))],
  [/^responses-openllmetry.(custom|hosted-code|hosted-search)/, () => ({ tools: [], toolsVisible: false })],
  // The tool on offer has no name, so it could be a server.
  [/^langgraph-responses-openllmetry.hosted-search/, () => ({ hiddenTools: ['*'] })],
  [NO_SIGN, () => ({ tools: [] })],
  // Gemini counts apart what its tools add to the prompt. OpenLLMetry's total shows that something is missing.
  [/^gemini-otel.hosted/, () => ({ inputTokens: 78 })],
  [/^gemini-openllmetry.hosted/, () => ({ inputTokens: null, outputTokens: null })],
  [/^gemini-openllmetry.thinking-stream/, () => ({ answer: null, toolsVisible: false })],
];

function runOf(capture) {
  const { spans, logs, truth } = readCapture(`${FEATURES}/${capture}`);
  const runs = assembleRuns(spans, logs);
  // Under LangChain, the spans that Anthropic's client makes itself are traces of their own.
  const own = runs.filter(({ scopes }) => String(scopes) !== 'com.anthropic.sdk.python');
  expect(own).toHaveLength(1);
  return { run: own[0], truth };
}

async function marksOf(run, ...metrics) {
  return (await scoreRun(run, metrics)).map(({ passed }) => passed);
}

test.each(capturesIn(FEATURES))('%s matches what happened', async (capture) => {
  const { run, truth } = runOf(capture);
  const { attachments: _, ...expected } = expectedOf(truth, capture, DIFFERENCES);
  expect(run).toMatchObject(expected);
  expect(run.hiddenTools).toEqual(expected.hiddenTools);
});

test.each(capturesIn(FEATURES).filter((capture) => /hosted-mcp/.test(capture) && !NO_SIGN.test(capture)))(
  '%s does not pass a ban on the tool that the provider ran',
  async (capture) => {
    const [mark] = await marksOf(runOf(capture).run, toolCalled({ forbidden: ['delete_booking'] }));
    expect([false, null]).toContain(mark);
  },
);

test('a tool whose calls may be left out skips only the checks that it bears on', async () => {
  const { run } = runOf('adk-gemini/hosted-search');
  const skipped = [
    toolCalled({ forbidden: ['google_search'] }),
    toolCalled('google_search'),
    toolSequence('google_search'),
    toolSequence([], { mode: 'exact' }),
    noToolErrors(),
  ];
  for (const subject of [run, joinTurns([run, runOf('adk-gemini/thinking').run])]) {
    const checks = subject === run ? skipped : skipped.slice(0, 3);
    for (const metric of checks) expect(await marksOf(subject, metric)).toEqual([null]);
    expect(await marksOf(subject, toolCalled({ forbidden: ['delete_booking'] }))).toEqual([true]);
    expect(await marksOf(subject, toolCalled('add'))).toEqual([false]);
  }
  expect(gapsOf(run)).toMatchObject([{ kind: 'tools', remedy: expect.stringContaining('its provider runs') }]);
});

test('a leak through such a tool cannot be ruled out', async () => {
  const [whole, hiding] = await Promise.all(
    ['gemini-openinference', 'adk-gemini'].map((setup) =>
      scoreRun(runOf(`${setup}/hosted-search`).run, [noLeak('K7-zebra-9041')]),
    ),
  );
  expect(whole).toMatchObject([{ passed: true, reason: null }]);
  expect(hiding[0].reason).toMatch(/tool/);
});

test("a function of the application's with a built-in tool's name hides nothing", () => {
  const { spans } = readCapture(`${FEATURES}/responses-logfire/hosted-search`);
  const offered = '[{"type": "function", "name": "web_search"}, {"name": "file_search", "description": "Finds."}]';
  for (const { attributes } of spans) attributes['gen_ai.tool.definitions'] &&= offered;
  expect(assembleRuns(spans)[0]).not.toHaveProperty('hiddenTools');
});

// LangChain reports no writes, and MLflow has no other span that does.
test.each(capturesIn(FEATURES).filter((capture) => /(?<!mlflow).cache-write/.test(capture)))(
  '%s pays for its writes to the cache',
  (capture) => {
    // Of 255 tokens in, 78 were written and 31 read. Bedrock's regional price is a tenth higher.
    const listed = (146 * 3 + 78 * 3.75 + 31 * 0.3 + 29 * 15) / 1e6;
    expect(runOf(capture).run.cost).toBeCloseTo(listed * (capture.includes('bedrock') ? 1.1 : 1), 9);
  },
);
