import { z } from 'zod';
import { add, get_weather, INSTRUCTIONS, MODEL, play, search_docs, startTelemetry, toolOf } from './common.mjs';

const flush = startTelemetry();
const isFive = process.argv[2] === '5';
const ai = await import(isFive ? 'ai5' : 'ai');
const { openai } = await import(isFive ? 'openai5' : '@ai-sdk/openai');
if (!isFive) ai.registerTelemetry(new (await import('@ai-sdk/otel')).OpenTelemetry());

const options = (functionId, prompt, tools) => ({
  model: openai.chat(MODEL),
  system: INSTRUCTIONS,
  prompt,
  tools,
  stopWhen: ai.stepCountIs(5),
  experimental_telemetry: { isEnabled: true, functionId },
});

const ask_researcher = toolOf('ask_researcher', { question: z.string() }, async ({ question }) => {
  return (await ai.generateText(options('researcher', question, { search_docs }))).text;
});

await play(async (scenario, question) => {
  const call = options('travel', question, { get_weather, add, ask_researcher });
  await (scenario === 'stream' ? ai.streamText(call).consumeStream() : ai.generateText(call));
}, flush);
