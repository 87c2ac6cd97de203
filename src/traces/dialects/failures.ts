// What a span's status, events and attributes say of its failure, in any convention.
import { type Span, StatusCode } from '../../core/span.js';
import type { KeySet } from './content/key-sets.js';
import { isMask } from './content/masks.js';
import { asText, decoded, isFields, labelOf } from './content/values.js';
import { hasCopiedError } from './frameworks/vercel-ai.js';
import { eventOf } from './gen-ai-events.js';

const ERROR_KEY = /(?:^|\.)error(?:[._]message)?$/;
const NO_ERROR = /^(?:false|none|null|0|)$/i;

/** The error of the OpenAI Agents SDK, as Logfire records it. */
function errorObjectOf({ attributes }: Span): string | null {
  const error = decoded(attributes.error);
  return isFields(error) ? labelOf(isFields(error.data) ? (error.data.error ?? error.message) : error.message) : null;
}

export function errorTextOf(span: Span): string | null {
  return (
    labelOf(span.status.message) ?? labelOf(eventOf(span, 'exception')['exception.message']) ?? errorObjectOf(span)
  );
}

/** The failure that a span declares. Undefined if it declares none, and null if the error is another span's. */
export function declaredFailureOf(span: Span): string | null | undefined {
  const { status, attributes } = span;
  const errorType = labelOf(attributes['error.type'] ?? attributes['strands.cancellation.type']);
  if (status.code !== StatusCode.error && errorType === null) return undefined;
  if (errorType === null && hasCopiedError(span)) return null;
  return errorTextOf(span) ?? errorType ?? 'error';
}

/** AWS's instrumentation copies to a workflow even the error that the OpenAI Agents SDK handed to the model. */
export function hasToolsError({ status }: Span): boolean {
  return status.message.startsWith('Error running tool (non-fatal)');
}

/** The words of a failure, where it has more than a flag or a type. `own` is what the span's convention reads. */
export function failureMessageOf(span: Span, own: string | null): string | null {
  const message = errorTextOf(span) ?? labelOf(span.attributes['error.message']) ?? own;
  return message === 'error' || message === span.attributes['error.type'] || isMask(message) ? null : message;
}

export function hasException({ events }: Span): boolean {
  return events.some(({ name }) => name === 'exception');
}

export function hasErrorAttribute({ attributes }: Span, keys: KeySet): boolean {
  return keys.where(ERROR_KEY).some((key) => !NO_ERROR.test(asText(attributes[key])));
}
