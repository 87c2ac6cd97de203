import type { Run } from '../../core/run.js';
import { buildRun } from '../run/build-run.js';
import type { Candidate } from './candidates.js';
import { withLogs } from './logs.js';
import { Mark } from './marks.js';
import type { OpenTrace } from './open-trace.js';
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
