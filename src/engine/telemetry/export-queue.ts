import type { Clock } from '../../core/clock.js';
import { backlog } from './backlog.js';

export interface QueueOptions<Item> {
  /** Rejects when the batch is lost. */
  send(batch: Item[]): Promise<void>;
  onLoss(cause: unknown): void;
  capacity: number;
  batchSize: number;
  delayMs: number;
  clock: Clock;
}

/** Well below the 30 at which an OTLP exporter refuses a batch. */
const MAX_IN_FLIGHT = 4;

/** Sends items in batches, and counts each one it loses. The SDK's batching drops them in silence. */
export class ExportQueue<Item> {
  dropped = 0;
  readonly #options: QueueOptions<Item>;
  readonly #items: Item[] = [];
  readonly #inFlight = new Set<Promise<boolean>>();
  /** How many items have left the queue, sent or not. */
  #taken = 0;
  #backlogged = false;
  /** Until then, only a flush sends. */
  #restUntil = 0;
  #cancelTimer: (() => void) | undefined;

  constructor(options: QueueOptions<Item>) {
    this.#options = { ...options, batchSize: Math.min(options.batchSize, options.capacity) };
  }

  get size(): number {
    return this.#items.length;
  }

  add(item: Item): void {
    if (this.#items.length >= this.#options.capacity) {
      this.#lose(1, 'the queue is full');
      return;
    }
    this.#items.push(item);
    this.#pump(0);
  }

  /** Resolves once all that was added so far is sent or counted as lost. */
  async flush(): Promise<void> {
    const target = this.#taken + this.#items.length;
    while (this.#taken < target) {
      this.#pump(target);
      if (this.#taken >= target || (await Promise.race(this.#inFlight))) continue;
      // The exporter has already retried. Waiting as long again for each batch would hold up an exit for minutes.
      const abandoned = this.#take(Math.max(0, target - this.#taken));
      this.#lose(abandoned.length, 'the receiver is failing');
      this.#pump(0);
    }
    await Promise.all(this.#inFlight);
  }

  /** Sends full batches, and smaller ones too until `target` items have been taken. */
  #pump(target: number): void {
    const { batchSize, delayMs, clock } = this.#options;
    const due = (): boolean => this.#taken < target || (this.size >= batchSize && !this.#isResting());
    while (this.#inFlight.size < MAX_IN_FLIGHT && due()) {
      this.#send(this.#take(batchSize));
    }
    const backlogged = this.size >= batchSize;
    if (backlogged !== this.#backlogged) backlog.queues += backlogged ? 1 : -1;
    this.#backlogged = backlogged;
    if (this.size === 0) return;
    this.#cancelTimer ??= clock.after(delayMs, () => {
      this.#cancelTimer = undefined;
      this.#pump(this.#isResting() ? 0 : this.#taken + this.size);
    });
  }

  #isResting(): boolean {
    return this.#options.clock.now() < this.#restUntil;
  }

  #take(count: number): Item[] {
    const items = this.#items.splice(0, count);
    this.#taken += items.length;
    return items;
  }

  #send(batch: Item[]): void {
    const { clock } = this.#options;
    const startedAt = clock.now();
    const settle = (sent: boolean): boolean => {
      this.#inFlight.delete(sending);
      this.#pump(0);
      return sent;
    };
    const sending: Promise<boolean> = this.#options.send(batch).then(
      () => settle(true),
      (cause: unknown) => {
        // Resting as long as the attempt took keeps items queued through an outage, and lets a finished script exit.
        this.#restUntil = Math.max(this.#restUntil, 2 * clock.now() - startedAt);
        this.#lose(batch.length, cause);
        return settle(false);
      },
    );
    this.#inFlight.add(sending);
  }

  #lose(count: number, cause: unknown): void {
    this.dropped += count;
    if (count > 0) this.#options.onLoss(cause);
  }
}
