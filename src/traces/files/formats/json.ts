import { SCORE_SPAN_NAME } from '../../../core/attributes.js';
import type { Span } from '../../../core/span.js';
import { type Fields, isFields, listOf } from '../../dialects/content/values.js';
import { encodeSpans } from '../../otlp/encode.js';
import { jsonToProtobuf } from '../../otlp/json.js';
import { NotTelemetry } from '../problems.js';
import type { Request } from '../recording.js';
import { camelCase } from './fields.js';
import { isJaegerTrace, jaegerSpans } from './jaeger.js';
import { isObservation, observationSpan, traceSpans } from './langfuse.js';

/** Text that only telemetry starts with. It tells a damaged export from a file of another kind. */
export const TELEMETRY_KEYS = /"(resource_?(spans|logs)|batches|trace_?id|observations)"\s*:/i;

/** The requests in one JSON object of any format we read. Metrics give none. */
export function requestsInJson(json: unknown): Request[] {
  if (!isFields(json)) throw new NotTelemetry('its JSON is of no format that is read');
  if (json.resource_spans || json.resource_logs) return requestsInJson(withCamelCase(json));
  if (json.resourceSpans || json.resourceLogs || isTempoTrace(json)) return otlpRequests(json);
  if (json.resourceMetrics || json.resourceProfiles || Object.keys(json).length === 0) return [];

  if (isJaegerTrace(json)) return [requestOf(jaegerSpans(json))];
  if (isObservation(json)) return [requestOf([observationSpan(json)])];
  const trace = isFields(json.trace) ? json.trace : json;
  const observations = listOf(json.observations ?? trace.observations).filter(isObservation);
  if (observations.length > 0) {
    const own = observations.filter(({ name }) => name !== SCORE_SPAN_NAME);
    return [requestOf(traceSpans(trace, own))];
  }
  if (typeof trace.id === 'string' && trace.timestamp && ('sessionId' in trace || 'session_id' in trace)) {
    throw new NotTelemetry('it lists Langfuse traces without their steps, so export the observations instead');
  }

  // The envelopes of Jaeger's and Langfuse's lists, of Jaeger's v3 API and of Tempo's v2 API.
  if (Array.isArray(json.data)) return json.data.flatMap(requestsInJson);
  return requestsInJson(json.result ?? json.trace);
}

export function requestOf(spans: readonly Span[]): Request {
  return { signal: 'traces', bytes: encodeSpans(spans) };
}

function isTempoTrace({ batches }: Fields): boolean {
  return Array.isArray(batches) && batches.every((batch) => isFields(batch) && scopeGroupsOf(batch));
}

function scopeGroupsOf(group: Fields): unknown {
  return group.scopeSpans ?? group.instrumentationLibrarySpans;
}

function otlpRequests(json: Fields): Request[] {
  const resourceSpans = json.resourceSpans ?? json.batches;
  // Grafana's download still uses the names from before OTLP 1.0.
  for (const group of listOf(resourceSpans).filter(isFields)) {
    group.scopeSpans = scopeGroupsOf(group);
    for (const each of listOf(group.scopeSpans).filter(isFields)) each.scope ??= each.instrumentationLibrary;
  }
  const requests: Request[] = [];
  if (resourceSpans) requests.push({ signal: 'traces', bytes: jsonToProtobuf('traces', { resourceSpans }) });
  if (json.resourceLogs) requests.push({ signal: 'logs', bytes: jsonToProtobuf('logs', json) });
  return requests;
}

/** Generic protobuf printers can keep the field names. No key of OTLP JSON is a user's own. */
function withCamelCase(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withCamelCase);
  if (!isFields(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [camelCase(key), withCamelCase(item)]));
}
