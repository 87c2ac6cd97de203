import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Connection, DatabaseFile } from '../../log/database.js';
import type { Account, Accounts } from './accounts.js';

/** A file apart, since a server has its log to itself and commands spend beside it. */
const SPEND_FILE: DatabaseFile = {
  name: 'spend.db',
  pragmas: [],
  migrations: [
    `CREATE TABLE IF NOT EXISTS accounts (
       day TEXT, "group" TEXT, holder TEXT, spent REAL NOT NULL, reserved REAL NOT NULL, at REAL NOT NULL,
       demand REAL NOT NULL, pace REAL NOT NULL, PRIMARY KEY (day, "group", holder)) WITHOUT ROWID`,
  ],
};

/** The accounts of a data folder. Their file is made when the first is saved, and keeps a week. */
export class FolderAccounts implements Accounts {
  #database: Connection | undefined;

  constructor(private readonly folder: string) {}

  get exist(): boolean {
    return existsSync(join(this.folder, SPEND_FILE.name));
  }

  async of(day: string): Promise<Account[]> {
    if (!this.exist) return [];
    return (await this.#open()).prepare<[string], Account>('SELECT * FROM accounts WHERE day = ?').all(day);
  }

  async save(account: Account): Promise<void> {
    const database = await this.#open();
    database.prepare("DELETE FROM accounts WHERE day < date(?, '-7 days')").run(account.day);
    database
      .prepare('REPLACE INTO accounts VALUES ($day, $group, $holder, $spent, $reserved, $at, $demand, $pace)')
      .run(account);
  }

  close(): void {
    this.#database?.close();
  }

  async #open(): Promise<Connection> {
    const { openForWriting } = await import('../../log/database.js');
    this.#database ??= openForWriting(this.folder, SPEND_FILE);
    return this.#database;
  }
}
