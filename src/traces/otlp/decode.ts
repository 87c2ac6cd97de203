import { SHORTEST_MATCH, WORTH_A_DICTIONARY } from '../../core/delta/dictionary.js';
import type { Attributes, AttributeValue, LogEvent, Span, SpanEvent } from '../../core/span.js';
import { readKey } from './keys.js';
import { Rope, type SharedTexts } from './shared-texts.js';
import {
  EventTag,
  eachScope,
  fieldEnd,
  hasField,
  LogTag,
  NO_SPAN_ID,
  PairTag,
  ResourceTag,
  readHex,
  readMessage,
  ScopeTag,
  SpanTag,
  StatusTag,
  skipField,
  ValueTag,
  type BufferReader as WireReader,
} from './wire.js';

const MAX_VALUE_DEPTH = 100;

type BufferReader = WireReader & { texts?: SharedTexts };

function readRequest<T>(bytes: Uint8Array, texts: SharedTexts | undefined, read: (reader: BufferReader) => T): T {
  const shares = texts && (texts.bytes > 0 || bytes.length >= WORTH_A_DICTIONARY);
  return readMessage(bytes, (reader) => read(shares ? Object.assign(reader, { texts }) : reader));
}

/** The spans of an `ExportTraceServiceRequest`. With `texts`, long values share what they repeat. */
export function decodeSpans(bytes: Uint8Array, texts?: SharedTexts): Span[] {
  return readRequest(bytes, texts, (reader) => {
    const spans: Span[] = [];
    eachScope(reader, (resourceGroup, scopeGroup) => {
      const resource = resourceOf(resourceGroup.head);
      const scope = scopeNameOf(scopeGroup.head);
      for (const { start, end } of scopeGroup.members) {
        reader.pos = start;
        spans.push(readSpan(reader, end, resource, scope));
      }
    });
    return spans;
  });
}

/** The records of an `ExportLogsServiceRequest`. */
export function decodeLogs(bytes: Uint8Array, texts?: SharedTexts): LogEvent[] {
  return readRequest(bytes, texts, (reader) => {
    const logs: LogEvent[] = [];
    eachScope(reader, (_resource, scopeGroup) => {
      for (const { start, end } of scopeGroup.members) {
        reader.pos = start;
        logs.push(readLog(reader, end));
      }
    });
    return logs;
  });
}

/** Consecutive traces mostly come from one resource and scope, which are then decoded once and shared. */
function rememberingLast<T>(read: (reader: BufferReader) => T): (bytes: Buffer) => T {
  let last: { bytes: Buffer; value: T } | undefined;
  return (bytes) => {
    if (!last?.bytes.equals(bytes)) last = { bytes: Buffer.from(bytes), value: readMessage(bytes, read) };
    return last.value;
  };
}

export const resourceOf: (bytes: Buffer) => Attributes = rememberingLast((reader) =>
  readPairs(reader, reader.len, ResourceTag.attribute, 0),
);

export const scopeNameOf: (bytes: Buffer) => string = rememberingLast((reader) => {
  while (hasField(reader, reader.len)) {
    const tag = reader.tag();
    if (tag === ScopeTag.name) return reader.string();
    skipField(reader, tag);
  }
  return '';
});

function readSpan(reader: BufferReader, end: number, resource: Attributes, scope: string): Span {
  const span: Span = {
    traceId: '',
    spanId: '',
    parentSpanId: null,
    name: '',
    kind: 0,
    flags: 0,
    traceState: '',
    startNs: 0n,
    endNs: 0n,
    status: { code: 0, message: '' },
    attributes: {},
    events: [],
    resource,
    scope,
  };
  let dropped = 0;
  while (hasField(reader, end)) {
    const tag = reader.tag();
    if (tag === SpanTag.attribute) readPair(reader, span.attributes, 0);
    else if (tag === SpanTag.traceId) span.traceId = readHex(reader);
    else if (tag === SpanTag.spanId) span.spanId = readHex(reader);
    else if (tag === SpanTag.parentSpanId) span.parentSpanId = readHex(reader) || null;
    else if (tag === SpanTag.name) span.name = reader.string();
    else if (tag === SpanTag.kind) span.kind = reader.uint32();
    else if (tag === SpanTag.start) span.startNs = readTime(reader);
    else if (tag === SpanTag.end) span.endNs = readTime(reader);
    else if (tag === SpanTag.status) readStatus(reader, span.status);
    else if (tag === SpanTag.flags) span.flags = reader.fixed32();
    else if (tag === SpanTag.event) span.events.push(readEvent(reader));
    else if (tag === SpanTag.traceState) span.traceState = reader.string();
    else if (tag === SpanTag.droppedAttributes) dropped = reader.uint32();
    else skipField(reader, tag);
  }
  if (span.parentSpanId === NO_SPAN_ID) span.parentSpanId = null;
  if (dropped > 0) span.droppedAttributes = dropped;
  return span;
}

function readStatus(reader: BufferReader, status: Span['status']): void {
  for (const end = fieldEnd(reader); hasField(reader, end); ) {
    const tag = reader.tag();
    if (tag === StatusTag.code) status.code = reader.uint32();
    else if (tag === StatusTag.message) status.message = reader.string();
    else skipField(reader, tag);
  }
}

function readEvent(reader: BufferReader): SpanEvent {
  const event: SpanEvent = { name: '', timeNs: 0n, attributes: {} };
  for (const end = fieldEnd(reader); hasField(reader, end); ) {
    const tag = reader.tag();
    if (tag === EventTag.attribute) readPair(reader, event.attributes, 0);
    else if (tag === EventTag.name) event.name = reader.string();
    else if (tag === EventTag.time) event.timeNs = readTime(reader);
    else skipField(reader, tag);
  }
  return event;
}

