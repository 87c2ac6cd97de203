import { AaaAttribute } from '../../core/attributes.js';
import type { Message } from '../../core/run.js';
import { type Span, SpanKind } from '../../core/span.js';
import { documentsIn } from './content/documents.js';
import { listWithEnd, wholeList } from './content/flattened.js';
import type { KeySet } from './content/key-sets.js';
import { messagesOf, withInstructions } from './content/messages.js';
import { promptIn, replyIn } from './content/payloads.js';
import { amountOf, asText, decoded, isFields } from './content/values.js';
import { type Dialect, type SpanType, typeTable } from './dialect.js';
import { withoutThoughtParts } from './frameworks/google-adk.js';
import { isRawRequest, mayBeStale, withCallsListedApart } from './frameworks/lite-llm.js';
import { replyInResponseKeys } from './frameworks/sentry.js';
import { attributeInEvents, attributeOf, isGenAiEvent, promptInEvents, replyInEvents } from './gen-ai-events.js';

const typeOfOperation = typeTable({
  invoke_agent: 'agent',
  agent: 'agent',
  invoke_workflow: 'chain',
  invoke_graph: 'chain',
  invoke_swarm: 'chain',
  chat: 'model',
  'chat.completions': 'model',
  'chat.streaming_completions': 'model',
  text_completion: 'model',
  generate_content: 'model',
  call_llm: 'model',
  llm: 'model',
  execute_tool: 'tool',
  tool: 'tool',
  retrieval: 'retrieval',
  retriever: 'retrieval',
  vector_db_retrieve: 'retrieval',
  embeddings: 'support',
  create_agent: 'support',
});

/** The conventions title a span with its operation and what that acts on: a model, an agent or a tool. */
function isTitledAfter({ attributes, name }: Span, key: string): boolean {
  const subject = attributes[key];
  return typeof subject === 'string' && name === `${asText(attributes['gen_ai.operation.name'])} ${subject}`;
}

function namedTypeOf(span: Span): SpanType | null {
  const { attributes, kind, name } = span;
  const type = typeOfOperation(attributes['gen_ai.operation.name']);
  if (type === 'tool' && kind === SpanKind.server && attributes['mcp.method.name'] !== undefined) return 'served';
  if (type === 'tool' && attributes['gen_ai.retriever.query'] !== undefined) return 'retrieval';
  // Titled after the model, it is the step that handles a reply, whichever tools that asked for.
  if (type === 'tool' && attributes['gen_ai.tool.name'] === undefined && isTitledAfter(span, 'gen_ai.request.model'))
    return 'support';
  if (type === undefined && attributes['gen_ai.step.type'] === 'chain') return 'chain';
  // Microsoft Agent Framework's workflows have no operation name.
  return type ?? (name === 'workflow.run' && attributes['workflow.id'] !== undefined ? 'chain' : null);
}

/** Attributes that only a model's span has. A limit on attributes can take the one that gave its type. */
const REPLY_KEYS = ['llm.output_messages.0.message.role', 'llm.finish_reason', 'llm.token_count.completion'];
/** Attributes that can show a tool call. A span with one is kept with its run, even if nothing says what it is. */
const CONTENT_KEYS = [
  'gen_ai.output.messages',
  'gen_ai.input.messages',
  'gen_ai.tool.call.result',
  'gen_ai.span.kind',
  'llm.model_name',
  'traceloop.entity.input',
  'traceloop.entity.output',
  'mastra.model_step.output',
  'mastra.model_generation.output',
  'all_messages_events',
  'input.value',
  'output.value',
  'tool.name',
  'ai.toolCall.name',
  'ai.response.toolCalls',
  'gen_ai.response.tool_calls',
];

/** The last resort, for a span from before operations had names, or with an operation that we do not know. */
export function unnamedTypeOf(span: Span): SpanType | null {
  const { attributes, events, kind, name } = span;
  const hasModel = (attributes['gen_ai.request.model'] ?? attributes['gen_ai.response.model']) !== undefined;
  const wroteTokens =
    (attributes['gen_ai.usage.output_tokens'] ?? attributes['gen_ai.usage.completion_tokens']) !== undefined;
  const operation = attributes['gen_ai.operation.name'];
  if (operation !== undefined) {
    // Spring AI 1 gives all its own spans one operation.
    if (attributes['spring.ai.kind'] === 'tool_call') return 'tool';
    const isCall =
      hasModel && (wroteTokens || operation === 'generate' || attributes['gen_ai.input.messages'] !== undefined);
    if (!isCall || /embed/i.test(asText(operation))) return 'support';
    return isTitledAfter(span, 'gen_ai.agent.name') ? 'agent' : 'model';
  }
  if (attributes['gen_ai.tool.name'] !== undefined && !wroteTokens) return 'tool';
  const tool = attributes['tool.name'];
  if (typeof tool === 'string' && /^tool\b/i.test(name) && name.endsWith(tool)) return 'tool';
  if (attributes['mcp.method.name'] === 'tools/call') return kind === SpanKind.server ? 'served' : 'tool';
  // OpenLIT writes the operation only once the work has succeeded.
  if (name.startsWith('invoke_')) {
    const isOne = (key: string): boolean => (attributes[key] ?? attributes['error.type']) !== undefined;
    if (name.startsWith('invoke_agent') && isOne('gen_ai.agent.name')) return 'agent';
    if (name.startsWith('invoke_workflow') && isOne('gen_ai.workflow.name')) return 'chain';
  }
  if (REPLY_KEYS.some((key) => attributes[key] !== undefined)) return 'model';
  if (hasModel || wroteTokens) return /embed/i.test(name) ? 'support' : 'model';
  const hasContent = CONTENT_KEYS.some((key) => attributes[key] !== undefined) || events.some(isGenAiEvent);
  return hasContent || isRawRequest(name) ? 'support' : null;
}

