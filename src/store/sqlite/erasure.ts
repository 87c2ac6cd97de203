// Erasing reads every run's row, since an index of owners would slow each write for the sake of a rare call.
import { grouped } from '../../core/grouped.js';
import { erasedRun, erasedScores } from '../../core/remains.js';
import { parseRun, stringifyRun } from '../../core/run-json.js';
import type { Ownership } from '../store.js';
import { rewriteParcels } from './outbox.js';
import { RollupBatch } from './rollups.js';
import { contentOf, putContent, type RunRow, RunRows } from './run-rows.js';
import { SessionRows } from './session-rows.js';
import type { Sql } from './statements.js';
import { TABLES, VerdictRows } from './verdict-rows.js';

const OWNERS = 'session_id AS sessionId, user_id AS userId, tenant, arrived_at AS arrivedAt';
const DISOWN = 'SET session_id = NULL, user_id = NULL, tenant = NULL';

/** `seq` is null where only a notice has come, or a session's verdict that read it. */
type Owned = Ownership & { seq: number | null };

export function* ownersIn(sql: Sql): Generator<Owned> {
  const further = grouped(
    sql<Owned>(
      `SELECT NULL AS seq, run_id AS id, substr(run_id, 1, 32) AS traceId, arrived_at AS startedAt, ${OWNERS}
       FROM further_owners`,
    ).all(),
    ({ id }) => id,
  );
  const runs = sql<Owned>(`SELECT seq, id, substr(id, 1, 32) AS traceId, started_at AS startedAt, ${OWNERS} FROM runs`);
  for (const run of runs.iterate()) {
    yield run;
    for (const { sessionId, userId, tenant } of further.get(run.id) ?? []) {
      yield {
        ...run,
        sessionId: sessionId ?? run.sessionId,
        userId: userId ?? run.userId,
        tenant: tenant ?? run.tenant,
      };
    }
    further.delete(run.id);
  }
  for (const notices of further.values()) yield* notices;
  yield* sql<Owned>(
    `SELECT DISTINCT NULL AS seq, run_id AS id, substr(run_id, 1, 32) AS traceId, 0 AS startedAt, NULL AS sessionId,
       NULL AS userId, NULL AS tenant, 0 AS arrivedAt
     FROM session_runs WHERE NOT erased AND run_id NOT IN (SELECT id FROM runs)`,
  ).iterate();
}

/** Whether it still had its content. */
export function eraseRun(sql: Sql, { seq, id }: Pick<RunRow, 'id'> & { seq: number | null }): boolean {
  sql(`UPDATE further_owners ${DISOWN} WHERE run_id = ?`).run(id);
  new SessionRows(sql).eraseRun(id);
  if (seq === null) return false;
  sql(`UPDATE runs ${DISOWN}, erased = 1 WHERE seq = ?`).run(seq);
  for (const table of TABLES) sql(`UPDATE ${table} SET reason = NULL, author = NULL WHERE run = ?`).run(seq);
  rewriteParcels(sql, seq, erasedScores);
  const json = contentOf(sql, seq);
  if (json === undefined) return false;
  const run = parseRun(json);
  putContent(sql, seq, stringifyRun(erasedRun(run)));
  return !run.erased;
}

/** Dimensions may name a person, so the rollups forget a run's. */
function dropDimensions(sql: Sql, rollups: RollupBatch, seq: number): void {
  const runs = new RunRows(sql);
  const old = runs.at(seq);
  if (old.dimensions === null) return;
  const row = rollups.labelled({ ...old, dimensions: null });
  runs.update(row);
  for (const [each, sign] of [
    [old, -1],
    [row, 1],
  ] as const)
    rollups.countWhole(each, new VerdictRows(sql).of(seq), sign);
}

export function eraseRuns(sql: Sql, isErased: (run: Ownership) => boolean): number {
  const picked: Owned[] = [];
  for (const run of ownersIn(sql)) if (isErased(run)) picked.push(run);
  const rollups = new RollupBatch(sql);
  for (const { seq } of picked) if (seq !== null) dropDimensions(sql, rollups, seq);
  rollups.write();
  return picked.filter((run) => eraseRun(sql, run)).length;
}
