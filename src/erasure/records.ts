// Finds and removes erased content in the records of each topic.
import { asBuffer } from '../core/bytes.js';
import { ERASED, erasedRun, erasedScores, withoutReasons } from '../core/remains.js';
import { anchorOf, type LateNotice, type Run, type RunHeader } from '../core/run.js';
import { parseRun } from '../core/run-json.js';
import { type NewRecord, Topic } from '../log/log.js';
import {
  decodeRun,
  decodeScores,
  decodeSetAside,
  decodeTelemetry,
  encodeJson,
  encodeLateNotice,
  encodeRun,
  encodeSetAside,
  isTooNew,
  lateNoticeIn,
} from '../log/records.js';
import { labelOf } from '../traces/dialects/content/values.js';
import { IDENTITY_KEYS, ownersIn } from '../traces/dialects/identity.js';
import { decodeLogs, decodeSpans } from '../traces/otlp/decode.js';
import { erasedFeedback } from './erased-feedback.js';
import { erasedTelemetry } from './erased-telemetry.js';
import { type Kind, OWNER_FIELDS, OWNER_KINDS, type Tombstones } from './tombstones.js';

/** `time` is when the log took it. */
export type TimedRecord = NewRecord & { time: number };

/** Gives `otherwise` for a record that cannot be read. One of a newer format must stop whoever meets it. */
export function unlessUnreadable<Result>(read: () => Result, otherwise: Result): Result {
  try {
    return read();
  } catch (error) {
    if (isTooNew(error)) throw error;
    return otherwise;
  }
}

/** The run that a record is about. Undefined for telemetry. */
export function headerIn(topic: string, value: Uint8Array): RunHeader | LateNotice | undefined {
  if (topic === Topic.setAside || topic === Topic.waiting) {
    const { note, original } = decodeSetAside(value);
    return headerIn(note.topic, original);
  }
  if (topic === Topic.runs) return lateNoticeIn(value) ?? decodeRun(value).header;
  return topic === Topic.scores ? anchorOf(decodeScores(value).run) : undefined;
}

/** The score from outside that a record is, or has set aside. */
function feedbackIn(topic: string, value: Uint8Array): Uint8Array | undefined {
  if (topic !== Topic.setAside) return topic === Topic.feedback ? value : undefined;
  const { note, original } = decodeSetAside(value);
  return feedbackIn(note.topic, original);
}

/** The kind of erased owner that a record names anywhere, at whatever time. Throws if the record cannot be read. */
export function erasedOwnerIn(topic: string, value: Uint8Array, tombstones: Tombstones): Kind | undefined {
  const header = headerIn(topic, value);
  if (header) return tombstones.erasedOwnerOf(header);
  if (feedbackIn(topic, value)) return undefined;
  const { kind, request } = decodeTelemetry(topic === Topic.setAside ? decodeSetAside(value).original : value);
  const spans = kind === 'traces' ? decodeSpans(request) : [];
  const events = kind === 'logs' ? decodeLogs(request) : spans.flatMap((span) => span.events);
  const sources = new Set([...spans, ...events].map(({ attributes }) => attributes));
  for (const { resource } of spans) sources.add(resource);
  for (const attributes of sources) {
    const owners = ownersIn([attributes]);
    const found = OWNER_KINDS.find((owner) => {
      const field = OWNER_FIELDS[owner];
      const ids =
        owners[field] === null ? [] : [owners[field], ...IDENTITY_KEYS[field].map((key) => labelOf(attributes[key]))];
      return ids.some((id) => tombstones.hasOwner(owner, id));
    });
    if (found) return found;
  }
  return undefined;
}

/** Whoever it belongs to, such a run must not be scored: a tool that it called may have lost its name. */
export function hasErasedSpans({ spans }: Run): boolean {
  return spans.some(({ name }) => name === ERASED);
}

function withoutContent(
  topic: string,
  record: TimedRecord,
  tombstones: Tombstones,
  onUndecided?: () => void,
): Uint8Array {
  const { key, value, time } = record;
  if (topic === Topic.setAside || topic === Topic.waiting) {
    const { note, original } = decodeSetAside(value);
    const rest = erasedValue(note.topic, { ...record, value: original }, tombstones);
    // A backend's refusal may quote what it was sent.
    return rest === original ? value : encodeSetAside({ ...note, reason: 'Erased.' }, { key, value: rest }).value;
  }
  if (topic === Topic.feedback) return erasedFeedback(value, tombstones);
  const header = headerIn(topic, value);
  if (!header) return erasedTelemetry({ traceId: key, value, time }, tombstones, onUndecided);
  const isCovered = tombstones.coversByTrace(header);
  if (topic === Topic.scores) {
    const scores = decodeScores(value);
    if (isCovered) return encodeJson(erasedScores(scores));
    return tombstones.hasTraceOfAny(scores.run.session?.runs) ? encodeJson(withoutReasons(scores)) : value;
  }
  if (lateNoticeIn(value)) {
    return isCovered ? encodeLateNotice({ ...header, sessionId: null, userId: null, tenant: null }).value : value;
  }
  const run = parseRun(decodeRun(value).json);
  return isCovered || hasErasedSpans(run) ? encodeRun(erasedRun(run)).value : value;
}

const OF_SESSION = Buffer.from('"subject":"session"');

/** A session's scores are keyed by its last trace, and may quote any other. */
export function mayBeErased(topic: string, { key, value }: NewRecord, tombstones: Tombstones): boolean {
  if (tombstones.hasTrace(key)) return true;
  const feedback = unlessUnreadable(() => feedbackIn(topic, value), undefined);
  if (feedback) return unlessUnreadable(() => erasedFeedback(feedback, tombstones) !== feedback, false);
  if ((topic !== Topic.scores && topic !== Topic.setAside) || !asBuffer(value).includes(OF_SESSION)) return false;
  const scores = (): Uint8Array => (topic === Topic.scores ? value : decodeSetAside(value).original);
  return unlessUnreadable(() => tombstones.hasTraceOfAny(decodeScores(scores()).run.session?.runs), false);
}

/** The record's own value, unless it is of an erased trace. What cannot be read is then emptied. */
export function erasedValue(
  topic: string,
  record: TimedRecord,
  tombstones: Tombstones,
  onUndecided?: () => void,
): Uint8Array {
  if (!mayBeErased(topic, record, tombstones)) return record.value;
  const value = unlessUnreadable(() => withoutContent(topic, record, tombstones, onUndecided), new Uint8Array());
  return asBuffer(value).equals(record.value) ? record.value : value;
}
