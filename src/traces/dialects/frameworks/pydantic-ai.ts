import { asText } from '../content/values.js';
import type { Dialect } from '../dialect.js';

/** What Pydantic AI adds to the GenAI conventions, and the names it had before it adopted them. */
export const pydanticAi: Dialect = {
  name: 'pydantic-ai',
  ownSpansOnly: true,
  typeOf({ scope, attributes }) {
    if (scope !== 'pydantic-ai') return null;
    if (attributes['gen_ai.tool.name'] !== undefined) return 'tool';
    return attributes.agent_name !== undefined && attributes.model_name !== undefined ? 'agent' : null;
  },
  keys: { agentName: ['agent_name'], toolArgs: ['tool_arguments'], toolResult: ['tool_response'] },
  // The result is the answer even when it is an object, which the model gives by calling a tool.
  reply: ({ attributes: { final_result: result } }) =>
    result === undefined ? null : [{ role: 'assistant', content: asText(result) }],
};
