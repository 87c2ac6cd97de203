import { AaaError } from '../../core/errors.js';
import { isPlainObject } from '../../core/plain-object.js';
import { toJson } from '../result.js';

/**
 * Text is the answer as it is, and data is its JSON. A framework's result holds the prompt and the tools' output too,
 * where a check could find what it looks for, so only its reply is taken.
 */
export function defaultExtract(output: unknown): string | null | PromiseLike<string | null> {
  if (output === undefined || output === null) return null;
  if (typeof output !== 'object') return String(output);
  const fields = output as Record<string, unknown>;
  if ('runId' in fields && 'outcome' in fields && 'answer' in fields) return fields.answer as string | null;
  if (Array.isArray(output) || isPlainObject(output) || output instanceof Date) return toJson(output);
  const reply = fields.text ?? fields.finalOutput ?? fields.content;
  if (reply !== undefined && typeof reply !== 'function') return Promise.resolve(reply).then(defaultExtract);
  const message = `The target returned a ${output.constructor?.name}, which has no text. Return the answer, or give the suite an extract function.`;
  throw new AaaError('no_answer', { message });
}
