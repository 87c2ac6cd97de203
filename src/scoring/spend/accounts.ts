import type { Clock } from '../../core/clock.js';
import { EVALUATOR_PREFIX } from '../../log/groups.js';
import type { GroupCheckpoint } from '../../log/log.js';

/** What one process has spent on one group's judges in one day, in USD. It has that one writer. */
export interface Account {
  day: string;
  group: string;
  holder: string;
  spent: number;
  /** For calls in flight. */
  reserved: number;
  /** Under a daily cap, what judging all that it selects would have cost in the hour before `at`. */
  demand: number;
  /** The share of those that it judged then. */
  pace: number;
  /** When it was saved, in milliseconds since the epoch. */
  at: number;
}

/** The accounts of every server and command of one data folder or cluster. */
export interface Accounts {
  /** They include whatever was saved before this call. */
  of(day: string): Promise<Account[]>;
  /** Durably replaces the account of that day, group and holder. */
  save(account: Account): Promise<void>;
}

/** In UTC. */
export function dayOf(clock: Clock): string {
  return new Date(clock.now()).toISOString().slice(0, 10);
}

/** Format 1 kept a group's spend in its checkpoints. Repeating this changes nothing. */
export async function carryOver(
  checkpoints: readonly GroupCheckpoint[],
  accounts: Accounts,
  day: string,
): Promise<void> {
  for (const { group, partition, counts } of checkpoints) {
    const spent = (counts[`spent.${day}`] ?? 0) + (counts[`reserved.${day}`] ?? 0);
    if (spent === 0) continue;
    const holder = `partition ${partition}`;
    const name = group.slice(EVALUATOR_PREFIX.length);
    await accounts.save({ day, group: name, holder, spent, reserved: 0, demand: 0, pace: 1, at: 0 });
  }
}
