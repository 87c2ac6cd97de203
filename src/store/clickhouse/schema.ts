// Creates the database and its tables. Every step can be repeated, so any number of processes may start at once.
import { AaaError } from '../../core/errors.js';
import { Connection, isRefusal } from './connection.js';
import { EXPERIMENT_TABLES } from './experiments.js';
import { insert, type Table } from './table.js';
import {
  CHANGES,
  CONTENTS,
  DRAWS,
  ENTRIES,
  LINKS,
  MIGRATIONS,
  OFFSETS,
  OUTBOX,
  SAMPLES,
  STATES,
  SUMS_TABLE,
} from './tables.js';

const SETTINGS = [
  // A write is durable once it is answered, and a merge before its sources go. So those need not be kept for the usual
  // eight minutes, for which an erasure would have to wait.
  'fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1',
  'min_compressed_bytes_to_fsync_after_fetch = 1, old_parts_lifetime = 0',
  'cleanup_delay_period = 1, max_cleanup_delay_period = 5, cleanup_delay_period_random_add = 0',
  // A day that has come to rest becomes one part, which queries and erasures need not merge.
  'min_age_to_force_merge_seconds = 21600, min_age_to_force_merge_on_partition_only = 1',
];

const SKIP_INDEXES: Record<string, string> = {
  arrived_at: 'minmax GRANULARITY 64',
  // A comparison looks for the first and the last run of each version, past all the days of the others.
  version: 'set(100) GRANULARITY 64',
  session_id: 'bloom_filter(0.01) GRANULARITY 16',
  user_id: 'bloom_filter(0.01) GRANULARITY 16',
  tenant: 'bloom_filter(0.01) GRANULARITY 16',
};

function creation(
  { name, columns, key, version, partition, granularity }: Table<never>,
  isReplicated: boolean,
): string {
  const indexes = columns.flatMap(({ name }) =>
    SKIP_INDEXES[name] ? `INDEX by_${name} ${name} TYPE ${SKIP_INDEXES[name]}` : [],
  );
  const engine = version ? `ReplacingMergeTree(${version})` : 'SummingMergeTree';
  // A replicated database gives its tables their paths and replicas' names.
  return `CREATE TABLE IF NOT EXISTS ${name} (${[...columns.map(({ name, sql }) => `\`${name}\` ${sql}`), ...indexes]})
    ENGINE = ${isReplicated ? 'Replicated' : ''}${engine} ${partition ? `PARTITION BY ${partition}` : ''} ORDER BY (${key})
    SETTINGS index_granularity = ${granularity}, ${SETTINGS}`;
}

const OF_RUN = `run_id, substring(run_id, 1, 32) AS trace_id, started_at, fromUnixTimestamp64Milli(toInt64(started_at)) AS time,
  agent, service, version, model, dimensions, outcome, session_id, user_id, tenant, session_key, revision, erased`;
const OF_VERDICT =
  'group name subject part source status code value passed category reason scored_at cost weight lower_is_better'
    .split(' ')
    .map((name) => `verdict.${name} AS \`${name}\``);

/** For people. They are right whether or not any merge has run. */
const VIEWS = [
  `CREATE VIEW IF NOT EXISTS runs AS SELECT ${OF_RUN} FROM run_states FINAL WHERE has_content AND NOT withdrawn`,
  `CREATE VIEW IF NOT EXISTS verdicts AS SELECT ${OF_RUN}, ${OF_VERDICT}, verdict.version AS metric_version
    FROM run_states FINAL ARRAY JOIN verdict`,
];

const TABLES: Table<never>[] = [ENTRIES, LINKS, CONTENTS, STATES, SAMPLES, CHANGES, SUMS_TABLE, OUTBOX, DRAWS, OFFSETS];

/** The statements that lead to each version from the one before. */
const STEPS: ((isReplicated: boolean) => string[])[] = [
  (isReplicated) => [
    ...[...TABLES, ...EXPERIMENT_TABLES, MIGRATIONS].map((table) => creation(table, isReplicated)),
    ...VIEWS,
  ],
];

export function isMissing(error: unknown): boolean {
  return isRefusal(error, 'UNKNOWN_DATABASE', 'UNKNOWN_TABLE');
}

async function createDatabase({ options }: Connection): Promise<void> {
  const server = new Connection(options, 'default');
  await server.run(`CREATE DATABASE IF NOT EXISTS \`${options.database}\``, 'usual').finally(() => server.close());
}

const ENGINE = 'SELECT engine FROM system.databases WHERE name = currentDatabase()';

async function versionOf(connection: Connection, mayCreate: boolean): Promise<number> {
  try {
    const [found] = await connection.rows<{ engine: string }>(ENGINE);
    connection.engine = found?.engine;
    const [newest] = await connection.rows<{ newest: number }>('SELECT max(version) AS newest FROM migrations');
    return newest?.newest ?? 0;
  } catch (error) {
    if (!isMissing(error)) throw error;
    if (!mayCreate || !isRefusal(error, 'UNKNOWN_DATABASE')) return 0;
    await createDatabase(connection);
    return versionOf(connection, false);
  }
}

/** Throws unless the tables are those of this release, or can be made so. */
export async function migrate(connection: Connection, mayChange: boolean): Promise<void> {
  const version = await versionOf(connection, mayChange);
  if (version > STEPS.length) {
    const message = `${connection.name} has tables of version ${version}, and this release reads up to ${STEPS.length}. Upgrade aaa-eval.`;
    throw new AaaError('data_too_new', { message });
  }
  if (version < STEPS.length && !mayChange) {
    const message = `${connection.name} holds no stored runs. Check "store.clickhouse", or start "aaa serve" with it first.`;
    throw new AaaError('no_data', { message });
  }
  for (const [index, step] of STEPS.entries()) {
    if (index < version) continue;
    for (const statement of step(connection.engine === 'Replicated')) await connection.run(statement);
    await insert(connection, MIGRATIONS, [index + 1]);
  }
}
