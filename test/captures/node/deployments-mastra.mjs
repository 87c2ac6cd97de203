import { openai } from '@ai-sdk/openai';
import { Mastra } from '@mastra/core';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { Observability } from '@mastra/observability';
import { OtelExporter } from '@mastra/otel-exporter';
import { trace } from '@opentelemetry/api';
import { INSTRUCTIONS, MODEL } from './common.mjs';
import { deploy, SERVICE, SILENT } from './deployments-common.mjs';

const custom = { endpoint: `${process.env.CAPTURE_URL}/v1/traces`, protocol: 'http/protobuf' };
const bridge = process.argv[2] === 'bridge' && new (await import('@mastra/otel-bridge')).OtelBridge();
const exporter = bridge || new OtelExporter({ provider: { custom } });
const otel = { serviceName: SERVICE, ...(bridge ? { bridge } : { exporters: [exporter] }) };
const mastra = new Mastra({
  logger: false,
  ...(!SILENT && { observability: new Observability({ configs: { otel } }) }),
});

function run(method, messages, tools, abortSignal) {
  const byId = Object.fromEntries(tools.map((tool) => [tool.id, createTool(tool)]));
  const settings = { instructions: INSTRUCTIONS, model: openai.chat(MODEL), tools: byId };
  const key = crypto.randomUUID();
  mastra.addAgent(new Agent({ id: SERVICE, name: SERVICE, ...settings }), key);
  // Without the bridge Mastra does not look at OpenTelemetry's context, so it is told the parent.
  const parent = !bridge && !SILENT && trace.getActiveSpan().spanContext();
  const tracingOptions = parent ? { traceId: parent.traceId, parentSpanId: parent.spanId } : undefined;
  return mastra.getAgent(key)[method](messages, { maxSteps: 40, abortSignal, tracingOptions });
}

await deploy({
  ask: async (...request) => (await run('generate', ...request)).text,
  stream: async (...request) => (await run('stream', ...request)).textStream,
  flush: () => exporter.flush(),
});
