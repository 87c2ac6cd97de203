// What ties a session's verdicts to its runs. `session_scorings` has the rows that hold them, and `session_runs` the runs
// that they have read, each with the last time that one did.

import { withoutReasons } from '../../core/remains.js';
import { type RunHeader, revisionOf } from '../../core/run.js';
import type { ScoresRecord } from '../../core/score-record.js';
import type { VerdictRow } from '../verdicts.js';
import { rewriteParcels } from './outbox.js';
import { RunRows } from './run-rows.js';
import type { Sql } from './statements.js';
import { TABLES, type Table, verdictRowOf } from './verdict-rows.js';

/** A session's verdict with its place. `run` is the `seq` of the last run that it read. */
export interface Placed {
  run: number;
  table: Table;
  verdict: VerdictRow;
}

/** A verdict that was scored by then may have read a run that is erased, or one that had spans come too late. */
export type Tainted = Record<'erased' | 'late', number>;

const ANCHORS = 'SELECT run FROM session_scorings WHERE key = @key';
const OWN = `run IN (${ANCHORS}) AND subject = 'session' AND part = @key`;
const NEVER = Number.NEGATIVE_INFINITY;

export class SessionRows {
  constructor(private readonly sql: Sql) {}

  verdicts(key: string, tables: readonly Table[] = TABLES): Placed[] {
    return tables.flatMap((table) =>
      this.sql<unknown[]>(`SELECT * FROM ${table} WHERE ${OWN}`)
        .raw()
        .all({ key })
        .map((values) => ({ run: values[0] as number, table, verdict: verdictRowOf(values) })),
    );
  }

  /** The header is kept only where a late notice may need it for a skip, and without its owners and dimensions. */
  addScoring(key: string, run: number, { run: header, group, verdicts }: ScoresRecord, scoredAt: number): void {
    const bare = { ...header, sessionId: null, userId: null, tenant: null, dimensions: undefined };
    const json = verdicts.some(({ byAbsence }) => byAbsence) ? JSON.stringify(bare) : null;
    this.sql(
      `INSERT INTO session_scorings VALUES (?, ?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET header = coalesce(excluded.header, header)`,
    ).run(run, key, group, revisionOf(header), json);

    const readAgain = this.sql('UPDATE session_runs SET read_at = max(read_at, ?) WHERE key = ? AND run_id = ?');
    let stored: Map<string, number> | undefined;
    for (const id of header.session?.runs ?? []) {
      if (readAgain.run(scoredAt, key, id).changes > 0) continue;
      stored ??= new Map(
        this.sql<[string, number]>('SELECT id, erased FROM runs WHERE session_key = ? ORDER BY started_at DESC LIMIT ?')
          .raw()
          .all(key, 2 * (header.session?.runs.length ?? 0)),
      );
      const erased = stored.get(id) ?? new RunRows(this.sql).withId(id)?.erased ?? 0;
      this.sql('INSERT INTO session_runs VALUES (?, ?, ?, ?)').run(key, id, scoredAt, erased);
    }
  }

  headerOf(key: string, { run, verdict }: Placed): RunHeader | undefined {
    const json = this.sql<string | null>(
      'SELECT header FROM session_scorings WHERE (run, key, group_name, revision) = (?, ?, ?, ?)',
    )
      .pluck()
      .get(run, key, verdict.group, verdict.revision);
    return json ? (JSON.parse(json) as RunHeader) : undefined;
  }

  /** The sessions whose verdicts have read a run, each with the last time that one did. */
  readersOf(id: string): { key: string; readAt: number }[] {
    return this.sql<{ key: string; readAt: number }>(
      'SELECT key, read_at AS readAt FROM session_runs WHERE run_id = ?',
    ).all(id);
  }

  taintedUntil(key: string): Tainted {
    const [erased, late] = this.sql<(number | null)[]>(
      `SELECT max(read_at) FILTER (WHERE erased), max(read_at) FILTER (WHERE EXISTS (
         SELECT 1 FROM further_owners WHERE run_id = own.run_id AND is_late)) FROM session_runs AS own WHERE key = ?`,
    )
      .raw()
      .get(key) as (number | null)[];
    return { erased: erased ?? NEVER, late: late ?? NEVER };
  }

  /** Removes the reasons that may quote a run. */
  eraseRun(id: string): void {
    const readers = this.readersOf(id);
    if (readers.length > 0) this.sql('UPDATE session_runs SET erased = 1 WHERE run_id = ?').run(id);
    for (const { key, readAt } of readers) this.eraseReasons(key, readAt);
  }

  eraseReasons(key: string, until: number): void {
    for (const table of TABLES) {
      const update = `UPDATE ${table} SET reason = NULL, author = NULL
        WHERE ${OWN} AND scored_at <= @until AND coalesce(reason, author) NOTNULL`;
      this.sql(update).run({ key, until });
    }
    const select = `SELECT DISTINCT run FROM outbox WHERE run IN (${ANCHORS})`;
    for (const run of this.sql<number>(select).pluck().all({ key })) {
      rewriteParcels(this.sql, run, (record) =>
        record.run.session && (record.scoredAt ?? until) <= until ? withoutReasons(record) : record,
      );
    }
  }

  /** For retention. Nothing would tell any more whose a reason's quotes are, so they go with the run. */
  deleteRun(seq: number, id: string): void {
    for (const { key, readAt } of this.readersOf(id)) {
      this.eraseReasons(key, readAt);
      this.sql('DELETE FROM session_runs WHERE key = ? AND run_id = ?').run(key, id);
    }
    const keys = this.sql<string>('DELETE FROM session_scorings WHERE run = ? RETURNING key').pluck().all(seq);
    for (const key of new Set(keys)) {
      this.sql(`DELETE FROM session_runs WHERE key = @key AND NOT EXISTS (${ANCHORS})`).run({ key });
    }
  }
}
