import { OTLPLogExporter as GrpcLogs } from '@opentelemetry/exporter-logs-otlp-grpc';
import { OTLPLogExporter as JsonLogs } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtoLogs } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPTraceExporter as GrpcSpans } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonSpans } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtoSpans } from '@opentelemetry/exporter-trace-otlp-proto';
import type { LogRecordExporter } from '@opentelemetry/sdk-logs';
import { core, type tracing } from '@opentelemetry/sdk-node';
import { AaaError } from '../../core/errors.js';

export type Signal = 'traces' | 'logs';

export interface Destination {
  /** An OTLP receiver, such as `http://localhost:4318`. It takes the place of `OTEL_EXPORTER_OTLP_ENDPOINT`. */
  endpoint?: string;
  headers?: Record<string, string>;
}

type Exporters<Exporter> = Record<string, (config: object) => Exporter>;

const SPAN_EXPORTERS: Exporters<tracing.SpanExporter> = {
  'http/protobuf': (config) => new ProtoSpans(config),
  'http/json': (config) => new JsonSpans(config),
  grpc: (config) => new GrpcSpans(config),
};

const LOG_EXPORTERS: Exporters<LogRecordExporter> = {
  'http/protobuf': (config) => new ProtoLogs(config),
  'http/json': (config) => new JsonLogs(config),
  grpc: (config) => new GrpcLogs(config),
};

/** @internal */
export function spanExporter(destination: Destination): tracing.SpanExporter | undefined {
  return exporterFor('traces', SPAN_EXPORTERS, destination);
}

/** @internal */
export function logExporter(destination: Destination): LogRecordExporter | undefined {
  return exporterFor('logs', LOG_EXPORTERS, destination);
}

/** Undefined when the environment asks for something other than OTLP alone, which sdk-node then sets up. */
function exporterFor<Exporter>(
  signal: Signal,
  exporters: Exporters<Exporter>,
  { endpoint, headers }: Destination,
): Exporter | undefined {
  const name = signal.toUpperCase();
  if (core.getStringListFromEnv(`OTEL_${name}_EXPORTER`)?.some((kind) => kind !== 'otlp')) return undefined;
  const chosen =
    core.getStringFromEnv(`OTEL_EXPORTER_OTLP_${name}_PROTOCOL`) ??
    core.getStringFromEnv('OTEL_EXPORTER_OTLP_PROTOCOL');
  const protocol = chosen?.trim() ?? 'http/protobuf';
  const create = exporters[protocol];
  if (!create) {
    const message = `"${protocol}" is not an OTLP protocol. Set OTEL_EXPORTER_OTLP_PROTOCOL to ${Object.keys(exporters).join(', ')}.`;
    throw new AaaError('invalid_telemetry', { message });
  }
  if (protocol !== 'grpc') return create({ url: endpoint && signalUrl(endpoint, signal), headers });
  if (!headers) return create({ url: endpoint });
  throw new AaaError('invalid_telemetry', { message: 'Over gRPC, give headers in OTEL_EXPORTER_OTLP_HEADERS.' });
}

function signalUrl(endpoint: string, signal: Signal): string {
  const url = new URL(endpoint);
  url.pathname = `${url.pathname.replace(/\/(v1\/traces\/?)?$/, '')}/v1/${signal}`;
  return url.href;
}
