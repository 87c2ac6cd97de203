import { AaaAttribute } from '../../core/attributes.js';
import type { Span } from '../../core/span.js';
import { documentsIn } from './content/documents.js';
import { messagesOf, withInstructions } from './content/messages.js';
import { promptIn, replyIn } from './content/payloads.js';
import { amountOf, decoded, isFields, unflatten } from './content/values.js';
import { type Dialect, type SpanType, typeTable } from './dialect.js';
import { attributeOf, promptInEvents, replyInEvents } from './gen-ai-events.js';

const typeOfOperation = typeTable({
  invoke_agent: 'agent',
  invoke_workflow: 'chain',
  chat: 'model',
  text_completion: 'model',
  generate_content: 'model',
  call_llm: 'model',
  execute_tool: 'tool',
  retrieval: 'retrieval',
  embeddings: 'support',
  create_agent: 'support',
});

/** Before `gen_ai.operation.name` existed, only its other attributes told what a span was. */
function typeWithoutOperation({ attributes, name }: Span): SpanType | null {
  if (attributes['gen_ai.tool.name'] !== undefined) return 'tool';
  if ((attributes['gen_ai.request.model'] ?? attributes['gen_ai.response.model']) === undefined) return null;
  return /embed/i.test(name) ? 'support' : 'model';
}

/** The OpenTelemetry GenAI conventions, current and earlier. */
export const genAi: Dialect = {
  name: 'gen-ai',
  typeOf: (span) => typeOfOperation(span.attributes['gen_ai.operation.name']) ?? null,
  keys: {
    output: ['gen_ai.output', 'final_result'],
    agentName: ['gen_ai.agent.name'],
    workflowName: ['gen_ai.workflow.name'],
    model: ['gen_ai.response.model', 'gen_ai.request.model'],
    provider: ['gen_ai.provider.name', 'gen_ai.system'],
    responseId: ['gen_ai.response.id'],
    finishReason: ['gen_ai.response.finish_reasons'],
    inputTokens: ['gen_ai.usage.input_tokens', 'gen_ai.usage.prompt_tokens', 'gen_ai.aggregated_usage.input_tokens'],
    outputTokens: [
      'gen_ai.usage.output_tokens',
      'gen_ai.usage.completion_tokens',
      'gen_ai.aggregated_usage.output_tokens',
    ],
    cacheReadTokens: ['gen_ai.usage.cache_read.input_tokens', 'gen_ai.usage.cache_read_input_tokens'],
    cacheWriteTokens: [
      'gen_ai.usage.cache_write.input_tokens',
      'gen_ai.usage.cache_creation.input_tokens',
      'gen_ai.usage.cache_creation_input_tokens',
    ],
    cost: [AaaAttribute.cost, 'gen_ai.usage.cost', 'operation.cost'],
    toolName: ['gen_ai.tool.name'],
    toolCallId: ['gen_ai.tool.call.id'],
    toolArgs: ['gen_ai.tool.call.arguments', 'gen_ai.tool.args'],
    toolResult: ['gen_ai.tool.call.result'],
  },
  prompt(span) {
    const messages =
      messagesOf(attributeOf(span, 'gen_ai.input.messages'), 'user') ??
      messagesOf(unflatten(span.attributes, 'gen_ai.prompt.'), 'user') ??
      promptInEvents(span) ??
      promptIn(attributeOf(span, 'gen_ai.prompt'));
    return withInstructions(attributeOf(span, 'gen_ai.system_instructions'), messages);
  },
  reply: (span) =>
    messagesOf(attributeOf(span, 'gen_ai.output.messages'), 'assistant') ??
    messagesOf(unflatten(span.attributes, 'gen_ai.completion.'), 'assistant') ??
    replyInEvents(span) ??
    replyIn(attributeOf(span, 'gen_ai.completion')),
  cost({ attributes }) {
    const input = amountOf(attributes['gen_ai.usage.input_cost']);
    const output = amountOf(attributes['gen_ai.usage.output_cost']);
    return input === null || output === null ? null : input + output;
  },
  documents: (span) => documentsIn(span.attributes['gen_ai.retrieval.documents']),
  metadata({ attributes }) {
    const metadata = decoded(attributes[AaaAttribute.metadata]);
    return isFields(metadata) ? metadata : null;
  },
};

/** The last resort for a span that no convention names. An operation we do not know is about AI, and no more. */
export function unnamedTypeOf(span: Span): SpanType | null {
  return span.attributes['gen_ai.operation.name'] === undefined ? typeWithoutOperation(span) : 'support';
}
