import type { Message, Run } from '../../core/run.js';
import { isHosted } from '../dialects/content/hosted-tools.js';
import { quotedIn } from '../dialects/content/payloads.js';
import { withoutThoughts } from '../dialects/content/thoughts.js';
import { canonical, decoded } from '../dialects/content/values.js';
import { type ModelCall, requestsIn } from './model-calls.js';
import { pathTo, type SpanNode } from './tree.js';

/** A shorter text can be part of another by chance. */
export const SHORTEST_QUOTE = 16;

/** Where a run's conversation with its user is recorded. */
export interface Speakers {
  leads: readonly SpanNode[];
  topCalls: readonly ModelCall[];
  /** The first of all the model calls, for a run in which none is the top agent's. */
  firstCall: ModelCall | undefined;
  /** The calls that each begin another conversation, where the run's own could not be told. */
  openings?: ReadonlySet<ModelCall>;
  /** A sub-agent's span. Those above it speak for others. */
  top?: SpanNode;
}

/**
 * The agents and chains around a call, outermost first. Steps beside them, such as routers and parsers, also have text
 * for input and output, but not the user's.
 */
export function enclosing(lead: SpanNode | undefined, call: ModelCall | undefined, top?: SpanNode): SpanNode[] {
  const path = pathTo(call?.node, top).filter(
    ({ role, inside }) => role === 'agent' && inside === (top?.inside ?? null),
  );
  if (!lead || path.includes(lead)) return path;
  if (call || top) return [lead, ...path];
  const below = [lead];
  for (const node of below) {
    const agents = node.children.filter((child) => child.role === 'agent' && child.parent === node);
    if (agents.length === 1 && (agents[0]?.type === 'agent' || node.children.length === 1)) below.push(...agents);
  }
  return below;
}

function latestUserIndex(messages: readonly Message[]): number {
  return messages.findLastIndex(({ role }) => role === 'user');
}

/** The latest user message of a prompt, or nothing. */
export function questionIn(prompt: readonly Message[]): string {
  return prompt[latestUserIndex(prompt)]?.content ?? '';
}

export function instructionsIn(prompt: readonly Message[]): string {
  return prompt.find(({ role }) => role === 'system')?.content ?? '';
}

/** Equal for calls that were asked the same under the same instructions. */
export function conversationKeyOf(question: string, instructions: string): string {
  return `${question.length} ${question}${instructions}`;
}

/** Empty state, or a placeholder, where a step's input would be. */
const NO_WORDS = /^(?:[[\]{}]*|_)$/;
/** What Copilot, Gemini CLI, smolagents and CrewAI put around the user's words. */
const FRAMING =
  /^<(current_datetime|session_context)>.*?<\/\1>\s*|^New task:\n|^\nCurrent Task: |\n\nThis is the expected criteria for your final answer: .*/gs;

export function withoutFraming(input: string | null): string | null {
  return input?.replace(FRAMING, '') || null;
}

/** The input is as it was recorded, since only that shows whether it was cut. */
export function openingOf({ leads, topCalls, firstCall, top }: Speakers): Pick<Run, 'input' | 'history'> {
  const call = topCalls[0] ?? firstCall;
  const sent = call?.prompt() ?? [];
  const question = questionIn(sent);
  const sentHistory = sent.slice(0, Math.max(latestUserIndex(sent), 0));
  const lead = call && leads[0] && call.node.order < leads[0].order ? undefined : leads[0];
  for (const node of enclosing(lead, call, top)) {
    const quoted = quotedIn(node.value('input'), question);
    if (quoted) return { input: quoted, history: sentHistory };
    const given = node.prompt() ?? [];
    const index = latestUserIndex(given);
    if (index < 0 || NO_WORDS.test((given[index] as Message).content)) continue;
    return {
      input: (given[index] as Message).content,
      history: index > sentHistory.length ? given.slice(0, index) : sentHistory,
    };
  }
  if (call?.hasJoinedPrompt()) return { input: null, history: [] };
  return { input: question || null, history: sentHistory };
}

/** Several texts in a reply are choices, unless one starts where only the chunk of a stream can. */
function areChunks(texts: readonly string[]): boolean {
  return texts.findIndex((text) => /^[ ,.;:!?]/.test(text)) > 0;
}

/** The text that ends a reply. Text beside a tool call is a remark on the way, and no answer. */
export function repliedBy(call: ModelCall): string | null {
  const reply = call.failure() === null && !call.asksUnrecorded() ? call.reply() : null;
  const closing = reply?.slice(reply.findLastIndex(({ role }) => role !== 'assistant') + 1) ?? [];
  if (!requestsIn(closing).every(isHosted)) return null;
  const lastCall = closing.findLastIndex((message) => message.toolCalls);
  const texts = closing.slice(Math.max(lastCall, 0)).map(({ content }) => content);
  return (areChunks(texts) ? [texts.join('')] : texts).map(withoutThoughts).find(Boolean) ?? null;
}

/** A coroutine or a stream that was recorded before it had given anything. */
const PRINTED_ADDRESS = /^<[^\n]{1,300} at 0x[\da-f]+>$/;

/** The answer that an agent's or a chain's own span records. */
export function statedAnswerOf(lead: SpanNode | undefined): string | null {
  const last = lead?.reply()?.at(-1);
  if (last?.role !== 'assistant' || last.toolCalls || PRINTED_ADDRESS.test(last.content)) return null;
  const text = withoutThoughts(last.content);
  return text === '' && last.content !== '' ? null : text;
}

/** Some agents record as their output all that the model said on the way, or its last reply printed or twice. */
function onlyRepeats(stated: string, calls: readonly ModelCall[], replied: string): boolean {
  if (stated.trim() === replied.trim() || stated === `assistant: ${replied}`) return true;
  // The chunks of a stream, and then the whole of it.
  if (stated === replied + replied) return true;
  const said = calls.flatMap((call) => call.reply() ?? []).filter(({ role }) => role === 'assistant');
  const squeezed = (text: string): string => text.replace(/\s+/g, '');
  return squeezed(stated) === squeezed(said.map(({ content }) => content).join(''));
}

export function answerOf({ leads, topCalls, top }: Speakers): string | null {
  const call = topCalls.at(-1);
  const replied = call ? repliedBy(call) : null;
  const structured = decoded(replied);
  const lead = leads.at(-1);
  // Of the agents under a span that is not about AI, an earlier one does not speak for a later call.
  const isOver = call && lead && leads.length > 0 && lead.parent && lead.span.endNs <= call.node.span.startNs;
  for (const node of enclosing(isOver && !pathTo(call.node, top).includes(lead) ? undefined : lead, call, top)) {
    // An answer in JSON may have a field named like those that hold the answer in a framework's state.
    if (structured !== replied && canonical(structured) === canonical(decoded(node.value('output')))) break;
    const stated = node.mayStateAnswer() ? statedAnswerOf(node) : null;
    if (stated) return replied !== null && onlyRepeats(stated, topCalls, replied) ? replied : stated;
  }
  return replied;
}
