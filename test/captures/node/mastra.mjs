import { openai } from '@ai-sdk/openai';
import { Mastra } from '@mastra/core';
import { Agent } from '@mastra/core/agent';
import { InMemoryStore } from '@mastra/core/storage';
import { createTool } from '@mastra/core/tools';
import { Observability } from '@mastra/observability';
import { OtelExporter } from '@mastra/otel-exporter';
import { trace } from '@opentelemetry/api';
import {
  add,
  asking,
  CONTENT_TOOLS,
  cancel_trip,
  drain,
  get_weather,
  INSTRUCTIONS,
  MODEL,
  play,
  print_ticket,
  Report,
  SITUATIONS,
  SLOW_TOOLS,
  search_docs,
  signalFor,
  startTelemetry,
} from './common.mjs';

function agent(id, tools, agents) {
  const byId = Object.fromEntries(tools.map((tool) => [tool.id, createTool(tool)]));
  return new Agent({
    id,
    name: id,
    description: id,
    instructions: INSTRUCTIONS,
    model: openai.chat(MODEL),
    tools: byId,
    agents,
  });
}

const researcher = agent('researcher', [search_docs]);
const custom = { endpoint: `${process.env.CAPTURE_URL}/v1/traces`, protocol: 'http/protobuf' };
const account = { publicKey: 'pk', secretKey: 'none', baseUrl: process.env.CAPTURE_URL };
const exporters = {
  arize: async () => new (await import('@mastra/arize')).ArizeExporter({ endpoint: custom.endpoint }),
  laminar: async () =>
    new (await import('@mastra/laminar')).LaminarExporter({ apiKey: 'none', baseUrl: account.baseUrl }),
  langfuse: async () => new (await import('@mastra/langfuse')).LangfuseExporter(account),
};
const bridged = process.argv[2] === 'bridge';
const flushOwn = bridged || process.env.SCENARIOS.includes('concurrent') ? startTelemetry() : undefined;
// The bridge takes the place of an exporter, and makes its spans with the application's own SDK.
const bridge = bridged && new (await import('@mastra/otel-bridge')).OtelBridge();
const exporter = bridge || ((await exporters[process.argv[2]]?.()) ?? new OtelExporter({ provider: { custom } }));
const destination = bridge ? { bridge } : { exporters: [exporter] };
const asksFirst = agent('travel', [get_weather, { ...cancel_trip, requireApproval: true }]);
const SPECIAL = {
  approval: asksFirst,
  'direct-return': agent('travel', [get_weather, print_ticket]),
};
const noAddresses = {
  id: 'no-addresses',
  processOutputResult: ({ messages, abort }) =>
    JSON.stringify(messages).includes('@') ? abort('The reply holds an address.') : messages,
};
const mastra = new Mastra({
  agents: {
    travel: agent('travel', [get_weather, add, ...Object.values({ ...SLOW_TOOLS, ...CONTENT_TOOLS })], { researcher }),
    researcher,
    ...(SITUATIONS && SPECIAL),
  },
  storage: SITUATIONS && new InMemoryStore(),
  logger: false,
  observability: new Observability({ configs: { otel: { serviceName: 'travel', ...destination } } }),
});

await play(
  async (scenario, question) => {
    const travel = mastra.getAgent(Object.keys(SPECIAL).find((name) => scenario.startsWith(name)) ?? 'travel');
    const options = { tracingOptions: { metadata: { threadId: 'session-1', userId: 'user-1' } } };
    if (scenario === 'stream') return (await travel.stream(asking(question), options)).consumeStream();
    if (scenario === 'stream-broken') {
      const stream = await travel.stream(asking(question), options);
      await drain(stream.textStream);
      return { text: await stream.text, finishReason: stream.error?.message ?? (await stream.finishReason) };
    }
    if (scenario === 'structured') options.structuredOutput = { schema: Report };
    if (scenario === 'guardrail') options.outputProcessors = [noAddresses];
    if (scenario === 'direct-return')
      options.stopWhen = ({ steps }) => steps.at(-1).toolCalls.some(({ toolName }) => toolName === 'print_ticket');
    if (scenario === 'step-limit') options.maxSteps = 2;
    if (scenario.startsWith('concurrent')) {
      // Mastra does not look at OpenTelemetry's context, so it is told the parent.
      const { traceId, spanId } = trace.getActiveSpan().spanContext();
      options.tracingOptions = { metadata: { threadId: scenario }, traceId, parentSpanId: spanId };
    }
    const result = await travel.generate(asking(question, scenario), { ...options, abortSignal: signalFor(scenario) });
    // A result that trips a processor still holds the text, so withholding it is up to the application.
    if (result.tripwire) return { tripwire: result.tripwire };
    if (scenario === 'direct-return') return { ...result, text: result.toolResults.at(-1).payload.result };
    if (scenario !== 'approval-denied') return result;
    return travel.declineToolCallGenerate({
      ...options,
      runId: result.runId,
      toolCallId: result.suspendPayload.toolCallId,
    });
  },
  () => Promise.all([exporter.flush(), flushOwn?.()]),
);
