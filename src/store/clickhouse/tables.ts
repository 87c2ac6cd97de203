// The tables. Each is a ReplacingMergeTree whose rows may be written any number of times. docs/clickhouse.md describes them.

import { DAY_MS } from '../../core/time.js';
import type { RunState } from '../rows.js';
import { type Offset, type StoredDraw, SUMS } from '../store.js';
import { countedCategory, countedStatus, weightOf } from '../sums.js';
import { partOf, type VerdictRow } from '../verdicts.js';
import { type Entry, placeOf, subjectOf } from './entries.js';
import { type State, stringifyState } from './state-json.js';
import {
  arrayOf,
  BYTE,
  COUNT,
  type Column,
  column,
  FLOAT,
  LONG,
  NAME,
  nullable,
  PAIRS,
  type Table,
  TEXT,
  type Type,
} from './table.js';

/** Senders' clocks can say anything, so the number of partitions is bounded by letting them wrap around. */
const everyDays = (days: number, time: string): string =>
  `positiveModulo(intDiv(toInt64(${time}), ${days * DAY_MS}), 1000)`;

/** The columns beside the JSON of its state are for filters, sums and people. */
export interface StateRow extends State {
  /** It rises with what is known of the run. */
  change: bigint;
  /** The latest `keptFrom` of its entries. */
  lastKeptFrom: number;
  /** The run has moved to another key, and this row only replaces what was here. */
  isGone: boolean;
  /** The JSON of its model and dimensions, as the sums count them. */
  labels: string;
  current: VerdictRow[];
  /** The JSON of the further owners that it was given, or empty. */
  otherOwners: string;
  runHash: number;
  sessionHash: number;
}

function ofVerdicts<Value>(name: string, type: Type<Value>, fieldOf: (verdict: VerdictRow) => Value): Column<StateRow> {
  return column(`verdict.${name}`, arrayOf(type, fieldOf), ({ current }) => current);
}

const STATE_COLUMNS: Column<StateRow>[] = [
  column('started_at', FLOAT, ({ row }) => row.startedAt),
  column('run_id', TEXT, ({ row }) => row.id),
  column('change', LONG, ({ change }) => change),
  column('is_gone', BYTE, ({ isGone }) => isGone),
  column('has_content', BYTE, ({ row }) => row.contentRevision > 0),
  column('content_at', FLOAT, ({ contentAt }) => contentAt),
  column('revision', COUNT, ({ row }) => row.revision),
  column('withdrawn', BYTE, ({ row }) => row.withdrawn),
  column('erased', BYTE, ({ row }) => row.erased),
  column('arrived_at', FLOAT, ({ row }) => row.arrivedAt),
  column('last_arrived_at', FLOAT, ({ lastKeptFrom }) => lastKeptFrom),
  column('agent', NAME, ({ row }) => row.agent),
  column('service', NAME, ({ row }) => row.service),
  column('version', NAME, ({ row }) => row.version),
  column('model', NAME, ({ row }) => row.model),
  column('outcome', NAME, ({ row }) => row.outcome),
  column('dimensions', PAIRS, ({ row }) => (row.dimensions === null ? [] : JSON.parse(row.dimensions))),
  column('labels', NAME, ({ labels }) => labels),
  column('session_id', TEXT, ({ row }) => row.sessionId),
  column('user_id', TEXT, ({ row }) => row.userId),
  column('tenant', TEXT, ({ row }) => row.tenant),
  column('other_owners', TEXT, ({ otherOwners }) => otherOwners),
  column('session_key', TEXT, ({ row }) => row.sessionKey),
  column('run_hash', COUNT, ({ runHash }) => runHash),
  column('session_hash', COUNT, ({ sessionHash }) => sessionHash),
  column('has_failed', BYTE, ({ current }) => current.some(({ passed }) => passed === false)),
  ofVerdicts('group', NAME, ({ group }) => group),
  ofVerdicts('name', NAME, ({ name }) => name),
  ofVerdicts('version', NAME, ({ version }) => version),
  ofVerdicts('subject', NAME, ({ subject }) => subject),
  ofVerdicts('part', TEXT, partOf),
  ofVerdicts('source', NAME, ({ source }) => source),
  ofVerdicts('status', NAME, ({ status }) => status),
  ofVerdicts('code', NAME, ({ code }) => code),
  ofVerdicts('value', nullable(FLOAT), ({ value }) => value),
  ofVerdicts('passed', nullable(BYTE), ({ passed }) => passed),
  ofVerdicts('category', NAME, ({ category }) => category),
  ofVerdicts('reason', TEXT, ({ reason }) => reason),
  ofVerdicts('scored_at', FLOAT, ({ scoredAt }) => scoredAt),
  ofVerdicts('cost', FLOAT, ({ cost }) => cost ?? 0),
  ofVerdicts('weight', FLOAT, weightOf),
  ofVerdicts('lower_is_better', BYTE, ({ lowerIsBetter }) => lowerIsBetter ?? false),
  ofVerdicts('counted_status', NAME, (verdict) => countedStatus(verdict)[0]),
  ofVerdicts('counted_code', NAME, (verdict) => countedStatus(verdict)[1]),
  ofVerdicts('counted_category', NAME, countedCategory),
  column('json', TEXT, stringifyState),
];

