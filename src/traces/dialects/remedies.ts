// What to change in each library, so that it records what a run lacks.
import { ENGINE_SCOPE } from '../../core/attributes.js';
import type { Run } from '../../core/run.js';
import { HAYSTACK_AGENT } from './frameworks/haystack.js';
import { HIDDEN_FAILURE_REMEDY } from './frameworks/spring-ai.js';
import { AWS_JAVA_SCOPE, CLAUDE_JS_SCOPE, OPENLIT_LANGCHAIN_JS_SCOPE, SPRING_SCOPE } from './libraries.js';

const CAPTURE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';

const USUAL_SETTING = `Turn on content capture in the instrumentation. Many follow ${CAPTURE}=SPAN_ONLY.`;
const BY_HAND =
  'If that records no more, set gen_ai.input.messages and gen_ai.output.messages on an invoke_agent span around the work.';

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
  [/^@opentelemetry\/|\.openai_v2$|\.botocore\./, `Set ${CAPTURE}=true, and export logs as well as traces.`],
  [/^opentelemetry\.(instrumentation\.(google_)?genai|util\.genai)/, `Set ${CAPTURE}=SPAN_ONLY.`],
  [/traceloop|^opentelemetry\.instrumentation\./, 'Set TRACELOOP_TRACE_CONTENT=true.'],
];

export function contentRemedyFor({ scopes = [], spans }: Run): string {
  // Haystack writes to a tracer that the application names.
  if (spans.some(({ name }) => name === HAYSTACK_AGENT)) return 'Set HAYSTACK_CONTENT_TRACING_ENABLED=true.';
  const settings = scopes.flatMap((scope) => CONTENT_SETTINGS.find(([pattern]) => pattern.test(scope))?.[1] ?? []);
  const setting = [...new Set(settings)].join(' ') || USUAL_SETTING;
  return scopes.includes(ENGINE_SCOPE) ? setting : `${setting} ${BY_HAND}`;
}

export function toolOutcomeRemedyFor({ scopes = [], tools }: Run): string {
  if (scopes.some((scope) => scope.startsWith('org.springframework'))) return HIDDEN_FAILURE_REMEDY;
  return tools.some(({ error, spanId }) => error === null && spanId === null)
    ? 'Give each tool call an execute_tool span, and end it also when the tool throws.'
    : "A tool's span does not show whether an error was handed to the model as its result. Give the call an execute_tool span whose status is OK or ERROR, or set error in the mapping's rule for it.";
}

/** For a run that lacks only its input tokens, because its library is known to count them wrongly. */
export function inputTokensRemedyFor({ scopes = [], outputTokens }: Run): string | null {
  if (outputTokens === null) return null;
  if ([AWS_JAVA_SCOPE, CLAUDE_JS_SCOPE, SPRING_SCOPE].some((scope) => scopes.includes(scope)))
    return "The provider's input count leaves out cached tokens, which this instrumentation does not record. Set gen_ai.usage.cache_read.input_tokens on its spans, to 0 if you use no cache.";
  return scopes.includes(OPENLIT_LANGCHAIN_JS_SCOPE)
    ? 'OpenLIT only estimates the input tokens of LangChain.js. Use another instrumentation, such as OpenInference.'
    : null;
}
