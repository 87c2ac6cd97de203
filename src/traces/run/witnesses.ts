// Prompts and agents' transcripts repeat the calls made before them, so they show those whose own records are missing.
import type { Message, ToolRequest, Unread } from '../../core/run.js';
import { isHosted } from '../dialects/content/hosted-tools.js';
import { callsWrittenIn } from '../dialects/content/mentions.js';
import { requestsIn, unknownPartIn } from '../dialects/content/messages.js';
import { addsOnlyCalls } from '../dialects/content/repeats.js';
import { isMadeUpReply } from '../dialects/libraries.js';
import { KnownCalls } from './known-calls.js';
import type { ModelCall } from './model-calls.js';
import { isEngineAgent, type SpanNode, type Tree } from './tree.js';

/** The calls of one reply, and the results that follow them, as a later record repeats them. */
interface Step {
  text: string;
  requests: ToolRequest[];
  results: Message[];
}

export interface Testimony {
  /** Steps with the calls that no reply has, by the model call that they came before. Null is the run's end. */
  steps: Map<ModelCall | null, Step[]>;
  /** The calls whose replies some prompt repeats. */
  repeated: Set<ModelCall | null>;
  /** The steps of which the run has no model call. */
  unrecorded: Step[];
  /** Results of calls that nothing names, each with the span that shows it. */
  strayResults: { result: Message; node: SpanNode; isFirst: boolean }[];
  /** The tools that a prompt shows as asked for in text, each with its span. */
  written: Map<string, SpanNode>;
  /** The tools that earlier turns called. */
  earlierNames: Set<string>;
  /** The tools that only a framework's own messages call. */
  madeUp: Set<string>;
  unread: Unread[];
}

export function speakerOf({ owner, inside }: SpanNode): SpanNode | null {
  return owner ?? inside;
}

function latestUserText(messages: readonly Message[] | null | undefined): string | undefined {
  return messages?.findLast(({ role }) => role === 'user')?.content || undefined;
}

/** Where the run's own input is. An agent may add messages in the user's name as it works, such as screenshots. */
function indexOfInput(messages: readonly Message[], inputs: readonly (string | undefined)[]): number {
  for (const input of inputs) {
    const index = input
      ? messages.findLastIndex(({ role, content }) => role === 'user' && content.includes(input))
      : -1;
    if (index >= 0) return index;
  }
  return -1;
}

/**
 * The calls before `start` that no answer has followed. What came after one may be its result or the agent's own remark,
 * sent in the user's name or with its role lost, and so need not begin a turn.
 */
function unansweredBefore(messages: readonly Message[], start: number): string[] {
  const opening = messages.findIndex(({ role }) => role !== 'system');
  const names: string[] = [];
  for (let index = start - 1; index >= Math.max(opening, 0); index--) {
    const { role, content, toolCalls = [] } = messages[index] as Message;
    // The opening request may have examples of calls, but no result follows those.
    const isRequest = role === 'user' && index === opening && messages[index + 1]?.role !== 'tool';
    if (role === 'tool' || role === 'system' || isRequest) continue;
    const asked = callsWrittenIn(content).concat(toolCalls.flatMap((each) => (isHosted(each) ? [] : each.name)));
    if (role === 'assistant' && content !== '' && asked.length === 0) break;
    for (const name of asked) names.push(name);
  }
  return names;
}

function stepsIn(messages: readonly Message[]): Step[] {
  const steps: Step[] = [];
  let open: Step | undefined;
  for (const [index, message] of messages.entries()) {
    if (message.role === 'user' || (message.role === 'assistant' && open?.results.length)) open = undefined;
    if (message.role !== 'tool' && !message.toolCalls) continue;
    if (!open) {
      // The Responses API lists a reply's text apart from its calls.
      const before = messages[index - 1];
      const text = message.content || (before?.role === 'assistant' ? before.content : '');
      open = { text, requests: [], results: [] };
      steps.push(open);
    }
    if (message.role === 'tool') open.results.push(message);
    for (const request of message.toolCalls ?? []) open.requests.push(request);
  }
  return steps;
}

class Hearing {
  readonly testimony: Testimony = {
    steps: new Map(),
    unrecorded: [],
    strayResults: [],
    repeated: new Set(),
    written: new Map(),
    earlierNames: new Set(),
    madeUp: new Set(),
    unread: [],
  };
  #index: KnownCalls<ModelCall | null> | undefined;
  /** How many calls have each text and no recorded request, and so may be the reply of a step that has one. */
  readonly #silent = new Map<string | null, number>();

  constructor(readonly calls: readonly ModelCall[]) {
    for (const call of calls) {
      if (call.requests().length > 0 || call.failure() !== null || call.next === null) continue;
      const text = call.endedForTool() ? null : (call.reply()?.at(-1)?.content ?? null);
      this.#silent.set(text, (this.#silent.get(text) ?? 0) + 1);
    }
  }

  /** Most runs never need it. */
  get #known(): KnownCalls<ModelCall | null> {
    if (this.#index) return this.#index;
    this.#index = new KnownCalls();
    for (const call of this.calls) for (const request of call.requests()) this.#index.add(request, call);
    return this.#index;
  }

