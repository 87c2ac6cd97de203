// Requests to one database. Values travel as parameters or rows, never in the SQL.
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type ClickHouseClient,
  ClickHouseError,
  ClickHouseLogLevel,
  type ClickHouseSettings,
  createClient,
} from '@clickhouse/client';
import type { ClickHouseOptions } from '../../config/store.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { loginIn } from '../../core/http-url.js';

/** How long a connection may stay silent. Merges and deletions get longer. */
const TIMEOUT_MS = { usual: 30_000, patient: 3_600_000 };

const SETTINGS = {
  // The server's log of queries would keep users' ids and search text, beyond the reach of erasure.
  log_queries: 0,
  async_insert: 0,
  max_partitions_per_insert_block: '0',
  do_not_merge_across_partitions_select_final: 1,
  output_format_json_quote_64bit_integers: 0,
  output_format_json_escape_forward_slashes: 0,
  prefer_column_name_to_alias: 1,
  max_query_size: '4194304',
  mutations_sync: '2',
  alter_sync: '2',
} satisfies ClickHouseSettings;

/** A writer must read what any other has written, on whichever replica. Writing the same rows again is meant. */
const ON_REPLICAS = {
  insert_quorum: 'auto',
  insert_quorum_parallel: 0,
  select_sequential_consistency: '1',
  insert_deduplicate: 0,
} satisfies ClickHouseSettings;

/** Another write is still on its way to the replicas. */
const BRIEF_REFUSALS = ['UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE', 'REPLICA_IS_NOT_IN_QUORUM'];
const MOST_TRIES = 12;

/** The server takes 128 KiB in one parameter. This many ids of runs fit. */
const MOST_IDS = 1500;

export function inChunks<Item>(items: Iterable<Item>, size = MOST_IDS): Item[][] {
  const all = [...items];
  return Array.from({ length: Math.ceil(all.length / size) }, (_, at) => all.slice(at * size, (at + 1) * size));
}

/** The parameters of a statement that is being put together. Each method gives the text that stands for its value. */
export class Parameters {
  readonly values: Record<string, unknown> = {};
  #count = 0;

  text(value: string): string {
    return this.#of(value.toWellFormed(), 'String');
  }

  number(value: number): string {
    return this.#of(value, 'Float64');
  }

  texts(values: Iterable<string>): string {
    return this.#of(
      Array.from(values, (value) => value.toWellFormed()),
      'Array(String)',
    );
  }

  numbers(values: Iterable<number>): string {
    return this.#of([...values], 'Array(Float64)');
  }

  /** A condition. The list may be longer than one parameter can be. */
  among(column: string, values: Iterable<string> | Iterable<number>): string {
    const lists = inChunks(new Set<string | number>(values)).map((list) =>
      typeof list[0] === 'string' ? this.texts(list as string[]) : this.numbers(list as number[]),
    );
    return `(${lists.map((list) => `${column} IN ${list}`).join(' OR ') || '0'})`;
  }

  #of(value: unknown, type: string): string {
    const name = `v${this.#count++}`;
    this.values[name] = value;
    return `{${name}:${type}}`;
  }
}

export type Statement = string | ((parameters: Parameters) => string);

function requestOf(statement: Statement): { query: string; query_params: Record<string, unknown> } {
  const parameters = new Parameters();
  return { query: typeof statement === 'string' ? statement : statement(parameters), query_params: parameters.values };
}

/** Without the user and password that the address may hold. */
export function describeClickHouse({ url, database }: ClickHouseOptions): string {
  return `ClickHouse at ${new URL(url).origin} (database ${database})`;
}

export function isRefusal(error: unknown, ...types: string[]): boolean {
  const cause = error instanceof AaaError ? error.cause : error;
  return cause instanceof ClickHouseError && types.includes(cause.type ?? '');
}

export class Connection {
  readonly name: string;
  /** The database's, once it is known. */
  engine: string | undefined;
  readonly #clients = new Map<keyof typeof TIMEOUT_MS, ClickHouseClient>();
  #isClosed = false;

  /** `database` is the one that requests start in. The configured one cannot be that until it exists. */
  constructor(
    readonly options: ClickHouseOptions,
    private readonly database = options.database,
  ) {
    this.name = describeClickHouse(options);
  }

