import { AaaError } from '../../core/errors.js';
import { isPlainObject } from '../../core/plain-object.js';
import { toJson } from '../result.js';

/** Fields that show plain data to be a framework's result. */
const TRANSCRIPT_KEYS = ['messages', 'choices', 'toolCalls', 'intermediateSteps', 'finishReason', 'usage'];

type Fields = Record<string, unknown>;

function replyIn(result: Fields): unknown {
  const { messages, choices } = result as Record<string, (Fields | undefined)[] | undefined>;
  const own = result.text ?? result.finalOutput ?? result.answer ?? result.output ?? result.content;
  return own ?? (choices?.[0]?.message as Fields | undefined)?.content ?? messages?.at?.(-1)?.content;
}

/**
 * Text is the answer as it is, and data is its JSON. A framework's result holds the prompt and the tools' output too,
 * where a check could find what it looks for, so only its reply is taken.
 */
export function defaultExtract(output: unknown): string | null | PromiseLike<string | null> {
  if (output === undefined || output === null) return null;
  if (typeof output !== 'object') return String(output);
  const fields = output as Fields;
  if ('runId' in fields && 'outcome' in fields && 'answer' in fields) return fields.answer as string | null;
  const isData = Array.isArray(output) || isPlainObject(output) || output instanceof Date;
  const reply = isData && !TRANSCRIPT_KEYS.some((key) => key in fields) ? undefined : replyIn(fields);
  if (reply !== undefined && typeof reply !== 'function') return Promise.resolve(reply).then(defaultExtract);
  if (isData) return toJson(output);
  const message = `The target returned a ${output.constructor?.name}, which has no text. Return the answer, or give the suite an extract function.`;
  throw new AaaError('no_answer', { message });
}
