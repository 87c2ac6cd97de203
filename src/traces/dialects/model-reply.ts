// What a model's span says of its reply, from every record on it, and why that may not be all.
import type { Message } from '../../core/run.js';
import type { Span } from '../../core/span.js';
import { isCut } from './content/cuts.js';
import { FLATTENED, isListCut } from './content/flattened.js';
import { isMask } from './content/masks.js';
import { callsMentionedIn } from './content/mentions.js';
import { requestsIn, unknownPartIn } from './content/messages.js';
import { isEmpty, replyIn, responseIn } from './content/payloads.js';
import { crossed, type Fault, type Reply, saySomethingElse } from './content/replies.js';
import { decoded } from './content/values.js';
import { attributeOf } from './gen-ai-events.js';
import { isLastChunk } from './open-llmetry.js';

const MESSAGES = 'gen_ai.output.messages';
/** A chat completion holds nothing but text and calls, which every instrumentation passes on. */
const CHAT_COMPLETION = /"choices"\s*:/;

function replyOf(messages: Message[] | null): Reply {
  const type = messages && unknownPartIn(messages);
  // The type comes from outside, and is kept only if it is a name.
  const what = type && /^[\w.-]{1,48}$/.test(type) ? type : '(unnamed)';
  return { messages, fault: type === null ? null : { cause: 'unknown_part', what } };
}

/** Why a value that gave no messages may hide a call that `reply` lacks. */
function faultIn(key: string, value: unknown, reply: Message[] | null): Fault | null {
  if (isMask(value) || isEmpty(value)) return null;
  const cause = isCut(value) ? 'cut' : 'unknown_shape';
  if (reply === null || (cause === 'cut' && !CHAT_COMPLETION.test(value as string))) return { cause, what: key };
  const mentioned = callsMentionedIn(value);
  const names = new Set(mentioned.length > 0 ? requestsIn(reply).map(({ name }) => name) : []);
  return mentioned.every((name) => names.has(name)) ? null : { cause, what: key };
}

/** The reply without its words, since neither record's can be trusted. */
function disputed({ messages, fault }: Reply): Reply {
  for (const message of messages ?? []) if (message.role === 'assistant') message.content = '';
  return { messages, fault, isDisputed: true };
}

/** `records` are what the conventions read, best first. `raw` is the span's free-form output, under `rawKey`. */
export function modelReplyOf(span: Span, records: readonly Message[][], rawKey: string, raw: unknown): Reply {
  let reply = replyOf(records[0] ?? null);
  for (const record of records.slice(1)) reply = crossed(reply, replyOf(record));
  if (raw !== undefined) {
    const value = decoded(raw);
    const messages = reply.messages ? responseIn(value) : replyIn(raw);
    const fault = messages ? null : faultIn(rawKey, value, reply.messages);
    if (messages && reply.messages && saySomethingElse(reply.messages, messages))
      return disputed(crossed(reply, replyOf(messages)));
    reply = messages ? crossed(reply, replyOf(messages)) : { ...reply, fault: reply.fault ?? fault };
  }
  if (reply.messages && isLastChunk(span, reply.messages))
    return { messages: null, fault: { cause: 'last_chunk', what: MESSAGES } };
  if (reply.messages || reply.fault) return reply;
  const cutList = FLATTENED.output.find((prefix) => isListCut(span, prefix));
  const fault: Fault | null = cutList
    ? { cause: 'cut', what: `${cutList}*` }
    : faultIn(MESSAGES, attributeOf(span, MESSAGES), null);
  return { messages: null, fault };
}
