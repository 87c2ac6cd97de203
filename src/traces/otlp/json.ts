import protobuf, { type Writer } from 'protobufjs/minimal.js';
import { asBuffer } from '../../core/bytes.js';
import { WORTH_A_DICTIONARY } from '../../core/delta/dictionary.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { SpanKind, StatusCode } from '../../core/span.js';
import { isFields } from '../dialects/content/values.js';
import { type Skeleton, withoutLongTexts } from './json-texts.js';
import { messageType } from './schema.js';
import type { Signal } from './wire.js';

type JsonObject = Record<string, unknown>;

const PATHS = {
  traces: ['resourceSpans', 'scopeSpans', 'spans'],
  logs: ['resourceLogs', 'scopeLogs', 'logRecords'],
} as const;

const ID_FIELDS = ['traceId', 'spanId', 'parentSpanId'];
const HEX_ID = /^(?:[0-9a-f]{16}){1,2}$/i;
const BASE64_ID = /^(?:[\w+/-]{11}=?|[\w+/-]{22}(?:==)?)$/;
/** One byte, so that whoever checks ids next finds the wrong length. */
const MALFORMED_ID = Buffer.of(0);

/** The closing quote of a key has no backslash before it, so JSON inside a string does not match. */
const LONG_INTEGER = /((?:Nano|_nano|intValue|int_value)"\s*:\s*)(-?\d{16,})(?=\s*[,}])/g;

const [FREE_CONTAINERS, MIN_CONTAINER_BYTES] = [2_000_000, 12];
/** V8 ends the process, rather than throw, on a list of about twice this length. */
const MAX_COMMAS = 50_000_000;
const [QUOTE, COMMA, OPEN_LIST, BACKSLASH, OPEN_OBJECT] = [34, 44, 91, 92, 123];

/** `JSON.parse`, except that times and integers written as bare 64-bit numbers keep every digit. */
export function parseOtlpJson(bytes: Uint8Array): unknown {
  if (hasTooManyValues(bytes)) {
    const message =
      'This JSON holds millions of empty, tiny or nested values. Send or export less at a time, or protobuf.';
    throw new AaaError('not_otlp', { message });
  }
  return JSON.parse(new TextDecoder().decode(bytes).replace(LONG_INTEGER, '$1"$2"'));
}

/** Converts a parsed OTLP/JSON request, so that one set of readers serves both encodings. Rewrites its ids in place. */
export function jsonToProtobuf(signal: Signal, request: unknown, writer?: Writer): Uint8Array {
  try {
    if (!isFields(request)) throw new TypeError(`expected an object with "${PATHS[signal][0]}"`);
    for (const item of itemsOf(signal, request)) {
      convertIds(item, idBytes);
      if (signal === 'traces') convertEnums(item);
    }
    const type = messageType(signal);
    return type.encode(type.fromObject(request), writer).finish(writer !== undefined);
  } catch (cause) {
    throw new AaaError('not_otlp', { message: `This is not OTLP JSON: ${messageOf(cause)}.`, cause });
  }
}

/** Whether it has more values than telemetry can. An object or a list takes fifty bytes or more once parsed. */
function hasTooManyValues(body: Uint8Array): boolean {
  let [containers, commas] = [FREE_CONTAINERS + body.length / MIN_CONTAINER_BYTES, MAX_COMMAS];
  if (body.length <= containers) return false;
  for (let at = 0, inString = false; at < body.length; at++) {
    const byte = body[at];
    if (byte === QUOTE) inString = !inString;
    else if (byte === BACKSLASH) at++;
    else if (inString) continue;
    else if (byte === COMMA ? --commas < 0 : (byte === OPEN_LIST || byte === OPEN_OBJECT) && --containers < 0)
      return true;
  }
  return false;
}

/** The protobuf form of a request body in OTLP/JSON. */
export function jsonBytesToProtobuf(signal: Signal, body: Uint8Array): Uint8Array {
  const skeleton = body.length < WORTH_A_DICTIONARY ? null : withoutLongTexts(asBuffer(body));
  let request: unknown;
  try {
    request = parseOtlpJson(skeleton?.json ?? body);
  } catch (cause) {
    if (cause instanceof AaaError) throw cause;
    throw new AaaError('not_otlp', { message: `This is not JSON: ${syntaxFaultIn(body) ?? messageOf(cause)}.`, cause });
  }
  return jsonToProtobuf(signal, request, skeleton ? writerFor(skeleton, body.length) : undefined);
}

/** With a position that is of the body as it was sent. */
function syntaxFaultIn(body: Uint8Array): string | undefined {
  try {
    parseOtlpJson(body);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** It writes each long text in the place of its stand-in. A string and bytes look the same on the wire. */
function writerFor({ bytesOf }: Skeleton, size: number): Writer {
  const writer = protobuf.Writer.create();
  const writeString = writer.string;
  writer.buf = Buffer.allocUnsafe(size);
  writer.string = (text) => {
    const bytes = bytesOf(text);
    return bytes ? writer.bytes(bytes) : writeString.call(writer, text);
  };
  return writer;
}

export function protobufToJson(signal: Signal, request: Uint8Array): JsonObject {
  const type = messageType(signal);
  const json = type.toObject(type.decode(request), { longs: String, bytes: String, json: true });
  for (const item of itemsOf(signal, json)) convertIds(item, (base64) => Buffer.from(base64, 'base64').toString('hex'));
  return json;
}

/** OTLP asks for hex. Generic protobuf printers write base64, whose lengths cannot be mistaken for it. */
function idBytes(id: string): Buffer {
  if (HEX_ID.test(id)) return Buffer.from(id, 'hex');
  return BASE64_ID.test(id) ? Buffer.from(id, 'base64') : MALFORMED_ID;
}

/** protobufjs reads an enum it does not know as 0, which would turn a failed span into one that succeeded. */
function convertEnums(span: JsonObject): void {
  if (typeof span.kind === 'string') span.kind = enumValue(span.kind, SpanKind) ?? SpanKind.unspecified;
  const { status } = span;
  if (!isFields(status) || typeof status.code !== 'string') return;
  status.code = enumValue(status.code || 'unset', StatusCode);
  if (status.code === undefined) throw new TypeError('a status code is not one of 0 (unset), 1 (ok) and 2 (error)');
}

/** Of "2", "STATUS_CODE_ERROR" or "Error". */
function enumValue(text: string, values: Record<string, number>): number | undefined {
  const name = text.slice(text.lastIndexOf('_') + 1).toLowerCase();
  return Object.entries(values).find(([key, value]) => key === name || String(value) === name)?.[1];
}

function itemsOf(signal: Signal, request: JsonObject): JsonObject[] {
  let items = [request];
  for (const key of PATHS[signal]) items = items.flatMap((parent) => objectsAt(parent, key));
  return items;
}

function convertIds(item: JsonObject, convert: (id: string) => unknown): void {
  for (const holder of [item, ...objectsAt(item, 'links')]) {
    for (const field of ID_FIELDS) if (holder[field]) holder[field] = convert(String(holder[field]));
  }
}

function objectsAt(parent: JsonObject, key: string): JsonObject[] {
  const value = parent[key];
  return Array.isArray(value) ? value.filter(isFields) : [];
}
