// What is known of a span from the library that recorded it.
import type { Span } from '../../core/span.js';
import { asText } from './content/values.js';

/** Scopes that an application's own spans do not have. LiveKit and Pipecat are left out: they put plain spans around turns. */
const LIBRARY =
  /instrumentation|^opentelemetry\.|^@(?:traceloop|mastra|voltagent)\/|^(?:traceloop|traceai|braintrust|langfuse|langsmith|lmnr|mlflow|logfire\.|genkit|strands|autogen|agentscope|agent_framework|semantic_kernel|pydantic-ai|gcp\.vertex|com\.anthropic)|^(?:ai|gen_ai)$/;

/** Whether a span of no type may be an agent or a workflow all the same, going by its name or by who recorded it. */
export function mayHaveLostType({ name, scope }: Span, below: readonly { span: Span; role: string }[]): boolean {
  if (/^invoke_(?:agent|workflow)\b/.test(name)) return true;
  return below.some(({ span, role }) => span.scope === scope && role !== 'other') && LIBRARY.test(scope);
}

/** These run the tool that carries the answer like any other, so its call counts even where its span is lost. */
export function runsFinalTool({ scope }: Span): boolean {
  return /beeai|smolagents/.test(scope);
}

/** Splunk's utility, under LlamaIndex, ends a tool's span with no result and no status, whatever came of the call. */
export function endsBeforeResult({ attributes }: Span): boolean {
  const hasResult = attributes['gen_ai.tool.call.result'] !== undefined;
  return attributes['gen_ai.evaluation.sampled'] !== undefined && !hasResult;
}

/** Every method of LlamaIndex's models is given their type, also those that only prepare a request. */
export function onlyPrepares({ name }: Span): boolean {
  return name.includes('._prepare');
}

/** Quarkus records a prompt as the texts of all its messages, a line apart and without their roles. */
export function joinsMessages({ scope }: Span): boolean {
  return scope === 'io.quarkus.opentelemetry';
}

export const AWS_JAVA_SCOPE = 'io.opentelemetry.aws-sdk-2.2';

export const CLAUDE_JS_SCOPE = '@arizeai/openinference-instrumentation-claude-agent-sdk';

export const SPRING_SCOPE = 'org.springframework.boot';

/** Spring AI passes on Anthropic's input count, and adds up a total from that. */
export function isSpringAnthropic({ scope, attributes }: Span): boolean {
  return scope === SPRING_SCOPE && attributes['gen_ai.system'] === 'anthropic';
}

/** The input counts of Anthropic and Bedrock leave out cached tokens, and these libraries may record no others. */
export function omitsCacheCounts(span: Span): boolean {
  const { scope, attributes } = span;
  if (scope === CLAUDE_JS_SCOPE || isSpringAnthropic(span)) return true;
  return (
    scope === AWS_JAVA_SCOPE && !/titan|llama|mistral|cohere|ai21/.test(asText(attributes['gen_ai.request.model']))
  );
}

/** Blades gives an agent's span the tokens of its last reply alone. */
export function countsLastReplyOnly({ scope }: Span): boolean {
  return scope === 'blades';
}

/** For a stream that reports no usage, this library counts the text of the messages itself, and does not say so. */
export function mayEstimateTokens({ scope }: Span): boolean {
  return scope === '@traceloop/instrumentation-openai';
}

export const OPENLIT_LANGCHAIN_JS_SCOPE = '@openlit/instrumentation-langchain';

/** For LangChain.js, OpenLIT gives half the prompt's length as its tokens, unless the model is Anthropic's or Bedrock's. */
export function estimatesInputTokens({ scope, attributes }: Span): boolean {
  const provider = attributes['gen_ai.provider.name'];
  return scope === OPENLIT_LANGCHAIN_JS_SCOPE && provider !== 'anthropic' && provider !== 'aws.bedrock';
}

/** On an ADK agent's span, AgentOps names the last of the tools that the agent has. */
export function namesToolOnOffer({ scope, attributes }: Span): boolean {
  return scope === 'agentops.instrumentation.google_adk' && attributes['agentops.span.kind'] === 'agent';
}

/** When its model fails, an Agno agent returns the error as its answer, and AgentOps sets the status OK. */
export function hidesRunFailure({ scope }: Span): boolean {
  return scope === 'agentops.instrumentation.agno';
}

/** Pydantic AI records what it has of a stream that is dropped, and a finish reason or counts only for a whole one. */
export function showsEndOfReply({ scope }: Span): boolean {
  return scope === 'pydantic-ai';
}

/** These throw at their limit on steps, so a loop that ends on a tool's result was meant to. */
export function throwsAtStepLimit({ scope }: Span): boolean {
  return /^gcp\.vertex\.agent$|openai.agents/.test(scope);
}

/** At its limit on steps CrewAI orders the model to answer, and returns that as if the work were done. */
export function wasForcedToAnswer({ scope }: Span, lastMessage: () => string | undefined): boolean {
  return scope.includes('crewai') && /^Now it's time you MUST give/.test(lastMessage() ?? '');
}

/** These were seen to record each call of a tool that the provider runs. */
export function keepsHostedCalls(span: Span): boolean {
  const keeps = /^(?:pydantic-ai|ai|gen_ai|logfire\.anthropic|@mastra\/.*)$|\.genai\.(?:openai|anthropic)$/;
  return keeps.test(span.scope) || hasWholeResponse(span);
}

/** Before version 2, ADK records the provider's response. */
export function hasWholeResponse({ attributes }: Span): boolean {
  return (attributes['gcp.vertex.agent.llm_response'] ?? '{}') !== '{}';
}

/** For the Responses API, OpenLLMetry leaves out the provider's own calls, though they set its finish reason. */
export function endsForHostedCalls({ scope, name }: Span): boolean {
  return name === 'openai.response' && scope.startsWith('opentelemetry.instrumentation.openai');
}

/** When one of Mastra's processors throws, the run stops there, though its span still has the reply and the status OK. */
export function failureEndsRun({ attributes }: Span): boolean {
  return attributes['mastra.span.type'] === 'processor_run';
}

/** The token counts of a smolagents agent leave out those of the agents that it manages. */
export function omitsSubAgentTokens({ scope }: Span): boolean {
  return scope.includes('smolagents');
}

const GOOGLE: ReadonlySet<unknown> = new Set(['google', 'gemini', 'gcp.vertex.agent']);
const BEDROCK_MODEL = /^(?:[a-z]+\.){1,2}[a-z]/;

/** Whose prices apply. ADK names Google as the provider, also of a model such as `openai/gpt-4o`, and Strands names itself. */
export function sellerOf(model: string | null, provider: string | null): string | null {
  if (provider === 'strands-agents' && BEDROCK_MODEL.test(model ?? '')) return 'aws.bedrock';
  return model?.includes('/') && GOOGLE.has(provider) ? null : provider;
}

/** LangGraph's supervisor writes this text and call into the messages when a member is done. No model asked for it. */
export function isMadeUpReply(text: string, names: readonly string[]): boolean {
  return (
    names.length === 1 && text.startsWith('Transferring back to ') && /^transfer_back_to_/.test(names[0] as string)
  );
}
