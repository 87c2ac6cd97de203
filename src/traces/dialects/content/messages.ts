import type { Message, ToolRequest } from '../../../core/run.js';
import { placeholderOf } from './attachments.js';
import { decodedList } from './growing-lists.js';
import {
  areParts,
  isPart,
  listsTools,
  type Part,
  partOf,
  resultTextOf,
  saysFailed,
  toolRequestOf,
  typeOfPart,
} from './parts.js';
import { unprinted } from './printed.js';
import { pydanticMessagesIn } from './pydantic-messages.js';
import { asText, decoded, type Fields, isFields, isText, labelOf, listOf } from './values.js';

type Role = Message['role'];

const ROLES = new Map<string, Role>([
  ['system', 'system'],
  ['developer', 'system'],
  ['user', 'user'],
  ['human', 'user'],
  ['assistant', 'assistant'],
  ['ai', 'assistant'],
  ['model', 'assistant'],
  ['chatbot', 'assistant'],
  ['tool-call', 'assistant'],
  ['tool', 'tool'],
  ['function', 'tool'],
  ['tool-response', 'tool'],
  ['functionexecutionresult', 'tool'],
]);

/** Facts about a message that are no part of a run. Few messages have any. */
const unknownParts = new WeakMap<Message, string>();
const failedResults = new WeakSet<Message>();

/** The type of the first part of these messages that could not be accounted for. */
export function unknownPartIn(messages: readonly Message[]): string | null {
  for (const message of messages) if (unknownParts.has(message)) return unknownParts.get(message) as string;
  return null;
}

/** Whether a tool's message says that the tool failed. */
export function isFailedResult(message: Message): boolean {
  return failedResults.has(message);
}

export function requestsIn(messages: readonly Message[]): ToolRequest[] {
  const requests: ToolRequest[] = [];
  for (const { toolCalls } of messages) for (const request of toolCalls ?? []) requests.push(request);
  return requests;
}

/** Also reads class and enum names, such as `AIMessageChunk` and `MessageRole.USER`. */
function roleNamed(name: unknown): Role | undefined {
  if (typeof name !== 'string') return undefined;
  return ROLES.get(name) ?? ROLES.get(name.toLowerCase().replace(/^messagerole\.|message(chunk)?$/g, ''));
}

/** Takes off the envelopes of OpenInference, OpenAI's choices and LangChain's two serializers. */
export function unwrapped(item: Fields): Fields {
  const inner = isFields(item.message) ? item.message : item;
  if (isFields(inner.kwargs) && Array.isArray(inner.id)) return { type: inner.id.at(-1), ...inner.kwargs };
  return isFields(inner.data) && roleNamed(inner.type) ? { type: inner.type, ...inner.data } : inner;
}

/** Flattened conventions hold a list of parts as JSON text, which must not be confused with an answer in JSON. */
function partsIn(content: unknown): unknown[] {
  if (typeof content !== 'string' || !content.startsWith('[{')) return listOf(content);
  const parts = decoded(content);
  return Array.isArray(parts) && areParts(parts) ? parts : [content];
}

/** A field of a message that may hold calls, whatever a library calls it. Others hold the tools on offer, or results. */
const ABOUT_CALLS =
  /^(?!tools$|functions$|.*(?:chunk|choice|definition|usage|result|response)).*(?:tool|function|call)/i;
const NAMES_CALLS = /(?:call|use|request|invocation)s?$/i;

function callsInFields(fields: Fields): Part[] {
  const parts: Part[] = [];
  for (const key in fields) {
    const value = fields[key];
    if (!value || key === 'role' || key === 'content' || key === 'parts' || !ABOUT_CALLS.test(key)) continue;
    const namesCalls = NAMES_CALLS.test(key);
    for (const item of listOf(decoded(value))) {
      // Calls that were cut stay text.
      if (!isFields(item) && !(namesCalls && typeof item === 'string')) continue;
      const call = namesCalls ? toolRequestOf(typeof item === 'string' ? unprinted(item) : item) : null;
      if (call && listsTools({ ...call })) continue;
      const part = call ? { call } : isFields(item) && typeOfPart(item) !== null ? partOf(item) : { unknown: key };
      if (part && (!isFields(item) || Object.values(item).some(Boolean))) parts.push(part);
    }
  }
  return parts;
}

/** The calls that a message lists beside its content. */
function callsBeside(message: Fields): Part[] {
  // OpenInference flattens the single call of OpenAI's earlier API into two fields.
  const { function_call_name: name, function_call_arguments_json: args, additional_kwargs: extra } = message;
  const own = callsInFields(name === undefined ? message : { function_call: { name, args } });
  if (!isFields(extra)) return own;
  // LangChain keeps the provider's own record of the calls as well.
  return [...own, ...without(callsInFields(extra), own)];
}

