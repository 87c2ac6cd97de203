import type { Message, ToolRequest } from '../../core/run.js';
import { requestsIn } from '../dialects/content/messages.js';
import { crossed, type Fault, type Reply } from '../dialects/content/replies.js';
import type { Field, Usage } from '../dialects/dialect.js';
import { endsForHostedCalls, hasWholeResponse, joinsMessages } from '../dialects/libraries.js';
import { isToolFinish, stopOfFinish } from '../dialects/stops.js';
import { overlap, type SpanNode, type Tree } from './tree.js';

/** How many earlier calls are searched for another record of the same request. */
const TWIN_WINDOW = 32;

export { requestsIn };

/** One request to a model. Each instrumentation that saw it made a span. */
export class ModelCall {
  /** A model span around this call and others, which may hold their sum. */
  wrapper: SpanNode | null = null;
  /** The span around a loop in which each call's token counts include those of the calls before it. */
  loop: SpanNode | null = null;
  /** Its span covers a whole tool loop, of which it records one request at most. */
  isWholeLoop = false;
  /** The call of the same agent before this one, and its first. */
  previous: ModelCall | null = null;
  opener: ModelCall = this;
  #next: ModelCall | null = null;
  #reply: Reply | undefined;
  #requests: ToolRequest[] | undefined;

  /** `spans` is innermost first, since the span nearest the wire knows best what was sent. */
  constructor(readonly spans: [SpanNode, ...SpanNode[]]) {}

  get node(): SpanNode {
    return this.spans[0];
  }

  /** The next call of the same agent, whose prompt repeats this one's reply and what its tools returned. */
  get next(): ModelCall | null {
    return this.#next;
  }

  set next(call: ModelCall) {
    this.#next = call;
    call.previous = this;
    call.opener = this.opener;
    this.#reply = this.#requests = undefined;
  }

  first<T>(read: (node: SpanNode) => T | null): T | null {
    for (const node of this.spans) {
      const value = read(node);
      if (value !== null) return value;
    }
    return null;
  }

  label(field: Field): string | null {
    return this.first((node) => node.label(field));
  }

  /** A fact that holds for every call of a wrapper. */
  setting(field: 'model' | 'provider'): string | null {
    return this.label(field) ?? this.wrapper?.label(field) ?? null;
  }

  usage(): Usage | null {
    if (this.hidesOthers()) return null;
    if (this.spans.length === 1) return this.node.usage();
    // ADK has the provider's whole counts only on its outer span, and LangChain reports no writes to a cache.
    const fullest = this.spans.find((node) => hasWholeResponse(node.span) || node.usage()?.cacheWrite);
    return fullest?.usage() ?? this.first((node) => node.usage());
  }

  /** Whether its span stood for several calls in turn, and has only one of them left. */
  hidesOthers(): boolean {
    return this.isWholeLoop || this.node.hidesCalls(this.node.children);
  }

  /** A wrapper's error can be that of a tool it ran, so only the innermost span is asked. */
  failure(): string | null {
    return this.node.failure();
  }

  /** Whether its finish reason says that it asked for a tool. */
  endedForTool(): boolean {
    return isToolFinish(this.first((node) => node.finishReason()));
  }

  /** Whether it asked for a tool, and no record of its reply says which. */
  asksUnrecorded(): boolean {
    if (this.requests().length > 0 || !this.endedForTool()) return false;
    if (endsForHostedCalls(this.node.span) && this.reply() !== null) return false;
    // A call that was malformed is an error, and no request.
    return stopOfFinish(this.first((node) => node.finishReason()) ?? '') === null;
  }

  /** Whether it asked for a tool, named or not. */
  asksForTool(): boolean {
    return this.requests().length > 0 || this.asksUnrecorded();
  }

  prompt(): Message[] | null {
    return this.first((node) => node.prompt());
  }

  /** Whether its prompt is a conversation run together as one text, which the next prompt then only adds lines to. */
  hasJoinedPrompt(): boolean {
    const textOf = (call: ModelCall | null): string | null => {
      const text = call?.node.value('input');
      return typeof text === 'string' && text.includes('\n') && call?.prompt()?.[0]?.content === text ? text : null;
    };
    const text = textOf(this);
    return text !== null && (joinsMessages(this.node.span) || textOf(this.next)?.startsWith(`${text}\n`) === true);
  }

  reply(): Message[] | null {
    this.#reply ??= this.#fullestReply();
    return this.#reply.messages;
  }

  /** Why its reply may have asked for more than `requests`. */
  fault(): Fault | null {
    this.#reply ??= this.#fullestReply();
    return this.#reply.fault;
  }

  requests(): readonly ToolRequest[] {
    this.#requests ??= requestsIn(this.reply() ?? []);
    return this.#requests;
  }

