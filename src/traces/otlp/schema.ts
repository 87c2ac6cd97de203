import { createRequire } from 'node:module';
import type { Root, Type } from 'protobufjs';

/** OTLP's field numbers and JSON names, for the paths that convert whole messages. */
const SCHEMA = `
syntax = "proto3";
message Value {
  oneof value {
    string stringValue = 1; bool boolValue = 2; int64 intValue = 3; double doubleValue = 4;
    List arrayValue = 5; Pairs kvlistValue = 6; bytes bytesValue = 7;
  }
}
message List { repeated Value values = 1; }
message Pairs { repeated Pair values = 1; }
message Pair { string key = 1; Value value = 2; }
message Resource { repeated Pair attributes = 1; uint32 droppedAttributesCount = 2; }
message Scope { string name = 1; string version = 2; repeated Pair attributes = 3; uint32 droppedAttributesCount = 4; }

message traces { repeated ResourceSpans resourceSpans = 1; }
message ResourceSpans { Resource resource = 1; repeated ScopeSpans scopeSpans = 2; string schemaUrl = 3; }
message ScopeSpans { Scope scope = 1; repeated Span spans = 2; string schemaUrl = 3; }
message Span {
  bytes traceId = 1; bytes spanId = 2; string traceState = 3; bytes parentSpanId = 4; string name = 5; Kind kind = 6;
  fixed64 startTimeUnixNano = 7; fixed64 endTimeUnixNano = 8; repeated Pair attributes = 9;
  uint32 droppedAttributesCount = 10; repeated Event events = 11; uint32 droppedEventsCount = 12;
  repeated Link links = 13; uint32 droppedLinksCount = 14; Status status = 15; fixed32 flags = 16;
}
enum Kind {
  SPAN_KIND_UNSPECIFIED = 0; SPAN_KIND_INTERNAL = 1; SPAN_KIND_SERVER = 2; SPAN_KIND_CLIENT = 3;
  SPAN_KIND_PRODUCER = 4; SPAN_KIND_CONSUMER = 5;
}
message Event { fixed64 timeUnixNano = 1; string name = 2; repeated Pair attributes = 3; uint32 droppedAttributesCount = 4; }
message Link {
  bytes traceId = 1; bytes spanId = 2; string traceState = 3; repeated Pair attributes = 4;
  uint32 droppedAttributesCount = 5; fixed32 flags = 6;
}
message Status { string message = 2; Code code = 3; }
enum Code { STATUS_CODE_UNSET = 0; STATUS_CODE_OK = 1; STATUS_CODE_ERROR = 2; }

message logs { repeated ResourceLogs resourceLogs = 1; }
message ResourceLogs { Resource resource = 1; repeated ScopeLogs scopeLogs = 2; string schemaUrl = 3; }
message ScopeLogs { Scope scope = 1; repeated LogRecord logRecords = 2; string schemaUrl = 3; }
message LogRecord {
  fixed64 timeUnixNano = 1; int32 severityNumber = 2; string severityText = 3; Value body = 5;
  repeated Pair attributes = 6; uint32 droppedAttributesCount = 7; fixed32 flags = 8; bytes traceId = 9;
  bytes spanId = 10; fixed64 observedTimeUnixNano = 11; string eventName = 12;
}

message tracesResponse { RejectedSpans partialSuccess = 1; }
message RejectedSpans { int64 rejectedSpans = 1; string errorMessage = 2; }
message logsResponse { RejectedLogs partialSuccess = 1; }
message RejectedLogs { int64 rejectedLogRecords = 1; string errorMessage = 2; }
message failure { int32 code = 1; string message = 2; }
`;

export type MessageName = 'traces' | 'logs' | 'tracesResponse' | 'logsResponse' | 'failure';

let root: Root | undefined;

/** Built on first use: protobuf traffic that succeeds never needs the reflection half of protobufjs. */
export function messageType(name: MessageName): Type {
  root ??= (createRequire(import.meta.url)('protobufjs') as typeof import('protobufjs')).parse(SCHEMA).root;
  return root.lookupType(name);
}
