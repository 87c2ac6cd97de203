import { createMCPClient } from '@ai-sdk/mcp';
import { Experimental_StdioMCPTransport } from '@ai-sdk/mcp/mcp-stdio';
import { openai } from '@ai-sdk/openai';
import { OpenTelemetry } from '@ai-sdk/otel';
import * as ai from 'ai';
import { MODEL, startTelemetry } from './common.mjs';
import { composedWith, MCP_SERVER, playShapes, ROLES } from './shapes-common.mjs';

const flush = startTelemetry();
ai.registerTelemetry(new OpenTelemetry());

async function ask(functionId, prompt, options) {
  const { instructions, tools, schema } = ROLES[functionId];
  const result = await ai.generateText({
    model: openai.chat(MODEL),
    instructions,
    prompt,
    tools,
    output: schema && ai.Output.object({ schema }),
    stopWhen: ai.stepCountIs(5),
    telemetry: { functionId },
    ...options,
  });
  return schema ? result.output : result.text;
}

const prepareStep = ({ messages }) => ({
  messages: ai.pruneMessages({ messages, toolCalls: 'before-last-2-messages' }),
});

async function mcp(question) {
  const client = await createMCPClient({ transport: new Experimental_StdioMCPTransport(MCP_SERVER) });
  return ask('travel', question, { tools: await client.tools() }).finally(() => client.close());
}

await playShapes(
  {
    ...composedWith(ask),
    compaction: (question) => ask('travel', question, { prepareStep }),
    mcp,
    cut: (question) => ask('travel', question),
  },
  flush,
);
