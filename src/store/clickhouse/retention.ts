// Every row says when its run first arrived, so each table can be cut by itself. The states go last, so that a step that
// was cut short is found and made again.
import { subjectIdOf } from '../../core/session.js';
import type { StoreLimits } from '../store.js';
import { type Connection, inChunks, type Parameters } from './connection.js';
import { deleteExperiments } from './experiments.js';
import { Known } from './known.js';
import { stripOutbox } from './outbox.js';
import { CONTENTS, ENTRIES, LINKS, OUTBOX, SAMPLES, STATES, SUMS_TABLE } from './tables.js';
import type { Writer } from './writer.js';

const OF_RUNS = [OUTBOX, ENTRIES, CONTENTS, LINKS, SAMPLES, STATES].map(({ name }) => name);
/** What one step deletes of a store that is too large. */
const SHARE = 0.02;
const ARRIVALS = 'SELECT arrived_at FROM run_states UNION ALL SELECT arrived_at FROM experiments';

async function figure(connection: Connection, select: (parameters: Parameters) => string): Promise<number> {
  return Number((await connection.lines(select))[0]?.[0] ?? 0);
}

/** Runs and experiments that arrived before this go. */
async function cutoffOf(connection: Connection, { maxAge, maxSize }: StoreLimits, now: number): Promise<number> {
  const byAge = now - (maxAge ?? Number.POSITIVE_INFINITY);
  const size = (): string =>
    'SELECT sum(bytes_on_disk) FROM system.parts WHERE database = currentDatabase() AND active';
  if (maxSize === undefined || (await figure(connection, size)) <= maxSize) return byAge;
  const bySize = await figure(connection, () => `SELECT quantileExactLow(${SHARE})(arrived_at) FROM (${ARRIVALS})`);
  return Number.isNaN(bySize) ? byAge : Math.max(byAge, Math.floor(bySize) + 1);
}

/** Nothing would tell any more whose a reason's quotes are, so they go with the run. */
async function dropQuotes(connection: Connection, writer: Writer, cutoff: number): Promise<void> {
  const readers = await connection.rows<{ session_key: string; runs: string[] }>(
    (parameters) => `SELECT session_key, groupUniqArray(key) AS runs FROM links
      WHERE kind = 'read' AND arrived_at >= ${parameters.number(cutoff)}
        AND key IN (SELECT run_id FROM run_states WHERE arrived_at < ${parameters.number(cutoff)} AND revision > 0)
      GROUP BY session_key`,
  );
  for (const some of inChunks(readers, 500)) {
    const known = new Known(connection);
    for (const { session_key: key } of some) known.sessions.add(subjectIdOf(key));
    await writer.settle(known, { expiring: new Set(some.flatMap(({ runs }) => runs)) });
  }
  if (readers.length > 0) await stripOutbox(connection);
}

/** Returns how many runs went, or 1 if only experiments did. */
export async function deleteExpired(
  connection: Connection,
  writer: Writer,
  limits: StoreLimits,
  now: number,
): Promise<number> {
  const cutoff = await cutoffOf(connection, limits, now);
  const expired = (parameters: Parameters): string => `arrived_at < ${parameters.number(cutoff)}`;
  const tables = [...OF_RUNS, SUMS_TABLE.name];
  const found = await connection.lines((parameters) =>
    tables.map((table) => `(SELECT '${table}' FROM ${table} WHERE ${expired(parameters)} LIMIT 1)`).join(' UNION ALL '),
  );
  const experiments = Number(await deleteExperiments(connection, cutoff));
  if (found.length === 0) return experiments;
  const count = await figure(
    connection,
    (parameters) =>
      `SELECT count() FROM run_states FINAL WHERE ${expired(parameters)} AND revision > 0 AND NOT is_gone`,
  );
  if (count > 0) await dropQuotes(connection, writer, cutoff);

  // Some rows were written before their run's first arrival was known.
  const straddling = await connection.rows<{ id: string; last: number }>(
    (parameters) => `SELECT run_id AS id, max(last_arrived_at) AS last FROM run_states
      WHERE ${expired(parameters)} AND last_arrived_at >= ${parameters.number(cutoff)} GROUP BY run_id`,
  );
  for (const some of inChunks(straddling)) {
    const [ids, last] = [some.map(({ id }) => id), Math.max(...some.map((run) => run.last))];
    for (const table of OF_RUNS) {
      await connection.run(
        (parameters) =>
          `ALTER TABLE ${table} DELETE WHERE arrived_at <= ${parameters.number(last)} AND ${parameters.among('run_id', ids)}`,
      );
    }
  }
  const due = new Set(found.map(([table]) => table));
  for (const table of tables) {
    if (due.has(table) || table === SUMS_TABLE.name)
      await connection.run((parameters) => `ALTER TABLE ${table} DELETE WHERE ${expired(parameters)}`);
  }
  writer.labeller.forget();
  if (count > 0) await deleteDraws(connection, now);
  return count || experiments;
}

async function deleteDraws(connection: Connection, now: number): Promise<void> {
  const oldest = await figure(
    connection,
    (parameters) =>
      `SELECT ifNull(minOrNull(arrived_at), ${parameters.number(now)}) FROM run_states WHERE revision > 0`,
  );
  const outlived = (parameters: Parameters): string => `drawn_at < ${parameters.number(oldest)}`;
  if (await figure(connection, (parameters) => `SELECT count() FROM draws WHERE ${outlived(parameters)}`)) {
    await connection.run((parameters) => `ALTER TABLE draws DELETE WHERE ${outlived(parameters)}`);
  }
}
