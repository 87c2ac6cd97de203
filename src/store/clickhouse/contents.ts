import type { Run } from '../../core/run.js';
import { parseRun } from '../../core/run-json.js';
import type { Connection } from './connection.js';

/** By id, the content of runs. That of one which has just expired or moved is missing. */
export async function contentsOf(
  connection: Connection,
  wanted: readonly { id: string; at: number }[],
): Promise<Map<string, Run>> {
  if (wanted.length === 0) return new Map();
  const [ids, places] = [wanted.map(({ id }) => id), wanted.map(({ at }) => at)];
  const lines = await connection.lines(
    (parameters) => `SELECT argMax(json, (change, json != '')) FROM run_contents
      WHERE ${parameters.among('started_at', places)} AND ${parameters.among('run_id', ids)} GROUP BY run_id`,
  );
  const runs = lines.flatMap(([json]) => (json ? parseRun(json) : []));
  return new Map(runs.map((run) => [run.id, run]));
}
