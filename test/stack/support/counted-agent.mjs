// An application with the span processor: node counted-agent.mjs LIBRARIES SDK AGENT. Its model is a script.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { AaaSpanProcessor } from '../../../dist/index.js';

const [libraries, sdkName, agentName] = process.argv.slice(2);
const load = createRequire(join(libraries, 'index.js'));
const { context, trace } = load('@opentelemetry/api');
const sdk = load(sdkName);

const exporter = new (load('@opentelemetry/exporter-trace-otlp-proto').OTLPTraceExporter)();
const exporting = new sdk.SimpleSpanProcessor(sdkName === 'sdk2' ? exporter : { exporter });
const provider = new (sdk.TracerProvider ?? sdk.BasicTracerProvider)({
  spanProcessors: [exporting, new AaaSpanProcessor()],
});
trace.setGlobalTracerProvider(provider);
context.setGlobalContextManager(new (load('@opentelemetry/context-async-hooks').AsyncLocalStorageContextManager)());

async function fetch(_, { body }) {
  const { messages, stream } = JSON.parse(body);
  const call = { index: 0, id: 'c1', type: 'function', function: { name: 'add', arguments: '{"a":2,"b":3}' } };
  const message = { role: 'assistant', ...(messages.length === 1 ? { tool_calls: [call] } : { content: 'It is 5.' }) };
  const choice = {
    index: 0,
    [stream ? 'delta' : 'message']: message,
    finish_reason: message.content ? 'stop' : 'tool_calls',
  };
  const reply = {
    id: `r${messages.length}`,
    object: 'chat.completion',
    model: 'small',
    choices: [choice],
    usage: { prompt_tokens: 20, completion_tokens: 5 },
  };
  return stream ? new Response(`data: ${JSON.stringify(reply)}\n\ndata: [DONE]\n\n`) : Response.json(reply);
}
const connection = { apiKey: 'none', baseURL: 'http://model.invalid', fetch };
const question = 'What is 2 plus 3?';

function aiSdkCall() {
  const [ai, { z }] = [load('ai'), load('zod')];
  ai.registerTelemetry(new (load('@ai-sdk/otel').OpenTelemetry)());
  const add = ai.tool({ inputSchema: z.object({ a: z.number(), b: z.number() }), execute: async ({ a, b }) => a + b });
  const model = load('@ai-sdk/openai').createOpenAI(connection).chat('small');
  return {
    model,
    prompt: question,
    tools: { add },
    stopWhen: ai.stepCountIs(3),
    experimental_telemetry: { isEnabled: true },
  };
}

function openAiAgent(instrumentation) {
  new (load(instrumentation).OpenAIInstrumentation)();
  const { completions } = new (load('openai').OpenAI)(connection).chat;
  const attributes = { 'gen_ai.operation.name': 'invoke_agent' };
  return trace.getTracer('adder').startActiveSpan('invoke_agent adder', { attributes }, async (span) => {
    const messages = [{ role: 'user', content: question }];
    const { choices } = await completions.create({ model: 'small', messages });
    await completions.create({
      model: 'small',
      messages: [...messages, choices[0].message, { role: 'tool', tool_call_id: 'c1', content: '5' }],
    });
    span.end();
  });
}

const agents = {
  generateText: () => load('ai').generateText(aiSdkCall()),
  streamText: () => load('ai').streamText(aiSdkCall()).consumeStream(),
  openinference: () => openAiAgent('@arizeai/openinference-instrumentation-openai'),
  'otel-openai': () => openAiAgent('@opentelemetry/instrumentation-openai'),
};
await agents[agentName]();
await provider.forceFlush();
