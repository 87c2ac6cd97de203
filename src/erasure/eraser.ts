import pLimit from 'p-limit';
import { unlessAborted } from '../core/abort.js';
import { sleep } from '../core/clock.js';
import { AaaError, messageOf } from '../core/errors.js';
import { HOUR_MS } from '../core/time.js';
import type { EmbeddedLog } from '../log/embedded.js';
import { STORE_GROUP } from '../log/groups.js';
import { type Log, type LogRecord, Topic } from '../log/log.js';
import { decodeJson, encodeJson } from '../log/records.js';
import type { StageContext } from '../pipeline/stage.js';
import type { Mapping } from '../traces/dialects/mapping/schema.js';
import { ErasingLog } from './erasing-log.js';
import { eraseInLog, findInLog } from './local-log.js';
import { eraseInScoreFiles } from './score-files.js';
import type { ErasableStore, StoreErasure } from './store-erasure.js';
import { eraseSuiteFiles } from './suite-files.js';
import { Findings, type IdsByKind, type Receipt, type Tombstone, Tombstones } from './tombstones.js';

const LOOK_EVERY_MS = 5000;
const RETRY_AFTER_MS = 60_000;

/** A worker that starts this soon after another's receipt gives its own too, since a command may still be waiting. */
const AWAITED_MS = HOUR_MS;

export interface DataFolder {
  /** Signs its receipts. */
  id: string;
  path: string;
  log: EmbeddedLog;
}

/** What a process keeps: a store, and its data folder if it has one. */
export interface Keeper extends Partial<DataFolder> {
  id: string;
  store: ErasableStore;
  /** Names this process, where others fill the same store. */
  worker?: string;
  /** The store is another server, whose outage must not hold this one up. */
  isRemote?: boolean;
}

/** Follows the topic of erasures, and carries each one out in this process and its data folder. */
export class Eraser {
  /** For every stage to use. */
  readonly log: ErasingLog;
  /** Those that came since this eraser last asked for an erasure. */
  readonly receipts: Receipt[] = [];
  readonly #inTurn = pLimit(1);
  /** By id, the requests and follow-ups that this folder has given no receipt for. */
  readonly #pending = new Map<string, Tombstone>();
  /** All that were ever made. Their digests tell an erased owner's run from another's in the same trace. */
  readonly #requests: Tombstone[] = [];
  /** False once the pending requests were searched for. Looking again after a failure would find later traffic too. */
  #isSearchDue = false;
  /** Whether a sweep may have ended between changing the store and removing the old bytes. */
  #mayBeCutShort = true;
  /** The offset after the last request or follow-up. */
  #afterLastErasure = 0;
  #next = 0;
  #retryAt = 0;
  #hasStarted = false;
  #isStoreChecked = false;
  /** The requests that another worker had carried out just before this one started. */
  readonly #toConfirm: string[] = [];

  constructor(
    private readonly context: Pick<StageContext, 'log' | 'clock' | 'warn'> & { mapping?: Mapping },
    private readonly keeper?: Keeper,
  ) {
    this.log = new ErasingLog(context.log, context.clock, context.mapping);
  }

  /** Call before any stage runs. */
  async start(): Promise<void> {
    await this.catchUp();
    this.#hasStarted = true;
    const { keeper } = this;
    if (keeper && this.#toConfirm.length > 0) {
      await this.#publish({ receipt: { store: keeper.id, worker: keeper.worker, requests: this.#toConfirm, runs: 0 } });
    }
    await this.#tend();
    if (!keeper?.isRemote) await this.#inTurn(() => this.#checkStore());
  }

