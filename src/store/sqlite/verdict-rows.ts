// The tables of verdicts. `verdicts` has the current one of each subject, group, name and source of a run.
import { outsideSourceOf, partOf, type VerdictRow } from '../verdicts.js';
import type { Sql } from './statements.js';

export const TABLES = ['verdicts', 'verdict_history'] as const;
export type Table = (typeof TABLES)[number];

const VALUES = `VALUES (${Array(27).fill('?').join()})`;
const KEY = '(run, subject, part, group_name, name, outside_source) = (?, ?, ?, ?, ?, ?)';
const INSERT = `INSERT OR IGNORE INTO verdicts ${VALUES}`;
const REPLACE = `INSERT OR REPLACE INTO verdicts ${VALUES}`;
const TO_HISTORY = `INSERT OR IGNORE INTO verdict_history ${VALUES}`;
const RIVAL = `SELECT * FROM verdicts WHERE ${KEY}`;
const DELETE = `DELETE FROM verdicts WHERE ${KEY}`;
const FROM_HISTORY = `DELETE FROM verdict_history WHERE ${KEY}
  AND (revision, scored_at, version, status, code) = (?, ?, ?, ?, ?)`;
const OF_RUN: Record<Table, string> = {
  verdicts: 'SELECT * FROM verdicts WHERE run = ?',
  verdict_history: 'SELECT * FROM verdict_history WHERE run = ?',
};

function keyOf(run: number, verdict: VerdictRow): unknown[] {
  return [run, verdict.subject, partOf(verdict), verdict.group, verdict.name, outsideSourceOf(verdict)];
}

function valuesOf(run: number, verdict: VerdictRow): unknown[] {
  const { source, revision, scoredAt, version, status, code, value, passed, category, reason, byAbsence } = verdict;
  const values = keyOf(run, verdict);
  values.push(source, revision, scoredAt, version, status, code ?? '', value, passed === null ? null : +passed);
  values.push(category, reason, verdict.cost, verdict.tokens, verdict.chance);
  values.push(byAbsence === null ? null : +(byAbsence ?? 0), +(verdict.lowerIsBetter ?? 0));
  values.push(verdict.metric, verdict.replaces, verdict.extent, verdict.isOtherCategory ? 1 : 0);
  values.push(verdict.author, verdict.picked ? 1 : 0);
  return values;
}

export function verdictRowOf(values: unknown): VerdictRow {
  // biome-ignore format: the order of the columns
  const [, subject, part, group, name, outside, source, revision, scoredAt, version, status, code, value, passed, category, reason,
    cost, tokens, chance, byAbsence, lowerIsBetter, metric, replaces, extent, isOtherCategory, author, picked] = values as unknown[];
  // biome-ignore format: the order in which users see them
  const row = { group, name, version, status, value, passed: passed === null ? null : passed === 1, reason,
    code: code || null, subject, source, category, revision, chance, scoredAt } as VerdictRow;
  if (cost !== null) row.cost = cost as number;
  if (tokens !== null) row.tokens = tokens as number;
  if (byAbsence !== 0) row.byAbsence = byAbsence === null ? null : true;
  if (lowerIsBetter) row.lowerIsBetter = true;
  if (metric !== null) row.metric = metric as string;
  if (replaces !== null) row.replaces = replaces as number;
  if (part) row[subject === 'session' ? 'sessionKey' : 'step'] = part as string;
  if (extent !== null) row.extent = extent as number;
  if (isOtherCategory) row.isOtherCategory = true;
  if (author !== null) row.author = author as string;
  if (picked) row.picked = true;
  const key = outside && (outside as string).split(' ')[1];
  if (key) row.key = key as string;
  return row;
}

/** `run` is a run's `seq`. */
export class VerdictRows {
  constructor(private readonly sql: Sql) {}

  of(run: number, table: Table = 'verdicts'): VerdictRow[] {
    return this.sql(OF_RUN[table]).raw().all(run).map(verdictRowOf);
  }

  /** Makes it current if its place is free, and otherwise gives the one that is there. */
  insertOrRival(run: number, verdict: VerdictRow): VerdictRow | undefined {
    if (this.sql(INSERT).run(...valuesOf(run, verdict)).changes > 0) return undefined;
    return verdictRowOf(this.sql(RIVAL).raw().get(keyOf(run, verdict)));
  }

  replace(run: number, verdict: VerdictRow): void {
    this.sql(REPLACE).run(valuesOf(run, verdict));
  }

  retire(run: number, verdict: VerdictRow): void {
    this.sql(DELETE).run(keyOf(run, verdict));
    this.addToHistory(run, verdict);
  }

  deleteFromHistory(run: number, verdict: VerdictRow): void {
    const { revision, scoredAt, version, status, code } = verdict;
    this.sql(FROM_HISTORY).run(keyOf(run, verdict), revision, scoredAt, version, status, code ?? '');
  }

  addToHistory(run: number, verdict: VerdictRow): void {
    this.sql(TO_HISTORY).run(valuesOf(run, verdict));
  }
}
