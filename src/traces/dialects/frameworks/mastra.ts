import { messagesOf } from '../content/messages.js';
import { asText, decoded, fieldIn, fieldsUnder, isFields } from '../content/values.js';
import { type Dialect, typeTable } from '../dialect.js';

const typeOfSpan = typeTable({
  agent_run: 'agent',
  workflow_run: 'chain',
  // A generation is the whole loop, a step is one turn of it, and an inference is that turn's request.
  model_generation: 'model',
  llm_generation: 'model',
  model_step: 'model',
  model_inference: 'model',
  tool_call: 'tool',
  mcp_tool_call: 'tool',
  client_tool_call: 'tool',
  provider_tool_call: 'tool',
  processor_run: 'chore',
  scorer_run: 'chore',
  memory_operation: 'chore',
});

const WITH_CONTENT = ['agent_run', 'workflow_run', 'model_step', 'model_generation'];
/** Before version 1 the attributes had no prefix. */
const keysFor = (side: string): string[] => [...WITH_CONTENT.map((type) => `mastra.${type}.${side}`), side];

export const mastra: Dialect = {
  name: 'mastra',
  ownSpansOnly: true,
  typeOf({ attributes }) {
    const type = attributes['mastra.span.type'];
    return type === undefined ? null : (typeOfSpan(type) ?? 'support');
  },
  // The application runs such a tool later, if it has one of that name.
  hidesToolFailure: ({ attributes }) => attributes['mastra.span.type'] === 'client_tool_call',
  keys: {
    input: keysFor('input'),
    // A generation lists the calls of all its steps, and of the run that it resumes, so only `reply` reads it.
    output: keysFor('output').filter((key) => !key.includes('model_generation')),
    agentName: ['gen_ai.agent.name', 'gen_ai.agent.id'],
  },
  // A run that was suspended or aborted says so in its output.
  value: ({ attributes }, field) =>
    field === 'finishReason' ? fieldIn(attributes['mastra.agent_run.output'], 'status') : undefined,
  reply({ attributes }) {
    const type = asText(attributes['mastra.span.type']);
    const output = type === 'workflow_run' ? null : decoded(attributes[`mastra.${type}.output`] ?? attributes.output);
    if (!isFields(output)) return null;
    const content = output.object === undefined ? (output.text ?? '') : asText(output.object);
    // Only a step's tool calls are still open: the others list those of every step.
    return messagesOf({ role: 'assistant', content, toolCalls: type === 'model_step' ? output.toolCalls : undefined });
  },
  metadata: ({ attributes }) => fieldsUnder(attributes, 'mastra.metadata.'),
};
