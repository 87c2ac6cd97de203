// How much of a run's work its spans cover, going by what its prompts and transcripts repeat.

import type { Unread } from '../../core/run.js';
import { requestsIn } from '../dialects/content/messages.js';
import { asText } from '../dialects/content/values.js';
import { areRepliesAccountedFor, unexplainedCallIn } from './absence.js';
import { questionIn } from './conversation.js';
import { mappingDoubtIn } from './mapped-absence.js';
import type { ModelCall } from './model-calls.js';
import type { Tools } from './tool-calls.js';
import type { SpanNode, Tree } from './tree.js';
import type { Testimony } from './witnesses.js';

export interface Coverage {
  /**
   * What became of the model calls that only a prompt or a transcript shows. `lost`: their spans are missing.
   * `elsewhere`: the run is one call of a loop with no span above it, so they are traces of their own.
   */
  earlierCalls: 'none' | 'lost' | 'elsewhere';
  toolsVisible: boolean;
  unread: Unread[];
}

/** Whether the run took up a turn that an earlier run began, as after an approval. It then lost nothing. */
function isResumed(
  lead: SpanNode | undefined,
  calls: readonly ModelCall[],
  testimony: Testimony,
  tools: Tools,
): boolean {
  const [first] = calls;
  if (!lead || !first) return false;
  const before = new Set(testimony.steps.get(first)?.flatMap(({ requests }) => requests));
  if (!testimony.unrecorded.every(({ requests }) => requests.every((request) => before.has(request)))) return false;
  // Its own count of tokens leaves no room for another call.
  if (lead.usage()?.input === calls.reduce((sum, call) => sum + (call.usage()?.input ?? Number.NaN), 0)) return true;
  const given = lead.prompt();
  if (given) {
    const turn = given.slice(given.findLastIndex(({ role }) => role === 'user') + 1);
    return requestsIn(turn).length > 0 || turn.some(({ role }) => role === 'tool');
  }
  // It was given something other than the user's message, and that is a command to resume or it began by running the call.
  const input = asText(lead.value('input'));
  const question = questionIn(first.prompt() ?? []);
  const opening = /^[\w ]*/.exec(question)?.[0].slice(0, 24) ?? '';
  const ran = testimony.unrecorded.at(-1)?.requests.some((request) => tools.byRequest.get(request)?.spanId);
  return (
    input.length > 2 && (ran === true || /"resume": ?[^n ]/.test(input)) && !(opening !== '' && input.includes(opening))
  );
}

/** Results that outnumber the calls, or whose ids no call has. */
function strayResultsOf({ strayResults }: Testimony, { list }: Tools): Testimony['strayResults'] {
  if (strayResults.length === 0) return strayResults;
  const ids = new Set(list.map(({ id }) => id));
  // The Responses API gives a call's item an id too, which its result does not repeat.
  let unnamed = list.filter(({ id }) => id === null || id.startsWith('fc_')).length;
  const counts = new Map<SpanNode, number>();
  return strayResults.filter(({ result: { toolCallId }, node }) => {
    if (toolCallId === undefined)
      return (counts.set(node, (counts.get(node) ?? 0) + 1).get(node) as number) > list.length;
    if (ids.has(toolCallId)) return false;
    ids.add(toolCallId);
    return unnamed-- <= 0;
  });
}

/** A prompt without roles cannot show an earlier reply, but a tool that ran before it, with a request's id, does. */
function followsUnseenRequest({ nodes }: Tree, first: ModelCall | undefined): boolean {
  if (!first?.hasJoinedPrompt()) return false;
  return nodes.slice(0, first.node.order).some((node) => node.type === 'tool' && node.label('toolCallId') !== null);
}

export function coverageOf(
  tree: Tree,
  calls: readonly ModelCall[],
  lead: SpanNode | undefined,
  testimony: Testimony,
  tools: Tools,
  /** Its agent is known to give each call a span, and none is missing. */
  showsEachCall: boolean,
): Coverage {
  const strays = strayResultsOf(testimony, tools);
  const lacksCalls =
    testimony.unrecorded.length > 0 || strays.some(({ isFirst }) => isFirst) || followsUnseenRequest(tree, calls[0]);
  const isAlone = tree.root?.type === 'model' && tree.root.span.parentSpanId === null;
  const earlierCalls =
    !lacksCalls || isResumed(lead, calls, testimony, tools) ? 'none' : isAlone ? 'elsewhere' : 'lost';
  if (showsEachCall && earlierCalls !== 'lost') return { earlierCalls, toolsVisible: true, unread: [] };

  const stray = strays[0]?.node.span.spanId;
  const doubt: Unread | null =
    tools.unread[0] ??
    unexplainedCallIn(tree, calls, tools.list, testimony) ??
    testimony.unread[0] ??
    mappingDoubtIn(tree, calls, tools.list, testimony.earlierNames) ??
    (stray ? { field: 'tools', cause: 'unnamed_call', spanId: stray, what: "A tool's result" } : null);
  if (doubt) return { earlierCalls, toolsVisible: false, unread: [doubt] };
  if (areRepliesAccountedFor(tree, calls)) return { earlierCalls, toolsVisible: true, unread: [] };
  for (const node of calls.flatMap(({ spans }) => spans)) {
    const fault = node.reply() === null ? node.faultOf('output') : null;
    if (fault)
      return { earlierCalls, toolsVisible: false, unread: [{ field: 'tools', spanId: node.span.spanId, ...fault }] };
  }
  return { earlierCalls, toolsVisible: false, unread: [] };
}
