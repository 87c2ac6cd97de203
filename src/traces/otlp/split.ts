import protobuf, { type Writer } from 'protobufjs/minimal.js';
import { SCORE_EVENT_NAME, SCORE_SPAN_NAME } from '../../core/attributes.js';
import { formatBytes, MiB } from '../../core/bytes.js';
import { WORTH_A_DICTIONARY } from '../../core/delta/dictionary.js';
import { AaaError } from '../../core/errors.js';
import { hasRemoteParent } from '../../core/span.js';
import {
  type BufferReader,
  Envelope,
  EventTag,
  eachScope,
  fieldEnd,
  hasField,
  LogTag,
  NO_TRACE_ID,
  readMessage,
  type Sections,
  type Signal,
  SpanTag,
  skipField,
} from './wire.js';

/** Each trace gets its own copy of the resource, so a request can grow. Real ones grow by a small factor. */
const MAX_REPEATED_BYTES = 256 * MiB;

interface TracePart {
  traceId: string;
  /** The prefix, then a whole OTLP request holding this trace's items unchanged. */
  bytes: Buffer;
  /** It is set if `bytes` is the request itself, which lacks it. */
  prefix?: Uint8Array;
  /** None of its spans begins the trace, or this process's share of it. */
  isInner: boolean;
}

export interface SplitRequest {
  parts: TracePart[];
  /** The memory that holds the parts. */
  block: Uint8Array;
  accepted: number;
  /** Spans whose ids are missing or malformed. */
  rejected: number;
  /** Our own scores, and log records that belong to no span. */
  ignored: number;
  /** The log records that are evaluation results, and the spans that have some as events. Those spans are in `parts` too. */
  evaluations: Slice[];
}

export interface Slice {
  resource: Sections;
  scope: Sections;
  members: Sections['members'];
}

const EVALUATION = Buffer.from(SCORE_EVENT_NAME);
/** Older SDKs name a log record in an attribute. This is all of that attribute, as protobuf. */
const NAMED_IN_ATTRIBUTE = Buffer.from(`\x0a\x0aevent.name\x12\x1a\x0a\x18${SCORE_EVENT_NAME}`);

const LAYOUTS = {
  traces: { traceId: SpanTag.traceId, spanId: SpanTag.spanId, name: SpanTag.name, own: Buffer.from(SCORE_SPAN_NAME) },
  logs: { traceId: LogTag.traceId, spanId: LogTag.spanId, name: LogTag.eventName, own: EVALUATION },
};

/** What to put before a part. Both have one length. */
type Prefixes = Record<'inner' | 'outer', Uint8Array>;
const NO_PREFIXES = { inner: new Uint8Array(), outer: new Uint8Array() };

const SCORE = Symbol('a score');

/** What is noted beside an item's trace id. */
interface Notes {
  /** The traces that have a span with no parent in its process. */
  outer: Set<string>;
  hasEvaluation: boolean;
}

/** Sorts a protobuf request by trace, reading ids and names only. */
export function splitByTrace(signal: Signal, request: Uint8Array, prefixes: Prefixes = NO_PREFIXES): SplitRequest {
  return readMessage(request, (reader) => {
    const counts = { accepted: 0, rejected: 0, ignored: 0 };
    const traces = new Map<string, Slice[]>();
    const outer = new Set<string>();
    const notes: Notes = { outer, hasEvaluation: false };
    const evaluations: Slice[] = [];
    let repeatedBytes = 0;
    eachScope(reader, (resource, scope) => {
      const headBytes = sizeOf(resource.rest) + sizeOf(scope.rest);
      for (const member of scope.members) {
        reader.pos = member.start;
        const traceId = traceOf(reader, member.end, signal, notes);
        if (notes.hasEvaluation) evaluations.push({ resource, scope, members: [member] });
        if (typeof traceId !== 'string') {
          counts[traceId === null && signal === 'traces' ? 'rejected' : 'ignored']++;
          continue;
        }
        counts.accepted++;
        const slices = traces.get(traceId) ?? [];
        if (slices.length === 0) traces.set(traceId, slices);
        const last = slices.at(-1);
        if (last?.scope === scope) last.members.push(member);
        else {
          slices.push({ resource, scope, members: [member] });
          repeatedBytes += headBytes;
        }
      }
    });
    if (repeatedBytes > MAX_REPEATED_BYTES) {
      throw new AaaError('too_large', {
        message: `Repeating the resource for each trace takes over ${formatBytes(MAX_REPEATED_BYTES)}. Send fewer traces per request, or a smaller resource.`,
      });
    }
    const [only] = traces.keys();
    // A long run's request is often of one trace, and mostly repeats the one before. It is not copied to find that out.
    if (prefixes !== NO_PREFIXES && only && traces.size === 1 && isLargeAndWhole(request, counts)) {
      const isInner = !outer.has(only);
      const part = { traceId: only, isInner, bytes: reader.buf, prefix: isInner ? prefixes.inner : prefixes.outer };
      return { parts: [part], block: new Uint8Array(), evaluations, ...counts };
    }
    // Sized once: growing by doubling would copy the request several times.
    const block = Buffer.allocUnsafe(request.length + repeatedBytes + traces.size * (prefixes.inner.length + 32));
    return { parts: writeParts(reader.buf, { traces, outer }, prefixes, block), block, evaluations, ...counts };
  });
}