  /** A store that was restored from a backup has the content again, whatever receipts it once gave. */
  async #checkStore(): Promise<void> {
    if (this.#isStoreChecked || this.#pending.size > 0) return;
    const last = this.#afterLastErasure;
    if (last > 0 && this.keeper && (await this.keeper.store.erasedUpTo()) < last)
      await this.log.paused(() => this.#sweep({}));
    this.#mayBeCutShort = false;
    this.#isStoreChecked = true;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { log, clock } = this.context;
    while (!signal.aborted) {
      // The stages report a log that is out of reach.
      const news = log.read(Topic.erasures, 0, this.#next, LOOK_EVERY_MS).catch(() => sleep(clock, 1000, signal));
      await unlessAborted<unknown>(news, signal);
      if (!signal.aborted) await unlessAborted(this.#tend(), signal);
    }
    // Not on Kafka, whose outage must not keep a server from stopping.
    if (log === this.keeper?.log) await this.#tend();
  }

  /** Resolves to the request's id once it is durable. */
  async request(ids: IdsByKind): Promise<string> {
    await this.catchUp();
    const tombstone = this.log.tombstones.requestFor(ids, this.context.clock.now());
    this.receipts.length = 0;
    await this.#publish(tombstone);
    return tombstone.request.id;
  }

  /** Resolves to the number of stored runs that lost their content, once it is gone from this folder. */
  erase(ids: IdsByKind): Promise<number> {
    return this.#inTurn(async () => {
      await this.request(ids);
      return this.#pausedSweep(ids);
    });
  }

  async catchUp(): Promise<void> {
    const next = await this.#read(this.#next, (tombstone, { offset, time }) => {
      // Calls may overlap.
      if (offset < this.#next) return;
      this.#take(tombstone, offset, time);
      this.#next = offset + 1;
    });
    this.#next = Math.max(this.#next, next);
  }

