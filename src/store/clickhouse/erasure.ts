// Erasing marks runs, which writes their rows again without content, and then merges the old rows out of the files.
import { setTimeout as sleep } from 'node:timers/promises';
import { AaaError } from '../../core/errors.js';
import { grouped } from '../../core/grouped.js';
import { NOBODY, type Owners, ownersOf } from '../rows.js';
import type { Ownership } from '../store.js';
import { type Connection, inChunks } from './connection.js';
import { erasureOf, NOWHERE } from './entries.js';
import { Known } from './known.js';
import { stripOutbox } from './outbox.js';
import { summarize } from './sums.js';
import { CONTENTS, ENTRIES, OUTBOX, SAMPLES, STATES, SUMS_TABLE } from './tables.js';
import type { Writer } from './writer.js';

const WITH_TEXT = [ENTRIES, CONTENTS, STATES, SAMPLES, SUMS_TABLE, OUTBOX].map(({ name }) => name);
const [POLL_MS, PATIENCE_MS] = [250, 600_000];

type Owned = Ownership & { hasContent: boolean; isErased: boolean };

interface Row extends Omit<Ownership, 'traceId'> {
  has_content: number;
  erased: number;
  other_owners: string;
}

export async function eachOwned(connection: Connection, visit: (run: Owned) => void): Promise<void> {
  const columns = `run_id AS id, if(revision > 0, started_at, arrived_at) AS startedAt, arrived_at AS arrivedAt,
    nullIf(session_id, '') AS sessionId, nullIf(user_id, '') AS userId, nullIf(tenant, '') AS tenant, has_content, erased, other_owners`;
  for (const comparison of ['!=', '=']) {
    const select = `SELECT ${columns} FROM run_states FINAL WHERE started_at ${comparison} ${NOWHERE} AND NOT is_gone`;
    await connection.each<Row>(select, ({ id, startedAt, arrivedAt, sessionId, userId, tenant, ...row }) => {
      const [traceId, hasContent, isErased] = [id.slice(0, 32), row.has_content > 0, row.erased > 0];
      const run = { id, traceId, startedAt, arrivedAt, sessionId, userId, tenant, hasContent, isErased };
      visit(run);
      for (const other of JSON.parse(row.other_owners || '[]') as Owners[]) visit({ ...run, ...ownersOf(other, run) });
    });
  }
  // Runs that a session's verdict has read, and of which nothing else has come.
  const unseen = `SELECT key AS id FROM links WHERE kind IN ('read', 'run') GROUP BY key HAVING max(kind = 'run') = 0
    SETTINGS max_bytes_before_external_group_by = 1000000000`;
  await connection.each<{ id: string }>(unseen, ({ id }) => {
    visit({ id, traceId: id.slice(0, 32), startedAt: 0, arrivedAt: 0, ...NOBODY, hasContent: false, isErased: false });
  });
}

interface Part {
  table: string;
  partition_id: string;
  name: string;
  active: number;
}

function partsIn(connection: Connection): Promise<Part[]> {
  return connection.rows(
    'SELECT table, partition_id, name, active FROM system.parts WHERE database = currentDatabase()',
  );
}

/** Resolves once the files hold no row that has been replaced or deleted by now. A partition in one part has none. */
async function compact(connection: Connection): Promise<void> {
  const partitionOf = (part: Part): string => `${part.table} PARTITION ID '${part.partition_id}'`;
  const nameOf = (part: Part): string => `${part.table}/${part.name}`;
  const before = await partsIn(connection);
  const active = grouped(
    before.filter((part) => part.active && WITH_TEXT.includes(part.table)),
    partitionOf,
  );
  const toGo = new Set(
    before.filter((part) => !part.active || (active.get(partitionOf(part))?.length ?? 0) > 1).map(nameOf),
  );
  for (let left = before, progressAt = Date.now(); ; await sleep(POLL_MS)) {
    const due = left.filter((part) => part.active && toGo.has(nameOf(part)));
    for (const partition of new Set(due.map(partitionOf))) await connection.run(`OPTIMIZE TABLE ${partition} FINAL`);
    const now = (await partsIn(connection)).filter((part) => toGo.has(nameOf(part)));
    if (now.length === 0) return;
    if (now.length < left.length) progressAt = Date.now();
    if (Date.now() - progressAt > PATIENCE_MS) {
      const message = `${connection.name} has not removed the part ${nameOf(now[0] as Part)}. Check that its merges run, and that it has room for them.`;
      throw new AaaError('erasure_failed', { message, retryable: true });
    }
    left = now;
  }
}

export async function eraseRuns(
  connection: Connection,
  writer: Writer,
  isErased: (run: Ownership) => boolean,
): Promise<number> {
  const picked = new Map<string, Owned>();
  await eachOwned(connection, (run) => {
    if (!picked.has(run.id) && isErased(run)) picked.set(run.id, run);
  });
  // Those that are marked already are settled again, in case an earlier erasure was cut short.
  for (const some of inChunks(picked.values(), 5000)) {
    const known = new Known(connection);
    for (const { id, arrivedAt } of some) known.want(known.add(erasureOf(id, arrivedAt || Date.now())).body);
    await writer.settle(known);
  }
  writer.labeller.forget();
  await stripOutbox(connection);
  await summarize(connection);
  await compact(connection);
  return [...picked.values()].filter((run) => run.hasContent && !run.isErased).length;
}
