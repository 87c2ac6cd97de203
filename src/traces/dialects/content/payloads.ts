import type { Message } from '../../../core/run.js';
import { messagesOf, withInstructions } from './messages.js';
import { asText, decoded, type Fields, firstOf, isFields, isText, listOf } from './values.js';

// Several conventions record whatever went into or came out of a function: text, a request, or a framework's state.

const QUESTION_KEYS = [
  'input',
  'question',
  'query',
  'prompt',
  'task',
  'user_input',
  'user_msg',
  'user_message',
  'message',
];
const ANSWER_KEYS = ['answer', 'final_answer', 'final_output', 'output', 'response', 'result', 'raw'];

/** How a function that returns nothing is recorded. */
const NOTHING: ReadonlySet<unknown> = new Set([undefined, '', 'null', 'None', 'undefined']);

/** What a decorated function was called with: its one positional argument, or else its named ones. */
export function withoutCallWrapper(value: unknown): unknown {
  if (!isFields(value)) return value;
  if ('tags' in value && 'kwargs' in value) return value.inputs ?? decoded(value.input_str) ?? value;
  const { args = [], kwargs } = value;
  if (!Array.isArray(args) || !isFields(kwargs) || 'lc' in value) return value;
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

function requestMessagesOf(sent: Fields): Message[] | null {
  const request = isFields(sent.body) ? sent.body : sent;
  const config = isFields(request.config) ? request.config : {};
  const listed = firstOf(request, ['messages', 'contents', 'new_message', 'input', 'prompt']);
  const question = firstOf(request, QUESTION_KEYS) ?? request.contents ?? request.messages;
  const messages = messagesOf(listed) ?? (isText(question) ? said('user', question) : null);
  return withInstructions(request.system ?? request.instructions ?? config.system_instruction, messages);
}

/** The conversation in a span's free-form input. Null for state that holds none. */
export function promptIn(payload: unknown): Message[] | null {
  if (payload === undefined || payload === '') return null;
  const value = withoutCallWrapper(decoded(payload));
  if (isText(value)) return said('user', value);
  if (Array.isArray(value) && value.length === 1 && isText(value[0])) return said('user', value[0]);
  return (isFields(value) && value.role === undefined ? requestMessagesOf(value) : null) ?? messagesOf(value);
}

function responseMessagesOf(response: Fields): Message[] | null {
  const [choice] = listOf(response.choices ?? response.candidates ?? response.generations).flat();
  if (!isFields(choice)) return messagesOf(firstOf(response, ['messages', 'output', 'response', 'content']));
  const message = choice.message ?? choice.content;
  return messagesOf(message, 'assistant') ?? (typeof choice.text === 'string' ? said('assistant', choice.text) : null);
}

function messagesInOutput(value: unknown): Message[] | null {
  const isEnvelope = isFields(value) && value.role === undefined && value.tool_calls === undefined;
  return (isEnvelope ? responseMessagesOf(value) : null) ?? messagesOf(value);
}

/** A model's reply in a span's free-form output. JSON that is no known response is the reply's own text. */
export function replyIn(payload: unknown): Message[] | null {
  if (payload === undefined || payload === '') return null;
  const value = decoded(payload);
  if (typeof value === 'string') return isText(value) ? said('assistant', value) : null;
  const isResponse =
    isFields(value) && ['choices', 'candidates', 'usage', 'usage_metadata'].some((key) => key in value);
  const isEmpty = typeof value === 'object' && Object.keys(value ?? {}).length === 0;
  return messagesInOutput(value) ?? (isResponse || isEmpty ? null : said('assistant', asText(payload)));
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
