// Reads stored runs from the newest back, through whichever index passes over the fewest.
import type { Run } from '../../core/run.js';
import type { Connection } from './database.js';

/** A run must match every field that is given, and any item of a list. */
export interface RunFilter {
  /** Milliseconds since the epoch. */
  since?: number;
  /** The start of a run's id. */
  traceId?: string;
  agent?: readonly string[];
  service?: readonly string[];
  tenant?: readonly string[];
  outcomes?: readonly string[];
  /** The scores or groups of which one must have failed, or true for any. */
  failed?: boolean | readonly string[];
  /** By score or group, the values of which one must not have been reached. */
  below?: Record<string, number>;
}

interface Row {
  startedAt: number;
  id: string;
  seq: number;
  remoteParent: number;
}

const PAGE_ROWS = 200;
/** How long before a run in another service its caller is looked for, and how far their clocks may differ. */
const CALLER = { beforeMs: 15 * 60_000, afterMs: 60_000 };

/** The column that likely leaves the fewest runs. The indexes of tenant and service keep time's order for one value only. */
function leadingColumn({ tenant, agent, service, outcomes }: RunFilter): string {
  if (tenant?.length === 1) return 'tenant';
  if (agent) return 'agent';
  return service?.length === 1 && (outcomes?.includes('success') ?? true) ? 'service' : 'outcome';
}

export function pageQuery(filter: RunFilter): { sql: string; values: unknown[] } {
  const { since, traceId, agent, service, tenant, outcomes: outcome, failed, below = {} } = filter;
  const values: unknown[] = [];
  const bound = (value: unknown): string => {
    values.push(value);
    return '?';
  };
  const named = (name: string): string =>
    `(name = ${bound(name)} OR group_name = ${bound(name)} OR instr(name, ${bound(`${name}.`)}) = 1)`;
  const limits = Object.entries(below);
  const isByScore = Boolean(failed) || limits.length > 0;
  const [time, id] = isByScore ? ['run_started_at', 'run_id'] : ['started_at', 'id'];

  const conditions = [`(${time}, ${id}) < (?, ?)`];
  if (since !== undefined) conditions.push(`${time} >= ${bound(since)}`);
  if (traceId) conditions.push(`instr(${id}, ${bound(traceId)}) = 1`);
  for (const [column, wanted] of Object.entries({ agent, service, tenant, outcome })) {
    // A plus keeps SQLite from using a column's index.
    const plus = !isByScore && column === leadingColumn(filter) ? '' : '+';
    if (wanted) conditions.push(`${plus}${column} IN (${wanted.map(bound).join()})`);
  }
  // These two repeat the terms of partial indexes, which SQLite needs to see.
  if (outcome && !outcome.includes('success')) conditions.push(`outcome <> 'success'`);
  if (failed) conditions.push('passed = 0');
  if (Array.isArray(failed)) conditions.push(`(${failed.map(named).join(' OR ')})`);
  if (!failed && limits.length > 0) {
    conditions.push(`(${limits.map(([name, limit]) => `${named(name)} AND value < ${bound(limit)}`).join(' OR ')})`);
  }
  const tables = isByScore ? 'verdicts CROSS JOIN runs ON started_at = run_started_at AND id = run_id' : 'runs';
  const sql = `SELECT started_at AS startedAt, id, seq, remote_parent AS remoteParent FROM ${tables}
    WHERE ${conditions.join(' AND ')} ORDER BY ${time} DESC, ${id} DESC LIMIT ${PAGE_ROWS}`;
  return { sql, values };
}

/** With both `failed` and `below`, only the first is checked. `onCaller` hears of a run's callers before it is given. */
export function* newestRuns(database: Connection, filter: RunFilter, onCaller?: (run: Run) => void): Generator<Run> {
  const { sql, values } = pageQuery(filter);
  const page = database.prepare<unknown[], Row>(sql);
  const content = database.prepare<[number], Buffer>('SELECT json FROM run_contents WHERE seq = ?').pluck();
  const ofTraces = database
    .prepare<[number, number, string], number>(
      `SELECT seq FROM runs WHERE started_at BETWEEN ? AND ? AND substr(id, 1, 32) IN (SELECT value FROM json_each(?))`,
    )
    .pluck();
  function* read(seqs: Iterable<number>): Generator<Run> {
    for (const seq of new Set(seqs)) {
      // Retention may have deleted it meanwhile.
      const json = content.get(seq);
      if (json) yield JSON.parse(String(json)) as Run;
    }
  }

  for (let last: Pick<Row, 'startedAt' | 'id'> | undefined = { startedAt: Number.MAX_VALUE, id: '' }; last; ) {
    const rows: Row[] = page.all(last.startedAt, last.id, ...values);
    const called = rows.filter(({ remoteParent }) => remoteParent);
    if (onCaller && called.length > 0) {
      const times = called.map(({ startedAt }) => startedAt);
      const traces = JSON.stringify(called.map(({ id }) => id.slice(0, 32)));
      const near = ofTraces.all(Math.min(...times) - CALLER.beforeMs, Math.max(...times) + CALLER.afterMs, traces);
      for (const run of read(near)) onCaller(run);
    }
    yield* read(rows.map(({ seq }) => seq));
    last = rows[PAGE_ROWS - 1];
  }
}
