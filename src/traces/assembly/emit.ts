import type { Run } from '../../core/run.js';
import type { LogEvent, Span } from '../../core/span.js';
import { buildRun } from '../run/build-run.js';
import type { Candidate } from './candidates.js';
import { Mark } from './marks.js';
import type { LogChunk, OpenTrace } from './open-trace.js';
import { subtree } from './tree.js';

/** Builds a candidate's run, and marks its spans so that they never make another. */
export function emit(trace: OpenTrace, candidate: Candidate): Run {
  const { spanId, members, ancestors, completeness, remoteParent, calls } = candidate;
  if (calls) {
    for (const { span } of members) trace.mark(span.spanId, Mark.aboveCalls);
    for (const { span } of calls.flatMap((call) => subtree(trace, call))) trace.mark(span.spanId, Mark.member);
    if (!trace.nodes.has(spanId)) trace.mark(spanId, Mark.absentRun);
  } else {
    for (const { span } of members) trace.mark(span.spanId, Mark.member);
    trace.mark(spanId, Mark.run);
  }
  const spans =
    trace.logs.size === 0
      ? members
      : members.map(({ span, role }) => ({ span: withLogs(span, trace.logs.get(span.spanId)), role }));
  return buildRun({
    traceId: trace.id,
    spanId,
    spans,
    ancestors: ancestors.map(({ span }) => span),
    completeness,
    remoteParent,
  });
}

export function withLogs(span: Span, chunks: readonly Pick<LogChunk, 'events'>[] | undefined): Span {
  if (!chunks) return span;
  const logs = chunks.length === 1 ? chunks.flatMap(({ events }) => events) : withoutResent(chunks);
  return { ...span, events: span.events.concat(logs.sort((a, b) => Number(a.timeNs - b.timeNs))) };
}

/**
 * Log records have no id, and a conversation can repeat a message within one millisecond. So equal records in one
 * chunk all count, while a later chunk adds only what it has more of. Larger chunks go first: they fix more of the order.
 */
function withoutResent(chunks: readonly Pick<LogChunk, 'events'>[]): LogEvent[] {
  const kept: LogEvent[] = [];
  const keptCounts = new Map<string, number>();
  for (const { events } of chunks.toSorted((a, b) => b.events.length - a.events.length)) {
    const counts = new Map<string, number>();
    for (const event of events) {
      const key = JSON.stringify([event.name, String(event.timeNs), event.attributes, event.body]);
      const count = (counts.get(key) ?? 0) + 1;
      counts.set(key, count);
      if (count <= (keptCounts.get(key) ?? 0)) continue;
      keptCounts.set(key, count);
      kept.push(event);
    }
  }
  return kept;
}
