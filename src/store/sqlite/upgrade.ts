// Brings store.db from format 1 to format 2. The runs' contents stay as they are.
import type { RunHeader } from '../../core/run.js';
import type { ScoresRecord } from '../../core/score-record.js';
import type { Connection } from '../../log/database.js';
import type { VerdictRow } from '../verdicts.js';
import { RunRows } from './run-rows.js';
import { CONTENTS_TABLE, tablesIn } from './schema.js';
import { type Sql, statementsOf } from './statements.js';
import { verdictRowOf } from './verdict-rows.js';
import { newRow, Writer } from './writer.js';

const PAGE_ROWS = 2000;
const COPIED = ['runs', 'verdicts', 'outbox'] as const;
type OldTables = Record<(typeof COPIED)[number], string>;

type OldRun = RunHeader & { seq: number; isErased: number };

function hasTable(database: Connection, name: string): boolean {
  return database.prepare('SELECT 1 FROM main.sqlite_schema WHERE name = ?').get(name) !== undefined;
}

/** Call it in a transaction, so that one that is killed leaves format 1. */
export function createOrUpgrade(database: Connection): void {
  if (!hasTable(database, 'runs')) return void database.exec(CONTENTS_TABLE + tablesIn('main'));
  const indexes = "SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL";
  for (const name of database.prepare<[], string>(indexes).pluck().all()) database.exec(`DROP INDEX "${name}"`);
  for (const table of COPIED) database.exec(`ALTER TABLE ${table} RENAME TO old_${table}`);
  database.exec(`DROP TABLE run_rollups; DROP TABLE verdict_rollups; ${tablesIn('main')}`);
  copy(database, { runs: 'old_runs', verdicts: 'old_verdicts', outbox: 'old_outbox' });
  for (const table of COPIED) database.exec(`DROP TABLE old_${table}`);
  database.exec('DROP TABLE IF EXISTS lower_is_better');
}

/**
 * For a reader, which must leave the file to the old server that may still be writing it. Temporary tables hide those of
 * the same name, and go with the connection.
 */
export function upgradeInPrivate(database: Connection): void {
  database.transaction(() => {
    if (database.pragma('user_version', { simple: true }) !== 1) return;
    database.exec(tablesIn('temp'));
    copy(database, { runs: 'main.runs', verdicts: 'main.verdicts', outbox: 'main.outbox' });
  })();
}

function copy(database: Connection, old: OldTables): void {
  const sql = statementsOf(database);
  const verdictsOf = verdictReader(database, sql, old);
  const now = Date.now();
  let lastArrival = Number.NEGATIVE_INFINITY;

  for (const page of pagesOfRuns(sql, old)) {
    const writer = new Writer(sql);
    for (const run of page) {
      const verdicts = verdictsOf(run);
      // Format 1 kept no time of arrival. A first verdict's is close, and `seq` gives the order.
      const arrivedAt = verdicts[0]?.scoredAt ?? Math.min(now, Math.max(run.startedAt, lastArrival));
      if (verdicts[0]) lastArrival = arrivedAt;
      const row = writer.insert(
        Object.assign(newRow(run, arrivedAt, run.seq ? 1 : 0), { seq: run.seq, erased: run.isErased }),
      );
      for (const verdict of verdicts) writer.addVerdict(row, verdict);
    }
    writer.finish();
  }
  new RunRows(sql).indexAllIds();
  copyOutbox(sql, old);
}

/** Returns a function that gives a run's verdicts, the first first. */
function verdictReader(database: Connection, sql: Sql, old: OldTables): (run: OldRun) => VerdictRow[] {
  const isLowerBetter = hasTable(database, 'lower_is_better')
    ? 'value NOTNULL AND (group_name, name, version) IN (SELECT * FROM lower_is_better)'
    : '0';
  // The columns of format 2. Only a judge's verdict had a cost, and none said whether it rested on absence.
  const select = sql(
    `SELECT NULL, 'run', '', group_name, name, '', iif(cost ISNULL, 'code', 'judge'), 1, scored_at, version, status, code, value,
       passed, NULL, reason, cost, NULL, chance, iif(cost ISNULL, NULL, 0), ${isLowerBetter}, NULL, NULL, NULL, 0, NULL, 0
     FROM ${old.verdicts} WHERE run_started_at = ? AND run_id = ?`,
  ).raw();
  return ({ startedAt, id }) =>
    select
      .all(startedAt, id)
      .map(verdictRowOf)
      .sort((a, b) => a.scoredAt - b.scoredAt);
}

/** Last come the runs of which only verdicts have arrived, with a `seq` of 0. */
function* pagesOfRuns(sql: Sql, old: OldTables): Generator<OldRun[]> {
  // An erased run names no owner, so most contents need not be read, and few of the rest parsed.
  const runs = sql<OldRun>(
    `SELECT seq, id, started_at AS startedAt, agent, service, version, outcome, session_id AS sessionId,
       user_id AS userId, tenant, coalesce((SELECT CASE WHEN instr(json, CAST('"erased":true' AS BLOB))
         THEN CAST(json AS TEXT) ->> 'erased' END FROM run_contents AS contents
         WHERE contents.seq = old.seq AND coalesce(session_id, user_id, tenant) IS NULL), 0) AS isErased
     FROM ${old.runs} AS old WHERE seq > ? ORDER BY seq LIMIT ${PAGE_ROWS}`,
  );
  for (let page = runs.all(0); page.length > 0; page = runs.all(page.at(-1)?.seq)) yield page;
  yield sql<OldRun>(
    `SELECT DISTINCT 0 AS seq, run_id AS id, run_started_at AS startedAt, NULL AS agent, NULL AS service, NULL AS version,
       NULL AS outcome, NULL AS sessionId, NULL AS userId, NULL AS tenant, 0 AS isErased FROM ${old.verdicts}
     WHERE NOT EXISTS (SELECT 1 FROM ${old.runs} WHERE started_at = run_started_at AND id = run_id)`,
  ).all();
}

function copyOutbox(sql: Sql, old: OldTables): void {
  const parcels = sql<{ seq: number; json: string; sentTo: string }>(
    `SELECT seq, json, sent_to AS sentTo FROM ${old.outbox} WHERE seq > ? ORDER BY seq LIMIT ${PAGE_ROWS}`,
  );
  const runs = new RunRows(sql);
  for (let page = parcels.all(0); page.length > 0; page = parcels.all(page.at(-1)?.seq)) {
    for (const { seq, json, sentTo } of page) {
      const { run } = JSON.parse(json) as ScoresRecord;
      const row = runs.of(run) ?? new Writer(sql).insert(newRow(run, Date.now(), 0));
      sql('INSERT INTO outbox VALUES (?, ?, ?, ?)').run(seq, row.seq, json, sentTo);
    }
  }
}