/** The parts, but for the calls that `others` have too. */
function without(parts: readonly (Part | null)[], others: readonly Part[]): Part[] {
  const calls = others.flatMap((part) => ('call' in part ? part.call : []));
  const [ids, names] = [new Set(calls.map(({ id }) => id)), new Set(calls.map(({ name }) => name))];
  const isRepeat = ({ id, name }: ToolRequest): boolean => (id !== null && ids.has(id)) || names.has(name);
  return parts.filter((part): part is Part => part !== null && !('call' in part && isRepeat(part.call)));
}

function toolMessage(content: string, id: string | null, failed: boolean): Message {
  const message: Message = id === null ? { role: 'tool', content } : { role: 'tool', content, toolCallId: id };
  if (failed) failedResults.add(message);
  return message;
}

/** One recorded message can hold several of ours: each tool result is a message of its own. */
function addParts(messages: Message[], role: Role, parts: readonly (Part | null)[]): void {
  let open: Message | undefined;
  let isApart = false;
  for (const part of parts) {
    if (part === null) continue;
    if ('result' in part) {
      messages.push(toolMessage(part.result, part.id, part.failed));
      open = undefined;
      continue;
    }
    if (!open) {
      open = { role, content: '' };
      messages.push(open);
    }
    if ('unknown' in part) unknownParts.set(open, part.unknown);
    else if ('call' in part) {
      // Only a model asks for tools, whatever role its message was given or lost.
      open.role = 'assistant';
      open.toolCalls ??= [];
      open.toolCalls.push(part.call);
    } else {
      const text = 'text' in part ? part.text : part.attachment;
      const runsOn = role === 'assistant' && 'text' in part && !isApart;
      if (text !== '') open.content += open.content === '' || runsOn ? text : `\n${text}`;
      isApart = 'attachment' in part;
    }
  }
}

/** OpenAI puts a spoken reply beside the content, and Ollama and OpenRouter put images there. */
function mediaBeside({ audio, images }: Fields): Part[] {
  const parts: Part[] = listOf(images).map((image) => ({ attachment: placeholderOf({ image }, 'image') }));
  if (isFields(audio)) parts.push({ text: asText(audio.transcript) }, { attachment: placeholderOf(audio, 'audio') });
  return parts;
}

const EMPTY_HALF_AFTER: Record<Role, Role | null> = { user: 'tool', tool: 'system', assistant: null, system: null };

function addMessage(messages: Message[], message: Fields, given: Role): void {
  const { function_response } = message;
  const content = isFields(function_response)
    ? [{ function_response }]
    : (message.parts ?? message.contents ?? message.blocks ?? message.content ?? message.refusal ?? message.text);
  // Some libraries split each message by role, and record the empty half too.
  if (Array.isArray(content) && content.length === 0 && messages.at(-1)?.role === EMPTY_HALF_AFTER[given]) return;
  const extra = isFields(message.additional_kwargs) ? message.additional_kwargs : undefined;
  const answered = labelOf(message.tool_call_id ?? message.toolCallId ?? message.tool_id ?? extra?.tool_call_id);
  const role = given === 'user' && answered !== null ? 'tool' : given;
  let parts = partsIn(content).map(partOf);
  // A model's message with the id of a call is that call.
  const call = role === 'assistant' && answered !== null ? toolRequestOf(decoded(content)) : null;
  if (call) parts = [{ call: { ...call, id: answered } }];
  if (role === 'tool' && !parts.some((part) => part !== null && 'result' in part)) {
    // Langfuse's LangChain handler lists the tools on offer as messages of this role.
    if (isFields(content) && content.type === 'function') return;
    const isText = parts.length > 0 && parts.every((part) => part !== null && 'text' in part);
    const text = isText ? parts.map((part) => (part as { text: string }).text).join('\n') : resultTextOf(content);
    messages.push(toolMessage(text, answered ?? labelOf(message.id), saysFailed(message)));
    return;
  }
  if (isFields(content) && (!parts[0] || 'unknown' in parts[0] || ('attachment' in parts[0] && !isPart(content)))) {
    parts = [{ text: asText(content) }];
  }
  if (message.audio || message.images) parts = parts.concat(mediaBeside(message));
  const calls = role === 'assistant' ? callsBeside(message) : [];
  // LangChain lists a call both among the parts and beside them.
  if (calls.length > 0) parts = [...without(parts, calls), ...calls];
  // A message with only reasoning still is a turn.
  const isBlank = content !== undefined && parts.every((part) => part === null);
  addParts(messages, role, isBlank ? [{ text: '' }] : parts);
}

