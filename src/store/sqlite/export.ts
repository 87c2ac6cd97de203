// Reads a store as the additions that would fill another with the same runs, verdicts and history.
import { headerOf, type LateNotice, type RunHeader } from '../../core/run.js';
import { parseRun } from '../../core/run-json.js';
import type { ScoresRecord } from '../../core/score-record.js';
import { subjectIdOf } from '../../core/session.js';
import { dimensionsOf, ownersOf, PAGE } from '../rows.js';
import type { Additions, Arrived } from '../store.js';
import { recordOf, type VerdictRow } from '../verdicts.js';
import { contentOf, RUN_COLUMNS, type RunRow, runRowOf } from './run-rows.js';
import { SessionRows } from './session-rows.js';
import type { Sql } from './statements.js';
import { TABLES, VerdictRows } from './verdict-rows.js';

const MOST_RUNS = 2000;

export interface Exported {
  additions: Required<Pick<Additions, 'runs' | 'scores'>>;
  /** Where the next page starts, or null. */
  next: number | null;
}

/** All that is not read with a run. */
export interface Loose {
  notices: Arrived<LateNotice>[];
  /** The ids of erased runs that have no content to say so. */
  erased: string[];
  /** How many records wait in the outbox. */
  unsent: number;
}

/** That of its newest revision, of which only scores may have come. */
function headerAt(row: RunRow, content: RunHeader | undefined): RunHeader {
  const { id, startedAt, agent, service, version, outcome, revision } = row;
  const [traceId = '', spanId = ''] = id.split('-');
  const unknown = {
    environment: null,
    isEval: false,
    remoteParent: false,
    completeness: 'partial',
    endNs: '0',
  } as const;
  return {
    ...(content ?? { id, traceId, spanId, ...unknown }),
    ...{ startedAt, agent, service, version, outcome, ...ownersOf(row), dimensions: dimensionsOf(row) },
    ...{ model: row.model ?? undefined, revision, withdrawn: row.withdrawn ? true : undefined },
  };
}

function scoresOf(sql: Sql, row: RunRow, header: RunHeader): ScoresRecord[] {
  const readBy = sql<string>('SELECT run_id FROM session_runs WHERE key = ? AND read_at >= ? ORDER BY run_id').pluck();
  function ofSession(key: string, verdict?: VerdictRow): RunHeader {
    const kept = verdict && new SessionRows(sql).headerOf(key, { run: row.seq, table: 'verdicts', verdict });
    const runs = verdict ? readBy.all(key, verdict.scoredAt) : [];
    const session = { runs, extent: verdict?.extent ?? 0, lastRevision: row.contentRevision || row.revision };
    return {
      ...header,
      endNs: kept?.endNs ?? header.endNs,
      id: subjectIdOf(key),
      revision: verdict?.revision,
      withdrawn: undefined,
      session,
    };
  }
  const records = new Map<string, ScoresRecord>();
  for (const verdict of TABLES.flatMap((table) => new VerdictRows(sql).of(row.seq, table))) {
    const { sessionKey, revision, group, subject, scoredAt, chance, byAbsence } = verdict;
    const ofRun = revision === row.revision ? header : { ...header, revision, withdrawn: undefined };
    const record = recordOf(sessionKey ? ofSession(sessionKey, verdict) : ofRun, verdict);
    // A pass of format 1 does not say what it rests on, and must go on not saying.
    if (byAbsence === null) Object.assign(record.verdicts[0] ?? {}, { byAbsence });
    const key = JSON.stringify([sessionKey, revision, group, subject, scoredAt, chance, verdict.extent]);
    if (!records.get(key)?.verdicts.push(...record.verdicts)) records.set(key, record);
  }
  // Records without verdicts carry what the content does not say: a newer revision, and an erased turn's session.
  const headers = [
    ...(row.revision > row.contentRevision ? [header] : []),
    ...(row.sessionKey !== null && row.sessionId === null ? [ofSession(row.sessionKey)] : []),
  ];
  return [...records.values(), ...headers.map((run) => ({ run, group: '', chance: 1, verdicts: [] }))];
}

export function exportRuns(sql: Sql, after: number): Exported {
  const rows = sql(`SELECT ${RUN_COLUMNS} FROM runs WHERE seq > ? ORDER BY seq LIMIT ${MOST_RUNS}`).raw().all(after);
  const additions = { runs: [] as Exported['additions']['runs'][number][], scores: [] as Arrived<ScoresRecord>[] };
  let [bytes, last] = [0, after];
  for (const row of rows.map(runRowOf)) {
    const [json, { arrivedAt }] = [contentOf(sql, row.seq), row];
    const content = json === undefined ? undefined : { ...headerOf(parseRun(json)), ...ownersOf(row) };
    if (json && content) additions.runs.push({ header: content, json: Buffer.from(json), arrivedAt });
    for (const record of scoresOf(sql, row, headerAt(row, content))) additions.scores.push({ ...record, arrivedAt });
    last = row.seq;
    bytes += json?.length ?? 0;
    if (bytes > 4 * PAGE.bytes) break;
  }
  return { additions, next: rows.length === 0 ? null : last };
}

export function exportLoose(sql: Sql): Loose {
  const notices = sql<Arrived<LateNotice> & { isLate: number }>(
    `SELECT run_id AS id, substr(run_id, 1, 32) AS traceId, substr(run_id, 34) AS spanId, session_id AS sessionId,
       user_id AS userId, tenant, arrived_at AS arrivedAt, is_late AS isLate FROM further_owners ORDER BY arrived_at`,
  ).all();
  const erased = sql<string>(
    `SELECT id FROM runs WHERE erased AND content_revision = 0
     UNION SELECT run_id FROM session_runs WHERE erased AND run_id NOT IN (SELECT id FROM runs)`,
  );
  return {
    notices: notices.map(({ isLate, ...notice }) => (isLate ? notice : { ...notice, ownerOnly: true })),
    erased: erased.pluck().all(),
    unsent: sql<number>('SELECT count(*) FROM outbox').pluck().get() ?? 0,
  };
}
