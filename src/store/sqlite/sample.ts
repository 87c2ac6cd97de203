// Reads a share of the runs that match a query, with every session whole.
import type { Cursor, RunFacts, RunQuery } from '../store.js';
import { findFacts } from './run-search.js';
import { planOf } from './search-plan.js';
import type { Sql } from './statements.js';

const HASHES = 2 ** 32;
/** The golden ratio's share of `HASHES`. Its multiples spread evenly, whatever rhythm the traffic has. */
const SPREAD = 2_654_435_761;
const IN_RANGE = 'started_at >= @sampleFrom AND started_at < @sampleTo';

export function sampleRuns(sql: Sql, query: RunQuery, share: number): RunFacts[] {
  const { from = Number.MIN_SAFE_INTEGER, to = Number.MAX_SAFE_INTEGER } = query;
  const { source, terms, values } = planOf(sql, query, undefined);
  const below = Math.ceil(share * HASHES);
  // Each index alone says which rows are in the sample. A session's key is a hash already.
  const sources =
    below >= HASHES
      ? [source]
      : [
          'runs INDEXED BY runs_by_session WHERE session_key < @keyBelow',
          `runs INDEXED BY runs_by_start WHERE (seq & ${2 ** 31 - 1}) * ${SPREAD} & ${HASHES - 1} < @below AND session_key IS NULL`,
        ];
  const given = { ...values, sampleFrom: from, sampleTo: to, below, keyBelow: below.toString(16).padStart(8, '0') };
  const at = sources.flatMap((each) =>
    sql<Cursor>(`SELECT started_at AS startedAt, id FROM ${[each, IN_RANGE, ...terms].join(' AND ')}`).all(given),
  );
  const runs: RunFacts[] = [];
  for (let first = 0; first < at.length; first += 1000) {
    runs.push(...findFacts(sql, { at: at.slice(first, first + 1000), limit: 1001 }).runs);
  }
  return runs;
}
