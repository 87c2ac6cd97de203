import { context, TraceFlags } from '@opentelemetry/api';
import type { LogRecordProcessor, ReadableLogRecord } from '@opentelemetry/sdk-logs';
import { core, NodeSDK, resources, type tracing } from '@opentelemetry/sdk-node';
import type { Clock } from '../../core/clock.js';
import { messageOf } from '../../core/errors.js';
import { ExportQueue } from './export-queue.js';
import { type Destination, logExporter, type Signal, spanExporter } from './exporters.js';

export interface StartedSdk {
  sdk: NodeSDK;
  spans: ExportQueue<tracing.ReadableSpan> | undefined;
  logs: ExportQueue<ReadableLogRecord> | undefined;
}

interface Exporter<Item> {
  export(items: Item[], done: (result: core.ExportResult) => void): void;
  shutdown(): Promise<void>;
}

/** Its timers let the process exit. What is still queued then is sent by the flush before exit. */
const backgroundClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, ms).unref();
    return () => clearTimeout(timer);
  },
};

export async function startSdk(options: Destination & { serviceName?: string }): Promise<StartedSdk> {
  const toSpans = spanExporter(options);
  const toLogs = logExporter(options);
  const spans = toSpans && queueFor('traces', toSpans);
  const logs = toLogs && queueFor('logs', toLogs);
  const spanProcessor: tracing.SpanProcessor | undefined = spans && {
    onStart() {},
    onEnd(span) {
      if (span.spanContext().traceFlags & TraceFlags.SAMPLED) spans.add(span);
    },
    ...lifecycle(spans, toSpans),
  };
  const logProcessor: LogRecordProcessor | undefined = logs && {
    onEmit: (record) => logs.add(record),
    ...lifecycle(logs, toLogs),
  };
  const sdk = new NodeSDK({
    serviceName: options.serviceName,
    spanProcessors: spanProcessor && [spanProcessor],
    logRecordProcessors: logProcessor && [logProcessor],
    metricReaders: core.getStringFromEnv('OTEL_METRICS_EXPORTER') ? undefined : [],
    // The default detectors export the command line, which may hold a prompt or a key.
    resourceDetectors: core.getStringFromEnv('OTEL_NODE_RESOURCE_DETECTORS')
      ? undefined
      : [resources.envDetector, resources.hostDetector],
  });
  sdk.start();
  return { sdk, spans, logs };
}

function lifecycle<Item>(
  queue: ExportQueue<Item>,
  exporter: Exporter<Item>,
): Pick<tracing.SpanProcessor, 'forceFlush' | 'shutdown'> {
  return { forceFlush: () => queue.flush(), shutdown: () => queue.flush().then(() => exporter.shutdown()) };
}

function queueFor<Item extends { resource: resources.Resource }>(
  signal: Signal,
  exporter: Exporter<Item>,
): ExportQueue<Item> {
  const setting = (name: string, fallback: number): number => {
    const value = core.getNumberFromEnv(`OTEL_${signal === 'traces' ? 'BSP' : 'BLRP'}_${name}`) ?? 0;
    return value >= 1 ? Math.floor(value) : fallback;
  };
  let warned = false;
  return new ExportQueue<Item>({
    capacity: setting('MAX_QUEUE_SIZE', 65_536),
    batchSize: setting('MAX_EXPORT_BATCH_SIZE', 512),
    delayMs: setting('SCHEDULE_DELAY', 200),
    clock: backgroundClock,
    async send(batch) {
      await batch[0]?.resource.waitForAsyncAttributes?.();
      const { code, error } = await new Promise<core.ExportResult>((done) => {
        context.with(core.suppressTracing(context.active()), () => exporter.export(batch, done));
      });
      if (code !== core.ExportResultCode.SUCCESS) throw error ?? new Error('the export failed');
    },
    onLoss(cause) {
      // Jaeger and Langfuse have no endpoint for logs, and nothing there needs them.
      if (warned || (signal === 'logs' && (cause as { code?: unknown }).code === 404)) return;
      warned = true;
      const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
      process.emitWarning(
        `Some ${signal} were not exported: ${reason}. Check the OTLP endpoint and headers. \`dropped\`, on what startTelemetry() returned, counts the losses.`,
        { code: 'AAA_TELEMETRY_DROPPED' },
      );
    },
  });
}
