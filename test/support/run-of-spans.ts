import { roleOf } from '../../src/traces/dialects/index.js';
import { buildRun } from '../../src/traces/run/build-run.js';
import { idOf } from './spans.js';

/** The run span is named `run`. */
export function runOf(spans, rest = {}) {
  const members = spans.map((each) => ({ span: each, role: roleOf(each) }));
  const parts = { traceId: 'trace', spanId: idOf('run'), ancestors: [], completeness: 'settled', remoteParent: false };
  return buildRun({ ...parts, spans: members, ...rest });
}
