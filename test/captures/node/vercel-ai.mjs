import { openai } from '@ai-sdk/openai';
import * as ai from 'ai';
import { z } from 'zod';
import {
  add,
  asking,
  CONTENT_TOOLS,
  cancel_trip,
  drain,
  get_weather,
  INSTRUCTIONS,
  initLangfuse,
  initLangSmith,
  initOpenLLMetry,
  initSentry,
  MODEL,
  play,
  print_ticket,
  Report,
  SLOW_TOOLS,
  search_docs,
  signalFor,
  startTelemetry,
  toolOf,
} from './common.mjs';

const [integration, processor] = process.argv[2].split(' ');
const openInference = processor && (await import('@arizeai/openinference-vercel'))[processor];
const flush = await (
  {
    laminar: startLaminar,
    langfuse: startLangfuse,
    // Its wrappers for this SDK send no OTLP. Its exporter converts the SDK's own spans.
    langsmith: initLangSmith,
    openllmetry: initOpenLLMetry,
    posthog: startPostHog,
    sentry: startSentry,
  }[integration] ?? startOwn
)();

async function startOwn() {
  const flush = startTelemetry(openInference && ((exporter) => new openInference({ exporter })));
  if (integration) ai.registerTelemetry(new (await import('@ai-sdk/otel'))[integration]());
  return flush;
}

async function startLaminar() {
  const { Laminar, LaminarAiSdkTelemetry } = await import('@lmnr-ai/lmnr');
  const { hostname, port } = new URL(process.env.CAPTURE_URL);
  const address = { baseUrl: `http://${hostname}`, httpPort: Number(port), forceHttp: true };
  Laminar.initialize({ projectApiKey: 'none', ...address, instrumentModules: {} });
  ai.registerTelemetry(new LaminarAiSdkTelemetry());
  return () => Laminar.flush();
}

async function startLangfuse() {
  const flush = await initLangfuse();
  ai.registerTelemetry(new (await import('@langfuse/vercel-ai-sdk')).LangfuseVercelAiSdkIntegration());
  return flush;
}

async function startPostHog() {
  const { PostHogSpanProcessor } = await import('@posthog/ai/otel');
  const flush = startTelemetry(() => new PostHogSpanProcessor({ projectToken: 'none', host: process.env.CAPTURE_URL }));
  ai.registerTelemetry(new (await import('@ai-sdk/otel')).OpenTelemetry());
  return flush;
}

function startSentry() {
  return initSentry((Sentry) => [Sentry.vercelAIIntegration({ force: true })]);
}

const options = (functionId, prompt, tools, scenario) => ({
  model: openai.chat(MODEL),
  system: INSTRUCTIONS,
  messages: asking(prompt, scenario),
  tools,
  stopWhen: ai.stepCountIs(scenario === 'step-limit' ? 2 : 5),
  abortSignal: signalFor(scenario),
  experimental_telemetry: { isEnabled: true, functionId },
});

const ask_researcher = toolOf('ask_researcher', { question: z.string() }, async ({ question }) => {
  return (await ai.generateText(options('researcher', question, { search_docs }))).text;
});

const redacting = {
  async wrapGenerate({ doGenerate }) {
    const result = await doGenerate();
    const redacted = (part) => (part.text ? { ...part, text: part.text.replace(/\S+@\S+/, '[REDACTED_EMAIL]') } : part);
    return { ...result, content: result.content.map(redacted) };
  },
};

await play(async (scenario, question) => {
  const call = options(
    'travel',
    question,
    { get_weather, add, ask_researcher, ...SLOW_TOOLS, ...CONTENT_TOOLS },
    scenario,
  );
  if (scenario === 'stream') return ai.streamText(call).consumeStream();
  if (scenario === 'stream-broken') return { text: await drain(ai.streamText(call).textStream) };
  if (scenario.startsWith('approval')) call.tools.cancel_trip = { ...cancel_trip, needsApproval: true };
  if (scenario === 'structured') call.output = ai.Output.object({ schema: Report });
  if (scenario === 'guardrail') call.model = ai.wrapLanguageModel({ model: call.model, middleware: redacting });
  if (scenario === 'direct-return') {
    const result = await ai.generateText({
      ...call,
      tools: { get_weather, print_ticket },
      stopWhen: ai.hasToolCall('print_ticket'),
    });
    return { finishReason: result.finishReason, text: result.toolResults.at(-1).output };
  }
  const result = await ai.generateText(call);
  if (scenario !== 'approval-denied') return result;
  const { approvalId } = result.content.find((part) => part.type === 'tool-approval-request');
  const refusal = { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: false }] };
  return ai.generateText({ ...call, messages: [...call.messages, ...result.response.messages, refusal] });
}, flush);
