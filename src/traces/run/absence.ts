// Whether the absence of a tool from a run is shown, and not merely assumed.
import type { ToolCall, Unread } from '../../core/run.js';
import { isQualified, lettersOf } from '../../core/tool-calls.js';
import { isHosted } from '../dialects/content/hosted-tools.js';
import { callsMentionedIn, callsWrittenIn } from '../dialects/content/mentions.js';
import { questionIn } from './conversation.js';
import type { ModelCall } from './model-calls.js';
import { isGenericTitle } from './tool-matching.js';
import { isEngineAgent, type SpanNode, spansAbove, type Tree } from './tree.js';
import { speakerOf, type Testimony } from './witnesses.js';

/** Attributes that may hold calls beside a reply, as opposed to its prompt or the tools on offer. */
const BESIDE_REPLY = /(?:tool|function)(?<!(?:input|prompt|request\.).*)(?!s?\.(?:\d|definition))/i;
const OUTPUT = /output|response|completion|choice/i;
const RAW_REQUEST = /^input\.value$/;
/** Past this many tools, a name must match exactly. */
const MOST_NAMES_COMPARED = 200;

/**
 * Some instrumentations of a client record only a reply's text, and a cut prompt can hide the calls of a loop. So where
 * tools were on offer or the prompt was cut, a lone reply must say why it ended.
 */
function mayOmitCalls({ previous, next, spans, node }: ModelCall): boolean {
  if (previous || next || node.owner || spans.some((each) => each.finishReasons().length > 0)) return false;
  return spans.some((each) => each.offersTools() || each.faultOf('input') !== null);
}

/** The calls after which a tool ran: before any other call, or for the same agent before its next. */
function followedByTools(nodes: readonly SpanNode[], calls: readonly ModelCall[]): Set<ModelCall | undefined> {
  const callOf = new Map(calls.map((call) => [call.node, call]));
  const latest = new Map<SpanNode | null, ModelCall>();
  const followed = new Set<ModelCall | undefined>();
  let last: ModelCall | undefined;
  for (const node of nodes) {
    const call = callOf.get(node);
    if (call) {
      latest.set(speakerOf(node), call);
      last = call;
    } else if (node.type === 'tool') followed.add(last).add(latest.get(speakerOf(node)));
  }
  return followed;
}

/** Whether an agent's span lies right below another's and was asked something else, so is no second span of that one. */
function isAskedAnew(node: SpanNode): boolean {
  if (node.type !== 'agent' || node.parent?.type !== 'agent') return false;
  const [own, outer] = [questionIn(node.prompt() ?? []), questionIn(node.parent.prompt() ?? [])];
  return outer !== '' && (own === '' ? node.faultOf('input') !== null : !own.includes(outer));
}

/** Whether each model call shows what it asked for: in its reply, by a tool's span after it, or by how it ended. */
export function areRepliesAccountedFor({ root, nodes }: Tree, calls: readonly ModelCall[]): boolean {
  const hasToolSpans = nodes.some(({ type }) => type === 'tool');
  // A tool's span that starts a trace has been cut off from the work that called it, unless it is a server's.
  const isStray = root?.type === 'tool' && !root.isServed && root.span.parentSpanId === null;
  // With no reply to ask, a sub-agent that lies in no tool's span may have been called as a tool.
  if (calls.length === 0) return hasToolSpans && !isStray && !nodes.some(isAskedAnew);

  let followed: Set<ModelCall | undefined> | undefined;
  return calls.every((call) => {
    if (call.hidesOthers()) return false;
    if (!call.requests().every(isHosted)) return true;
    // With no prompt and no agent above it, a call that failed may be the last of a loop whose others are elsewhere.
    if (call.failure() !== null) return Boolean(hasToolSpans || call.previous || call.node.owner || call.prompt());
    if (hasToolSpans) followed ??= followedByTools(nodes, calls);
    if (followed?.has(call)) return true;
    const finishReason = call.first((node) => node.finishReason());
    if (call.endedForTool()) return call.requests().length > 0;
    if (call.reply() !== null) return !call.hasUnexplainedResult() && (hasToolSpans || !mayOmitCalls(call));
    // Gemini and the Responses API also say "stop" after a tool call, which a further call would then follow.
    return hasToolSpans ? finishReason !== null || call.next === null : finishReason !== null && call.next === null;
  });
}

function hasEnded(call: ModelCall): boolean {
  return call.next === null && call.reply() !== null && call.requests().every(isHosted);
}

/**
 * The spans that no prompt vouches for. An agent's last readable prompt repeats all that it did before, and a reply
 * that asks for nothing ends its work. So a whole run has next to none.
 */
