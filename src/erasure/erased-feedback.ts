// Erases the scores from outside that are still on their own topic. Their figures stay, as those of verdicts do.
import { type DatedFeedback, sessionKeyIn, traceOf } from '../core/feedback.js';
import { subjectIdOf } from '../core/session.js';
import { decodeFeedback, encodeJson } from '../log/records.js';
import type { Tombstones } from './tombstones.js';

function isCovered(feedback: DatedFeedback, known: Tombstones): boolean {
  const { runId, spanId = runId?.slice(33), sessionId = null, tenant = null, author = null, at } = feedback;
  if (known.hasOwner('user', author, at) || known.hasOwner('tenant', tenant, at)) return true;
  const traceId = traceOf(feedback);
  if (traceId) return known.hasTrace(traceId) && !(spanId && known.isSpared(traceId, spanId));
  return known.hasOwner('session', sessionId) || known.hasSessionKey(sessionKeyIn(feedback) ?? '');
}

/** The record's own value if it is nobody's who was erased. Throws if it cannot be read. */
export function erasedFeedback(record: Uint8Array, known: Tombstones): Uint8Array {
  const feedback = decodeFeedback(record);
  if (!isCovered(feedback, known)) return record;
  const { runId, traceId, spanId, name, group, source, at } = feedback;
  const { value, passed, category, instead, key, storedKey, renews, problem } = feedback;
  const session = sessionKeyIn(feedback);
  return encodeJson({
    ...{ runId: session ? subjectIdOf(session) : runId, traceId, spanId, name, group, source, at },
    ...{ value, passed, category, instead, key, storedKey, renews, problem },
  } satisfies DatedFeedback);
}
