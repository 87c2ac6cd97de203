import { erasedScores, withoutReasons } from '../../core/remains.js';
import { anchorOf } from '../../core/run.js';
import type { ScoresRecord } from '../../core/score-record.js';
import type { Outbox, Parcel } from '../store.js';
import type { Connection, Parameters } from './connection.js';
import { entriesOfScores, STRIPPED, scoredAtOf } from './entries.js';
import { Known } from './known.js';
import { Resolution } from './resolution.js';
import { insert } from './table.js';
import { OUTBOX, type OutboxRow } from './tables.js';

const PAGE_ROWS = 200;
/** A parcel that every route has taken is replaced by an empty one, which needs no mutation. */
const EMPTIED = STRIPPED.wholly + 1;

let lastSeq = 0;

/** Rising within a process. Two processes start so far apart that theirs all but never meet. */
function nextSeqs(count: number): number {
  const first = Math.max(lastSeq + 1, Date.now() * 4096 + Math.floor(Math.random() * 4096));
  lastSeq = first + count;
  return first;
}

/** A parcel loses what the entries of its run or session have lost. */
function rowOf(seq: number, given: ScoresRecord, { runs, known }: Resolution): OutboxRow & { record: ScoresRecord } {
  const runId = anchorOf(given.run).id;
  const row = runs.get(runId)?.row;
  const readsGone =
    given.run.session &&
    known.of(given.run.id).some(({ body, stripped }) => stripped && scoredAtOf(body) >= (given.scoredAt ?? 0));
  const stripped = row?.erased ? STRIPPED.wholly : readsGone ? STRIPPED.partly : STRIPPED.not;
  const record = row?.erased ? erasedScores(given) : readsGone ? withoutReasons(given) : given;
  return { seq, runId, arrivedAt: row?.arrivedAt ?? 0, stripped, record, json: JSON.stringify(record) };
}

export function addToOutbox(
  connection: Connection,
  records: readonly ScoresRecord[],
  resolution: Resolution,
): Promise<void> {
  const first = nextSeqs(records.length);
  return insert(
    connection,
    OUTBOX,
    records.map((record, at) => rowOf(first + at, record, resolution)),
  );
}

/** A page of parcels after `after`. Those whose runs were erased meanwhile are stripped, here and in the table. */
async function parcelsIn(
  connection: Connection,
  after: number,
  term: (parameters: Parameters) => string,
): Promise<Parcel[]> {
  const lines = await connection.lines(
    (parameters) => `SELECT seq, stripped, json FROM outbox FINAL
      WHERE route = '' AND seq > ${parameters.number(after)} AND stripped < ${EMPTIED} AND ${term(parameters)}
      ORDER BY seq LIMIT ${PAGE_ROWS}`,
  );
  const stored = lines.map(([seq, stripped, json = '']) => {
    return { seq: Number(seq), stripped: Number(stripped), record: JSON.parse(json) as ScoresRecord };
  });
  const known = new Known(connection);
  for (const { record } of stored) known.want(entriesOfScores({ ...record, arrivedAt: 0 })[0].body);
  await known.load();
  const resolution = new Resolution(known);
  const rows = stored.map(({ seq, record }) => rowOf(seq, record, resolution));
  await insert(
    connection,
    OUTBOX,
    rows.filter(({ stripped }, at) => stripped > (stored[at]?.stripped ?? 0)),
  );
  return rows.map(({ seq, record }) => ({ seq, record }));
}

/** Strips every parcel that has yet to lose something. */
export async function stripOutbox(connection: Connection): Promise<void> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    after = (await parcelsIn(connection, after, () => `stripped < ${STRIPPED.wholly}`)).at(-1)?.seq;
  }
}

export function outboxOf(use: <Result>(work: (connection: Connection) => Promise<Result>) => Promise<Result>): Outbox {
  const takenBy = (route: string, parameters: Parameters): string =>
    `seq IN (SELECT seq FROM outbox WHERE route = ${parameters.text(`>${route}`)})`;
  const copy = (route: string, stripped: number, terms: string): string =>
    `INSERT INTO outbox (seq, route, run_id, arrived_at, stripped, json)
     SELECT seq, ${route}, run_id, arrived_at, ${stripped}, '' FROM outbox FINAL
     WHERE route = '' AND stripped < ${EMPTIED} AND ${terms}`;
  return {
    unsent: (route, after) =>
      use((connection) => parcelsIn(connection, after, (parameters) => `NOT ${takenBy(route, parameters)}`)),
    markSent: (route, parcels) =>
      use((connection) =>
        connection.run((parameters) =>
          copy(
            parameters.text(`>${route}`),
            0,
            parameters.among(
              'seq',
              parcels.map(({ seq }) => seq),
            ),
          ),
        ),
      ),
    prune: (routes) =>
      use((connection) =>
        connection.run((parameters) =>
          copy("''", EMPTIED, ['1', ...routes.map((route) => takenBy(route, parameters))].join(' AND ')),
        ),
      ),
  };
}