  /** A streamed reply can be recorded with its text and without its tool calls. The next prompt then has both. */
  #fullestReply(): Reply {
    let recorded = this.#replyOn(this.node);
    for (const node of this.spans) if (node !== this.node) recorded = crossed(recorded, this.#replyOn(node));
    const { messages } = recorded;
    if (messages?.some((message) => message.toolCalls)) return recorded;
    const repeated = this.#repeatedReply();
    if (!repeated || (messages && repeated[0]?.content !== messages.at(-1)?.content)) return recorded;
    return { messages: repeated, fault: messages ? recorded.fault : null };
  }

  /** Streamed replies are often recorded as blank, and the error of a failed call as its output. */
  #replyOn(node: SpanNode): Reply {
    const reply = node.modelReply();
    if (reply.messages?.some((message) => message.toolCalls)) return reply;
    if (this.failure() !== null) return { messages: null, fault: null };
    return reply.messages?.some((message) => message.content !== '') ? reply : { messages: null, fault: reply.fault };
  }

  /**
   * Whether the next prompt continues this one with a tool's result, though no record has the call. A library that drops
   * calls may record the result in the user's name, so that counts too unless the reply says that it had ended.
   */
  hasUnexplainedResult(): boolean {
    const [sent, later] = [this.next && this.prompt(), this.next?.prompt()];
    if (!sent || !later || later[sent.length - 1]?.content !== sent.at(-1)?.content) return false;
    const added = later.slice(sent.length);
    if (added.some(({ toolCalls }) => toolCalls)) return false;
    if (added.some(({ role }) => role === 'tool')) return true;
    return added.some(({ role }) => role === 'user') && this.spans.every((node) => node.finishReasons().length === 0);
  }

  /** The tool calls that the next prompt has and this one has not. */
  #repeatedReply(): Message[] | null {
    const later = this.failure() === null ? this.next?.prompt() : null;
    const added = later?.slice(this.prompt()?.length ?? later.length);
    if (added?.[0]?.role !== 'assistant') return null;
    // What follows the first result is of later replies.
    const end = added.findIndex(({ role }) => role !== 'assistant');
    const calls = added.slice(0, end < 0 ? undefined : end).filter((message) => message.toolCalls);
    return calls.length > 0 ? calls : null;
  }
}

/** The model spans of each tool loop that a library runs inside a model, with the span around that loop. */
function toolLoopsIn(nodes: readonly SpanNode[]): Map<SpanNode, SpanNode> {
  const loops = new Map<SpanNode, SpanNode>();
  for (const node of nodes) {
    const { parent, type, span } = node;
    if (type !== 'model' || parent?.span.scope !== span.scope) continue;
    const loop = parent.runsToolLoop() ? parent : loops.get(parent);
    if (loop) loops.set(node, loop);
  }
  return loops;
}

/** Whether a model span has a response and counts of its own, which are not those of the spans in it, nor their sum. */
function isOwnRequest(node: SpanNode, within: readonly SpanNode[]): boolean {
  const id = node.label('responseId');
  // Without ids, other counts may be an estimate or a sum. But a reply that asks for a tool is not the last.
  const asks = id === null && node.finishReasons().some(isToolFinish);
  const mayBeSame = (each: SpanNode): boolean =>
    id === null ? !asks || each.span.scope !== node.span.scope : (each.label('responseId') ?? id) === id;
  if (within.some(mayBeSame)) return false;
  const own = node.usage();
  const usages = within.map((each) => each.usage());
  return (['input', 'output'] as const).every((side) => {
    const [count, counts] = [own?.[side], usages.map((usage) => usage?.[side] ?? 0)];
    return count && counts.every((each) => each > 0 && each !== count) && count !== counts.reduce((a, b) => a + b);
  });
}

/** Nested model spans with no tool or agent between them are one call. A span around several is only their wrapper. */
function stacksIn({ root, nodes }: Tree): ModelCall[] {
  const models = nodes.filter(({ type }) => type === 'model');
  // Spans whose parent is missing hang from the run span, and are not among its children.
  const isPlain = (node: SpanNode): boolean =>
    node.children.length === 0 && node !== root && !node.parent?.runsToolLoop();
  if (models.every(isPlain)) {
    return models.map((node) => new ModelCall([node]));
  }
  const loops = toolLoopsIn(nodes);
  const enclosing = new Map<SpanNode | null, SpanNode>();
  const inner = new Map<SpanNode, SpanNode[]>();
  for (const node of nodes) {
    const outer = enclosing.get(node.parent);
    if (node.type === 'model') {
      // A streamed loop nests each request in the one before.
      if (outer && !loops.has(node)) inner.get(outer)?.push(node);
      inner.set(node, []);
      enclosing.set(node, node);
    } else if (outer && node.type !== 'tool' && node.type !== 'agent') enclosing.set(node, outer);
  }

  const calls = new Map<SpanNode, ModelCall>();
  const stacks: ModelCall[] = [];
  for (const [node, within] of [...inner].reverse()) {
    if (within.length === 0 || isOwnRequest(node, within)) {
      const call = new ModelCall([node]);
      call.loop = loops.get(node) ?? null;
      calls.set(node, call);
      stacks.push(call);
      continue;
    }
    const only = within.length === 1 ? calls.get(within[0] as SpanNode) : undefined;
    only?.spans.push(node);
    if (only) calls.set(node, only);
    for (const each of only ? [] : within) {
      const call = calls.get(each);
      if (call) call.wrapper = node;
    }
  }
  return stacks.reverse();
}

