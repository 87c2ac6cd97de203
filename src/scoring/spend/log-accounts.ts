import { batched } from '../../core/batched.js';
import { HOUR_MS } from '../../core/time.js';
import { type Log, Topic } from '../../log/log.js';
import { decodeJson, encodeJson } from '../../log/records.js';
import type { Account, Accounts } from './accounts.js';

const READ_WAIT_MS = 1000;
/** Accounts are in order of time only as far as their holders' clocks agree. */
const CLOCK_SLACK_MS = HOUR_MS;
/** About what one read gives. */
const FEW_RECORDS = 5000;

/** Each save is a record of `aaa.spend`, and the last one of an account stands. */
class LogAccounts implements Accounts {
  readonly #latest = new Map<string, Account>();
  readonly #catchUp = batched<string>(([day]) => this.#read(day as string));
  #next: number | undefined;

  constructor(private readonly log: Log) {}

  async of(day: string): Promise<Account[]> {
    await this.#catchUp(day);
    return [...this.#latest.values()].filter((account) => account.day === day);
  }

  async save(account: Account): Promise<void> {
    await this.log.append(Topic.spend, [{ key: '', value: encodeJson(account) }], 0);
  }

  async #read(day: string): Promise<void> {
    const [{ start = 0, end = 0 } = {}] = await this.log.bounds(Topic.spend, 0);
    this.#next ??= await this.#before(Date.parse(day) - CLOCK_SLACK_MS, start, end);
    while (Math.max(this.#next, start) < end) {
      const { records, next } = await this.log.read(Topic.spend, 0, this.#next, READ_WAIT_MS);
      for (const { value } of records) {
        const account = decodeJson<Account>(value);
        this.#latest.set(JSON.stringify([account.day, account.group, account.holder]), account);
      }
      if (next === this.#next) throw new Error(`${Topic.spend} cannot be read to its end`);
      this.#next = next;
    }
    for (const [key, account] of this.#latest) if (account.day < day) this.#latest.delete(key);
  }

  /** An offset shortly before that time, so that a start does not read the whole week. */
  async #before(time: number, start: number, end: number): Promise<number> {
    let [low, high] = [start, end];
    while (high - low > FEW_RECORDS) {
      const middle = Math.floor((low + high) / 2);
      const [record] = (await this.log.read(Topic.spend, 0, middle, READ_WAIT_MS)).records;
      if (record && record.time < time) low = middle;
      else high = middle;
    }
    return low;
  }
}

const readers = new WeakMap<Log, Accounts>();

/** The accounts that are kept on a log. Those who share the log share one reader. */
export function accountsOn(log: Log): Accounts {
  const accounts = readers.get(log) ?? new LogAccounts(log);
  readers.set(log, accounts);
  return accounts;
}