  /** `call` is the one whose prompt these messages are, or null for a transcript. */
  hear(node: SpanNode, call: ModelCall | null, messages: Message[], inputs: (string | undefined)[], isFirst = false) {
    if (messages.length === 0) return;
    const own = indexOfInput(messages, inputs);
    const start = (own >= 0 ? own : messages.findLastIndex(({ role }) => role === 'user')) + 1;
    for (const { name } of requestsIn(messages.slice(0, start))) this.testimony.earlierNames.add(name);
    const isStated = own >= 0 && own === indexOfInput(messages, inputs.slice(0, 1));
    if (call && !isStated) for (const name of unansweredBefore(messages, start)) this.testimony.written.set(name, node);
    if (start === messages.length) return;
    const turn = messages.slice(start);
    const steps = stepsIn(turn).filter((step) => !this.#isMadeUp(step));
    const said = turn.filter(({ role }) => role === 'assistant');
    for (const name of call
      ? turn.flatMap(({ role, content }) => (role === 'tool' ? [] : callsWrittenIn(content)))
      : [])
      this.testimony.written.set(name, node);
    const unknown = unknownPartIn(said);
    if (unknown !== null) this.#note(node, 'unknown_part', unknown);
    if (steps.length === 0) return;

    // An agent's first prompt cannot repeat its own replies, though ids and arguments may recur.
    const later = new Set<ToolRequest>();
    for (let at = isFirst ? call : null; at; at = at.next) for (const request of at.requests()) later.add(request);
    const { places, disagree } = this.#known.find(
      steps.flatMap(({ requests }) => requests),
      (known) => later.has(known),
    );
    if (disagree) this.#note(node, 'contradiction', "a call's arguments");
    let waiting: Step[] = [];
    const place = (before: ModelCall | null): void => {
      if (waiting.length === 0) return;
      for (const { requests } of waiting) for (const request of requests) this.#known.add(request, before);
      this.testimony.steps.set(before, (this.testimony.steps.get(before) ?? []).concat(waiting));
      waiting = [];
    };
    for (const step of steps) {
      const seen = step.requests.find((request) => places.has(request));
      if (seen) {
        place(places.get(seen) ?? null);
        if (call) this.testimony.repeated.add(places.get(seen) ?? null);
      } else if (!step.requests.every(isHosted) && !this.#takeSilent(step)) this.testimony.unrecorded.push(step);
      const requests = step.requests.filter((request) => !places.has(request));
      if (requests.length > 0) waiting.push({ ...step, requests });
      if (step.results.length <= step.requests.length) continue;
      const ids = new Set(step.requests.map(({ id }) => id));
      for (const result of step.results) {
        const isStray = result.toolCallId === undefined ? own >= 0 || start === 0 : !ids.has(result.toolCallId);
        if (isStray) this.testimony.strayResults.push({ result, node, isFirst });
      }
    }
    place(call);
  }

  #isMadeUp({ text, requests }: Step): boolean {
    const names = requests.map(({ name }) => name);
    if (!isMadeUpReply(text, names)) return false;
    this.testimony.madeUp.add(names[0] as string);
    return true;
  }

  #takeSilent({ text }: Step): boolean {
    const key = [text, null].find((each) => this.#silent.get(each));
    if (key !== undefined) this.#silent.set(key, (this.#silent.get(key) as number) - 1);
    return key !== undefined;
  }

  #note({ span }: SpanNode, cause: Unread['cause'], what: string): void {
    this.testimony.unread.push({ field: 'tools', cause, spanId: span.spanId, what });
  }
}

/** Whether the last prompt of an agent plainly repeats its replies from `first` on, and shows no other call. */
function isPlainLoop(first: ModelCall): boolean {
  const requests: ToolRequest[] = [];
  let last = first;
  for (; last.next; last = last.next) {
    if (last.requests().length === 0) return false;
    for (const request of last.requests()) requests.push(request);
  }
  return last.spans.some(({ span }, at) => addsOnlyCalls((first.spans[at] ?? first.node).span, span, requests));
}

/**
 * Hears the prompts of each agent from its last back. One that lies between two replies which a later prompt repeats
 * has nothing to add, so a whole run costs at most two prompts, however long it is.
 */
export function testimonyOf({ nodes }: Tree, calls: readonly ModelCall[], leads: readonly SpanNode[]): Testimony {
  const hearing = new Hearing(calls);
  const { repeated, unrecorded } = hearing.testimony;
  const given = latestUserText(leads[0]?.prompt());
  const plain = new Set<ModelCall>();
  for (const call of calls) if (!call.previous && call.next && isPlainLoop(call)) plain.add(call);
  for (const call of calls.toReversed()) {
    const before = call.previous;
    if (before && plain.has(call.opener)) {
      repeated.add(before);
      continue;
    }
    if (isEngineAgent(call.node.owner ?? undefined)) continue;
    if (before && repeated.has(call) && repeated.has(before)) continue;
    const inputs = [call.node.inside ? undefined : given, latestUserText(call.opener.prompt())];
    hearing.hear(call.node, call, call.prompt() ?? [], inputs, before === null);
  }
  const fromPrompts = unrecorded.length;
  let told = 0;
  for (const node of nodes) {
    const isLead = node === leads[told];
    if (isLead) told++;
    if ((node.type === 'agent' || isLead) && !isEngineAgent(node)) hearing.hear(node, null, node.reply() ?? [], []);
  }
  // Where no reply was recorded, a transcript cannot be laid beside the calls.
  if (calls.every((call) => call.reply() === null)) unrecorded.length = fromPrompts;
  return hearing.testimony;
}
