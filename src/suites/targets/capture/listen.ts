// What tracers and loggers do while a case runs. Outside a case they are left as they were.
import * as otel from '@opentelemetry/api';
import type { LogRecord } from '@opentelemetry/api-logs';
import { AaaAttribute, ENGINE_SCOPE } from '../../../core/attributes.js';
import type { Attributes, AttributeValue } from '../../../core/span.js';
import { snapshot } from '../../../engine/content.js';
import { randomId } from '../../../engine/span-parts.js';
import { keptOf } from '../../../traces/dialects/index.js';
import { mirror, nanosecondsOf, RecordedSpan } from './recorded-span.js';
import { Recording, type ScoredTraces } from './recording.js';
import { caseScope } from './scope.js';

const SUPPRESSED = otel.createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING');

/**
 * The cases in progress, by trace id. A queue or a server may carry a case's trace but not its async context.
 * Not a Map, whose outgrown tables would keep every finished case until V8's next full collection.
 */
export const recordings: Record<string, Recording | undefined> = Object.create(null);

/** The suites in progress. */
export const suites: Set<ScoredTraces> = new Set();

/** A case in progress comes before one that is over, since both a trace and an async context can be left over. */
export function recordingIn(context: otel.Context): Recording | undefined {
  const traceId = otel.trace.getSpanContext(context)?.traceId ?? '';
  const found = recordings[traceId] ?? caseScope.getStore()?.recording;
  if (found?.isClosed === false) return found;
  for (const scored of suites) {
    const attempt = scored.get(traceId);
    if (attempt && attempt !== found?.attempt) return new Recording(attempt, scored, true);
  }
  return found;
}

function scopeOf(tracer: object): string {
  const named = tracer as { name?: string } & Record<`instrumentation${string}`, { name?: string } | undefined>;
  return (named.instrumentationScope ?? named.instrumentationLibrary ?? named).name ?? '';
}

/** One tracer may pass a call on to another, and the span must be recorded once. */
let isStarting = false;

export function listeningStartSpan(original: otel.Tracer['startSpan']): otel.Tracer['startSpan'] {
  return function startSpan(this: otel.Tracer, name, given, givenContext) {
    let context = givenContext ?? otel.context.active();
    const recording = isStarting || context.getValue(SUPPRESSED) ? undefined : recordingIn(context);
    if (!recording) return original.call(this, name, given, givenContext);

    const caseSpan = otel.trace.getSpan(context)
      ? undefined
      : otel.trace.getSpan(caseScope.getStore()?.context ?? context);
    if (caseSpan) context = otel.trace.setSpan(context, caseSpan);
    const parent = given?.root ? undefined : otel.trace.getSpanContext(context);
    const scope = scopeOf(this);
    let span: otel.Span;
    isStarting = true;
    try {
      span = original.call(this, name, given, context);
    } finally {
      isStarting = false;
    }

    // With no provider, the API hands back the parent's ids or invalid ones.
    const own = span.spanContext();
    const hasIds = own.spanId !== parent?.spanId && own.spanId !== otel.INVALID_SPANID;
    const { traceId = randomId(16), traceFlags = otel.TraceFlags.SAMPLED, traceState } = parent ?? {};
    const ids = hasIds ? own : { traceId, spanId: randomId(8), traceFlags, traceState };
    // The engine records its own spans, and needs ids only so that other spans can nest under them.
    if (scope === ENGINE_SCOPE) return hasIds ? span : otel.trace.wrapSpanContext(ids);

    const start = { name, scope, ids, parentSpanId: parent?.spanId ?? null, options: given ?? {} };
    const copy = new RecordedSpan(start, recording.ended);
    recording.started(copy.span);
    // A span that the sampler dropped stays dropped for the application.
    const isExported = hasIds && span.isRecording();
    if (isExported) mirror(span, copy);
    // Every span gets the mark, since one that starts a trace of its own inherits no `tracestate`.
    return (isExported ? span : copy).setAttribute(AaaAttribute.evalMark, true);
  };
}

/** The API's placeholder tracer has a `startActiveSpan` that goes round its own `startSpan`. */
export function listeningStartActiveSpan(original: otel.Tracer['startActiveSpan']): otel.Tracer['startActiveSpan'] {
  return function startActiveSpan(this: otel.Tracer, name: string, ...rest: unknown[]) {
    const [options, context = otel.context.active()] = rest.slice(0, -1) as [otel.SpanOptions?, otel.Context?];
    const work = rest.at(-1) as (span: otel.Span) => unknown;
    if (typeof work !== 'function' || !recordingIn(context)) return Reflect.apply(original, this, [name, ...rest]);
    const span = this.startSpan(name, options, context);
    return otel.context.with(otel.trace.setSpan(context, span), work, undefined, span);
  } as otel.Tracer['startActiveSpan'];
}

type Emit = (record: LogRecord) => void;
let isEmitting = false;

/** Some instrumentations put messages and tool calls in log records alone. */
export function listeningEmit(original: Emit): Emit {
  return function emit(this: unknown, record) {
    if (isEmitting) return original.call(this, record);
    const { context = otel.context.active(), eventName, attributes = {}, body, timestamp } = record;
    const spanId = otel.trace.getSpanContext(context)?.spanId;
    const name = eventName ?? String(attributes['event.name']);
    const timeNs = nanosecondsOf(timestamp);
    const event =
      spanId && keptOf({ name, attributes: attributes as Attributes, body: body as AttributeValue, timeNs });
    if (event) {
      const content = event.body === undefined ? {} : { body: snapshot(event.body) };
      recordingIn(context)?.addEvent(spanId, { ...event, ...content });
    }
    isEmitting = true;
    try {
      original.call(this, record);
    } finally {
      isEmitting = false;
    }
  };
}