function replyKeyOf(call: ModelCall): string | undefined {
  return call
    .reply()
    ?.map(({ content, toolCalls = [] }) => content + toolCalls.map(({ name }) => name))
    .join('');
}

/** Two libraries can each record a request without either's span being under the other's, or one once it is over. */
function areTwins(a: ModelCall, b: ModelCall): boolean {
  if (a.spans.some(({ span }) => span.scope === b.node.span.scope)) return false;
  const [idA, idB] = [a.label('responseId'), b.label('responseId')];
  const [isSameId, isAtOnce] = [idA !== null && idA === idB, overlap(a.node, b.node)];
  if (!isSameId && !isAtOnce) return false;
  if (isSameId && isAtOnce) return true;
  const [usageA, usageB] = [a.usage(), b.usage()];
  if (usageA && usageB) return usageA.input === usageB.input && usageA.output === usageB.output;
  if (a.failure() !== null && b.failure() !== null) return true;
  return replyKeyOf(a) !== undefined && replyKeyOf(a) === replyKeyOf(b);
}

function withoutTwins(stacks: ModelCall[]): ModelCall[] {
  const scope = stacks[0]?.node.span.scope;
  if (stacks.every((call) => call.node.span.scope === scope)) return stacks;
  const calls: ModelCall[] = [];
  for (const call of stacks) {
    const twin = calls.slice(-TWIN_WINDOW).find((earlier) => areTwins(earlier, call));
    if (!twin) calls.push(call);
    // The framework's span is the deeper one, and knows which agent made the call.
    else if (call.node.depth > twin.node.depth) twin.spans.unshift(...call.spans);
    else twin.spans.push(...call.spans);
  }
  return calls;
}

/** Some libraries report a call's tokens, or the sum of the latest calls, once more on a span that is no request. */
function withoutUsageReports(calls: ModelCall[]): ModelCall[] {
  const isRequest = ({ node }: ModelCall): boolean => node.isRequest();
  if (calls.every(isRequest)) return calls;
  const counts = new Set<string>();
  const sums = new Set(['0 0']);
  const reports = new Set<ModelCall>();
  const sum = { input: 0, output: 0 };
  for (const call of calls) {
    const usage = call.usage();
    const [input, output] = [usage?.input ?? 0, usage?.output ?? 0];
    if (input + output === 0) continue;
    if (isRequest(call)) {
      sum.input += input;
      sum.output += output;
      sums.add(`${sum.input} ${sum.output}`);
      counts.add(`${input} ${output}`).add(`${sum.input} ${sum.output}`);
    } else if (sums.has(`${sum.input - input} ${sum.output - output}`)) reports.add(call);
  }
  const isReport = (call: ModelCall): boolean =>
    reports.has(call) || counts.has(`${call.usage()?.input} ${call.usage()?.output}`);
  return calls.filter((call) => isRequest(call) || !isReport(call));
}

/** Start times can tie, and then the call with the longer history is the later one. */
function byTurn(a: ModelCall, b: ModelCall): number {
  const isTie = a.node.span.startNs === b.node.span.startNs && a.node.sequence === null;
  return (isTie ? (a.prompt()?.length ?? 0) - (b.prompt()?.length ?? 0) : 0) || a.node.order - b.node.order;
}

/** The run's model calls in order, each counted once. */
export function modelCallsIn(tree: Tree): ModelCall[] {
  return withoutUsageReports(withoutTwins(stacksIn(tree))).sort(byTurn);
}

export function linkTurns(calls: readonly ModelCall[]): void {
  const latest = new Map<SpanNode | null, ModelCall>();
  for (const call of calls) {
    const speaker = call.node.owner ?? call.node.inside;
    const previous = latest.get(speaker);
    if (previous) previous.next = call;
    latest.set(speaker, call);
  }
}

/**
 * A tool ran during an agent's only model span. If its reply asks for none, there was a request before it. If no agent
 * is above it, it is the span of the whole work, and there may have been one after.
 */
export function markWholeLoops({ root, nodes }: Tree, calls: readonly ModelCall[]): void {
  const sole = new Map<SpanNode | null, ModelCall>();
  for (const call of calls) {
    const asks = call.endedForTool() || call.requests().length > 0;
    if (call.next || call.previous || (asks && call.node !== root)) continue;
    sole.set(call.node.owner ?? call.node.inside, call);
  }
  for (const node of sole.size > 0 ? nodes : []) {
    const call = sole.get(node.owner ?? node.inside);
    if (!call || (node.type !== 'tool' && (node.type !== 'support' || node.label('toolName') === null))) continue;
    const isDuring = call.node.span.startNs < node.span.startNs && node.span.endNs < call.node.span.endNs;
    call.isWholeLoop ||= isDuring || (call.node === root && node.parent === root && !node.adopted);
  }
}
