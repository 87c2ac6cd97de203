import { grouped } from '../../core/grouped.js';
import { erasedRun, erasedScores, withoutReasons } from '../../core/remains.js';
import { anchorOf, headerOf, type LateNotice, type RunHeader, revisionOf } from '../../core/run.js';
import { parseRun, stringifyRun } from '../../core/run-json.js';
import type { ScoresRecord } from '../../core/score-record.js';
import type { RunRecord } from '../../log/records.js';
import { compareVerdicts, endsWithRevision, LATE_SPANS, lateSkipOf, restsOnAbsence } from '../current.js';
import { NOBODY, OWNERS, type Owners, ownersOf, stateOf } from '../rows.js';
import type { Arrived } from '../store.js';
import { freshPartOf, sessionKeyIn, skipRecordOf, type VerdictRow, verdictRowsOf } from '../verdicts.js';
import { eraseRun } from './erasure.js';
import { addToOutbox } from './outbox.js';
import { RollupBatch } from './rollups.js';
import { contentOf, putContent, type RunRow, RunRows } from './run-rows.js';
import { SessionRows } from './session-rows.js';
import { SessionWriter } from './session-writer.js';
import type { Sql } from './statements.js';
import { VerdictRows } from './verdict-rows.js';

/** What became of a record's verdicts. */
interface Added {
  fresh: Set<VerdictRow>;
  skips: ScoresRecord[];
  /** They read a run that has been erased. */
  isErased?: boolean;
}

const FIRST_LATE = 'SELECT min(arrived_at) FROM further_owners WHERE run_id = ? AND is_late';
const NOTICES = `SELECT session_id AS sessionId, user_id AS userId, tenant,
  CASE WHEN is_late THEN arrived_at END AS lateAt FROM further_owners WHERE run_id = ? ORDER BY arrived_at`;
const ADD_OWNERS = `INSERT INTO further_owners SELECT @id, @sessionId, @userId, @tenant, @arrivedAt, @isLate
  WHERE NOT EXISTS (SELECT 1 FROM further_owners
    WHERE run_id = @id AND (session_id, user_id, tenant, is_late) IS (@sessionId, @userId, @tenant, @isLate))`;

/** The row as it is for a header alone. */
export function newRow(run: RunHeader, arrivedAt: number, contentRevision: number): RunRow {
  const row = stateOf(run, arrivedAt, contentRevision) as RunRow;
  row.seq = 0;
  row.labelSet = 0;
  return row;
}

/** Makes the additions of one transaction. Call `finish` before it commits. */
export class Writer {
  readonly #runs: RunRows;
  readonly #verdicts: VerdictRows;
  readonly #rollups: RollupBatch;
  readonly #sessions: SessionWriter;
  /** For sinks, by run or session, and group. */
  readonly #lateSkips = new Map<string, ScoresRecord[]>();

  constructor(private readonly sql: Sql) {
    this.#runs = new RunRows(sql);
    this.#verdicts = new VerdictRows(sql);
    this.#rollups = new RollupBatch(sql);
    this.#sessions = new SessionWriter(sql, this.#rollups);
  }

  addRun({ header, json, arrivedAt }: Arrived<RunRecord>): void {
    const given = this.#rollups.labelled(newRow(header, arrivedAt, revisionOf(header)));
    if (this.#runs.insertFirst(given)) {
      this.#rollups.countRun(given, 1);
      putContent(this.sql, given.seq, json);
      return;
    }
    const old = this.#runs.of(header);
    const row = old ? this.#merge(old, given) : this.insert(given);
    if (given.revision > (old?.contentRevision ?? 0)) {
      putContent(this.sql, row.seq, row.erased && !header.erased ? stringifyRun(erasedRun(parseRun(json))) : json);
    }
    if (row.lateAt !== null) this.#collectLateSkips(row, header);
  }

