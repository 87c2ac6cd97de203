// How far each log has been read into the database.
import { AaaError } from '../../core/errors.js';
import type { Additions, Offset } from '../store.js';
import type { Connection } from './connection.js';
import { insert } from './table.js';
import { OFFSETS } from './tables.js';

export function offsetsOf(connection: Connection, log: string): Promise<Offset[]> {
  return connection.rows<Offset>(
    (parameters) => `SELECT topic, partition, max(next) AS next FROM ${OFFSETS.name} WHERE log = ${parameters.text(log)}
      GROUP BY topic, partition ORDER BY topic, partition`,
  );
}

/** The database may have been lost or put back between two writes. A newer offset would then hide the gap for good. */
export async function addOffsets(connection: Connection, log: string, batch: readonly Additions[]): Promise<void> {
  const stored = batch.some(({ follows }) => follows) ? await offsetsOf(connection, log) : [];
  const rows = batch.flatMap(({ offset, follows = 0 }) => {
    if (!offset) return [];
    const own = stored.find(({ topic, partition }) => topic === offset.topic && partition === offset.partition);
    if ((own?.next ?? 0) >= follows) return { ...offset, log };
    throw new AaaError('unavailable', {
      message: `${connection.name} has lost what was written to it.`,
      retryable: true,
    });
  });
  await insert(connection, OFFSETS, rows);
}
