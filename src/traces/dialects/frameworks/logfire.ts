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

/** Logfire's instrumentation of the OpenAI Agents SDK, which tells its spans apart by their message templates. */
export const logfire: Dialect = {
  name: 'logfire',
  ownSpansOnly: true,
  typeOf({ scope, attributes, name }) {
    if (scope !== 'logfire.openai_agents') return null;
    const template = attributes['logfire.msg_template'];
    const title = typeof template === 'string' ? template : name;
    return TYPES_BY_TEMPLATE.find(([start]) => title.startsWith(start))?.[1] ?? 'support';
  },
  keys: {
    input: ['input'],
    output: ['response', 'output'],
    agentName: ['name'],
    workflowName: ['name'],
    toolName: ['name'],
  },
  // Its list of events runs on into the reply.
  prompt: ({ attributes }) => promptIn(attributes.raw_input ?? attributes.input),
  usage: ({ attributes }) => usageIn(attributes['gen_ai.usage.raw']),
};
