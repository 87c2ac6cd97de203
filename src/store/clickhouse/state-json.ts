// What the store reads back of a run. As lists it is much smaller than as objects, and quicker to write and read.
import type { RunState } from '../rows.js';
import type { VerdictRow } from '../verdicts.js';

export interface State {
  row: RunState;
  /** Where its content is, and how large. */
  contentAt: number;
  bytes: number;
  /** The verdicts that nothing has replaced, and the others. */
  latest: VerdictRow[];
  replaced: VerdictRow[];
}

/** Only the JSON of a run that holds a session's verdict has this. */
export const OF_A_SESSION = '"sessionKey":';

/** The fields that most verdicts lack follow by name, so a new one needs no change here. */
const LISTED = new Set(
  'group name version status value passed reason code subject source category revision chance scoredAt'.split(' '),
);

function listOf(verdict: VerdictRow): unknown[] {
  // biome-ignore format: the order of the list
  const list: unknown[] = [verdict.group, verdict.name, verdict.version, verdict.status, verdict.value, verdict.passed,
    verdict.reason, verdict.code, verdict.subject, verdict.source, verdict.category, verdict.revision, verdict.chance,
    verdict.scoredAt];
  let rest: Record<string, unknown> | undefined;
  for (const key in verdict) {
    const value = verdict[key as keyof VerdictRow];
    if (value === undefined || LISTED.has(key)) continue;
    rest ??= {};
    rest[key] = value;
  }
  if (rest) list.push(rest);
  return list;
}

function verdictOf(list: unknown[]): VerdictRow {
  // biome-ignore format: the order of the list
  const [group, name, version, status, value, passed, reason, code, subject, source, category, revision, chance, scoredAt,
    rest] = list;
  // biome-ignore format: the same
  return Object.assign({ group, name, version, status, value, passed, reason, code, subject, source, category, revision,
    chance, scoredAt }, rest) as VerdictRow;
}

export function stringifyState({ row, contentAt, bytes, latest, replaced }: State): string {
  // biome-ignore format: the order of the list
  return JSON.stringify([row.id, row.startedAt, row.agent, row.service, row.version, row.outcome, row.sessionId,
    row.userId, row.tenant, row.revision, row.withdrawn, row.contentRevision, row.erased, row.arrivedAt, row.lateAt,
    row.model, row.dimensions, row.sessionKey, contentAt, bytes, latest.map(listOf), replaced.map(listOf)]);
}

export function parseState(json: string): State {
  // biome-ignore format: the order of the list
  const [id, startedAt, agent, service, version, outcome, sessionId, userId, tenant, revision, withdrawn, contentRevision,
    erased, arrivedAt, lateAt, model, dimensions, sessionKey, contentAt, bytes, latest, replaced] = JSON.parse(json);
  // biome-ignore format: the same
  const row: RunState = { id, startedAt, agent, service, version, outcome, sessionId, userId, tenant, revision, withdrawn,
    contentRevision, erased, arrivedAt, lateAt, model, dimensions, sessionKey };
  return { row, contentAt, bytes, latest: latest.map(verdictOf), replaced: replaced.map(verdictOf) };
}
