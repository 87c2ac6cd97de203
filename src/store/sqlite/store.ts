import { MiB } from '../../core/bytes.js';
import type { ScoresRecord } from '../../core/score-record.js';
import { type Connection, compact, type DatabaseFile, openForReading, openForWriting } from '../../log/database.js';
import type { Experiments } from '../experiments.js';
import type {
  Additions,
  AggregateQuery,
  Aggregates,
  Cursor,
  Offset,
  Outbox,
  Ownership,
  Page,
  PageOfFacts,
  PageOfSessions,
  RunFacts,
  RunQuery,
  Scope,
  Store,
  StoredDraw,
  StoredSession,
  StoreFacets,
  StoreLimits,
} from '../store.js';
import { eraseRuns, ownersIn } from './erasure.js';
import { SqliteExperiments } from './experiments.js';
import { type Exported, exportLoose, exportRuns, type Loose } from './export.js';
import { SqliteOutbox } from './outbox.js';
import { deleteExpired } from './retention.js';
import { aggregate, facets } from './rollup-queries.js';
import { countRuns, findFacts, findRuns } from './run-search.js';
import { sampleRuns } from './sample.js';
import { findSessions, sessionWith } from './session-search.js';
import { type Sql, statementsOf } from './statements.js';
import { addRegexp } from './text-terms.js';
import { createOrUpgrade, upgradeInPrivate } from './upgrade.js';
import { Writer } from './writer.js';

const STORE_FILE: DatabaseFile = {
  name: 'store.db',
  pragmas: ['cache_size = -4096', 'page_size = 16384', 'auto_vacuum = INCREMENTAL', `journal_size_limit = ${64 * MiB}`],
  // A new file goes straight to format 2.
  migrations: ['', createOrUpgrade],
};

/** Throws unless the folder has a store that this release can open. */
export function checkStoreIn(folder: string): void {
  openForReading(folder, STORE_FILE).close();
}

/** The runs and verdicts of a data folder. Nothing is ever deleted from it unasked. */
export class SqliteStore implements Store {
  readonly outbox: Outbox;
  readonly experiments: Experiments;
  readonly #sql: Sql;
  readonly #transaction: ReturnType<Connection['transaction']>;

  private constructor(private readonly database: Connection) {
    addRegexp(database);
    this.#sql = statementsOf(database);
    this.#transaction = database.transaction((work) => (work as () => unknown)());
    this.outbox = new SqliteOutbox(this.#sql);
    this.experiments = new SqliteExperiments(this.#sql, (work) => this.#write(work));
  }

  /** Also works beside a running server. It upgrades a file of an older format. */
  static forWriting(folder: string): SqliteStore {
    return new SqliteStore(openForWriting(folder, STORE_FILE));
  }

  /** Works beside a running server, and changes nothing. */
  static forReading(folder: string): SqliteStore {
    const database = openForReading(folder, STORE_FILE);
    upgradeInPrivate(database);
    return new SqliteStore(database);
  }

  async add({ runs = [], notices = [], scores = [], toOutbox, offset }: Additions): Promise<ScoresRecord[]> {
    return this.#write(() => {
      const writer = new Writer(this.#sql);
      for (const run of runs) writer.addRun(run);
      for (const notice of notices) writer.addNotice(notice);
      for (const record of scores) writer.addScores(record, toOutbox);
      if (offset) this.#sql('INSERT OR REPLACE INTO offsets VALUES (@topic, @partition, @next)').run(offset);
      return writer.finish();
    });
  }

  async find(query: RunQuery): Promise<Page> {
    return this.#read(() => findRuns(this.#sql, query));
  }

  async facts(query: RunQuery): Promise<PageOfFacts> {
    return this.#read(() => findFacts(this.#sql, query));
  }

  async sample(query: RunQuery, share: number): Promise<RunFacts[]> {
    return this.#read(() => sampleRuns(this.#sql, query, share));
  }

  async count(query: RunQuery): Promise<{ count: number; next: Cursor | null }> {
    return this.#read(() => countRuns(this.#sql, query));
  }

  async sessions(query: RunQuery): Promise<PageOfSessions> {
    return this.#read(() => findSessions(this.#sql, query));
  }

  async session(key: string): Promise<StoredSession | undefined> {
    return this.#read(() => sessionWith(this.#sql, key));
  }

  async aggregate(query: AggregateQuery): Promise<Aggregates> {
    return this.#read(() => {
      const all = (query.parts ?? [query]).map(({ from, to }) => aggregate(this.#sql, { ...query, from, to }));
      return { runs: all.flatMap(({ runs }) => runs), verdicts: all.flatMap(({ verdicts }) => verdicts) };
    });
  }

  async facets(range: Pick<Scope, 'from' | 'to'> = {}): Promise<StoreFacets> {
    return this.#read(() => facets(this.#sql, range));
  }

  async extent(): Promise<{ first: number; last: number } | null> {
    const [first, last] = ['ASC', 'DESC'].map((order) =>
      this.#sql<number>(
        `SELECT started_at FROM runs WHERE content_revision > 0 AND NOT withdrawn ORDER BY 1 ${order} LIMIT 1`,
      )
        .pluck()
        .get(),
    );
    return first === undefined || last === undefined ? null : { first, last };
  }

  async addDraw(draw: StoredDraw): Promise<void> {
    const { id, name, drawnAt } = draw;
    this.#sql('INSERT OR REPLACE INTO draws VALUES (?, ?, ?, ?)').run(id, name, drawnAt, JSON.stringify(draw));
  }

  async draws(name?: string): Promise<StoredDraw[]> {
    const select = this.#sql<string>('SELECT json FROM draws WHERE name = coalesce(?, name) ORDER BY drawn_at, id');
    return select
      .pluck()
      .all(name ?? null)
      .map((json) => JSON.parse(json));
  }

  async offsets(): Promise<Offset[]> {
    return this.#sql<Offset>('SELECT topic, partition, next FROM offsets').all();
  }

  async eachOwner(visit: (run: Ownership) => void): Promise<void> {
    for (const run of ownersIn(this.#sql)) visit(run);
  }

  async erase(isErased: (run: Ownership) => boolean): Promise<number> {
    const count = this.#write(() => eraseRuns(this.#sql, isErased));
    compact(this.database);
    return count;
  }

  async expire(limits: StoreLimits, now: number): Promise<number> {
    return this.#write(() => deleteExpired(this.database, this.#sql, limits, now));
  }

  /** For a copy: the runs after a place, which starts at 0. */
  exportRuns(after: number): Exported {
    return this.#read(() => exportRuns(this.#sql, after));
  }

  exportLoose(): Loose {
    return this.#read(() => exportLoose(this.#sql));
  }

  async close(): Promise<void> {
    this.database.close();
  }

  #read<Result>(work: () => Result): Result {
    return this.#transaction(work) as Result;
  }

  /** It takes the lock first, since a transaction that has read can no longer wait for another process's. */
  #write<Result>(work: () => Result): Result {
    return this.#transaction.immediate(work) as Result;
  }
}