  /** Reads the topic to its end, and resolves to the offset there. */
  async #read(from: number, visit: (tombstone: Tombstone, record: LogRecord) => void): Promise<number> {
    const { log } = this.context;
    const [{ end = 0 } = {}] = await log.bounds(Topic.erasures, 0);
    let offset = from;
    while (offset < end) {
      const { records, next } = await log.read(Topic.erasures, 0, offset, 1000);
      for (const record of records) visit(decodeJson<Tombstone>(record.value), record);
      offset = next;
    }
    return offset;
  }

  #take(tombstone: Tombstone, offset: number, time: number): void {
    const { request, followUp, receipt } = tombstone;
    this.log.tombstones.add(tombstone, time);
    const id = request?.id ?? followUp;
    if (id !== undefined) {
      this.#pending.set(id, tombstone);
      this.#afterLastErasure = offset + 1;
    }
    if (request) {
      this.#requests.push({ request });
      this.#isSearchDue = true;
      this.#retryAt = 0;
    }
    if (!receipt) return;
    this.receipts.push(receipt);
    if (receipt.store !== this.keeper?.id || receipt.problem) return;
    const isOwn = receipt.worker === this.keeper.worker;
    if (!isOwn && this.#hasStarted) return;
    for (const id of receipt.requests) {
      if (this.#pending.delete(id) && !isOwn && time > this.context.clock.now() - AWAITED_MS) this.#toConfirm.push(id);
    }
  }

  async #publish(tombstone: Tombstone): Promise<void> {
    await this.context.log.append(Topic.erasures, [{ key: '', value: encodeJson(tombstone) }], 0);
    await this.catchUp();
  }

  #tend(): Promise<void> {
    const { clock, warn, log } = this.context;
    return this.#inTurn(async () => {
      if (clock.now() < this.#retryAt && (await this.#hasNoNews(log))) return;
      try {
        await this.catchUp();
        if (this.#pending.size > 0) await this.#pausedSweep({});
        if (this.keeper?.isRemote) await this.#checkStore();
      } catch (error) {
        warn(`Erasing did not finish, and is tried again in a minute: ${messageOf(error)}`);
        this.#retryAt = clock.now() + RETRY_AFTER_MS;
        await sleep(clock, 1000);
      }
    });
  }

  async #hasNoNews(log: Log): Promise<boolean> {
    const [bounds] = await log.bounds(Topic.erasures, 0).catch(() => []);
    return (bounds?.end ?? 0) <= this.#next;
  }

  /** The stages are not held up for a store that does not answer. */
  async #pausedSweep(ids: IdsByKind): Promise<number> {
    const { keeper } = this;
    if (keeper?.isRemote) await keeper.store.erasedUpTo().catch((cause) => this.#fail(keeper, cause));
    return this.log.paused(() => this.#sweep(ids));
  }

  async #fail({ id, worker }: Keeper, cause: unknown, requests = [...this.#pending.keys()]): Promise<never> {
    const problem = messageOf(cause);
    await this.#publish({ receipt: { store: id, worker, requests, runs: 0, problem } }).catch(() => {});
    throw new AaaError('erasure_failed', { message: problem, retryable: true, cause });
  }

  /** `ids` are known only to the process that was asked. */
  async #sweep(ids: IdsByKind): Promise<number> {
    const { keeper } = this;
    if (!keeper) {
      this.#pending.clear();
      return 0;
    }
    const pending = [...this.#pending.values()];
    const requests = pending.filter(({ request }) => request);
    const receipt = { store: keeper.id, worker: keeper.worker, requests: [...this.#pending.keys()], runs: 0 };
    try {
      if (this.#isSearchDue && requests.length > 0) await this.#search(keeper, requests, ids);
      const { fresh, job } = await this.#jobFor(keeper.store, pending);
      this.#mayBeCutShort = true;
      receipt.runs = await keeper.store.erase(job);
      if (keeper.path && (requests.length > 0 || receipt.runs > 0)) await eraseSuiteFiles(keeper.path);
      if (keeper.path) await eraseInScoreFiles(keeper.path, this.log.tombstones);
      if (keeper.log) eraseInLog(keeper.log, this.log.tombstones, new Tombstones(fresh), ids);
      await this.#publish({ receipt });
      this.#mayBeCutShort = false;
      return receipt.runs;
    } catch (cause) {
      return this.#fail(keeper, cause, receipt.requests);
    }
  }

  /** `fresh` is all that the store has yet to apply: what is pending, what was found for it, and what a backup lacks. */
  async #jobFor(
    store: ErasableStore,
    pending: readonly Tombstone[],
  ): Promise<{ fresh: Tombstone[]; job: StoreErasure }> {
    // A request that came meanwhile gets a sweep of its own, whose search needs the owners that this one would remove.
    const later = new Set(
      [...this.#pending.values()].filter((each) => !pending.includes(each)).map(({ request }) => request?.id),
    );
    const isLater = ({ request }: Tombstone): boolean => request !== undefined && later.has(request.id);
    const earlier = this.#requests.filter((each) => !isLater(each));
    const [fresh, next] = [[...pending], this.#next];
    await this.#read(await store.erasedUpTo(), (tombstone, { offset }) => {
      if (offset < next && !isLater(tombstone)) fresh.push(tombstone);
    });
    const isThorough = this.#mayBeCutShort || fresh.some(({ request }) => request);
    const onlyIfIn = isThorough
      ? undefined
      : [...new Set(fresh.flatMap(({ traces = {} }) => Object.values(traces).flat()))];
    return { fresh, job: { tombstones: [...earlier, ...fresh], next, onlyIfIn } };
  }

  async #search(keeper: Keeper, requests: readonly Tombstone[], ids: IdsByKind): Promise<void> {
    const wanted = new Tombstones(requests);
    this.#isSearchDue = false;
    if (!wanted.hasOwners) return;
    try {
      const findings = new Findings();
      findings.addAll(await keeper.store.search(requests));
      if (keeper.log)
        await findInLog(keeper.log, wanted, ids, findings, requests.length === 1 && Object.keys(ids).length > 0);
      const found = findings.take();
      // Before any content goes, since afterwards nothing says whose these traces were.
      if (found) await this.#publish(found);
      await this.#readUnstoredRuns();
      await this.catchUp();
    } catch (error) {
      this.#isSearchDue = true;
      throw error;
    }
  }

  /** A verdict can reach the store before its run, which alone says whose it is. Reading the run makes that known. */
  async #readUnstoredRuns(): Promise<void> {
    const bounds = await this.log.bounds(Topic.runs);
    for (const { topic, group, partition, offset } of await this.log.checkpoints()) {
      if (topic !== Topic.runs || group !== STORE_GROUP) continue;
      for (let next = offset; next < (bounds[partition]?.end ?? 0); ) {
        next = (await this.log.read(topic, partition, next, 1000)).next;
      }
    }
  }
}
