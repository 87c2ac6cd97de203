// The sets of labels that the rollups count runs under. A set goes with the last run that has it.

import { DAY_MS, floorTo } from '../../core/time.js';
import { DayOfLabels, type Pair, pairsOf } from '../labels.js';
import type { RunRow } from './run-rows.js';
import type { Parameters, Sql } from './statements.js';

/** A condition on a run or a rollup: its set has one of these values. */
export function labelTerm(name: string, values: readonly string[], parameters: Parameters): string {
  return `EXISTS (SELECT 1 FROM labels WHERE set_id = label_set AND key = ${parameters.of(name)}
    AND ${parameters.among('label', values)})`;
}

/** For one transaction. A run with neither a model nor dimensions has the set 0. */
export class LabelSets {
  readonly #days = new Map<number, DayOfLabels<number>>();
  readonly #known = new Map<string, number>();
  readonly #changes = new Map<number, number>();

  constructor(private readonly sql: Sql) {}

  idOf(run: RunRow): number {
    const { startedAt, model, dimensions } = run;
    if (model === null && dimensions === null) return 0;
    const day = floorTo(startedAt, DAY_MS);
    const key = `${day} ${dimensions} ${model ?? ''}`;
    let id = this.#known.get(key);
    if (id === undefined) {
      id = this.#admit(day, pairsOf(run));
      this.#known.set(key, id);
    }
    return id;
  }

  count(id: number, change: number): void {
    if (id !== 0) this.#changes.set(id, (this.#changes.get(id) ?? 0) + change);
  }

  write(): void {
    const add = this.sql<number>('UPDATE label_sets SET runs = runs + ? WHERE id = ? RETURNING runs').pluck();
    for (const [id, change] of this.#changes) {
      if (add.get(change, id) !== 0) continue;
      this.sql('DELETE FROM label_sets WHERE id = ?').run(id);
      this.sql('DELETE FROM labels WHERE set_id = ?').run(id);
    }
  }

  #admit(start: number, given: Pair[]): number {
    const find = this.sql<number>('SELECT id FROM label_sets WHERE day = ? AND pairs = ?').pluck();
    const usual = this.#days.has(start) ? undefined : find.get(start, JSON.stringify(given));
    return usual ?? this.#dayAt(start).admit(given, (pairs) => this.#create(start, pairs));
  }

  #create(start: number, pairs: Pair[]): number {
    const added = this.sql('INSERT INTO label_sets VALUES (NULL, ?, ?, 0)').run(start, JSON.stringify(pairs));
    const id = Number(added.lastInsertRowid);
    for (const pair of pairs) this.sql('INSERT OR IGNORE INTO labels VALUES (?, ?, ?)').run(id, pair);
    this.count(id, 0);
    return id;
  }

  #dayAt(start: number): DayOfLabels<number> {
    const known = this.#days.get(start);
    if (known) return known;
    const day = new DayOfLabels<number>();
    const rows = this.sql<{ id: number; pairs: string }>('SELECT id, pairs FROM label_sets WHERE day = ?').all(start);
    for (const { id, pairs } of rows) day.enter(JSON.parse(pairs) as Pair[], id);
    this.#days.set(start, day);
    return day;
  }
}