  addNotice(notice: Arrived<LateNotice>): void {
    const { id, arrivedAt, ownerOnly } = notice;
    const old = this.#runs.withId(id);
    const owners = old?.erased ? NOBODY : ownersOf(notice, NOBODY);
    this.sql(ADD_OWNERS).run({ id, ...owners, arrivedAt, isLate: ownerOnly ? 0 : 1 });
    // The same notice again gives its skips again, and a further one has nothing to add.
    const isFirstLate = !ownerOnly && this.sql<number>(FIRST_LATE).pluck().get(id) === arrivedAt;
    if (isFirstLate) for (const key of this.#sessions.doubt(id)) this.#collectSessionSkips(key);
    if (!old) return;
    const row = { ...old, ...ownersOf(old, owners), lateAt: old.lateAt ?? (ownerOnly ? null : arrivedAt) };
    this.#runs.update(row);
    if (ownerOnly || row.lateAt !== arrivedAt) return;
    for (const verdict of this.#verdicts.of(row.seq)) this.#doubt(row, verdict);
    const json = contentOf(this.sql, row.seq);
    if (json) this.#collectLateSkips(row, headerOf(parseRun(json)));
  }

  addScores(record: Arrived<ScoresRecord>, toOutbox = false): void {
    const { run, arrivedAt, scoredAt = arrivedAt } = record;
    const anchor = anchorOf(run);
    let row = this.#runs.of(anchor) ?? this.insert(newRow(anchor, arrivedAt, 0));
    if (revisionOf(anchor) > row.revision) row = this.#merge(row, newRow(anchor, arrivedAt, 0));

    const verdicts = verdictRowsOf(record, scoredAt, row);
    const { fresh, skips, isErased } = run.session
      ? this.#addToSession(row, { ...record, scoredAt }, verdicts)
      : this.#addToRun(row, record, verdicts);
    if (!toOutbox) return;
    const own = freshPartOf(record, scoredAt, (at) => fresh.has(verdicts[at] as VerdictRow));
    for (const each of [...own, ...skips]) {
      addToOutbox(this.sql, row.seq, row.erased ? erasedScores(each) : isErased ? withoutReasons(each) : each);
    }
  }

  /** Gives the skips that late notices made. */
  finish(): ScoresRecord[] {
    this.#rollups.write();
    return [...this.#lateSkips.values()].flat();
  }

  insert(row: RunRow): RunRow {
    const notices = this.sql<Owners & Pick<RunRow, 'lateAt'>>(NOTICES).all(row.id);
    for (const notice of notices) {
      Object.assign(row, row.erased ? NOBODY : ownersOf(row, notice), { lateAt: row.lateAt ?? notice.lateAt });
    }
    this.#runs.insert(this.#rollups.labelled(row));
    this.#rollups.countRun(row, 1);
    if (row.erased && notices.length > 0) eraseRun(this.sql, row);
    else if (row.erased) new SessionRows(this.sql).eraseRun(row.id);
    return row;
  }

  /** Whether it has become current. */
  addVerdict(row: RunRow, verdict: VerdictRow): boolean {
    if (verdict.revision < row.revision && endsWithRevision(verdict)) {
      this.#verdicts.addToHistory(row.seq, verdict);
      return false;
    }
    this.#rollups.labelCategory(row, verdict);
    const rival = this.#verdicts.insertOrRival(row.seq, verdict);
    const order = rival ? compareVerdicts(verdict, rival) : 1;
    if (order < 0) this.#verdicts.addToHistory(row.seq, verdict);
    // The chance of a verdict may rise, since a wider sample includes a narrower one.
    if (order < 0 || (rival && order === 0 && verdict.chance <= rival.chance)) return false;
    const current = rival && order === 0 ? { ...rival, chance: verdict.chance } : verdict;
    if (rival) {
      if (order > 0) this.#verdicts.addToHistory(row.seq, rival);
      this.#verdicts.replace(row.seq, current);
      this.#rollups.countVerdict(row, rival, -1);
    }
    this.#rollups.countVerdict(row, current, 1);
    if (current.passed === false) this.#runs.markFailed(row.seq);
    return order > 0;
  }

  #addToRun(row: RunRow, { run, group }: ScoresRecord, verdicts: readonly VerdictRow[]): Added {
    const fresh = new Set<VerdictRow>();
    let isDoubted = false;
    for (const verdict of verdicts) {
      const isNew = this.addVerdict(row, verdict);
      if (row.lateAt !== null && this.#doubt(row, verdict)) isDoubted = true;
      else if (isNew) fresh.add(verdict);
    }
    return { fresh, skips: isDoubted ? this.#collectLateSkips(row, run, group) : [] };
  }

  #addToSession(row: RunRow, record: ScoresRecord & { scoredAt: number }, verdicts: readonly VerdictRow[]): Added {
    const sessionKey = sessionKeyIn(record.run);
    if (row.sessionKey === null) this.#runs.update(Object.assign(row, { sessionKey }));
    const { isDoubted, ...added } = this.#sessions.add(sessionKey, row, record, verdicts);
    return { ...added, skips: isDoubted ? this.#collectSessionSkips(sessionKey, record.group) : [] };
  }

  /** The newer revision says what the run is, and either may say whose. */
  #merge(old: RunRow, given: RunRow): RunRow {
    const [newer, older] = given.revision >= old.revision ? [given, old] : [old, given];
    const erased = old.erased || given.erased;
    const row: RunRow = {
      ...newer,
      ...(erased ? NOBODY : ownersOf(newer, older)),
      ...{ seq: old.seq, erased, lateAt: old.lateAt, arrivedAt: Math.min(old.arrivedAt, given.arrivedAt) },
      contentRevision: Math.max(old.contentRevision, given.contentRevision),
      ...{ dimensions: erased ? null : newer.dimensions, labelSet: old.labelSet, sessionKey: old.sessionKey },
    };
    const differs = (field: keyof RunRow): boolean => old[field] !== row[field];
    if ((['startedAt', 'model', 'dimensions'] as const).some(differs)) this.#rollups.labelled(row);
    if (!erased && OWNERS.some((owner) => (older[owner] ?? row[owner]) !== row[owner])) {
      this.sql(ADD_OWNERS).run({ id: row.id, ...ownersOf(older, NOBODY), arrivedAt: row.arrivedAt, isLate: 0 });
    }
    this.#runs.update(row);
    this.#rollups.countRun(old, -1);
    this.#rollups.countRun(row, 1);
    const moves = ['startedAt', 'agent', 'service', 'version', 'labelSet', 'revision', 'withdrawn'] as const;
    if (moves.some(differs)) this.#moveVerdicts(old, row);
    if (erased && !old.erased) eraseRun(this.sql, row);
    return row;
  }

  #moveVerdicts(old: RunRow, row: RunRow): void {
    for (const verdict of this.#verdicts.of(row.seq)) {
      this.#rollups.countVerdict(old, verdict, -1);
      if (verdict.revision < row.revision && endsWithRevision(verdict)) this.#verdicts.retire(row.seq, verdict);
      else this.#rollups.countVerdict(row, verdict, 1);
    }
  }

  /** Follows a pass that late spans could overturn with a skip, and says whether it was one. */
  #doubt(row: RunRow, verdict: VerdictRow): boolean {
    if (verdict.sessionKey || !restsOnAbsence(verdict)) return false;
    const skip = lateSkipOf(verdict);
    this.addVerdict(row, row.erased ? { ...skip, reason: null } : skip);
    return true;
  }

  #collectSessionSkips(key: string, only?: string): ScoresRecord[] {
    const skips = this.#sessions.lateSkips(key, only);
    for (const [group, own] of grouped(skips, ({ group }) => group)) this.#lateSkips.set(`${key} ${group}`, own);
    return skips;
  }

  /** A record needs the header of its revision. Where that has yet to come, its arrival collects them. */
  #collectLateSkips(row: RunRow, run: RunHeader, only?: string): ScoresRecord[] {
    if (revisionOf(run) !== row.revision || row.withdrawn) return [];
    const skips = this.#verdicts
      .of(row.seq)
      .filter(({ code, group, sessionKey }) => code === LATE_SPANS && !sessionKey && group === (only ?? group));
    return [...grouped(skips, ({ group }) => group)].flatMap(([group, own]) => {
      const records = own.map((skip) => skipRecordOf(run, skip, row));
      this.#lateSkips.set(`${row.seq} ${group}`, records);
      return records;
    });
  }
}
