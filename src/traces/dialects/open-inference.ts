import { documentsIn } from './content/documents.js';
import { messagesOf } from './content/messages.js';
import { promptIn } from './content/payloads.js';
import { decoded, isFields, unflatten } from './content/values.js';
import { type Dialect, typeTable } from './dialect.js';

const KIND = 'openinference.span.kind';

const typeOfKind = typeTable({
  agent: 'agent',
  chain: 'chain',
  llm: 'model',
  tool: 'tool',
  retriever: 'retrieval',
  guardrail: 'check',
  evaluator: 'check',
});

export const openInference: Dialect = {
  name: 'openinference',
  typeOf: ({ attributes }) => (attributes[KIND] === undefined ? null : (typeOfKind(attributes[KIND]) ?? 'support')),
  keys: {
    input: ['input.value'],
    output: ['output.value'],
    agentName: ['agent.name', 'graph.node.id'],
    model: ['llm.model_name'],
    provider: ['llm.provider', 'llm.system'],
    finishReason: ['llm.finish_reason'],
    inputTokens: ['llm.token_count.prompt'],
    outputTokens: ['llm.token_count.completion'],
    cacheReadTokens: ['llm.token_count.prompt_details.cache_read'],
    cacheWriteTokens: ['llm.token_count.prompt_details.cache_write'],
    cost: ['llm.cost.total'],
    toolName: ['tool.name'],
    toolCallId: ['tool.id', 'tool_call.id'],
  },
  prompt({ attributes }) {
    const flattened = messagesOf(unflatten(attributes, 'llm.input_messages.'), 'user');
    if (flattened === null) return null;
    // An SDK keeps 128 attributes a span, so a long conversation loses flattened messages that the request still has.
    const request = promptIn(attributes['input.value']);
    return request !== null && request.length > flattened.length ? request : flattened;
  },
  reply: ({ attributes }) => messagesOf(unflatten(attributes, 'llm.output_messages.'), 'assistant'),
  documents: ({ attributes }) => documentsIn(unflatten(attributes, 'retrieval.documents.')),
  metadata({ attributes }) {
    const metadata = decoded(attributes.metadata);
    return isFields(metadata) ? metadata : null;
  },
};
