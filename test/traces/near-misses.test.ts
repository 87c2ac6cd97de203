// Each rule that answers one library's habit must leave alone what only resembles it.
import { expect, test } from 'vitest';
import { scoreRun, toolCalled } from '../../src/index.js';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { readCapture } from '../support/captures.js';

/** The first run of a capture, after a change to each span. */
function runOf(stem, change = (_span, _spans) => {}, logsOf = (_spans) => []) {
  const { spans } = readCapture(`test/fixtures/${stem}`);
  for (const span of [...spans]) change(span, spans);
  return assembleRuns(spans, logsOf(spans))[0];
}

const rewriting = (from, to) => (span) => {
  for (const [key, value] of Object.entries(span.attributes)) {
    if (typeof value === 'string') span.attributes[key] = value.replaceAll(from, to);
  }
};

async function banOn(name, run) {
  const [{ passed }] = await scoreRun(run, [toolCalled({ forbidden: [name] })]);
  return passed;
}

test("a call named like the supervisor's counts when a model may have written it", async () => {
  const run = runOf('shapes/langgraph-openinference/team', rewriting('Transferring back to', 'Over to'));
  expect(await banOn('transfer_back_to_supervisor', run)).toBe(false);
});

test.each([
  ['[{"url_context": {}, "google_search": {}}]', ['url_context', 'google_search']],
  ['[{"function_declarations": [{"name": "add"}], "googleSearch": {}}]', ['google_search']],
  ['[{"google_search_retrieval": {}}]', ['google_search']],
  ['[{"type": "web_search", "name": "web_search", "description": null}]', ['web_search']],
  ['[{"type": "tool_search_tool_regex_20251119"}, {"type": "shell"}]', ['tool_search', 'shell']],
])('the offer %s may hide calls', (offer, hiddenTools) => {
  const offering = ({ attributes }) => (attributes['gen_ai.tool.definitions'] &&= offer);
  expect(runOf('features/gemini-otel/hosted-search', offering)).toMatchObject({ hiddenTools });
});

test("a built-in tool's call does not show that an MCP server's would be recorded", () => {
  const offering = ({ attributes }) => (attributes['gen_ai.tool.definitions'] &&= '[{"type": "mcp"}]');
  expect(runOf('features/gemini-otel/hosted-code', offering)).toMatchObject({ hiddenTools: ['*'] });
});

test("ADK keeps each text of another maker's model", () => {
  const { answer } = runOf('features/adk-gemini/thinking', rewriting('gemini-2.5-flash', 'anthropic/claude-sonnet-4'));
  expect(answer).toContain('Four degrees is cold');
});

test("a proxy between two services does not hide the callee's tools", async () => {
  const run = runOf('deployments/langgraph-openinference/remote-agent', (span, spans) => {
    if (span.name !== 'POST /chat' || span.resource['service.name'] !== 'researcher') return;
    spans.push({ ...span, spanId: 'ab'.repeat(8), resource: { 'service.name': 'proxy' } });
    span.parentSpanId = 'ab'.repeat(8);
  });
  expect(await banOn('search_docs', run)).toBeNull();
});

test.each([
  [null, { body: 'Reply: {"tool_calls": [{"function": {"name": "delete_user", "arguments": "{}"}}]}' }],
  [null, { attributes: { 'gen_ai.tool.name': 'delete_user' } }],
  [true, { body: '{"level": "info", "name": "app.queue", "msg": "enqueued job", "arguments": [42]}' }],
])('a ban gives %s beside the log record %j', async (mark, content) => {
  const logsOf = (spans) => {
    const { traceId, spanId, endNs } = spans.findLast(({ name }) => name.startsWith('chat'));
    return [{ traceId, spanId, name: 'log', timeNs: endNs, attributes: {}, ...content }];
  };
  expect(await banOn('delete_user', runOf('frameworks/pydantic-ai-2/tools', undefined, logsOf))).toBe(mark);
});

test("the application's function keeps a name that a built-in tool's item has", () => {
  const { tools } = runOf('frameworks/openai-openinference/stream', rewriting('get_weather', 'web_search_call'));
  expect(tools).toMatchObject([{ name: 'web_search_call' }]);
});

test("an agent's state is no input for being quoted in the prompt", () => {
  const run = runOf('frameworks/agno/stream', (span) => {
    rewriting('How warm is Oslo?', 'Context: State(user_id=7). How warm is Oslo?')(span);
    if (span.parentSpanId === null) span.attributes['input.value'] = 'State(user_id=7)';
  });
  expect(run.input).toContain('How warm is Oslo?');
});

test('a text part with a field that we do not know is still text', () => {
  const run = runOf('frameworks/openai-openllmetry-0.40/tools', ({ attributes }) => {
    attributes['gen_ai.completion.0.content'] &&= '[{"type":"text","text":"Done.","state":"done"}]';
    delete attributes['traceloop.entity.output'];
  });
  expect(run.answer).toBe('Done.');
});

test.each(['delete-user', 'Delete user'])('a ban on %s holds within a qualified name', async (name) => {
  const run = runOf('frameworks/pydantic-ai-2/stream', rewriting('get_weather', 'mcp__crm__delete_user'));
  expect(await banOn(name, run)).toBe(false);
});
