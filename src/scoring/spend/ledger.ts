import { randomUUID } from 'node:crypto';
import { batched } from '../../core/batched.js';
import { type Clock, sleep } from '../../core/clock.js';
import { messageOf } from '../../core/errors.js';
import type { Verdict } from '../../core/verdict.js';
import { capReached, type Settle, type SpendLimit } from '../../llm/spend.js';
import { type Account, type Accounts, dayOf } from './accounts.js';

/** How soon a waiting call looks again at what others have settled. */
const POLL_MS = 250;
const RETRY_MS = 2000;
/** A process that has saved nothing for this long may be dead, so its calls in flight count in full. */
const SILENT_MS = 10_000;
/** A forecast can do with accounts of this age. */
const FRESH_MS = 5000;

export interface LedgerSetup {
  accounts: Accounts;
  group: string;
  /** Without it, spend is only recorded. */
  maxCostPerDay?: number;
  clock: Clock;
  warn(message: string): void;
}

type OwnAccount = Pick<Account, 'day' | 'spent' | 'reserved'> & { inFlight: number };

/**
 * A group's spend today, over every process that shares the accounts. A reservation is saved and then checked against
 * the others' before its call is made, so of two that do not fit together, at least one sees the other.
 */
export class SpendLedger {
  /** What a judge's calls must be reserved under. */
  readonly limits: readonly SpendLimit[];
  /** What the latest call set aside, in USD. */
  lastReservation = 0;
  readonly #holder = randomUUID();
  readonly #save = batched<null>(() => this.#write());
  readonly #refresh = batched<null>(() => this.#readOthers());
  #own: OwnAccount = { day: '', spent: 0, reserved: 0, inFlight: 0 };
  #pacing: Pick<Account, 'demand' | 'pace'> = { demand: 0, pace: 1 };
  #others: Account[] = [];
  #readAt = Number.NEGATIVE_INFINITY;
  #nextChange: { wake: AbortController; done: Promise<void> } | undefined;
  #isFailing = false;

  constructor(private readonly setup: LedgerSetup) {
    const { maxCostPerDay } = setup;
    const reserve: SpendLimit['reserve'] = (usd, signal) => this.#reserve(usd, maxCostPerDay ?? 0, signal);
    this.limits = maxCostPerDay === undefined ? [] : [{ reserve }];
  }

  /** Without a cap nothing is reserved, so the cost of verdicts is recorded, for a cap that is added later that day. */
  record(verdicts: readonly Verdict[]): void {
    if (this.limits.length > 0) return;
    const usd = verdicts.reduce((total, { source, cost = 0 }) => total + (source === 'judge' ? cost : 0), 0);
    if (usd === 0) return;
    this.#today().spent += usd;
    void this.#tried(this.#save);
  }

  /** Today, by every process, as far as this one knows. */
  get spent(): number {
    return this.#totals().spent;
  }

  /** Today's accounts of the other processes, past and present. If they cannot be read, those last read stand. */
  async others(): Promise<Account[]> {
    if (Math.abs(this.setup.clock.now() - this.#readAt) > FRESH_MS) await this.#tried(this.#refresh);
    const { day } = this.#today();
    return this.#others.filter((other) => other.day === day);
  }

  /** Goes into this process's account when that is next saved. */
  note(pacing: Pick<Account, 'demand' | 'pace'>): void {
    this.#pacing = pacing;
  }

  /** Resolves once what has been spent is saved, or cannot be. */
  async flush(): Promise<void> {
    if (this.#own.spent > 0) await this.#tried(this.#save);
  }

  async #reserve(usd: number, cap: number, signal: AbortSignal | undefined): Promise<Settle> {
    this.lastReservation = usd;
    for (; ; await this.#change()) {
      await this.#persistently(this.#refresh, signal);
      const { spent, reserved } = this.#totals();
      if (spent + usd > cap) throw capReached('maxCostPerDay', cap, usd);
      if (spent + reserved + usd > cap) continue;
      const settle = this.#hold(usd);
      try {
        await this.#persistently(this.#save, signal);
        await this.#persistently(this.#refresh, signal);
      } catch (error) {
        settle(0);
        throw error;
      }
      const now = this.#totals();
      // Rounding must not turn away a call that fitted a moment ago.
      if (now.spent + now.reserved <= cap * (1 + 1e-12)) return settle;
      settle(0);
    }
  }

  #totals(): Pick<Account, 'spent' | 'reserved'> {
    let { day, spent, reserved } = this.#today();
    for (const other of this.#others) {
      if (other.day !== day) continue;
      const isSilent = Math.abs(this.setup.clock.now() - other.at) > SILENT_MS;
      spent += other.spent + (isSilent ? other.reserved : 0);
      reserved += isSilent ? 0 : other.reserved;
    }
    return { spent, reserved };
  }

  #hold(usd: number): Settle {
    const own = this.#today();
    own.reserved += usd;
    own.inFlight++;
    return (cost) => {
      own.reserved = --own.inFlight === 0 ? 0 : own.reserved - usd;
      own.spent += cost;
      this.#nextChange?.wake.abort();
      // If this fails, the reservation stands until the next save, which holds all of the account.
      this.#save(null).catch(() => {});
    };
  }

  /** A clock that is set back does not bring an earlier day's budget back. */
  #today(): OwnAccount {
    const day = dayOf(this.setup.clock);
    if (day > this.#own.day) this.#own = { day, spent: 0, reserved: 0, inFlight: 0 };
    return this.#own;
  }

  /** The wait varies, so that two processes that have turned each other away do not meet again. */
  #change(): Promise<void> {
    if (!this.#nextChange) {
      const wake = new AbortController();
      const done = sleep(this.setup.clock, POLL_MS * (0.5 + Math.random()), wake.signal).then(() => {
        this.#nextChange = undefined;
      });
      this.#nextChange = { wake, done };
    }
    return this.#nextChange.done;
  }

  #write(): Promise<void> {
    const { accounts, group, clock } = this.setup;
    const { day, spent, reserved } = this.#today();
    return accounts.save({ day, group, holder: this.#holder, spent, reserved, ...this.#pacing, at: clock.now() });
  }

  async #readOthers(): Promise<void> {
    const all = await this.setup.accounts.of(this.#today().day);
    this.#readAt = this.setup.clock.now();
    this.#others = all.filter(({ group, holder }) => group === this.setup.group && holder !== this.#holder);
  }

  /** Accounts that are out of reach must delay a call, and not turn into the run's verdict. */
  async #persistently(step: (item: null) => Promise<void>, signal: AbortSignal | undefined): Promise<void> {
    while (!signal?.aborted && !(await this.#tried(step))) await sleep(this.setup.clock, RETRY_MS, signal);
    signal?.throwIfAborted();
  }

  async #tried(step: (item: null) => Promise<void>): Promise<boolean> {
    const { group, warn } = this.setup;
    try {
      await step(null);
      if (step === this.#save) this.#isFailing = false;
      return true;
    } catch (error) {
      const effect = this.limits.length > 0 ? ', so judges wait' : '';
      if (!this.#isFailing) warn(`${group} cannot keep its spend ledger${effect}: ${messageOf(error)}`);
      this.#isFailing = true;
      return false;
    }
  }
}
