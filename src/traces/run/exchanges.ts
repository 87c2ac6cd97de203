// The model calls under one span need not be one conversation: there may be a router, a title, a grader or a batch.
// Where no span states the answer, only the conversation that answers the input may supply it.
import type { Message, Unread } from '../../core/run.js';
import { CLOCK_SLACK_NS } from '../../core/span.js';
import { isHosted } from '../dialects/content/hosted-tools.js';
import { decoded, isFields } from '../dialects/content/values.js';
import {
  conversationKeyOf,
  enclosing,
  instructionsIn,
  questionIn,
  repliedBy,
  SHORTEST_QUOTE,
  type Speakers,
  statedAnswerOf,
} from './conversation.js';
import type { ModelCall } from './model-calls.js';
import { pathTo, type SpanNode, type Tree } from './tree.js';

/** Model calls of which each continues the one before. */
interface Exchange {
  question: string;
  instructions: string;
  calls: ModelCall[];
  last: ModelCall;
}

/** How a transcript introduces what the user was told. "Agent" also introduces what one step hands to the next. */
const SAID_TO_USER = /\b(assistant|ai|bot|answer|response|reply)\b[^\p{L}\p{N}]{1,8}(content[^\p{L}\p{N}]{1,8})?$/iu;
/** A request has a few calls beside its conversation. More are a job, and are not compared with each other. */
const MOST_EXCHANGES = 16;

function exchangeOf(calls: ModelCall[]): Exchange {
  const prompt = calls[0]?.prompt() ?? [];
  return { question: questionIn(prompt), instructions: instructionsIn(prompt), calls, last: calls.at(-1) as ModelCall };
}

function asksForTools(call: ModelCall): boolean {
  return !call.requests().every(isHosted);
}

function mentions(call: ModelCall, text: string | null): boolean {
  const wanted = text?.trim();
  return Boolean(wanted && call.prompt()?.some(({ content }) => content.includes(wanted)));
}

/** Whether a prompt goes on past the user's message, with what the model and its tools have said since. */
function isUnderWay(prompt: readonly Message[]): boolean {
  const role = prompt.findLast((message) => message.role !== 'system')?.role;
  return role === 'tool' || role === 'assistant';
}

/** Whether a call's agent was at work beside that of an earlier call, and so was not started by its reply. */
function isParallel({ node: { owner } }: ModelCall, { node }: ModelCall): boolean {
  if (owner === null || node.owner === null || pathTo(node).includes(owner)) return false;
  return owner.span.startNs < node.span.endNs - CLOCK_SLACK_NS;
}

/** Whether an agent that did not open the exchange has a second turn in it, as a critic does. */
function speaksAgain({ node }: ModelCall, { calls }: Exchange): boolean {
  const name = node.owner?.agentName();
  const isOwn = (call: ModelCall | undefined): boolean => call?.node.owner?.agentName() === name;
  return Boolean(name) && !isOwn(calls[0]) && calls.slice(-MOST_EXCHANGES).some(isOwn);
}

/** Whether a call takes up the exchange of the call just before it, though its latest message is another. */
function continues(call: ModelCall, exchange: Exchange, toolRan: boolean): boolean {
  const { question, instructions, last } = exchange;
  const prompt = call.prompt();
  if (!prompt || question === '' || isUnderWay(prompt)) return true;
  // A request that was rejected may record only its instructions.
  if (call.failure() !== null && questionIn(prompt) === '') return true;
  const { owner } = call.node;
  const isNextAgent = owner !== last.node.owner && owner?.type === 'agent' && !isParallel(call, last);
  if (asksForTools(last)) {
    const hasResults = prompt.some(({ role }) => role === 'tool');
    return isNextAgent || ((toolRan || hasResults) && mentions(call, question));
  }
  if (isNextAgent && speaksAgain(call, exchange)) return false;
  const isSameSpeaker = instructionsIn(prompt) === instructions;
  if (toolRan && isSameSpeaker && mentions(call, question)) return true;
  // An agent adds messages in the user's name as it works. With no agent around the calls, they may be the user's.
  const sharesConversation = prompt.some(({ role, content }) => role === 'user' && content === question);
  return (isNextAgent || (isSameSpeaker && owner !== null)) && sharesConversation && mentions(call, repliedBy(last));
}

function exchangesIn({ nodes }: Tree, calls: readonly ModelCall[]): Exchange[] {
  const toolsBefore: number[] = [0];
  for (const { type, order } of nodes) toolsBefore.push((toolsBefore[order] as number) + Number(type === 'tool'));
  // Up to its first final reply a tool loop is one exchange, so the prompts of a long one need not be read.
  const isLoop = calls.slice(0, -1).every(asksForTools);
  let current = exchangeOf(calls.slice(0, isLoop ? -1 : 1));
  const exchanges = [current];
  const known = new Map([[conversationKeyOf(current.question, current.instructions), current]]);
  for (const call of calls.slice(current.calls.length)) {
    const own = exchangeOf([call]);
    const key = conversationKeyOf(own.question, own.instructions);
    const toolRan = toolsBefore[call.node.order] !== toolsBefore[current.last.node.order];
    current = known.get(key) ?? (continues(call, current, toolRan) ? current : own);
    if (current === own) exchanges.push(own);
    else current.calls.push(call);
    current.last = call;
    known.set(key, current);
  }
  return exchanges;
}

