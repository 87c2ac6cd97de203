import type { Message, Run, ToolCall } from './run.js';

const BOUNDARY_BEFORE = /(?:^|__|[^\w-])$/;
const BOUNDARY_AFTER = /^(?:$|[^\w-])/;

/** Whether `recorded` is `name` with something around it: `mcp__crm__name`, `crm.name`, `Tool: name`, `name.run`. */
export function isQualified(recorded: string, name: string): boolean {
  const at = name === '' ? -1 : recorded.lastIndexOf(name);
  const end = at + name.length;
  return (
    at >= 0 &&
    BOUNDARY_BEFORE.test(recorded.slice(Math.max(0, at - 2), at)) &&
    BOUNDARY_AFTER.test(recorded.slice(end, end + 1))
  );
}

/** Equal for a tool's title and the name that a framework makes of it for the model: "Read file" and `read_file`. */
export function lettersOf(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

/** The messages that hold the result of a failed call. Calls can share an id, so the result must be the same too. */
export function failedResultsIn(messages: readonly Message[], tools: readonly ToolCall[]): Set<Message> {
  const keyOf = (id: string | null | undefined, text: string): string => `${id ?? ''} ${text}`;
  const errors = new Map<string, (boolean | null)[]>();
  for (const { id, result, error } of tools.toReversed()) {
    const key = keyOf(id, typeof result === 'string' ? result : JSON.stringify(result));
    if (!errors.get(key)?.push(error)) errors.set(key, [error]);
  }
  return new Set(
    messages.filter(
      ({ role, toolCallId, content }) => role === 'tool' && errors.get(keyOf(toolCallId, content))?.pop(),
    ),
  );
}

/** A run's calls, but for those that wait while it is paused. They were asked for, and may never be made. */
export function finishedCallsOf({ outcome, tools }: Pick<Run, 'outcome' | 'tools'>): readonly ToolCall[] {
  return outcome === 'paused' ? tools.filter(({ error, result }) => error !== null || result !== null) : tools;
}

/** Whether a call of any tool at all would be among a run's `tools`. */
export function showsEveryCall({ toolsVisible, hiddenTools }: Pick<Run, 'toolsVisible' | 'hiddenTools'>): boolean {
  return toolsVisible && hiddenTools === undefined;
}
