// How a verdict replaces another in Langfuse. It merges all events of one score id in the order of their timestamps,
// and keeps a row for each id, name and date. So a replacement has the same id, and a slightly later time.
import { hash } from 'node:crypto';
import { isWeakSkip, type ScoreRecord } from '../../core/score-record.js';
import { DAY_MS } from '../../core/time.js';
import { WITHDRAWN } from '../../core/verdict.js';
import type { HeldScore, ScoreEvent } from '../../traces/backends/langfuse-client.js';
import { takesBack } from '../score-spans.js';

const VALID_ENVIRONMENT = /^(?!langfuse)[a-z0-9_-]{1,40}$/;
/** The re-scores of one revision lie a millisecond apart, before the next revision. */
const REVISION_MS = 1000;

const hashOf = (...parts: unknown[]): string => hash('sha256', parts.join('\0')).slice(0, 32);

/** A metric that turns from code into a judge still gives the same score. */
function origin(source: unknown, key: unknown): unknown[] {
  return [source === 'judge' ? 'code' : (source ?? 'code'), ...(key ? [key] : [])];
}

/** The same for all verdicts that replace each other. */
export function slotOf({ traceId, spanId, subject, group, name, source, key, step, run }: ScoreRecord): string {
  // A session's last run changes as it goes on, and the calls that have no span share their run's.
  const place = subject === 'session' ? [run.id] : [traceId, step ?? spanId];
  return hashOf(...place, subject, group, name, ...origin(source, key));
}

/** Null for a score that is not ours. */
export function slotOfHeld({ id, subject: on, name, metadata }: HeldScore): string | null {
  if (metadata?.metricVersion === undefined) return null;
  // Release 0.1.0 made its ids in another way, but scored only runs.
  if ((metadata.subject ?? 'run') !== 'run') return id;
  return hashOf(on?.traceId, on?.id, 'run', metadata.group, name, ...origin(metadata.source, metadata.key));
}

/** Of two verdicts, the one with the higher rank is current. */
export interface Rank {
  revision: number;
  scoredAt: number;
}

export const byRank = (a: Rank, b: Rank): number => a.revision - b.revision || a.scoredAt - b.scoredAt;

export function rankOf(score: ScoreRecord): Rank {
  return { revision: score.revision, scoredAt: isWeakSkip(score) ? -1 : (score.scoredAt ?? 0) };
}

/** Release 0.1.0 noted neither. */
export function rankOfHeld({ metadata }: HeldScore): Rank {
  return { revision: Number(metadata?.revision ?? 1), scoredAt: Number(metadata?.scoredAt ?? 0) };
}

function eventTimeOf({ metadata, timestamp }: HeldScore): number {
  return Number(metadata?.eventTime ?? Date.parse(timestamp));
}

/** The verdict alone gives the order, since Langfuse lists a score only some seconds after it took it. */
function timeOf(score: ScoreRecord, held: HeldScore | undefined): number {
  const { run, revision, replaces = 0 } = score;
  const firstEnd = Number(BigInt(run.firstEndNs ?? run.endNs) / 1_000_000n);
  const own = firstEnd + (revision - 1) * REVISION_MS + (isWeakSkip(score) ? -1 : Math.min(replaces, REVISION_MS - 2));
  if (!held) return own;
  const isSameDate = Math.floor(own / DAY_MS) === Math.floor(Date.parse(held.timestamp) / DAY_MS);
  return Math.max(eventTimeOf(held) + 1, isSameDate && !score.unrecorded ? own : 0);
}

/**
 * A verdict without a number overwrites the score with a category, which no average counts. Deleting would not do:
 * Langfuse Cloud allows few deletions a day, and one can overtake the score, or hit the verdict that follows.
 */
function typedValue({ status, value, category, code }: ScoreRecord): { value: number | string; dataType: string } {
  // Pass and fail are numbers too, or Langfuse would chart one name as two scores.
  if (status === 'scored' && value !== null) return { value, dataType: 'NUMERIC' };
  return { value: category ?? (code === WITHDRAWN ? WITHDRAWN : status), dataType: 'CATEGORICAL' };
}

/** The event that makes this verdict the score, in place of the one that Langfuse holds. Null if there is none to send. */
export function eventOf(score: ScoreRecord, held?: HeldScore): ScoreEvent | null {
  const { traceId, spanId, name, passed, reason, group, version, chance, subject, source, category, run, sessionId } =
    score;
  const rank = rankOf(score);
  // A file or a backend has the whole trace, so its run is as new as any revision.
  if (held && score.unrecorded) rank.revision = rankOfHeld(held).revision;
  if (held ? byRank(rank, rankOfHeld(held)) < 0 : score.status !== 'scored' && !takesBack(score)) return null;

  const id = held?.id ?? slotOf(score);
  const eventTime = timeOf(score, held);
  const environment = run.environment?.toLowerCase() ?? '';
  return {
    type: 'score-create',
    // Langfuse passes over an event whose id it has just seen.
    id: hashOf(id, score.id, rank.scoredAt, eventTime),
    timestamp: new Date(eventTime).toISOString(),
    // What is left out keeps its earlier value, so null is sent.
    body: {
      id,
      ...(subject === 'session' && sessionId !== null ? { sessionId } : { traceId, observationId: spanId }),
      name,
      ...typedValue(score),
      comment: reason,
      environment: VALID_ENVIRONMENT.test(environment) ? environment : undefined,
      metadata: {
        ...{ group, metricVersion: version, passed, chance, picked: score.picked, judgeCost: score.cost ?? null },
        ...{ subject, source, category, ...rank, eventTime },
        ...(score.key && { key: score.key, author: score.author ?? null }),
      },
    },
  };
}

/** Takes a second score of one slot out of the averages, when Langfuse will not delete it. */
export function replacedEvent(held: HeldScore): ScoreEvent {
  const { id, name, subject } = held;
  const eventTime = eventTimeOf(held) + 1;
  const replaced = { value: 'replaced', dataType: 'CATEGORICAL', metadata: { passed: null, revision: 0, eventTime } };
  return {
    type: 'score-create',
    id: hashOf(id, eventTime),
    timestamp: new Date(eventTime).toISOString(),
    body: { id, name, traceId: subject?.traceId, observationId: subject?.id, ...replaced },
  };
}
