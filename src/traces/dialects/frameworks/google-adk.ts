import type { Span } from '../../../core/span.js';
import { keySetOf } from '../content/key-sets.js';
import { promptIn, replyIn } from '../content/payloads.js';
import { usageIn } from '../content/usage.js';
import { amountOf, asText, decoded, isFields, listOf } from '../content/values.js';
import type { Dialect, Usage } from '../dialect.js';

// Kits that are modelled on it have the same keys under a prefix of their own.
const REQUEST = /\.llm_request$/;
const RESPONSE = /\.llm_response$/;
const ARGUMENTS = /\.tool_call_args$/;
const RESULT = /\.tool_response$/;
const CACHED_COUNT = /"cached_?content_?token_?count": ?(\d+)/i;

function payloadOf({ attributes }: Span, key: RegExp): unknown {
  const [found] = keySetOf(attributes).where(key);
  return found === undefined ? undefined : attributes[found];
}

/** With content capture off, every payload is written as an empty object. */
function hasToolContent(span: Span): boolean {
  return payloadOf(span, RESULT) !== '{}';
}

/** Before version 2, only a tool's result tells of its failure, so without content nothing does. */
export function lacksToolOutcome({ attributes }: Span): boolean {
  return (
    attributes['gcp.vertex.agent.tool_response'] === '{}' && attributes['gcp.vertex.agent.tool_call_args'] === '{}'
  );
}

/** A tool that needs a person's confirmation returns this error, and the run ends there. */
export function awaitsConfirmation({ scope, attributes }: Span): boolean {
  if (scope !== 'gcp.vertex.agent') return false;
  const result = attributes['gen_ai.tool.call.result'] ?? attributes['gcp.vertex.agent.tool_response'];
  return typeof result === 'string' && result.startsWith('{"error": "This tool call requires confirmation');
}

/**
 * In the GenAI conventions it records Gemini's thoughts as text. Gemini gives adjoining text as one part, so where it
 * reasoned, only the last text of a reply is meant for the user.
 */
export function withoutThoughtParts({ scope, attributes }: Span, messages: unknown): unknown {
  if (scope !== 'gcp.vertex.agent' || !amountOf(attributes['gen_ai.usage.reasoning.output_tokens'])) return messages;
  if (!asText(attributes['gen_ai.request.model']).startsWith('gemini')) return messages;
  const isText = (part: unknown): boolean => isFields(part) && part.type === 'text' && Boolean(part.content);
  return listOf(decoded(messages)).map((message) => {
    if (!isFields(message)) return message;
    const last = listOf(message.parts).findLast(isText);
    return { ...message, parts: listOf(message.parts).filter((part) => part === last || !isText(part)) };
  });
}

/** A result may come as a chat completion, whose one message is the tool's. */
function resultOf(span: Span): unknown {
  const result = payloadOf(span, RESULT);
  const [message] = typeof result === 'string' && result.includes('"choices"') ? (replyIn(result) ?? []) : [];
  if (message?.role === 'tool') return message.content;
  // It may also have been written as JSON twice.
  return typeof result === 'string' && result.startsWith('"{') ? decoded(result) : result;
}

function failureIn(payload: unknown): string | null {
  const fields = typeof payload === 'string' && payload.includes('"error"') ? decoded(payload) : null;
  if (!isFields(fields)) return null;
  if (fields.error)
    return asText((isFields(fields.error) && 'choices' in fields && fields.error.message) || fields.error);
  return fields.status === 'error' ? asText(fields.message ?? fields.error_message ?? 'error') : null;
}

/** In JavaScript, a call's attributes are written once it returns. One that threw has none, and no status either. */
function neverReturned({ scope, name, attributes }: Span): boolean {
  if (scope !== 'gcp.vertex.agent' || !(name === 'call_llm' || name.startsWith('execute_tool '))) return false;
  for (const key in attributes) if (key.startsWith('gen_ai.') || key.startsWith('gcp.')) return false;
  return true;
}

/** Gemini counts apart its thoughts, and what its own tools add to the prompt. Null if it has neither. */
function geminiUsageIn(counts: unknown): Usage | null {
  if (!isFields(counts) || !(counts.thoughts_token_count || counts.tool_use_prompt_token_count)) return null;
  const [prompt, total] = [amountOf(counts.prompt_token_count), amountOf(counts.total_token_count)];
  if (prompt === null || total === null) return null;
  const input = prompt + (amountOf(counts.tool_use_prompt_token_count) ?? 0);
  return { input, output: total - input, cacheRead: amountOf(counts.cached_content_token_count), cacheWrite: null };
}

/** What Google's Agent Development Kit adds to the GenAI conventions. */
export const googleAdk: Dialect = {
  name: 'google-adk',
  marks: /\.(?:llm_request|llm_response|tool_call_args|tool_response)$/,
  typeOf({ scope, name, attributes }) {
    // Parallel calls get a span each, and one more for their merged results.
    if (name === 'execute_tool (merged)' || attributes['gen_ai.tool.name'] === '(merged tools)') return 'support';
    if (scope !== 'gcp.vertex.agent') return name.startsWith('agent_run [') ? 'agent' : null;
    if (name.startsWith('invocation')) return 'chain';
    if (name.startsWith('agent_run')) return 'agent';
    if (name.startsWith('execute_tool ') && attributes['gen_ai.operation.name'] === undefined) return 'tool';
    return name === 'call_llm' ? 'model' : null;
  },
  keys: {},
  // On an agent's span, that is its last request.
  prompt: (span) => (span.name.startsWith('agent_run') ? null : promptIn(payloadOf(span, REQUEST))),
  reply: (span) => replyIn(payloadOf(span, RESPONSE)),
  usage(span) {
    const response = decoded(payloadOf(span, RESPONSE));
    return isFields(response) ? (usageIn(response.usage) ?? geminiUsageIn(response.usage_metadata)) : null;
  },
  cachedTokens(span) {
    const response = payloadOf(span, RESPONSE);
    return typeof response === 'string' ? amountOf(CACHED_COUNT.exec(response)?.[1]) : null;
  },
  toolArgs: (span) => (hasToolContent(span) ? payloadOf(span, ARGUMENTS) : null),
  // A tool reports a failure by returning an error, which only later versions also put in the span's status.
  failure: (span) =>
    neverReturned(span) ? 'error' : (failureIn(resultOf(span)) ?? failureIn(payloadOf(span, RESPONSE))),
  toolResult: (span) => (hasToolContent(span) ? resultOf(span) : null),
};