/** Whether a call is about an exchange that is over: it is shown the reply as what the user was told. */
function isAbout({ last: call, instructions }: Exchange, earlier: Exchange): boolean {
  const reply = repliedBy(earlier.last)?.trim();
  if (!reply || call.node.order < earlier.last.node.order) return false;
  return (call.prompt() ?? []).some(({ role, content }) => {
    if (role === 'assistant') return instructions !== earlier.instructions && content.includes(reply);
    const at = content.lastIndexOf(reply);
    return at > 0 && SAID_TO_USER.test(content.slice(Math.max(0, at - 40), at));
  });
}

/** Whether its reply is one word that its own instructions offer, or names the next agent, as a router's does. */
function picksLabel({ last, instructions }: Exchange, next: Exchange): boolean {
  const reply = repliedBy(last)?.trim() ?? '';
  const value = decoded(reply);
  const agent = next.last.node.owner === last.node.owner ? null : next.last.node.owner?.agentName();
  if (agent && (isFields(value) ? Object.values(value) : [reply]).includes(agent)) return true;
  return /^[\w-]+$/.test(reply) && instructions.split(/[^\w-]+/).includes(reply);
}

/** The one exchange that answers the input, if the prompts show which. */
function answering(exchanges: readonly Exchange[], input: string, isStated: boolean): Exchange | undefined {
  if (exchanges.length > MOST_EXCHANGES) return undefined;
  const own = exchanges.filter((each) => !exchanges.some((other) => other !== each && isAbout(each, other)));
  const isAsked = ({ calls }: Exchange): boolean => mentions(calls[0] as ModelCall, input);
  // A call that is not given a stated input, nor anything that came of it, is other work.
  const related = own.filter(
    (each) =>
      !isStated || isAsked(each) || own.some(({ last }) => last !== each.last && mentions(each.last, repliedBy(last))),
  );
  const [only, ...others] = related.filter(
    (each, index) => index === related.length - 1 || !picksLabel(each, related[index + 1] as Exchange),
  );
  return only && others.length === 0 && isAsked(only) ? only : undefined;
}

/** Whether each exchange is given the input, or the reply of one before it. The items of a batch are not. */
function allStemFrom(input: string, exchanges: readonly Exchange[]): boolean {
  const replies = exchanges.slice(0, MOST_EXCHANGES).map(({ last }) => repliedBy(last) ?? '');
  return exchanges.every(({ calls }, at) =>
    [input, ...replies.slice(0, at).filter(({ length }) => length >= SHORTEST_QUOTE)].some((text) =>
      mentions(calls[0] as ModelCall, text),
    ),
  );
}

/** The speakers without the calls beside the conversation, or else why its answer or its input is unknown. */
export function conversationIn(tree: Tree, all: Speakers): { speakers: Speakers; unread: Unread[] } {
  const { leads, topCalls } = all;
  const [first, last] = [topCalls[0], topCalls.at(-1)];
  if (!first || !last || first === last) return { speakers: all, unread: [] };
  const aroundFirst = new Set(pathTo(first.node));
  const aroundAll = enclosing(undefined, last).filter((node) => aroundFirst.has(node));
  const statesAnswer = (node: SpanNode | undefined): boolean => statedAnswerOf(node) !== null;
  if (statesAnswer(leads.at(-1)) || aroundAll.some(statesAnswer)) return { speakers: all, unread: [] };
  const exchanges = exchangesIn(tree, topCalls);
  if (exchanges.length === 1) return { speakers: all, unread: [] };

  const stated = aroundAll.map((node) => questionIn(node.prompt() ?? [])).find(Boolean);
  const input = stated ?? (exchanges[0] as Exchange).question;
  const found = answering(exchanges, input, stated !== undefined);
  if (found) return { speakers: { ...all, topCalls: found.calls }, unread: [] };

  const hasInput = stated !== undefined || allStemFrom(input, exchanges);
  const { spanId } = (tree.root ?? first.node).span;
  const unread = (hasInput ? (['answer'] as const) : (['input', 'answer'] as const)).map(
    (field): Unread => ({ field, cause: 'several_conversations', spanId, what: String(exchanges.length) }),
  );
  const openings = new Set(exchanges.slice(hasInput ? 1 : 0).map(({ calls }) => calls[0] as ModelCall));
  return { speakers: { ...all, openings }, unread };
}