function isLargeAndWhole(
  request: Uint8Array,
  { rejected, ignored }: Pick<SplitRequest, 'rejected' | 'ignored'>,
): boolean {
  return request.length >= WORTH_A_DICTIONARY && rejected + ignored === 0;
}

function sizeOf(fields: readonly Uint8Array[]): number {
  return fields.reduce((total, field) => total + field.length, 0);
}

/** The item's trace id, or null when its ids are unusable. */
function traceOf(reader: BufferReader, end: number, signal: Signal, notes: Notes): string | typeof SCORE | null {
  const { buf } = reader;
  const layout = LAYOUTS[signal];
  let traceId = NO_TRACE_ID;
  let hasSpanId = false;
  let parentIsValid = true;
  let own = false;
  let hasEvent = false;
  const place = { parentSpanId: null as string | null, kind: 0, flags: 0 };
  while (hasField(reader, end)) {
    const tag = reader.tag();
    if ((tag & 7) !== 2) {
      if (tag === SpanTag.kind) place.kind = reader.uint32();
      else if (tag === SpanTag.flags) place.flags = reader.fixed32();
      else skipField(reader, tag);
      continue;
    }
    const stop = fieldEnd(reader);
    const start = reader.pos;
    const size = stop - start;
    if (tag === layout.traceId) traceId = size === 16 ? buf.toString('hex', start, stop) : NO_TRACE_ID;
    else if (tag === layout.spanId) hasSpanId = isSpanId(buf, start, size);
    // A Collector may put the result before our name.
    else if (tag === layout.name)
      own ||= size >= layout.own.length && layout.own.compare(buf, stop - layout.own.length, stop) === 0;
    else if (tag === SpanTag.parentSpanId && signal === 'traces') {
      parentIsValid = size === 0 || size === 8;
      place.parentSpanId = isSpanId(buf, start, size) ? 'some' : null;
    } else if (tag === SpanTag.event && signal === 'traces') hasEvent ||= isEvaluation(reader, stop);
    else if (tag === LogTag.attribute && signal === 'logs') own ||= is(NAMED_IN_ATTRIBUTE, buf, start, stop);
    reader.pos = stop;
  }
  notes.hasEvaluation = signal === 'logs' ? own : hasEvent && !own;
  if (own) return SCORE;
  if (signal === 'traces' && (place.parentSpanId === null || hasRemoteParent(place))) notes.outer.add(traceId);
  return traceId !== NO_TRACE_ID && hasSpanId && parentIsValid ? traceId : null;
}

function is(wanted: Buffer, bytes: Buffer, start: number, stop: number): boolean {
  return stop - start === wanted.length && wanted.compare(bytes, start, stop) === 0;
}

/** Reads a span's event as far as its name. One that is malformed is left for the assembler to set aside. */
function isEvaluation(reader: BufferReader, end: number): boolean {
  try {
    while (hasField(reader, end)) {
      const tag = reader.tag();
      if (tag !== EventTag.name) skipField(reader, tag);
      else {
        const stop = fieldEnd(reader);
        return is(EVALUATION, reader.buf, reader.pos, stop);
      }
    }
  } catch {}
  return false;
}

function isSpanId(bytes: Buffer, start: number, size: number): boolean {
  return size === 8 && (bytes.readInt32LE(start) | bytes.readInt32LE(start + 4)) !== 0;
}

function writeParts(
  source: Buffer,
  { traces, outer }: { traces: Map<string, Slice[]>; outer: Set<string> },
  prefixes: Prefixes,
  block: Buffer,
): TracePart[] {
  const writer = protobuf.Writer.create();
  writer.buf = block;
  const ranges = Array.from(traces, ([traceId, slices]) => {
    const start = writer.pos;
    const isInner = !outer.has(traceId);
    writer.raw(isInner ? prefixes.inner : prefixes.outer);
    for (const slice of slices) writeSlice(writer, source, slice);
    return { traceId, isInner, start, end: writer.pos };
  });
  const written = writer.finish(true) as Buffer;
  return ranges.map(({ traceId, isInner, start, end }) => ({ traceId, isInner, bytes: written.subarray(start, end) }));
}

export function writeSlice(writer: Writer, source: Buffer, { resource, scope, members }: Slice): void {
  writer.uint32(Envelope.resourceGroup).fork();
  for (const field of resource.rest) writer.raw(field);
  writer.uint32(Envelope.member).fork();
  for (const field of scope.rest) writer.raw(field);
  for (const { start, end } of members) writer.uint32(Envelope.member).bytes(source.subarray(start, end));
  writer.ldelim().ldelim();
}
