// A score from outside, as it is given and until it has found its run.
import { hash } from 'node:crypto';
import { z } from 'zod';
import { AaaError } from './errors.js';
import { isPlainObject } from './plain-object.js';
import { excerpt } from './printable.js';
import { namedSessionKeyOf } from './session.js';
import { OUTSIDE_SOURCES, type OutsideSource } from './verdict.js';

/** In characters, but for `list`. */
export const FEEDBACK_LIMITS = { list: 10_000, name: 200, id: 1000, reason: 20_000 } as const;

/** It names a run, a trace or a session. */
export interface Target {
  /** That of a run, or `session-KEY`. */
  runId?: string;
  traceId?: string;
  /** With `traceId`, it picks the run that has this span. */
  spanId?: string;
  sessionId?: string;
  tenant?: string;
}

export interface Feedback extends Target {
  name: string;
  group: string;
  source: OutsideSource;
  value?: number;
  passed?: boolean;
  category?: string;
  /** In place of a result: it takes the earlier score back, its author passed over the run, or its evaluator failed. */
  instead?: 'withdrawn' | 'skipped' | 'error';
  reason?: string;
  author?: string;
  /** Only scores that share it replace each other. */
  key?: string;
  /** In place of `key`, on a score that moves on from a withdrawn run: the key that it had there. */
  storedKey?: string;
  /** It counts anew although it says what the last did. A label that is given again may answer a draw. */
  renews?: true;
  /** Why it can never be recorded. */
  problem?: string;
}

/** `at` is when it was received, in milliseconds since the epoch. It decides which of two scores is the later. */
export type DatedFeedback = Feedback & { at: number };

export function traceOf({ runId, traceId }: Target): string | undefined {
  return runId?.startsWith('session-') ? undefined : (runId?.slice(0, 32) ?? traceId);
}

/** Undefined for a run or a trace. A `sessionId` without a tenant may turn out to be of a session that has one. */
export function sessionKeyIn({ runId, sessionId, tenant }: Target): string | undefined {
  return sessionId === undefined ? /^session-(.*)/.exec(runId ?? '')?.[1] : namedSessionKeyOf(sessionId, tenant);
}

export function keyOf(...parts: (string | undefined)[]): string | undefined {
  if (parts.every((part) => part === undefined)) return undefined;
  return hash('sha256', JSON.stringify(parts)).slice(0, 16);
}

function text(most: number, expected = 'expected text'): z.ZodType<string> {
  const within = z.string(expected).min(1, expected).max(most, `expected at most ${most} characters`);
  return within.transform((each) => each.toWellFormed());
}

const label = text(FEEDBACK_LIMITS.name).refine((each) => /^\P{Cc}+$/u.test(each), 'expected text on one line');
const id = z.preprocess((each) => (Number.isSafeInteger(each) ? String(each) : each), text(FEEDBACK_LIMITS.id));
const hex = (form: RegExp, expected: string): z.ZodType<string> =>
  z.string(expected).toLowerCase().regex(form, expected);
const SHARE = 'expected a number from 0 to 1. For another scale, such as 1 to 5 stars, send (stars - 1) / 4';
const flag = z.boolean('expected true or false').optional();

const fields = z.object({
  runId: hex(
    /^(?:[\da-f]{32}-[\da-f]{16}|session-[\da-f]{32})$/,
    'expected a trace id of 32 hex digits, a hyphen and a span id of 16. A trace id alone goes in "traceId"',
  ).optional(),
  traceId: hex(/^(?!0{32})[\da-f]{32}$/, 'expected 32 hex digits, not all zeros').optional(),
  sessionId: id.optional(),
  tenant: id.optional(),
  name: label,
  group: label.optional(),
  source: z.enum(OUTSIDE_SOURCES, 'expected "user", "external" or "reviewer". Only metrics give "code" and "judge"'),
  value: z.number(SHARE).min(0, SHARE).max(1, SHARE).optional(),
  passed: flag,
  category: label.optional(),
  withdrawn: flag,
  skipped: flag,
  reason: text(FEEDBACK_LIMITS.reason).optional(),
  author: id.optional(),
  id: id.optional(),
});

const FEEDBACK_FIELDS: readonly string[] = Object.keys(fields.shape);

/** A form that was left blank sends these as empty text. */
const MAY_BE_BLANK = ['reason', 'author', 'tenant'];

function conflictIn(given: z.output<typeof fields>): string | undefined {
  const { runId, traceId, sessionId, tenant, value, passed, category, withdrawn, skipped } = given;
  if ((runId ?? traceId ?? sessionId) === undefined) return 'give "runId", "traceId" or "sessionId"';
  if ((runId ?? traceId) !== undefined && sessionId !== undefined)
    return 'sessionId: a score is about a session or about a run, so leave out this or the other id';
  if (runId && traceId && !runId.startsWith(traceId)) return 'traceId: this is not the trace of "runId"';
  if (tenant !== undefined && sessionId === undefined) return 'tenant: this goes only with "sessionId"';
  const results = [(value ?? passed ?? category) !== undefined, withdrawn, skipped].filter(Boolean).length;
  if (results === 0) return 'give "value", "passed" or "category"';
  return results > 1 ? 'give only one of a result, "withdrawn" and "skipped"' : undefined;
}

/** Checks one score as users write it. `place` opens the message of a refusal. */
export function feedbackOf(given: unknown, place: string): Feedback {
  const refuse = (problem: string): never => {
    throw new AaaError('invalid_score', { message: `${place}: ${problem}.` });
  };
  if (!isPlainObject(given)) return refuse('expected an object');
  const present = Object.entries(given).filter(
    ([field, value]) => value !== null && !(value === '' && MAY_BE_BLANK.includes(field)),
  );
  const [stray] = present.find(([field]) => !FEEDBACK_FIELDS.includes(field)) ?? [];
  if (stray !== undefined) refuse(`there is no field "${excerpt(stray, 50)}". Use ${FEEDBACK_FIELDS.join(', ')}`);
  const { data, error } = fields.safeParse(Object.fromEntries(present));
  if (!data) return refuse(error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
  const conflict = conflictIn(data);
  if (conflict) refuse(conflict);
  const { withdrawn, skipped, id: own, group = data.source, ...rest } = data;
  const instead = withdrawn ? 'withdrawn' : skipped ? 'skipped' : undefined;
  const renews = (data.source === 'reviewer' && own === undefined) || undefined;
  return { ...rest, group, instead, renews, key: keyOf(own, data.author) };
}

/** One score or a list. If any is wrong, none is taken. */
export function feedbackListOf(body: unknown): Feedback[] {
  if (!Array.isArray(body)) return [feedbackOf(body, 'The score')];
  if (body.length <= FEEDBACK_LIMITS.list) return body.map((each, at) => feedbackOf(each, `The score at index ${at}`));
  const message = `The list has ${body.length} scores. Send at most ${FEEDBACK_LIMITS.list} in one request.`;
  throw new AaaError('too_large', { message });
}
