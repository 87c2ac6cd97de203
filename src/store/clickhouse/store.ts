import type { ClickHouseOptions } from '../../config/store.js';
import { unlessAborted } from '../../core/abort.js';
import type { ScoresRecord } from '../../core/score-record.js';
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
import { Connection } from './connection.js';
import { eachOwned, eraseRuns } from './erasure.js';
import { experimentsOf } from './experiments.js';
import { aggregate, facets } from './figures.js';
import { offsetsOf } from './offsets.js';
import { outboxOf } from './outbox.js';
import { deleteExpired } from './retention.js';
import { countRuns, extentOf, findFacts, findRuns, sampleRuns } from './run-search.js';
import { isMissing, migrate } from './schema.js';
import { findSessions, sessionsWith } from './session-search.js';
import { summarize } from './sums.js';
import { insert } from './table.js';
import { DRAWS } from './tables.js';
import { Writer } from './writer.js';

/** How long after a change the sums are brought up to date. Until then readers count those minutes themselves. */
const SUMMARIZE_AFTER_MS = 15_000;
/** How long closing waits for a write that is under way. */
const CLOSE_GRACE_MS = 3000;

export interface ClickHouseOpening {
  /** Without it the tables must exist. */
  writes?: boolean;
  /** Which log the offsets are in. Several may fill one database. */
  log?: string;
  /** The least time between small writes. */
  paceMs?: number;
}

/** The runs and verdicts in a ClickHouse database, which any number of processes may write and read at once. */
export class ClickHouseStore implements Store {
  readonly outbox: Outbox = outboxOf((work) => this.#use(work));
  readonly experiments: Experiments = experimentsOf((work) => this.#use(work));
  readonly #connection: Connection;
  readonly #writer: Writer;
  readonly #writes: boolean;
  readonly #log: string;
  #ready: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;
  #hasChanged = false;

  constructor(options: ClickHouseOptions, { writes = false, log = '', paceMs = 0 }: ClickHouseOpening = {}) {
    this.#connection = new Connection(options);
    this.#writer = new Writer(this.#connection, { log, paceMs });
    this.#writes = writes;
    this.#log = log;
  }

  add(additions: Additions): Promise<ScoresRecord[]> {
    return this.#change(() => this.#writer.add(additions));
  }

  find(query: RunQuery): Promise<Page> {
    return this.#use((connection) => findRuns(connection, query));
  }

  facts(query: RunQuery): Promise<PageOfFacts> {
    return this.#use((connection) => findFacts(connection, query));
  }

  sample(query: RunQuery, share: number): Promise<RunFacts[]> {
    return this.#use((connection) => sampleRuns(connection, { ...query, share }));
  }

  count(query: RunQuery): Promise<{ count: number; next: Cursor | null }> {
    return this.#use((connection) => countRuns(connection, query));
  }

  sessions(query: RunQuery): Promise<PageOfSessions> {
    return this.#use((connection) => findSessions(connection, query));
  }

  async session(key: string): Promise<StoredSession | undefined> {
    return (await this.#use((connection) => sessionsWith(connection, [key], true)))[0];
  }

  aggregate(query: AggregateQuery): Promise<Aggregates> {
    return this.#use((connection) => aggregate(connection, query));
  }

  facets(range: Pick<Scope, 'from' | 'to'> = {}): Promise<StoreFacets> {
    return this.#use((connection) => facets(connection, range));
  }

  extent(): Promise<{ first: number; last: number } | null> {
    return this.#use(extentOf);
  }

  addDraw(draw: StoredDraw): Promise<void> {
    return this.#use((connection) => insert(connection, DRAWS, [draw]));
  }

  async draws(name?: string): Promise<StoredDraw[]> {
    const lines = await this.#use((connection) =>
      connection.lines(
        (parameters) =>
          `SELECT json FROM draws FINAL WHERE ${name === undefined ? 1 : `name = ${parameters.text(name)}`} ORDER BY drawn_at, id`,
      ),
    );
    return lines.map(([json = '']) => JSON.parse(json));
  }

  offsets(): Promise<Offset[]> {
    return this.#use((connection) => offsetsOf(connection, this.#log));
  }

  eachOwner(visit: (run: Ownership) => void): Promise<void> {
    return this.#use((connection) => eachOwned(connection, visit));
  }

  erase(isErased: (run: Ownership) => boolean): Promise<number> {
    return this.#use((connection) => eraseRuns(connection, this.#writer, isErased));
  }

  expire(limits: StoreLimits, now: number): Promise<number> {
    return this.#change((connection) => deleteExpired(connection, this.#writer, limits, now));
  }

  /** Brings the sums up to date at once. That changes no answer, only how long one takes. */
  summarize(): Promise<void> {
    return this.#use((connection) => summarize(connection, () => !this.#isClosed));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await unlessAborted(this.#writer.idle(), AbortSignal.timeout(CLOSE_GRACE_MS));
    await this.#connection.close();
  }

  async #use<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    this.#ready ??= migrate(this.#connection, this.#writes).catch((error) => {
      this.#ready = undefined;
      throw error;
    });
    await this.#ready;
    return work(this.#connection).catch((error) => {
      // The database was dropped, or another server has the address now.
      if (isMissing(error)) this.#ready = undefined;
      throw error;
    });
  }

  async #change<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    const result = await this.#use(work);
    this.#hasChanged = true;
    this.#summarizeLater();
    return result;
  }

  #summarizeLater(): void {
    if (this.#isClosed || this.#timer || !this.#hasChanged) return;
    this.#timer = setTimeout(async () => {
      this.#hasChanged = false;
      // Whoever writes or reads reports an outage.
      await this.summarize().catch(() => {
        this.#hasChanged = true;
      });
      this.#timer = undefined;
      this.#summarizeLater();
    }, SUMMARIZE_AFTER_MS).unref();
  }
}
