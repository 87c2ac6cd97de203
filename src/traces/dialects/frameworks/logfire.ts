import { type Span, StatusCode } from '../../../core/span.js';
import { promptIn } from '../content/payloads.js';
import { usageIn } from '../content/usage.js';
import type { Dialect, SpanType } from '../dialect.js';

const TYPES_BY_TEMPLATE: readonly (readonly [string, SpanType])[] = [
  ['OpenAI Agents trace', 'chain'],
  ['Agent run', 'agent'],
  ['Function', 'tool'],
  ['Guardrail', 'chore'],
  ['Responses API', 'model'],
  ['Chat completion', 'model'],
];

/** A streamed call has a span that ends as the stream opens, and a second one with the reply, which is the one to count. */
function clientTypeOf({ attributes, name, status }: Span): SpanType | null {
  if (attributes.request_data === undefined || /^(Embedding|Image)/.test(name)) return null;
  const outcome =
    attributes.response_data ?? attributes['gen_ai.output.messages'] ?? attributes['gen_ai.usage.output_tokens'];
  return outcome === undefined && status.code !== StatusCode.error ? 'support' : 'model';
}

/** It writes each field of a span as JSON, also the output of a tool that has not run. */
export function isUnsetOutput({ scope }: Span, output: unknown): boolean {
  return output === 'null' && scope === 'logfire.openai_agents';
}

/** Logfire's instrumentations of model clients and of the OpenAI Agents SDK, whose spans differ by message template. */
export const logfire: Dialect = {
  name: 'logfire',
  ownSpansOnly: true,
  typeOf(span) {
    const { scope, attributes, name } = span;
    if (!scope.startsWith('logfire.')) return null;
    if (scope !== 'logfire.openai_agents') return clientTypeOf(span);
    const template = attributes['logfire.msg_template'];
    const title = typeof template === 'string' ? template : name;
    return TYPES_BY_TEMPLATE.find(([start]) => title.startsWith(start))?.[1] ?? 'support';
  },
  keys: {
    input: ['input', 'request_data'],
    output: ['response', 'output', 'response_data'],
    agentName: ['name'],
    workflowName: ['name'],
    toolName: ['name'],
  },
  // Its list of events runs on into the reply.
  prompt: ({ attributes }) => promptIn(attributes.raw_input ?? attributes.input),
  usage: ({ attributes }) => usageIn(attributes['gen_ai.usage.raw']),
};
