// The words for what could not be read of a run, shared by its gaps and by the checks that are skipped for it.

import type { Run, Unread } from './run.js';
import { shortened } from './wording.js';

export const WHY_NO_OUTCOME =
  "The run ends with neither an answer nor an error, as it may after a cancellation or at a limit on steps. Set the status of a span that fails, and record the agent's output on its span.";

export const WHY_HIDDEN_TOOLS =
  "The model could call a tool that its provider runs, and the instrumentation may leave such calls out. Use one that records the provider's whole response, such as OpenInference.";

const EXPLANATIONS: Record<Unread['cause'], (what: string, span: string) => string> = {
  cut: (what) =>
    `${what} was cut short. Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_ATTRIBUTE_COUNT_LIMIT, or the instrumentation's own limit.`,
  last_chunk: (what) =>
    `${what} seems to hold only the last chunk of a streamed reply. Record the whole text on the agent's span, or use another instrumentation for streamed calls.`,
  reference: (what) =>
    `${what} is a reference to content that is stored elsewhere, and references are not followed. Record the content on the span as well.`,
  unknown_part: (what) =>
    `A reply has a part of the unknown type ${what}, which may be a tool call. Record it as a tool_call or text part of gen_ai.output.messages.`,
  unknown_shape: (what) =>
    `${what} holds no messages in a known form. Record them as JSON in gen_ai.input.messages and gen_ai.output.messages, instrument the model's client, or write a mapping.`,
  contradiction: (what) =>
    `Two records of the run disagree about ${what}. Check whether a span processor, a middleware or a second instrumentation rewrites one of them.`,
  unexplained_call: (what) =>
    `${what} shows a tool call that no reply or tool span records. Give each tool call an execute_tool span, and check that no span is dropped.`,
  unnamed_call: (what) =>
    `${what} is of a call that nothing names. Give each tool call an execute_tool span with gen_ai.tool.name, in the same trace.`,
  unmapped_span: (_, span) =>
    `Nothing shows what ${span} is, and it may be a tool call. Give it a rule in the mapping, with the type other if it is none.`,
  unmapped_calls: (what) =>
    `${what} is bare text, and the mapping does not say where tool calls show. Add a rule for tool spans, or toolCalls to the model's rule.`,
  unmapped_name: (_, span) =>
    `The mapping finds no tool's name on ${span}. Set the rule's name to the attribute that holds it.`,
  earlier_turns: () =>
    'The first known turn of the session follows earlier ones, whose tool calls are not known. Check tools with scope: run as well.',
  several_conversations: (what) =>
    `The model calls are ${what} separate conversations, such as a reply and its title or the items of a batch, and nothing shows which one answers the user. Put an invoke_agent span around each piece of work, with its input and output.`,
};

/** Why a field could not be read and what to do about it, in sentences. Null if nothing unread bears on it. */
export function whyUnread({ unread, spans }: Pick<Run, 'unread' | 'spans'>, field: Unread['field']): string | null {
  const first = unread?.find((each) => each.field === field);
  if (!first) return null;
  const name = spans.find(({ spanId }) => spanId === first.spanId)?.name;
  return EXPLANATIONS[first.cause](first.what, name ? `the span "${shortened(name, 60)}"` : 'a span');
}