export const STATES: Table<StateRow> = {
  name: 'run_states',
  columns: STATE_COLUMNS,
  ...{ key: 'started_at, run_id', version: 'change', partition: everyDays(1, 'started_at'), granularity: 512 },
};

/** The states of about one run in ten again, the rarest together, so that a small sample is not spread over the whole table. */
export const SAMPLES: Table<StateRow & { rarity: number }> = {
  ...STATES,
  name: 'run_samples',
  columns: [column('rarity', BYTE, ({ rarity }) => rarity), ...STATE_COLUMNS],
  key: `rarity, ${STATES.key}`,
  granularity: 128,
};

/** A hash's rarity is its number of leading zero bits. From this one on, it is in `SAMPLES`. */
export const LEAST_RARITY = 4;

export interface ContentRow {
  startedAt: number;
  state: RunState;
  /** Empty where an earlier revision started. */
  json: Buffer | string;
}

export const CONTENTS: Table<ContentRow> = {
  name: 'run_contents',
  columns: [
    column('started_at', FLOAT, ({ startedAt }) => startedAt),
    column('run_id', TEXT, ({ state }) => state.id),
    column('change', COUNT, ({ state }) => state.contentRevision + state.erased * 2 ** 31),
    column('arrived_at', FLOAT, ({ state }) => state.arrivedAt),
    column('json', TEXT, ({ json }) => json),
  ],
  ...{ key: STATES.key, version: 'change', partition: STATES.partition, granularity: 32 },
};

export const ENTRIES: Table<Entry> = {
  name: 'entries',
  columns: [
    column('place', FLOAT, ({ body }) => placeOf(body)),
    column('subject', TEXT, ({ body }) => subjectOf(body)),
    column('id', TEXT, ({ id }) => id),
    column('stripped', BYTE, ({ stripped }) => stripped),
    column('stamp', FLOAT, ({ stamp }) => stamp),
    column('run_id', TEXT, ({ body }) => body.runId),
    column('arrived_at', FLOAT, ({ keptFrom, body }) => keptFrom ?? body.arrivedAt),
    column('json', TEXT, ({ json, body }) => json ?? JSON.stringify(body)),
  ],
  ...{ key: 'place, subject, id', version: 'stripped', partition: everyDays(1, 'place'), granularity: 256 },
};

/**
 * From a run's id to a time at which it started (`run`), from a session's key to a run's start (`turn`), and from a
 * run's id to a session whose verdict has read it (`read`).
 */
export interface Link {
  kind: 'run' | 'turn' | 'read';
  key: string;
  place: number;
  sessionKey: string;
  /** The run that it expires with. */
  state: RunState;
}