/** An instrumentation in the middle of a change of conventions writes a reply in the earlier forms as well. */
export function earlierRepliesOn(span: Span, keys: KeySet): (Message[] | null)[] {
  const { attributes } = span;
  if (keys.where('gen_ai.completion.').length + span.events.length === 0) return [];
  if (attributes['gen_ai.output.messages'] === undefined || mayBeStale(span, 'gen_ai.completion.')) return [];
  return [
    messagesOf(wholeList(span, 'gen_ai.completion.'), 'assistant'),
    span.events.length > 0 ? replyInEvents(span) : null,
  ];
}

/** Messages with roles show what they are under any name. Bare text in `output` does not: it may leave calls out. */
function bareInputOf({ attributes }: Span): Message[] | null {
  return attributes['gen_ai.operation.name'] === undefined ? null : messagesOf(attributes.input);
}

/** The OpenTelemetry GenAI conventions, current and earlier. */
export const genAi: Dialect = {
  name: 'gen-ai',
  typeOf: namedTypeOf,
  readsEvent: isGenAiEvent,
  keys: {
    input: ['gen_ai.prompt'],
    output: ['gen_ai.output', 'gen_ai.completion'],
    agentName: ['gen_ai.agent.name'],
    workflowName: ['gen_ai.workflow.name', 'gen_ai.step.name'],
    model: ['gen_ai.response.model', 'gen_ai.request.model'],
    provider: ['gen_ai.provider.name', 'gen_ai.system'],
    responseId: ['gen_ai.response.id'],
    finishReason: ['gen_ai.response.finish_reasons', 'gen_ai.response.finish_reason'],
    inputTokens: [
      'gen_ai.usage.input_tokens',
      'gen_ai.usage.prompt_tokens',
      'gen_ai.response.prompt_tokens',
      'gen_ai.aggregated_usage.input_tokens',
    ],
    outputTokens: [
      'gen_ai.usage.output_tokens',
      'gen_ai.usage.completion_tokens',
      'gen_ai.response.completion_tokens',
      'gen_ai.aggregated_usage.output_tokens',
    ],
    totalTokens: ['gen_ai.usage.total_tokens'],
    cacheReadTokens: [
      'gen_ai.usage.cache_read.input_tokens',
      'gen_ai.usage.cache_read_input_tokens',
      'gen_ai.usage.cached_input_tokens',
      'gen_ai.usage.cached_tokens',
      'gen_ai.usage.details.cache_read_tokens',
    ],
    cacheWriteTokens: [
      'gen_ai.usage.cache_write.input_tokens',
      'gen_ai.usage.cache_creation.input_tokens',
      'gen_ai.usage.cache_creation_input_tokens',
      'gen_ai.usage.cache_write_input_tokens',
      'gen_ai.usage.details.cache_write_tokens',
    ],
    cost: [AaaAttribute.cost, 'gen_ai.usage.cost', 'operation.cost'],
    toolName: ['gen_ai.tool.name', 'spring.ai.tool.definition.name', 'mcp.tool.name'],
    toolCallId: ['gen_ai.tool.call.id', 'spring.ai.tool.call.id'],
    toolArgs: [
      'gen_ai.tool.call.arguments',
      'gen_ai.tool.args',
      'gen_ai.tool.input',
      'spring.ai.tool.call.arguments',
      'gen_ai.prompt.0.content',
    ],
    toolResult: [
      'gen_ai.tool.call.result',
      'gen_ai.tool.output',
      'tool.result',
      'spring.ai.tool.call.result',
      'gen_ai.completion.0.content',
    ],
  },
  prompt(span) {
    const messages =
      messagesOf(attributeOf(span, 'gen_ai.input.messages'), 'user') ??
      messagesOf(listWithEnd(span, 'gen_ai.prompt.'), 'user') ??
      messagesOf(listWithEnd(span, 'gen_ai.input.messages.'), 'user') ??
      promptInEvents(span) ??
      promptIn(attributeInEvents(span, 'gen_ai.prompt')) ??
      bareInputOf(span);
    return withInstructions(attributeOf(span, 'gen_ai.system_instructions'), messages);
  },
  reply: (span) =>
    withCallsListedApart(
      span,
      messagesOf(withoutThoughtParts(span, attributeOf(span, 'gen_ai.output.messages')), 'assistant'),
    ) ??
    messagesOf(wholeList(span, 'gen_ai.completion.'), 'assistant') ??
    messagesOf(wholeList(span, 'gen_ai.output.messages.'), 'assistant') ??
    replyInEvents(span) ??
    replyIn(attributeInEvents(span, 'gen_ai.completion')) ??
    replyInResponseKeys(span),
  toolArgs: (span) => attributeInEvents(span, 'gen_ai.tool.call.arguments'),
  toolResult: (span) => attributeInEvents(span, 'gen_ai.tool.call.result'),
  cost({ attributes }) {
    const input = amountOf(attributes['gen_ai.usage.input_cost']);
    const output = amountOf(attributes['gen_ai.usage.output_cost']);
    return input === null || output === null ? null : input + output;
  },
  documents: (span) =>
    documentsIn(attributeOf(span, 'gen_ai.retrieval.documents') ?? span.attributes['gen_ai.retriever.results']),
  metadata({ attributes }) {
    const metadata = decoded(attributes[AaaAttribute.metadata]);
    return isFields(metadata) ? metadata : null;
  },
};
