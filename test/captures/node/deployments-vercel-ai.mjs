import { openai } from '@ai-sdk/openai';
import { OpenTelemetry } from '@ai-sdk/otel';
import * as ai from 'ai';
import { INSTRUCTIONS, MODEL } from './common.mjs';
import { deploy, SERVICE } from './deployments-common.mjs';

ai.registerTelemetry(new OpenTelemetry());

const requestOf = (messages, tools, abortSignal) => ({
  model: openai.chat(MODEL),
  instructions: INSTRUCTIONS,
  messages,
  tools: Object.fromEntries(tools.map((tool) => [tool.id, tool])),
  stopWhen: ai.stepCountIs(40),
  abortSignal,
  telemetry: { functionId: SERVICE },
});

await deploy({
  ask: async (...request) => (await ai.generateText(requestOf(...request))).text,
  stream: (...request) => ai.streamText(requestOf(...request)).textStream,
});
