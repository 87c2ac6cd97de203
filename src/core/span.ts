export type AttributeValue = string | number | boolean | null | AttributeValue[] | { [key: string]: AttributeValue };
export type Attributes = Record<string, AttributeValue | undefined>;

/** OTLP's numbering, which is one above that of the JavaScript API. */
export const SpanKind = { unspecified: 0, internal: 1, server: 2, client: 3, producer: 4, consumer: 5 } as const;
export const StatusCode = { unset: 0, ok: 1, error: 2 } as const;

/** A span's own event, or a log record that was joined to it. */
export interface SpanEvent {
  name: string;
  timeNs: bigint;
  attributes: Attributes;
  /** Only log records have one. */
  body?: AttributeValue;
}

/** A log record that names the span it belongs to. */
export interface LogEvent extends SpanEvent {
  traceId: string;
  spanId: string;
}

/** One finished span, whatever wire or file it came from. Ids are lower-case hex. */
export interface Span {
  traceId: string;
  spanId: string;
  parentSpanId: string | null;
  name: string;
  kind: number;
  /** OTLP span flags: the trace flags, and whether the parent is remote. */
  flags: number;
  traceState: string;
  startNs: bigint;
  endNs: bigint;
  status: { code: number; message: string };
  attributes: Attributes;
  /** How many more the SDK refused, past its limit. */
  droppedAttributes?: number;
  events: SpanEvent[];
  /** Shared between the spans of one resource, so never changed in place. */
  resource: Attributes;
  /** The instrumentation scope's name. */
  scope: string;
}

export const SpanFlags = { knowsIfRemote: 0x100, parentIsRemote: 0x200 } as const;

/** Whether the span's parent is in another process. SDKs too old to set the flag still give the span's kind. */
export function hasRemoteParent({ parentSpanId, flags, kind }: Pick<Span, 'parentSpanId' | 'flags' | 'kind'>): boolean {
  if (parentSpanId === null) return false;
  if (flags & SpanFlags.knowsIfRemote) return (flags & SpanFlags.parentIsRemote) !== 0;
  return kind === SpanKind.server || kind === SpanKind.consumer;
}

/** Start times can be whole milliseconds. */
export const CLOCK_SLACK_NS = 1_000_000n;
