// The spans and log records that Python saw during a case.
import { type LogEvent, type Span, type SpanEvent, SpanFlags } from '../../core/span.js';
import { Recording } from '../../suites/targets/capture/recording.js';
import type { Attempt } from '../../suites/targets/target.js';
import { keptOf } from '../../traces/dialects/index.js';

type Sent<Event extends SpanEvent> = Omit<Event, 'timeNs'> & { timeNs: string };

interface SentSpan extends Omit<Span, 'startNs' | 'endNs' | 'events' | 'flags' | 'traceState'> {
  startNs: string;
  /** Zero while it is open. */
  endNs: string;
  events: Sent<SpanEvent>[];
}

export interface Seen {
  /** A thread or a task that is not at rest. Its name may be empty. */
  worker: string | null;
  /** Another process that the case may have used. */
  process: string | null;
  spans: SentSpan[];
  logs: Sent<Omit<LogEvent, 'traceId'>>[];
  /** Spans that began after their case had ended, with the id of its trace. */
  late: { of: string; span: SentSpan }[];
  hasOpenTelemetry: boolean;
}

function eventOf({ name, timeNs, attributes, body }: Sent<SpanEvent>): SpanEvent {
  return { name, timeNs: BigInt(timeNs), attributes, body: body ?? undefined };
}

export function spanOf(sent: SentSpan): Span {
  const [startNs, endNs] = [BigInt(sent.startNs), BigInt(sent.endNs)];
  return {
    flags: SpanFlags.knowsIfRemote | 1,
    traceState: '',
    ...sent,
    startNs,
    endNs,
    events: sent.events.map(eventOf),
  };
}

/** The run's spans, `root` first. */
export function spansIn(seen: Seen | undefined, root: Span, attempt: Attempt): { spans: Span[]; isWhole: boolean } {
  const recording = new Recording(attempt, new Map());
  for (const span of seen?.spans.map(spanOf) ?? []) {
    recording.started(span);
    if (span.endNs !== 0n) recording.ended(span);
  }
  for (const log of seen?.logs ?? []) {
    const event = keptOf(eventOf(log));
    if (event) recording.addEvent(log.spanId, event);
  }
  return recording.close(root);
}

const toIgnore = (name: string): string => `give the function the attribute ignore = [${JSON.stringify(name)}]`;

export function adviceOnWorker(name: string): string {
  return `A thread or a task (${name}) was still at work after the function had returned, or was not waiting at a queue or an event. Have the function wait for its work, and start lasting workers at import. If it calls no model or tool, ${toIgnore(name)}.`;
}

/** Why evidence is missing, where that is known here. */
export function adviceOn(seen: Seen | undefined, isComplete: boolean, python: string): string | undefined {
  if (seen?.worker) return adviceOnWorker(seen.worker);
  if (seen?.process) {
    return `The agent had another process (${seen.process}), whose spans cannot be seen. If that calls no model or tool, ${toIgnore(seen.process)}.`;
  }
  if (!isComplete) {
    return 'A thread, a task or a span was still at work after the function had returned. Have it wait for all its work.';
  }
  if (seen?.spans.length) return undefined;
  return seen?.hasOpenTelemetry
    ? "The function made no spans. Switch on its framework's instrumentation, such as Agent.instrument_all() in Pydantic AI, and leave OTEL_SDK_DISABLED unset."
    : `${python} has no OpenTelemetry, so only the answer is seen. Install opentelemetry-sdk there, and instrument the agent.`;
}