export const LINKS: Table<Link> = {
  name: 'links',
  columns: [
    column('kind', NAME, ({ kind }) => kind),
    column('key', TEXT, ({ key }) => key),
    column('place', FLOAT, ({ place }) => place),
    column('session_key', TEXT, ({ sessionKey }) => sessionKey),
    column('run_id', TEXT, ({ state }) => state.id),
    column('arrived_at', FLOAT, ({ state }) => state.arrivedAt),
  ],
  ...{
    key: 'kind, key, place, session_key',
    version: 'arrived_at',
    partition: everyDays(7, 'arrived_at'),
    granularity: 256,
  },
};

/** Merges add these up. A minute's sums are right for as long as they were made at its present count. */
export const CHANGES: Table<number> = {
  name: 'changes',
  columns: [column('minute', FLOAT, (minute) => minute), column('count', LONG, () => 1n)],
  ...{ key: 'minute', version: '', granularity: 8192 },
};

/** What the sums tell apart. A cell with no subject counts runs, and its `failures` are the unsuccessful ones. */
export const CELL_KEYS =
  'agent service version labels group name metric_version status code subject source category'.split(' ');
export const CELL_FIGURES = [...SUMS, 'lower_is_better'];

/** Only the server writes it. All the cells of a minute or an hour are in one row, which replaces the last as a whole. */
export const SUMS_TABLE: Table<never> = {
  name: 'sums',
  columns: [
    ...['width', 'bucket', 'arrived_at'].map((name) => ({ name, sql: FLOAT.sql })),
    { name: 'changes', sql: LONG.sql },
    ...CELL_KEYS.map((name) => ({ name: `cell.${name}`, sql: `Array(${NAME.sql})` })),
    ...CELL_FIGURES.map((name) => ({ name: `cell.${name}`, sql: `Array(${FLOAT.sql})` })),
  ].map((each) => ({ ...each, write() {} })),
  ...{ key: 'width, bucket', version: 'changes', partition: everyDays(7, 'bucket'), granularity: 64 },
};

/** A parcel. A row that names a `route` notes that this has taken it. */
export interface OutboxRow {
  seq: number;
  runId: string;
  arrivedAt: number;
  stripped: number;
  json: string;
}

export const OUTBOX: Table<OutboxRow> = {
  name: 'outbox',
  columns: [
    column('seq', FLOAT, ({ seq }) => seq),
    column('route', TEXT, () => ''),
    column('run_id', TEXT, ({ runId }) => runId),
    column('arrived_at', FLOAT, ({ arrivedAt }) => arrivedAt),
    column('stripped', BYTE, ({ stripped }) => stripped),
    column('json', TEXT, ({ json }) => json),
  ],
  ...{ key: 'seq, route', version: 'stripped', granularity: 256 },
};

export const DRAWS: Table<StoredDraw> = {
  name: 'draws',
  columns: [
    column('id', TEXT, ({ id }) => id),
    column('name', TEXT, ({ name }) => name),
    column('drawn_at', FLOAT, ({ drawnAt }) => drawnAt),
    column('written_at', LONG, () => BigInt(Date.now())),
    column('json', TEXT, (draw) => JSON.stringify(draw)),
  ],
  ...{ key: 'id', version: 'written_at', granularity: 256 },
};

export const OFFSETS: Table<Offset & { log: string }> = {
  name: 'offsets',
  columns: [
    column('log', TEXT, ({ log }) => log),
    column('topic', TEXT, ({ topic }) => topic),
    column('partition', COUNT, ({ partition }) => partition),
    column('next', LONG, ({ next }) => BigInt(next)),
  ],
  ...{ key: 'log, topic, partition', version: 'next', granularity: 8192 },
};

export const MIGRATIONS: Table<number> = {
  name: 'migrations',
  columns: [column('version', COUNT, (version) => version)],
  ...{ key: 'version', version: 'version', granularity: 8192 },
};
