import protobuf from 'protobufjs/minimal.js';
import { writeSlice } from './split.js';
import { type BufferReader, eachScope, hasField, readHex, readMessage, SpanTag, skipField } from './wire.js';

/** Returns a function that gives a request without the spans it was shown before, of at least the last `remembered`. */
export function repeatFilter(remembered: number): (request: Uint8Array) => Uint8Array {
  let [older, newer] = [new Set<string>(), new Set<string>()];
  function isNew(ids: string): boolean {
    if (newer.has(ids) || older.has(ids)) return false;
    if (newer.size >= remembered) [older, newer] = [newer, new Set()];
    newer.add(ids);
    return true;
  }

  return (request) =>
    readMessage(request, (reader) => {
      const writer = protobuf.Writer.create();
      eachScope(reader, (resource, scope) => {
        const members = scope.members.filter((member) => isNew(idsOf(reader, member)));
        if (members.length > 0) writeSlice(writer, reader.buf, { resource, scope, members });
      });
      return writer.finish(true);
    });
}

function idsOf(reader: BufferReader, { start, end }: { start: number; end: number }): string {
  let [traceId, spanId] = ['', ''];
  for (reader.pos = start; !(traceId && spanId) && hasField(reader, end); ) {
    const tag = reader.tag();
    if (tag === SpanTag.traceId) traceId = readHex(reader);
    else if (tag === SpanTag.spanId) spanId = readHex(reader);
    else skipField(reader, tag);
  }
  return traceId + spanId;
}
