import { ENGINE_SCOPE } from '../../core/attributes.js';
import type { Run } from '../../core/run.js';

/** Something that a run's telemetry left out. */
export interface Gap {
  kind: 'spans' | 'content' | 'tools' | 'tool-outcomes' | 'model-calls' | 'usage' | 'cost' | 'documents';
  /** What is missing, as a phrase: "the input and the answer". */
  missing: string;
  /** How to have it recorded, as a sentence. */
  remedy: string;
}

const CAPTURE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';

/** How each library is told to record content, by its instrumentation scope. The first match counts. */
const CONTENT_SETTINGS: readonly (readonly [RegExp, string])[] = [
  [new RegExp(`^${ENGINE_SCOPE}$`), `Pass captureContent: true to the engine, or set ${CAPTURE}=SPAN_ONLY.`],
  [
    /openinference.*openai.agents/,
    'Unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS, and set OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=true.',
  ],
  [/openinference/, 'Unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS.'],
  [/^(ai|gen_ai)$/, "Leave recordInputs and recordOutputs on in the AI SDK's telemetry settings."],
  [/^pydantic-ai$/, 'Instrument Pydantic AI with InstrumentationSettings(include_content=True).'],
  [/^gcp\.vertex\.agent$/, `Set ${CAPTURE}=SPAN_ONLY. Before ADK 2, set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true.`],
  [/^agent_framework$/, 'Set ENABLE_SENSITIVE_DATA=true.'],
  [
    /^semantic_kernel\./,
    'Set SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE=true, and export its INFO logs as well as traces.',
  ],
  [/^strands/, 'Take gen_ai_unredacted_attributes out of OTEL_SEMCONV_STABILITY_OPT_IN.'],
  [/^@mastra\//, "Leave hideInput and hideOutput off in Mastra's tracingOptions."],
  [/^langsmith$/, 'Unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS.'],
  [/^langfuse/, "Leave input and output capture on in Langfuse's observe(), and check its mask function."],
  [/^logfire\.openai_agents$/, 'Set OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=true.'],
  [
    /claude_code/,
    'Set OTEL_LOG_USER_PROMPTS=1, OTEL_LOG_TOOL_DETAILS=1 and OTEL_LOG_TOOL_CONTENT=1, and export logs as well as traces.',
  ],
  [/^@opentelemetry\/|\.openai_v2$/, `Set ${CAPTURE}=true, and export logs as well as traces.`],
  [/^opentelemetry\.(instrumentation\.(google_)?genai|util\.genai)/, `Set ${CAPTURE}=SPAN_ONLY.`],
  [/traceloop|^opentelemetry\.instrumentation\./, 'Set TRACELOOP_TRACE_CONTENT=true.'],
];

function contentRemedyFor({ scopes = [] }: Run): string {
  const settings = scopes.flatMap((scope) => CONTENT_SETTINGS.find(([pattern]) => pattern.test(scope))?.[1] ?? []);
  if (settings.length > 0) return [...new Set(settings)].join(' ');
  return `Turn on content capture in the instrumentation. Many follow ${CAPTURE}=SPAN_ONLY.`;
}

function missingContentOf({ input, answer, outcome, tools, messages }: Run): string[] {
  // A run can stop at a tool call, with everything recorded.
  const gaveNoAnswer = outcome !== 'success' || messages.some(({ role }) => role === 'assistant' && input !== null);
  return [
    input === null && 'the input',
    answer === null && !gaveNoAnswer && 'the answer',
    tools.some(({ args }) => args === null) && 'tool arguments',
  ].filter((part) => part !== false);
}

function usageGapOf(run: Run): Gap | false {
  const wasAnswered = run.inputTokens !== null || run.spans.some(({ role, error }) => role === 'model' && !error);
  if (wasAnswered && (run.inputTokens === null || run.outputTokens === null)) {
    const remedy =
      "A streamed call reports them only on request: pass stream_options with include_usage. Otherwise, instrument the model's client.";
    return { kind: 'usage', missing: 'token counts', remedy };
  }
  if (run.inputTokens === null || run.outputTokens === null || run.cost !== null) return false;
  const remedy = `No list price is known for ${run.models.join(', ') || 'the model'}. Set gen_ai.usage.cost on its spans, in USD.`;
  return { kind: 'cost', missing: 'the cost', remedy };
}

/** What a run's telemetry did not record, and the setting that records it. Empty when nothing is missing. */
export function gapsOf(run: Run): Gap[] {
  const content = missingContentOf(run);
  const isPartial = run.completeness === 'partial';
  const gaps: (Gap | false)[] = [
    isPartial && {
      kind: 'spans',
      missing: run.outcome === null ? "the run's own span" : 'some spans',
      remedy: 'End every span, also when its work fails, and flush the exporter before the process exits.',
    },
    content.length > 0 && {
      kind: 'content',
      missing: new Intl.ListFormat('en-GB').format(content),
      remedy: contentRemedyFor(run),
    },
    run.modelCalls === null &&
      !run.scopes?.includes(ENGINE_SCOPE) && {
        kind: 'model-calls',
        missing: 'model calls',
        remedy: "Instrument the model's client as well as the framework.",
      },
    !run.toolsVisible &&
      !isPartial && {
        kind: 'tools',
        missing: 'which tools were called',
        remedy: `Give each tool call an execute_tool span, or record the model's replies. ${contentRemedyFor(run)}`,
      },
    run.tools.some(({ error }) => error === null) && {
      kind: 'tool-outcomes',
      missing: 'whether each tool call succeeded',
      remedy: 'Give each tool call an execute_tool span, and end it also when the tool throws.',
    },
    usageGapOf(run),
    run.documents.some(({ text }) => text === null) && {
      kind: 'documents',
      missing: 'the text of retrieved documents',
      remedy: 'Add a content field to each entry of gen_ai.retrieval.documents.',
    },
  ];
  return gaps.filter((gap) => gap !== false);
}
