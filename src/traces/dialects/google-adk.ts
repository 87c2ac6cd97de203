import { promptIn, replyIn } from './content/payloads.js';
import type { Dialect } from './dialect.js';

/** What Google's Agent Development Kit adds to the GenAI conventions. */
export const googleAdk: Dialect = {
  name: 'google-adk',
  typeOf({ scope, name }) {
    if (scope !== 'gcp.vertex.agent') return null;
    // Parallel calls get a span each, and one more for their merged results.
    if (name === 'execute_tool (merged)') return 'support';
    if (name.startsWith('invocation')) return 'chain';
    if (name.startsWith('agent_run')) return 'agent';
    return name === 'call_llm' ? 'model' : null;
  },
  keys: {
    toolArgs: ['gcp.vertex.agent.tool_call_args'],
    toolResult: ['gcp.vertex.agent.tool_response'],
  },
  prompt: ({ attributes }) => promptIn(attributes['gcp.vertex.agent.llm_request']),
  reply: ({ attributes }) => replyIn(attributes['gcp.vertex.agent.llm_response']),
};
