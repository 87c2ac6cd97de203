// Makes a daily cap last until midnight, by judging a share of the selected runs once it would not.
import pLimit, { type LimitFunction } from 'p-limit';
import type { Clock } from '../../core/clock.js';
import { DAY_MS, HOUR_MS } from '../../core/time.js';
import type { Verdict } from '../../core/verdict.js';
import { type Account, dayOf } from './accounts.js';
import type { SpendLedger } from './ledger.js';

/** A burst says little about the day, so this much of the cap is spent before any forecast counts. */
const FREE_SHARE = 0.5;
/** The budget is planned to last this much past midnight, so that a late rise in traffic is still judged. */
const MARGIN_HOURS = 0.5;
/** Traffic that has only just begun may be a batch, so it counts this many times over, and more the longer it lasts. */
const BURST = { times: 2, perHourOfAge: 48 };
/** Runs that an `always` rule or feedback asks for keep this many times the others' share. */
const PRIORITY = 10;

/** What is left of a sum that forgets its past at a time constant of an hour. Such a sum is an hourly rate. */
function faded(sum: number, sinceMs: number): number {
  return sum * Math.exp(-Math.max(0, sinceMs) / HOUR_MS);
}

/** One process's part in pacing a group. The processes meet in the ledger, where each keeps its own demand. */
export class Pacer {
  /** A run's share is decided when its turn comes, so that a backlog cannot spend the day's budget at one share. */
  readonly inTurn: LimitFunction;
  /** Faded sums of the runs, and of their ages in hours. */
  #recent = { day: '', at: 0, runs: 0, ages: 0 };
  #judged = { runs: 0, cost: 0 };

  constructor(
    private readonly ledger: SpendLedger,
    private readonly setup: { maxCostPerDay: number; concurrency: number; clock: Clock },
  ) {
    this.inTurn = pLimit(setup.concurrency);
  }

  /** Counts a run, and gives the share of those like it that are judged now: above 0, and 1 while the budget is ample. */
  async shareFor(hasPriority: boolean): Promise<number> {
    const others = await this.ledger.others();
    this.#passTime();
    const pace = this.#pace(others);
    const share = hasPriority ? Math.min(1, Number((pace * PRIORITY).toPrecision(2))) : pace;
    this.#recent.runs += share / pace;
    this.ledger.note({ demand: this.#recent.runs * this.#costPerRun, pace });
    return share;
  }

  /** Learns what a run costs. Its revisions add to that. */
  record(verdicts: readonly Verdict[], isFirst: boolean): void {
    const judged = verdicts.filter(({ source, status }) => source === 'judge' && status !== 'skipped');
    const isNewRun = isFirst && judged.length > 0;
    // The recent runs count most, since a rubric or the traffic may change.
    const kept = isNewRun ? 0.99 : 1;
    const { runs, cost } = this.#judged;
    this.#judged = {
      runs: runs * kept + (isNewRun ? 1 : 0),
      cost: judged.reduce((total, verdict) => total + (verdict.cost ?? 0), cost * kept),
    };
  }

  /** 0 until it is known, and under a cap too small to pay for a run in every hour, which is not paced. */
  get #costPerRun(): number {
    const cost = this.#judged.cost / this.#judged.runs;
    return cost * 24 <= this.setup.maxCostPerDay ? cost : 0;
  }

  #passTime(): void {
    const [at, day] = [this.setup.clock.now(), dayOf(this.setup.clock)];
    // The ledger forgets the others' demand at midnight.
    const { runs, ages } = day === this.#recent.day ? this.#recent : { runs: 0, ages: 0 };
    const sinceMs = Math.max(0, at - this.#recent.at);
    this.#recent = { day, at, runs: faded(runs, sinceMs), ages: faded(ages + (runs * sinceMs) / HOUR_MS, sinceMs) };
  }

  #pace(others: readonly Account[]): number {
    const { maxCostPerDay } = this.setup;
    const { spent, lastReservation } = this.ledger;
    const spare = maxCostPerDay - spent - lastReservation;
    // Once no call fits, there is nothing to share out, and every run says that the cap skipped it.
    if (spent < maxCostPerDay * FREE_SHARE || spare < 0) return 1;
    const { at: now, runs, ages } = this.#recent;
    const hoursLeft = (DAY_MS - (now % DAY_MS)) / HOUR_MS + MARGIN_HOURS;
    const own = runs * this.#costPerRun;
    let [demand, aged] = [0, ages * this.#costPerRun];
    for (const { demand: then, at } of others) {
      const left = faded(then, now - at);
      demand += left;
      // After a restart, the traffic that a predecessor saw shows that this is no batch.
      aged += (left * Math.max(0, now - at)) / HOUR_MS;
    }
    const forecast = Math.min(own * hoursLeft, own * BURST.times + aged * BURST.perHourOfAge) + demand * hoursLeft;
    const pace = (spare + Math.max(this.#costPerRun, maxCostPerDay * 1e-6)) / forecast;
    return pace < 1 ? Number(pace.toPrecision(2)) : 1;
  }
}
