// Reads other producers' `gen_ai.evaluation.result` events as scores from outside.
import protobuf from 'protobufjs/minimal.js';
import { SCORE_EVENT_NAME, SCORE_SCOPE } from '../../core/attributes.js';
import { asBuffer } from '../../core/bytes.js';
import { FEEDBACK_LIMITS, type Feedback, keyOf } from '../../core/feedback.js';
import type { Attributes } from '../../core/span.js';
import { decodeLogs, decodeSpans, resourceOf, scopeNameOf } from './decode.js';
import { type Slice, writeSlice } from './split.js';
import { NO_TRACE_ID, type Signal } from './wire.js';

const PASS = /^(?:pass(?:ed)?|true|correct|thumbs[ _-]?up)$/i;
const FAIL = /^(?:fail(?:ed)?|false|incorrect|thumbs[ _-]?down)$/i;

interface Event {
  traceId: string;
  spanId: string;
  attributes: Attributes;
}

function textIn(attributes: Attributes, key: string, most: number = FEEDBACK_LIMITS.id): string | undefined {
  const value = attributes[key];
  const isText = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
  return (isText && String(value).slice(0, most).toWellFormed()) || undefined;
}

/** The convention fixes no scale. A number that cannot be a share is kept as a category, which is in no mean. */
function resultIn(attributes: Attributes): Pick<Feedback, 'value' | 'passed' | 'category'> {
  const label = textIn(attributes, 'gen_ai.evaluation.score.label', FEEDBACK_LIMITS.name);
  const given = textIn(attributes, 'gen_ai.evaluation.score.value', FEEDBACK_LIMITS.name)?.trim() || undefined;
  const mark = (text = ''): boolean | undefined => (PASS.test(text) ? true : FAIL.test(text) ? false : undefined);
  const passed = mark(label) ?? mark(given);
  const category = mark(label) === undefined ? label : undefined;
  const value = Number(given);
  // A failing 1 is the foot of a scale, and a passing 0 is the best of a score where less is better.
  const isShare = value >= 0 && value <= 1 && value !== (passed === undefined ? -1 : Number(!passed));
  if (isShare) return { value, passed, category };
  return { passed, category: category ?? (mark(given) === undefined ? given : undefined) };
}

function feedbackIn({ traceId, spanId, attributes }: Event, resource: Attributes): Feedback {
  const source = attributes['aaa.eval.source'] === 'user' ? 'user' : 'external';
  const author =
    textIn(attributes, 'aaa.eval.author') ??
    (source === 'user' ? textIn(attributes, 'user.id') : textIn(resource, 'service.name'));
  const name = textIn(attributes, 'gen_ai.evaluation.name', FEEDBACK_LIMITS.name);
  const error = textIn(attributes, 'error.type');
  const result = resultIn(attributes);
  const hasTrace = traceId.length === 32 && traceId !== NO_TRACE_ID;
  const sessionId = textIn(attributes, 'gen_ai.conversation.id') ?? textIn(attributes, 'session.id');
  const span = (hasTrace && /[^0]/.test(spanId) && spanId) || undefined;
  const lacks = [
    name === undefined && 'gen_ai.evaluation.name',
    !hasTrace && sessionId === undefined && 'trace id or gen_ai.conversation.id',
    (error ?? result.value ?? result.passed ?? result.category) === undefined && 'value or label',
  ].find(Boolean);
  return {
    ...(hasTrace ? { traceId, spanId: span } : { sessionId }),
    ...(error === undefined ? result : { instead: 'error' }),
    ...{ name: name ?? '', group: source, source, author },
    reason: textIn(attributes, 'gen_ai.evaluation.explanation', FEEDBACK_LIMITS.reason) ?? error,
    key: keyOf(source === 'user' ? undefined : span, textIn(attributes, 'gen_ai.response.id'), author),
    problem: lacks ? `This evaluation event has no ${lacks}.` : undefined,
  };
}

function eventsIn(signal: Signal, request: Uint8Array, slice: Slice): Event[] {
  const writer = protobuf.Writer.create();
  writeSlice(writer, asBuffer(request), slice);
  if (signal === 'logs') return decodeLogs(writer.finish());
  return decodeSpans(writer.finish()).flatMap(({ traceId, spanId, events }) =>
    events.flatMap(({ name, attributes }) => (name === SCORE_EVENT_NAME ? { traceId, spanId, attributes } : [])),
  );
}

/** Our own are left out, by either of two marks, since a Collector on the way may have dropped one. */
export function evaluationsIn(signal: Signal, request: Uint8Array, slices: readonly Slice[]): Feedback[] {
  return slices.flatMap((slice) => {
    if (signal === 'logs' && scopeNameOf(slice.scope.head) === SCORE_SCOPE) return [];
    const resource = resourceOf(slice.resource.head);
    const events = eventsIn(signal, request, slice);
    return events.flatMap((event) =>
      'aaa.eval.metric_version' in event.attributes ? [] : feedbackIn(event, resource),
    );
  });
}