/** Returns the type of an item that says what it is, and is nothing known. */
function addItem(messages: Message[], item: unknown, defaultRole: Role | undefined): string | undefined {
  if (Array.isArray(item)) {
    const role = item.length === 2 ? roleNamed(item[0]) : undefined;
    if (role) addMessage(messages, { content: item[1] }, role);
    const inner = role ? [] : item.filter((each) => !Array.isArray(each));
    return inner.map((each) => addItem(messages, each, defaultRole)).find(Boolean);
  }
  if (defaultRole && isText(item) && item !== '') messages.push({ role: defaultRole, content: item });
  if (!isFields(item)) return undefined;
  const split = pydanticMessagesIn(item);
  if (split) return split.map((each) => addItem(messages, each, undefined)).find(Boolean);
  const message = unwrapped(item);
  const role =
    roleNamed(message.role) ?? ('content' in message || 'text' in message ? roleNamed(message.type) : undefined);
  // Some libraries give a role to each item of the Responses API, also to a call or its result.
  const isItem = typeof message.type === 'string' && ('call_id' in message || /_call$|^mcp_/.test(message.type));
  if (role && !(isItem && !('content' in message))) {
    addMessage(messages, message, role);
    return undefined;
  }
  // The Responses API lists calls and their results beside messages.
  const part = partOf(message);
  const isTyped = typeOfPart(message) !== null && message.type !== 'message';
  if (part && ('result' in part || ('call' in part && (isTyped || !message.content)))) {
    addParts(messages, 'assistant', [part]);
  } else if (listsCalls(message)) addMessage(messages, message, 'assistant');
  else if (part && 'unknown' in part && isTyped && !(defaultRole && message.content)) return part.unknown;
  else if (!defaultRole && message.role === 'unknown' && /assistant|tool/.test(messages.at(-1)?.role ?? '')) {
    // LangWatch has no role for a tool's result.
    addMessage(messages, message, 'tool');
  } else if (defaultRole && (part !== null || !isTyped)) {
    // What follows a request for a tool is its result, unless it says otherwise.
    const last = messages.at(-1);
    const awaitsResult = last?.role === 'tool' || last?.toolCalls || (last && unknownParts.has(last));
    const assumed = defaultRole === 'user' && !isTyped && awaitsResult ? 'tool' : defaultRole;
    addMessage(messages, isTyped && part && !('unknown' in part) ? { content: [message] } : message, assumed);
  }
  return undefined;
}

/** Whether an object with no role is a model's message all the same. */
export function listsCalls(fields: Fields): boolean {
  return (fields.tool_calls ?? fields.toolCalls) !== undefined;
}

/** What Mastra puts in the place of a list's items past its limit. */
function isRestOfList(item: unknown): boolean {
  return typeof item === 'string' && /^\[…\d+ more items\]$/.test(item);
}

/** A response of OpenAI's can have remarks before its answer, each a message of its own. */
function withoutCommentary(items: unknown[]): unknown[] {
  const phaseOf = (item: unknown): unknown => isFields(item) && item.phase;
  return phaseOf(items.at(-1)) === 'final_answer' ? items.filter((item) => phaseOf(item) !== 'commentary') : items;
}

/**
 * Reads one message or a list, as a value or as JSON text, in the shapes of the GenAI conventions, OpenAI, Anthropic,
 * Gemini, Bedrock, the AI SDK, LangChain, LlamaIndex and Pydantic AI. Null when it holds none. Without `defaultRole`, an item
 * must say that it is a message.
 */
export function messagesOf(value: unknown, defaultRole?: Role): Message[] | null {
  if (value === undefined || (Array.isArray(value) && value.length === 0)) return null;
  const messages: Message[] = [];
  let unknown: string | undefined;
  const items = listOf(decodedList(value));
  for (const item of withoutCommentary(items)) {
    unknown = addItem(messages, decoded(item), defaultRole) ?? unknown;
  }
  // The latest messages are gone, so the last that is left is not the one that it seems to be.
  if ([items.at(-1), messages.at(-1)?.content].some(isRestOfList)) return null;
  if (unknown !== undefined && messages[0]) unknownParts.set(messages[0], unknown);
  return messages.length > 0 ? messages : null;
}

/** Puts instructions that were recorded apart, as text or as parts, before the messages. */
export function withInstructions(instructions: unknown, messages: Message[] | null): Message[] | null {
  if (!instructions || messages === null || messages[0]?.role === 'system') return messages;
  const value = decoded(instructions);
  const system: Message[] = [];
  addMessage(system, isFields(value) ? value : { content: value }, 'system');
  return [...system.filter(({ content }) => content !== ''), ...messages];
}