function unvouched({ nodes }: Tree, calls: readonly ModelCall[], { repeated }: Testimony): SpanNode[] {
  const witnesses = new Map<SpanNode | null, ModelCall>();
  // A prompt vouches once it has repeated the reply before it, which shows that its form is read.
  for (const call of calls) if (call.next && repeated.has(call)) witnesses.set(speakerOf(call.node), call.next);
  // If earlier spans were lost, any form of an agent's first prompt may be the only one to show it.
  const openers = new Set<SpanNode>();
  for (const call of calls) if (!call.previous) for (const node of call.spans) openers.add(node);
  // A span that only wraps such an agent has the same work to show.
  const around = new Set<SpanNode>();
  const speakers = new Set(calls.map(({ node }) => speakerOf(node)));
  for (const witness of witnesses.values()) {
    for (
      let at = hasEnded(witness) && !witness.node.inside ? witness.node.parent : null;
      at && !around.has(at);
      at = at.parent
    ) {
      // Another agent may have done work of its own, whose calls are lost.
      if (at.type === 'agent' && at !== witness.node.owner) break;
      if (!speakers.has(speakerOf(at))) around.add(at);
    }
  }
  const callers = new Set(calls.map(({ node }) => node.inside));
  return nodes.filter((node) => {
    const witness = witnesses.get(speakerOf(node));
    if (!witness && around.has(node)) return false;
    // A tool's result can tell of the calls of an agent inside it, which no prompt of the caller's repeats.
    if (!witness || (node.type === 'tool' && !callers.has(node))) return true;
    if (node.type === 'model' && openers.has(node)) return true;
    // What came before the conversation began may be of another, whose model calls are lost.
    if (node.span.endNs <= witness.opener.node.span.startNs) return true;
    // A prompt in log records may have lost some of them, so it does not vouch for another span's record of it.
    if (witness.spans.includes(node)) return witness.spans.some((each) => each !== node && each.span.events.length > 0);
    return (hasEnded(witness) ? node.span.startNs : node.span.endNs) >= witness.node.span.endNs;
  });
}

function inText({ span }: SpanNode, of: string): Unread {
  return { field: 'tools', cause: 'unexplained_call', spanId: span.spanId, what: `The text of ${of}` };
}

/** The first sign of a call that is not among `tools`, nor of an earlier turn. */
export function unexplainedCallIn(
  tree: Tree,
  calls: readonly ModelCall[],
  tools: readonly ToolCall[],
  testimony: Testimony,
): Unread | null {
  const { earlierNames, madeUp, written } = testimony;
  const names = new Set(tools.map(({ name }) => name));
  const compared = names.size > MOST_NAMES_COMPARED ? [] : [...names];
  const isNew = (name: string): boolean =>
    !names.has(name) &&
    !madeUp.has(name) &&
    !compared.some((each) => isQualified(each, name) || lettersOf(each) === lettersOf(name));
  const signOn = (node: SpanNode, keys?: RegExp): Unread | null => {
    // A tool's span may have a class for a name. It counts as a call all the same.
    const isOwnClass = (name: string): boolean =>
      node.type === 'tool' && isGenericTitle(name) && name === node.toolName();
    const mentions = node.mentionedCalls(keys).filter(([name]) => isNew(name) && !isOwnClass(name));
    if (mentions.length === 0) return null;
    // A call that came out of a span and did not go in is of this turn, whatever a prompt suggests.
    const given = new Set(mentions.flatMap(([name, key]) => (OUTPUT.test(key) ? [] : name)));
    const what = mentions.find(([name]) => !earlierNames.has(name) || !given.has(name))?.[1];
    return what === undefined ? null : { field: 'tools', cause: 'unexplained_call', spanId: node.span.spanId, what };
  };

  for (const call of calls) {
    const { spanId } = call.node.span;
    const fault = call.fault();
    if (fault) return { field: 'tools', spanId, ...fault };
    if (call.requests().length > 0) continue;
    if (call.reply()?.some(({ content }) => [...callsWrittenIn(content), ...callsMentionedIn(content)].some(isNew))) {
      return inText(call.node, "a model's reply");
    }
    const sign = call.first((node) => signOn(node, BESIDE_REPLY));
    if (sign) return sign;
  }
  for (const [name, node] of written) if (isNew(name)) return inText(node, 'a prompt');
  const counted = new Set<SpanNode>();
  for (const { spans } of calls) for (const node of spans) counted.add(node);
  const aboveCalls = spansAbove(tree.nodes, 'model');
  const open = new Set(unvouched(tree, calls, testimony));
  for (const node of tree.nodes) {
    if (node.type === 'retrieval') continue;
    // No prompt need repeat what a span of no known type did, nor the output of one around calls that may be lost.
    const isUntyped = node.type === 'support' || node.type === 'other';
    const isAround = node.type === 'model' && (aboveCalls.has(node) || !counted.has(node));
    // An agent's transcript that could not be read may tell of its sub-agents too.
    // So may a workflow's output beside its answer, of a branch whose spans are lost.
    const isUnread =
      (node.type === 'agent' && !isEngineAgent(node) && node.reply() === null) ||
      (node === tree.root && node.type === 'chain' && (node.reply()?.length ?? 0) <= 1);
    const sign = open.has(node)
      ? signOn(node)
      : (isUntyped && signOn(node, BESIDE_REPLY)) || ((isAround || isUntyped || isUnread) && signOn(node, OUTPUT));
    if (sign) return sign;
    const sent = isUntyped && open.has(node) ? node.prompt()?.slice(1) : null;
    if (sent?.some(({ content }) => callsWrittenIn(content).some(isNew))) return inText(node, 'a prompt');
  }
  // A flattened prompt may have lost attributes, so it does not vouch for the raw request beside it.
  for (const { next, spans } of calls) {
    for (const node of next ? [] : spans) {
      const sign = !open.has(node) && node.value('input') !== undefined && signOn(node, RAW_REQUEST);
      if (sign) return sign;
    }
  }
  return null;
}
