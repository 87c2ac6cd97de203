import type { Span } from '../../../core/span.js';
import { MASK } from '../content/masks.js';
import { usageIn } from '../content/usage.js';
import { type Dialect, type SpanType, typeTable } from '../dialect.js';

const typeOfRun = typeTable({ chain: 'chain', llm: 'model', tool: 'tool', retriever: 'retrieval' });

/** LangChain's own export, through the LangSmith SDK. Its content is in `gen_ai.prompt` and `gen_ai.completion`. */
export const langSmith: Dialect = {
  name: 'langsmith',
  ownSpansOnly: true,
  typeOf({ attributes }) {
    const kind = attributes['langsmith.span.kind'];
    return kind === undefined ? null : (typeOfRun(kind) ?? 'support');
  },
  keys: {},
  // It writes an empty object for what it hides, and for the output of a tool that threw.
  toolArgs: ({ attributes }) =>
    attributes['gen_ai.completion'] === '{}' && attributes['gen_ai.prompt'] === '{}' ? MASK : null,
  toolResult: ({ attributes }) => (attributes['gen_ai.completion'] === '{}' ? MASK : null),
  usage: ({ attributes }) => usageIn(attributes['langsmith.metadata.usage_metadata']),
};

/** Whether LangChain's metadata has `key`, with `value` if one is given, wherever the instrumentation put it. */
function hasMetadata({ attributes }: Span, key: string, value?: string): boolean {
  const quoted = value === undefined ? '' : JSON.stringify(value);
  const own = attributes[`langfuse.observation.metadata.${key}`] ?? attributes[`langsmith.metadata.${key}`];
  if (own !== undefined) return value === undefined || own === value || own === quoted;
  const all = attributes.metadata ?? attributes['langfuse.observation.metadata'];
  return typeof all === 'string' && (all.includes(`"${key}": ${quoted}`) || all.includes(`"${key}":${quoted}`));
}

const NODE_OF_AN_AGENT = /(^|\.(before|after)_)agent$/;

/** Instrumentations of LangGraph call a span an agent if its name has that word. The metadata knows better. */
export function graphTypeOf(span: Span, type: 'agent' | 'chain'): SpanType {
  if (hasMetadata(span, 'lc_agent_name', span.name)) return 'agent';
  return NODE_OF_AN_AGENT.test(span.name) && hasMetadata(span, 'langgraph_node') ? 'chain' : type;
}
