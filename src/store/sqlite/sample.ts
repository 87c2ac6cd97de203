// Reads a share of the runs that match a query, with every session whole.
import { factsOf } from '../rows.js';
import type { RunFacts, RunQuery } from '../store.js';
import { RUN_COLUMNS, runRowOf } from './run-rows.js';
import { verdictsOf } from './run-search.js';
import { planOf } from './search-plan.js';
import type { Sql } from './statements.js';

const HASHES = 2 ** 32;
/** The golden ratio's share of `HASHES`. Its multiples spread evenly, whatever rhythm the traffic has. */
const SPREAD = 2_654_435_761;
/** Keeps the product within SQLite's integers. */
const SEQ_BITS = 2 ** 31 - 1;
/** Up to this many rows of the whole table are looked up sooner than the index of a long range is read. */
const MOST_LOOKED_UP = 3000;
const IN_RANGE = 'started_at >= @sampleFrom AND started_at < @sampleTo';
const SEQS = 'SELECT (SELECT min(seq) FROM runs), (SELECT max(seq) FROM runs)';

/** The rows whose own hash is below `below`, as a source and its values. */
function byOwnHash(sql: Sql, below: number): [string, Record<string, unknown>] {
  const [first, last] = sql(SEQS).raw().get() as [number | null, number | null];
  if (first === null || last === null || ((last - first) * below) / HASHES > MOST_LOOKED_UP) {
    return [`runs INDEXED BY runs_by_start WHERE (seq & ${SEQ_BITS}) * ${SPREAD} & ${HASHES - 1} < @below`, { below }];
  }
  const seqs: number[] = [];
  for (let seq = first; seq <= last; seq++) if (Math.imul(seq & SEQ_BITS, SPREAD) >>> 0 < below) seqs.push(seq);
  return ['runs NOT INDEXED WHERE seq IN (SELECT value FROM json_each(@seqs))', { seqs: JSON.stringify(seqs) }];
}

export function sampleRuns(sql: Sql, query: RunQuery, share: number): RunFacts[] {
  const { from: sampleFrom = Number.MIN_SAFE_INTEGER, to: sampleTo = Number.MAX_SAFE_INTEGER } = query;
  const { source, terms, values } = planOf(sql, query, undefined);
  const read = (rows: string, own: Record<string, unknown> = {}): RunFacts[] =>
    sql(`SELECT ${RUN_COLUMNS} FROM ${[rows, IN_RANGE, ...terms].join(' AND ')}`)
      .raw()
      .all({ ...values, ...own, sampleFrom, sampleTo })
      .map(runRowOf)
      .map((row) => factsOf(row, verdictsOf(sql, row, query)));
  const below = Math.ceil(share * HASHES);
  if (below >= HASHES) return read(source);
  const [lone, own] = byOwnHash(sql, below);
  // A session's key is a hash already.
  const keyBelow = below.toString(16).padStart(8, '0');
  return [
    ...read('runs INDEXED BY runs_by_session WHERE session_key < @keyBelow', { keyBelow }),
    ...read(`${lone} AND session_key IS NULL`, own),
  ];
}
