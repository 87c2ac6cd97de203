// Keeps one verdict of a session current, on the row of the last run that it read.
import { grouped } from '../../core/grouped.js';
import type { ScoresRecord } from '../../core/score-record.js';
import { compareVerdicts, currentOfSession, LATE_SPANS, lateSkipOf, restsOnAbsence } from '../current.js';
import { skipRecordOf, slotOf, type VerdictRow } from '../verdicts.js';
import type { RollupBatch } from './rollups.js';
import { type RunRow, RunRows } from './run-rows.js';
import { type Placed, SessionRows, type Tainted } from './session-rows.js';
import type { Sql } from './statements.js';
import { VerdictRows } from './verdict-rows.js';

interface Candidate extends Placed {
  row: RunRow;
}

export class SessionWriter {
  readonly #runs: RunRows;
  readonly #verdicts: VerdictRows;
  readonly #sessions: SessionRows;

  constructor(
    sql: Sql,
    private readonly rollups: RollupBatch,
  ) {
    this.#runs = new RunRows(sql);
    this.#verdicts = new VerdictRows(sql);
    this.#sessions = new SessionRows(sql);
  }

  /** Says which verdicts have become current, whether any is in doubt, and whether they lost their reasons. */
  add(
    key: string,
    row: RunRow,
    record: ScoresRecord & { scoredAt: number },
    verdicts: readonly VerdictRow[],
  ): { fresh: Set<VerdictRow>; isDoubted: boolean; isErased: boolean } {
    this.#sessions.addScoring(key, row.seq, record, record.scoredAt);
    const until = this.#sessions.taintedUntil(key);
    const isErased = record.scoredAt <= until.erased;
    if (isErased) for (const verdict of verdicts) Object.assign(verdict, { reason: null, author: undefined });
    const fresh = this.#settle(
      key,
      until,
      verdicts.map((verdict) => ({ row, verdict })),
    );
    // This record may have read an erased run later than any before it, and so taint those between.
    if (isErased) this.#sessions.eraseReasons(key, until.erased);
    return { fresh, isErased, isDoubted: record.scoredAt <= until.late && verdicts.some(restsOnAbsence) };
  }

  /** Turns the passes by absence that have read a run into skips, and gives their sessions. */
  doubt(runId: string): string[] {
    return this.#sessions.readersOf(runId).map(({ key }) => {
      this.#settle(key, this.#sessions.taintedUntil(key), []);
      return key;
    });
  }

  /** Those that are current, for sinks. */
  lateSkips(key: string, group?: string): ScoresRecord[] {
    return this.#sessions.verdicts(key, ['verdicts']).flatMap((placed) => {
      const { run, verdict } = placed;
      if (verdict.code !== LATE_SPANS || verdict.group !== (group ?? verdict.group)) return [];
      const [header, row] = [this.#sessions.headerOf(key, placed), this.#runs.at(run)];
      return !header || row.withdrawn ? [] : skipRecordOf(header, verdict, row);
    });
  }

  /** It decides from all that the session has had, so the order of arrival does not matter. */
  #settle(key: string, until: Tainted, given: { row: RunRow; verdict: VerdictRow }[]): Set<VerdictRow> {
    const rows = new Map(given.map(({ row }) => [row.seq, row]));
    const all = this.#sessions.verdicts(key).map((placed): Candidate => {
      if (!rows.has(placed.run)) rows.set(placed.run, this.#runs.at(placed.run));
      return { ...placed, row: rows.get(placed.run) as RunRow };
    });
    const known = all.length;
    for (const { row, verdict } of given) this.#enter(all, row, verdict);
    for (const { row, verdict } of [...all]) {
      if (verdict.scoredAt > until.late || !restsOnAbsence(verdict)) continue;
      const skip = lateSkipOf(verdict);
      this.#enter(all, row, row.erased || skip.scoredAt <= until.erased ? { ...skip, reason: null } : skip);
    }

    for (const rivals of grouped(all, ({ verdict }) => slotOf(verdict)).values()) {
      const [before, now] = [rivals.find(({ table }) => table === 'verdicts'), currentOfSession(rivals)];
      if (before === now) continue;
      if (before) this.#retire(before);
      this.#makeCurrent(now);
    }
    return new Set(all.slice(known).flatMap(({ table, verdict }) => (table === 'verdicts' ? verdict : [])));
  }

  /** A new verdict starts in the history. Of a known one only the chance may rise. */
  #enter(all: Candidate[], row: RunRow, verdict: VerdictRow): void {
    const same = all.find(
      ({ run, verdict: other }) =>
        run === row.seq && slotOf(other) === slotOf(verdict) && compareVerdicts(other, verdict) === 0,
    );
    if (same && verdict.chance <= same.verdict.chance) return;
    if (!same) all.push({ run: row.seq, row, table: 'verdict_history', verdict });
    else {
      if (same.table === 'verdicts') this.#retire(same);
      this.#verdicts.deleteFromHistory(row.seq, same.verdict);
      same.verdict = { ...same.verdict, chance: verdict.chance };
    }
    this.#verdicts.addToHistory(row.seq, same?.verdict ?? verdict);
  }

  #retire(own: Candidate): void {
    this.#verdicts.retire(own.run, own.verdict);
    this.rollups.countVerdict(own.row, own.verdict, -1);
    own.table = 'verdict_history';
  }

  #makeCurrent(own: Candidate): void {
    const { run, row, verdict } = own;
    this.#verdicts.deleteFromHistory(run, verdict);
    this.rollups.labelCategory(row, verdict);
    this.#verdicts.replace(run, verdict);
    this.rollups.countVerdict(row, verdict, 1);
    if (verdict.passed === false) this.#runs.markFailed(run);
    own.table = 'verdicts';
  }
}
