// The name of an agent or a tool, where only its span's title has it.

/** What instrumentations put around an agent's name to make its span's. */
const DECORATION =
  /^(invoke_agent|invoke_workflow)$|^(invoke_agent|invoke_workflow|execute_task|chain) |^(agent_run|invocation) \[|^agent run: |^agent\.(?!run$)|\]$|\.(run|kickoff|on_messages)$/g;

const TOOL_DECORATION =
  /^(execute_tool|(MCP \w+ )?tools\/call|(running )?tool:?) (?=.)|^tool\.(?=.)|(?<=.)\.(__call__|tool)$/gi;

function unquoted(title: string): string {
  return title.replace(/^(['"])(.+)\1$/, '$2');
}

export function agentNameIn(title: string): string | null {
  return unquoted(title.replace(DECORATION, '')) || null;
}

export function toolNameIn(title: string): string {
  return unquoted(title.replace(TOOL_DECORATION, ''));
}
