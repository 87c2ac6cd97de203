import { Mastra } from '@mastra/core';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { Observability } from '@mastra/observability';
import { OtelExporter } from '@mastra/otel-exporter';
import { INSTRUCTIONS } from './common.mjs';
import { playFeatures } from './features-common.mjs';

const custom = { endpoint: `${process.env.CAPTURE_URL}/v1/traces`, protocol: 'http/protobuf' };
const exporter = new OtelExporter({ provider: { custom } });
const observability = new Observability({ configs: { otel: { serviceName: 'travel', exporters: [exporter] } } });
const mastra = new Mastra({ logger: false, observability });

await playFeatures(
  async (scenario, { model, messages, tools, providerOptions }) => {
    const wrapped = Object.entries(tools).map(([name, tool]) => [name, tool.execute ? createTool(tool) : tool]);
    const settings = { instructions: INSTRUCTIONS, model, tools: Object.fromEntries(wrapped) };
    mastra.addAgent(new Agent({ id: 'travel', name: 'travel', ...settings }), scenario);
    const method = scenario === 'thinking-stream' ? 'stream' : 'generate';
    return (await mastra.getAgent(scenario)[method](messages, { providerOptions })).text;
  },
  () => exporter.flush(),
);
