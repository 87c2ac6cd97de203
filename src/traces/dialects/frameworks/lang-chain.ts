import type { Span } from '../../../core/span.js';
import { MASK } from '../content/masks.js';
import { unwrapped } from '../content/messages.js';
import { usageIn } from '../content/usage.js';
import { decoded, isFields, labelOf, listOf } from '../content/values.js';
import { type Dialect, type SpanType, typeTable } from '../dialect.js';
import { eventOf } from '../gen-ai-events.js';

const typeOfRun = typeTable({ chain: 'chain', llm: 'model', tool: 'tool', retriever: 'retrieval' });

/** LangChain's own export, through the LangSmith SDK. Its content is in `gen_ai.prompt` and `gen_ai.completion`. */
export const langSmith: Dialect = {
  name: 'langsmith',
  ownSpansOnly: true,
  typeOf({ attributes }) {
    const kind = attributes['langsmith.span.kind'];
    // It calls an OpenAI agent a chain, and lists its tools.
    if (kind === 'chain' && attributes['gen_ai.tool.definitions'] !== undefined) return 'agent';
    return kind === undefined ? null : (typeOfRun(kind) ?? 'support');
  },
  keys: {},
  // It writes an empty object for what it hides, and for the output of a tool that threw.
  toolArgs: ({ attributes }) =>
    attributes['gen_ai.completion'] === '{}' && attributes['gen_ai.prompt'] === '{}' ? MASK : null,
  toolResult: ({ attributes }) => (attributes['gen_ai.completion'] === '{}' ? MASK : null),
  usage: ({ attributes }) => usageIn(attributes['langsmith.metadata.usage_metadata']),
  // The status of a span that threw can be OK.
  failure: (span) =>
    (span.attributes['gen_ai.completion'] ?? '{}') === '{}'
      ? labelOf(eventOf(span, 'exception')['exception.message'])
      : null,
};

/**
 * OpenLLMetry's instrumentation of LangChain.js puts no span under another. Inside a span of the application's, the
 * calls make the run. Without one each span is a trace, and a graph's is the only one to show the whole run.
 */
export const openLlmetryLangChainJs: Dialect = {
  name: 'openllmetry-langchain-js',
  ownSpansOnly: true,
  typeOf({ scope, name, parentSpanId, attributes }) {
    if (scope !== '@traceloop/instrumentation-langchain') return null;
    const operation = attributes['gen_ai.operation.name'];
    if (operation !== 'workflow') return operation === 'execute_tool' ? 'tool' : null;
    return parentSpanId === null && !name.startsWith('workflow Runnable') ? 'chain' : 'support';
  },
  keys: { workflowName: ['traceloop.workflow.name'] },
  // It names a tool by its class. The message that the tool returned has its own name.
  toolName({ attributes }) {
    const output = decoded(attributes['traceloop.entity.output']);
    const message = isFields(output) ? unwrapped(output) : {};
    return 'tool_call_id' in message ? labelOf(message.name) : null;
  },
  toolArgs({ attributes }) {
    const input = decoded(attributes['traceloop.entity.input']);
    return isFields(input) ? listOf(input.args)[0] : null;
  },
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