function readLog(reader: BufferReader, end: number): LogEvent {
  const log: LogEvent = { traceId: '', spanId: '', name: '', timeNs: 0n, attributes: {}, body: null };
  let observedNs = 0n;
  while (hasField(reader, end)) {
    const tag = reader.tag();
    if (tag === LogTag.attribute) readPair(reader, log.attributes, 0);
    else if (tag === LogTag.body) log.body = joined(readValue(reader, 0));
    else if (tag === LogTag.traceId) log.traceId = readHex(reader);
    else if (tag === LogTag.spanId) log.spanId = readHex(reader);
    else if (tag === LogTag.time) log.timeNs = readTime(reader);
    else if (tag === LogTag.observedTime) observedNs = readTime(reader);
    else if (tag === LogTag.eventName) log.name = reader.string();
    else skipField(reader, tag);
  }
  const nameAttribute = log.attributes['event.name'];
  if (typeof nameAttribute === 'string') log.name ||= nameAttribute;
  log.timeNs ||= observedNs;
  return log;
}

function readTime(reader: BufferReader): bigint {
  reader.skip(8);
  return reader.buf.readBigUInt64LE(reader.pos - 8);
}

function readPairs(reader: BufferReader, end: number, pairTag: number, depth: number): Record<string, AttributeValue> {
  const pairs: Record<string, AttributeValue> = {};
  while (hasField(reader, end)) {
    const tag = reader.tag();
    if (tag === pairTag) readPair(reader, pairs, depth);
    else skipField(reader, tag);
  }
  return pairs;
}

function readPair(reader: BufferReader, into: Attributes, depth: number): void {
  let key = '';
  let value: AttributeValue | Rope = null;
  for (const end = fieldEnd(reader); hasField(reader, end); ) {
    const tag = reader.tag();
    if (tag === PairTag.key) key = readKey(reader);
    else if (tag === PairTag.value) value = readValue(reader, depth);
    else skipField(reader, tag);
  }
  // A prompt that is read must not stay behind as a copy of all that it repeats.
  if (value instanceof Rope) define(into, key, { get: value.toString, set: (next) => define(into, key, plain(next)) });
  // Assigning to this key would replace the object's prototype.
  else if (key === '__proto__') define(into, key, plain(value));
  else into[key] = value;
}

function define(into: Attributes, key: string, property: PropertyDescriptor): void {
  Object.defineProperty(into, key, { ...property, enumerable: true, configurable: true });
}

function plain(value: unknown): PropertyDescriptor {
  return { value, writable: true };
}

function joined(value: AttributeValue | Rope): AttributeValue {
  return value instanceof Rope ? value.toString() : value;
}

function readText(reader: BufferReader): string | Rope {
  if (!reader.texts) return reader.string();
  const bytes = reader.bytes() as Buffer;
  return bytes.length < SHORTEST_MATCH ? bytes.toString() : reader.texts.text(bytes);
}

function readBase64(reader: BufferReader): string {
  const bytes = reader.bytes() as Buffer;
  return reader.texts?.base64(bytes) ?? bytes.toString('base64');
}

function readValue(reader: BufferReader, depth: number): AttributeValue | Rope {
  if (depth > MAX_VALUE_DEPTH) throw new RangeError(`a value is nested more than ${MAX_VALUE_DEPTH} deep`);
  let value: AttributeValue | Rope = null;
  for (const end = fieldEnd(reader); hasField(reader, end); ) {
    const tag = reader.tag();
    if (tag === ValueTag.string) value = readText(reader);
    else if (tag === ValueTag.int) value = readInteger(reader);
    else if (tag === ValueTag.double) value = reader.double();
    else if (tag === ValueTag.bool) value = reader.bool();
    else if (tag === ValueTag.array) value = readArray(reader, depth + 1);
    else if (tag === ValueTag.map) value = readPairs(reader, fieldEnd(reader), ValueTag.element, depth + 1);
    else if (tag === ValueTag.bytes) value = readBase64(reader);
    else skipField(reader, tag);
  }
  return value;
}

/** Integers that a number cannot hold, such as 64-bit user ids, become text rather than a nearby number. */
function readInteger(reader: BufferReader): number | string {
  const { buf, pos } = reader;
  // Most are counts of one or two bytes, which need no 64-bit arithmetic.
  if (((buf[pos] ?? 0x80) & (buf[pos + 1] ?? 0x80)) < 0x80) return reader.uint32();
  const long = reader.int64();
  const value = long.high * 2 ** 32 + (long.low >>> 0);
  return Number.isSafeInteger(value) ? value : String(long);
}

function readArray(reader: BufferReader, depth: number): AttributeValue[] {
  const end = fieldEnd(reader);
  const { buf, pos, texts } = reader;
  if (!texts || depth > 1 || end - pos < WORTH_A_DICTIONARY) return readElements(reader, end, depth);
  return texts.list(buf.subarray(pos, end), (from) => {
    reader.pos = pos + from;
    return readElements(reader, end, depth);
  });
}

function readElements(reader: BufferReader, end: number, depth: number): AttributeValue[] {
  const values: AttributeValue[] = [];
  while (hasField(reader, end)) {
    const tag = reader.tag();
    if (tag === ValueTag.element) values.push(joined(readValue(reader, depth)));
    else skipField(reader, tag);
  }
  return values;
}
