import { LegacyOpenTelemetry, OpenTelemetry } from '@ai-sdk/otel';
import * as ai from 'ai';
import { INSTRUCTIONS, initLangfuse, startTelemetry } from './common.mjs';
import { playFeatures } from './features-common.mjs';

const [, library] = process.argv[2].split(' ');
const flush = library === 'langfuse' ? await initLangfuse() : startTelemetry();
const Integration =
  { own: OpenTelemetry, legacy: LegacyOpenTelemetry }[library] ??
  (await import('@langfuse/vercel-ai-sdk')).LangfuseVercelAiSdkIntegration;
ai.registerTelemetry(new Integration());

/** Sends only the tools' results, and names the reply that they answer. */
function continuing({ steps, messages }) {
  if (steps.length === 0) return undefined;
  return {
    messages: messages.slice(-1),
    providerOptions: { openai: { previousResponseId: steps.at(-1).response.id } },
  };
}

await playFeatures(async (scenario, request) => {
  const result = await (scenario === 'thinking-stream' ? ai.streamText : ai.generateText)({
    ...request,
    system: INSTRUCTIONS,
    stopWhen: ai.stepCountIs(5),
    prepareStep: scenario === 'previous-response' ? continuing : undefined,
    experimental_telemetry: { isEnabled: true, functionId: 'travel' },
  });
  return result.text;
}, flush);
