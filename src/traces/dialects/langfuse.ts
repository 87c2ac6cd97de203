import { amountOf, decoded, type Fields, fieldsUnder, firstOf, isFields, labelOf } from './content/values.js';
import { type Dialect, typeTable, type Usage } from './dialect.js';

const TYPE = 'langfuse.observation.type';

const typeOfObservation = typeTable({
  agent: 'agent',
  chain: 'chain',
  span: 'untyped',
  generation: 'model',
  tool: 'tool',
  retriever: 'retrieval',
  guardrail: 'check',
  evaluator: 'check',
});

function sumOf(details: Fields, pattern: RegExp): number | null {
  const amounts = Object.keys(details).flatMap((key) => (pattern.test(key) ? (amountOf(details[key]) ?? []) : []));
  return amounts.length > 0 ? amounts.reduce((sum, amount) => sum + amount) : null;
}

/** Usage as OpenAI reports it, where the totals include their details. */
function openAiUsageOf(details: Fields): Usage {
  const inputDetails = firstOf(details, ['prompt_tokens_details', 'input_tokens_details']);
  return {
    input: amountOf(firstOf(details, ['prompt_tokens', 'promptTokens', 'input_tokens'])),
    output: amountOf(firstOf(details, ['completion_tokens', 'completionTokens', 'output_tokens'])),
    cacheRead: isFields(inputDetails) ? amountOf(inputDetails.cached_tokens) : null,
    cacheWrite: null,
  };
}

/** Langfuse's own buckets do not overlap: `input` leaves out cached tokens, and `output` reasoning. */
function bucketUsageOf(details: Fields): Usage {
  const [input, output, total] = [details.input, details.output, details.total].map(amountOf);
  // Earlier SDKs did not subtract the details, which shows in the total.
  const overlap = typeof input === 'number' && typeof output === 'number' && input + output === total;
  return {
    input: overlap ? input : sumOf(details, /input/),
    output: overlap ? output : sumOf(details, /output/),
    cacheRead: sumOf(details, /cached|cache_read/),
    cacheWrite: sumOf(details, /cache_(creation|write)/),
  };
}

export const langfuse: Dialect = {
  name: 'langfuse',
  typeOf: ({ attributes }) =>
    attributes[TYPE] === undefined ? null : (typeOfObservation(attributes[TYPE]) ?? 'support'),
  keys: {
    input: ['langfuse.observation.input', 'langfuse.trace.input'],
    output: ['langfuse.observation.output', 'langfuse.trace.output'],
    model: ['langfuse.observation.model.name'],
  },
  usage({ attributes }) {
    const details = decoded(attributes['langfuse.observation.usage_details']);
    if (!isFields(details)) return null;
    const isOpenAi = details.input === undefined && details.cache_read_input_tokens === undefined;
    const usage = isOpenAi ? openAiUsageOf(details) : bucketUsageOf(details);
    return usage.input === null && usage.output === null ? null : usage;
  },
  cost({ attributes }) {
    const details = decoded(attributes['langfuse.observation.cost_details']);
    return isFields(details) ? (amountOf(details.total) ?? sumOf(details, /./)) : null;
  },
  failure: ({ attributes }) =>
    attributes['langfuse.observation.level'] === 'ERROR'
      ? (labelOf(attributes['langfuse.observation.status_message']) ?? 'error')
      : null,
  metadata: ({ attributes }) => fieldsUnder(attributes, 'langfuse.trace.metadata.'),
};
