import type { Message, ToolRequest } from '../../../core/run.js';
import { asHosted } from './hosted-tools.js';
import { callsMentionedIn } from './mentions.js';
import { listsCalls, messagesOf, withInstructions } from './messages.js';
import { unprinted } from './printed.js';
import { asText, decoded, type Fields, firstOf, isFields, isText, listOf, plain } from './values.js';

// Several conventions record whatever went into or came out of a function: text, a request, or a framework's state.

const QUESTION_KEYS = [
  'input',
  'question',
  'query',
  'prompt',
  'task',
  'user_input',
  'user_prompt',
  'user_msg',
  'user_message',
  'message',
];
const ANSWER_KEYS = ['answer', 'final_answer', 'final_output', 'output', 'response', 'result', 'raw', '_value'];

/** How a function that returns nothing is recorded. */
const NOTHING: ReadonlySet<unknown> = new Set([undefined, '', 'null', 'None', 'undefined']);

/** What a decorated function was called with: its one positional argument, or else its named ones. */
export function withoutCallWrapper(value: unknown): unknown {
  if (!isFields(value)) return value;
  if ('tags' in value && 'kwargs' in value) return value.inputs ?? decoded(value.input_str) ?? value;
  if (isFields(value.input_args) && Object.keys(value).length === 1) return value.input_args;
  if (isFields(value.input) && value.options === null && Object.keys(value).length === 2) return value.input;
  // smolagents passes each tool this setting, beside the model's arguments.
  if ('sanitize_inputs_outputs' in value && !('kwargs' in value)) {
    const { sanitize_inputs_outputs: _, args: positional, ...named } = value;
    return isEmpty(positional) ? named : { args: positional, ...named };
  }
  const { args = [], kwargs } = value;
  if (!Array.isArray(args) || !isFields(kwargs) || 'lc' in value || 'messages' in value) return value;
  if (args.length === 0) return kwargs;
  return args.length === 1 && Object.keys(kwargs).length === 0 ? args[0] : value;
}

export function withoutReturnWrapper(value: unknown): unknown {
  if (!isFields(value) || !('kwargs' in value) || 'lc' in value) return value;
  return 'outputs' in value ? value.outputs : (value.output ?? value);
}

function said(role: Message['role'], content: string): Message[] {
  return [{ role, content }];
}

/** A payload as a value, be it JSON or an object as Python prints it. Text stays text. */
function structureOf(payload: unknown): unknown {
  const value = decoded(payload);
  return typeof value === 'string' ? printedOrText(value) : withItemsUnprinted(value);
}

/** A list can be JSON while its messages are printed. */
function withItemsUnprinted(value: unknown): unknown {
  return Array.isArray(value) && typeof value[0] === 'string' ? value.map(printedOrText) : value;
}

function printedOrText(value: unknown): unknown {
  return typeof value === 'string' && !isText(value) ? unprinted(value) : value;
}

function requestMessagesOf(sent: Fields): Message[] | null {
  const inner = structureOf(
    sent.body ?? sent.request ?? sent.prompt ?? (Object.keys(sent).length === 1 && sent.inputs),
  );
  const isWrapped =
    isFields(inner) && (inner === sent.body || inner === sent.inputs || inner.messages || inner.contents);
  const request = isWrapped ? inner : sent;
  const config = isFields(request.config) ? request.config : {};
  const listed = firstOf(request, ['messages', 'contents', 'new_message', 'input', 'prompt']);
  const question = firstOf(request, QUESTION_KEYS) ?? request.contents ?? request.messages;
  const messages = messagesOf(structureOf(listed)) ?? (isText(question) ? said('user', question) : null);
  return withInstructions(request.system ?? request.instructions ?? config.system_instruction, messages);
}

/** The conversation in a span's free-form input. Null for state that holds none. */
export function promptIn(payload: unknown): Message[] | null {
  if (payload === undefined || payload === '') return null;
  const given = structureOf(payload);
  const isPositional = isFields(given) && Array.isArray(given.args) && Object.keys(given).length === 1;
  const value = isPositional ? given.args : withoutCallWrapper(given);
  if (isText(value)) return said('user', value);
  if (Array.isArray(value) && value.length === 1 && isText(value[0])) return said('user', value[0]);
  return (isFields(value) && value.role === undefined ? requestMessagesOf(value) : null) ?? messagesOf(value);
}