  rows<Row>(statement: Statement): Promise<Row[]> {
    return this.#try(async () => (await this.#query(statement, 'JSONEachRow')).json<Row>());
  }

  /** For columns without tabs or line breaks, such as JSON, which this spares a second round of escapes. */
  async lines(statement: Statement): Promise<string[][]> {
    const text = await this.#try(async () => (await this.#query(statement, 'TabSeparatedRaw')).text());
    return text === ''
      ? []
      : text
          .slice(0, -1)
          .split('\n')
          .map((line) => line.split('\t'));
  }

  /** For more rows than should be in memory at once. */
  async each<Row>(statement: Statement, visit: (row: Row) => void): Promise<void> {
    await this.#try(async () => {
      const result = await this.#query(statement, 'JSONEachRow', 'patient');
      for await (const rows of result.stream()) for (const row of rows) visit(row.json<Row>());
    });
  }

  /** `rows` are in the format RowBinary. */
  async insert(table: string, columns: readonly string[], rows: Buffer): Promise<void> {
    const query = `INSERT INTO ${table} (${columns.map((name) => `\`${name}\``).join()}) FORMAT RowBinary`;
    await this.#try(async () => {
      const values = Readable.from([rows], { objectMode: false });
      const { stream } = await this.#client('usual').exec({ query, values, clickhouse_settings: this.#settings() });
      await stream.toArray();
    });
  }

  /** Any statement that gives no rows. */
  async run(statement: Statement, wait: keyof typeof TIMEOUT_MS = 'patient'): Promise<void> {
    // Only `query` can carry parameters in the body, and a proxy refuses a long address.
    await this.#try(async () => (await this.#query(statement, 'TabSeparatedRaw', wait)).text());
  }

  /** Requests that are under way fail. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(Array.from(this.#clients.values(), (client) => client.close()));
  }

  #query<Format extends 'JSONEachRow' | 'TabSeparatedRaw'>(
    statement: Statement,
    format: Format,
    wait: keyof typeof TIMEOUT_MS = 'usual',
  ) {
    // The server holds an answer back until it is whole, so that an error cannot hide behind its first rows.
    const clickhouse_settings = { ...this.#settings(), wait_end_of_query: 1 } as const;
    return this.#client(wait).query({ ...requestOf(statement), format, clickhouse_settings });
  }

  #settings(): ClickHouseSettings {
    const hasReplicas = this.engine === 'Replicated' || this.engine === 'Shared';
    return hasReplicas ? { ...SETTINGS, ...ON_REPLICAS } : SETTINGS;
  }

  #client(wait: keyof typeof TIMEOUT_MS): ClickHouseClient {
    if (this.#isClosed) throw new Error('the connection was closed');
    let client = this.#clients.get(wait);
    if (client) return client;
    const { url, username, password, caFile } = this.options;
    const address = new URL(url);
    client = createClient({
      url: address.origin,
      pathname: address.pathname,
      username: username ?? (loginIn(address).username || undefined),
      password: password ?? loginIn(address).password,
      tls: caFile === undefined ? undefined : { ca_cert: readFileSync(caFile) },
      database: this.database,
      application: 'aaa-eval',
      request_timeout: TIMEOUT_MS[wait],
      use_multipart_params: true,
      log: { level: ClickHouseLogLevel.OFF },
    });
    this.#clients.set(wait, client);
    return client;
  }

  async #try<Result>(request: () => Promise<Result>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return await request();
      } catch (cause) {
        if (tries === MOST_TRIES || !isRefusal(cause, ...BRIEF_REFUSALS)) throw this.#errorOf(cause);
        await sleep(Math.random() * 50 * tries);
      }
    }
  }

  #errorOf(cause: unknown): AaaError {
    // The rest of a refusal may quote the statement, with its parameters filled in.
    const why =
      cause instanceof ClickHouseError
        ? `refused a request (${cause.type ?? cause.code}): ${cause.message.split(/\n|:? [Ii]n scope |:? [Ww]hile /)[0]}`
        : `cannot be reached: ${messageOf(cause) || (cause as NodeJS.ErrnoException).code}`;
    const message = `${this.name} ${why.trim().slice(0, 500).replace(/\.?$/, '.')}`;
    return new AaaError('unavailable', { message, retryable: true, cause });
  }
}