/** The user's words in a span's free-form input, where they look like data. Only a prompt that quotes them shows that. */
export function quotedIn(payload: unknown, prompt: string): string | undefined {
  if (typeof payload !== 'string' || !/[{([]/.test(prompt)) return undefined;
  const value = withoutCallWrapper(decoded(payload));
  const texts = [prompt === payload && payload, isFields(value) && firstOf(value, QUESTION_KEYS)];
  return texts.find((text): text is string => typeof text === 'string' && !isText(text) && prompt.includes(text));
}

/** Gemini reports its own searches and fetches beside the reply. */
function groundingCallsOf(candidate: Fields): ToolRequest[] {
  const listIn = (keys: string[], innerKeys: string[]): unknown[] => {
    const metadata = firstOf(candidate, keys);
    return isFields(metadata) ? listOf(firstOf(metadata, innerKeys)) : [];
  };
  const queries = listIn(['groundingMetadata', 'grounding_metadata'], ['webSearchQueries', 'web_search_queries']);
  const pages = listIn(['urlContextMetadata', 'url_context_metadata'], ['urlMetadata', 'url_metadata']);
  const urls = pages.map((page) => (isFields(page) ? asText(page.retrievedUrl ?? page.retrieved_url) : ''));
  return [
    ...(queries.length > 0
      ? [asHosted({ id: null, name: 'google_search', args: { queries: queries.map(asText) } })]
      : []),
    ...(urls.length > 0 ? [asHosted({ id: null, name: 'url_context', args: { urls } })] : []),
  ];
}

function responseMessagesOf(response: Fields): Message[] | null {
  // AutoGen's reply has no role.
  if (response.finish_reason && response.content && !isFields(response.content))
    return messagesOf({ ...response, role: 'assistant' });
  const [choice] = listOf(response.choices ?? response.candidates ?? response.generations).flat();
  const messages = isFields(choice)
    ? (messagesOf(choice.message ?? choice.content, 'assistant') ??
      (typeof choice.text === 'string' ? said('assistant', choice.text) : null))
    : messagesOf(withItemsUnprinted(firstOf(response, ['messages', 'output', 'response', 'content', 'replies'])));
  const toolCalls = messages ? groundingCallsOf(isFields(choice) ? choice : response) : [];
  if (toolCalls.length > 0) messages?.unshift({ role: 'assistant', content: '', toolCalls });
  return messages;
}

function messagesInOutput(value: unknown): Message[] | null {
  const isResponse = isFields(value) && value.role === undefined && !listsCalls(value);
  return (isResponse ? responseMessagesOf(value) : null) ?? messagesOf(value);
}

/** Fields that a provider or a library puts around a reply, and a model does not put in one. */
const ENVELOPE_KEY = /^(choices|candidates|role|delta|usage(_?metadata)?|token_?usage|(finish|stop|done)_?reasons?)$/i;

function isEnvelope(value: unknown, depth = 3): boolean {
  if (typeof value !== 'object' || value === null || depth === 0) return false;
  return Object.entries(value).some(([key, inner]) => {
    const isOne =
      key === 'role'
        ? inner === 'assistant' || inner === 'model'
        : /reason/i.test(key) || (depth === 3 && typeof inner === 'object');
    return (isOne && ENVELOPE_KEY.test(key)) || isEnvelope(inner, Array.isArray(value) ? depth : depth - 1);
  });
}

/** The reply in a response of a known shape, or null. */
export function responseIn(payload: unknown): Message[] | null {
  const value = structureOf(payload);
  return typeof value === 'object' ? messagesInOutput(value) : null;
}

/** A model's reply in a span's free-form output. Other JSON is the reply's own text, unless it looks like a response. */
export function replyIn(payload: unknown): Message[] | null {
  if (payload === undefined || payload === '') return null;
  const value = decoded(payload);
  if (typeof value === 'string') return isText(value) ? said('assistant', value) : responseIn(value);
  const messages = messagesInOutput(value);
  if (messages || isEmpty(value) || isEnvelope(plain(value)) || callsMentionedIn(value).length > 0) return messages;
  return said('assistant', asText(payload));
}

export function isEmpty(payload: unknown): boolean {
  const value = decoded(payload);
  return NOTHING.has(value) || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
}

/** What an agent or chain returned, if that is text or messages. Null for other state. */
export function resultIn(payload: unknown): Message[] | null {
  if (NOTHING.has(payload)) return null;
  const value = withoutReturnWrapper(decoded(payload));
  if (typeof value !== 'object') return isText(asText(value)) ? said('assistant', asText(value)) : null;
  const messages = messagesInOutput(value);
  if (messages?.at(-1)?.role === 'assistant' || !isFields(value)) return messages;
  const answer = firstOf(value, ANSWER_KEYS);
  return isText(answer) && answer !== '' ? said('assistant', answer) : messages;
}
