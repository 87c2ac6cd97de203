// ClickHouse has no transactions, so a writer never changes what is known of a run: it adds an entry. A run's state is
// worked out from all of its entries, and so does not depend on who added them, or in which order.
import { hash } from 'node:crypto';
import { erasedHeader, withoutReasons } from '../../core/remains.js';
import { anchorOf, type LateNotice, type RunHeader, revisionOf } from '../../core/run.js';
import type { ScoresRecord } from '../../core/score-record.js';
import type { RunRecord } from '../../log/records.js';
import { NOBODY, type Owners, ownersOf } from '../rows.js';
import type { Arrived } from '../store.js';
import { sessionKeyIn } from '../verdicts.js';

/** The place of the entries that are found by an id alone. A first revision's are kept by its start, beside its neighbours'. */
export const NOWHERE = -1;

/** How much an entry has lost: nothing, what must not outlive some other entry, or all that erasure removes. */
export const STRIPPED = { not: 0, partly: 1, wholly: 2 } as const;

export interface Body {
  /**
   * `session` holds a session's scores, and `anchor` tells their last run of them. `late` and `owner` are notices, and
   * `erased` marks a run for good.
   */
  kind: 'run' | 'scores' | 'session' | 'anchor' | 'late' | 'owner' | 'erased';
  runId: string;
  arrivedAt: number;
  header?: RunHeader;
  scores?: Omit<ScoresRecord, 'run'>;
  owners?: Owners;
  /** The size of a run's content. */
  bytes?: number;
  /** On an anchor, the session's key. */
  scoredIn?: string;
  /** Once it is erased, the session that its owners put the run in. */
  sessionKey?: string;
}

export interface Entry {
  /** A digest of the body as it came, so a replay adds nothing. */
  id: string;
  body: Body;
  /** The body's, until that changes. */
  json: string | undefined;
  stripped: number;
  /** Above that of any entry that its writer knew. 0 while this form of it has yet to be written. */
  stamp: number;
  /** Retention goes by this, which is the first arrival of its run as far as its writer knew. */
  keptFrom: number | undefined;
  /** This writer was the first to store it. */
  isNew: boolean;
}

function entryOf(body: Body): Entry {
  const json = JSON.stringify(body);
  return {
    id: hash('sha256', json).slice(0, 16),
    body,
    json,
    stripped: STRIPPED.not,
    stamp: 0,
    keptFrom: undefined,
    isNew: false,
  };
}

export function erasureOf(runId: string, arrivedAt: number): Entry {
  return entryOf({ kind: 'erased', runId, arrivedAt });
}

/** The first is the run's own. */
export function entriesOfRun({ header, json, arrivedAt }: Arrived<RunRecord>): [Entry, ...Entry[]] {
  const own = entryOf({ kind: 'run', runId: header.id, arrivedAt, header, bytes: json.length });
  return header.erased ? [own, erasureOf(header.id, arrivedAt)] : [own];
}

export function entryOfNotice(notice: Arrived<LateNotice>): Entry {
  const { id: runId, arrivedAt, ownerOnly } = notice;
  return entryOf({ kind: ownerOnly ? 'owner' : 'late', runId, arrivedAt, owners: ownersOf(notice) });
}

/** The first holds the verdicts. */
export function entriesOfScores(record: Arrived<ScoresRecord>): [Entry, ...Entry[]] {
  const { run: header, group, chance, subject, scoredAt, verdicts, arrivedAt } = record;
  const scores = { group, chance, subject, scoredAt, verdicts };
  if (!header.session) return [entryOf({ kind: 'scores', runId: header.id, arrivedAt, header, scores })];
  const anchor = anchorOf(header);
  return [
    entryOf({ kind: 'session', runId: anchor.id, arrivedAt, header, scores }),
    entryOf({ kind: 'anchor', runId: anchor.id, arrivedAt, header: anchor, scoredIn: sessionKeyIn(header) }),
  ];
}

/** The id of the run or the session that it is filed under. */
export function subjectOf({ kind, header, runId }: Body): string {
  return kind === 'session' && header ? header.id : runId;
}

export function placeOf({ kind, header }: Pick<Body, 'kind' | 'header'>): number {
  return kind !== 'session' && header && revisionOf(header) === 1 ? header.startedAt : NOWHERE;
}

export function isMark({ body }: Entry): boolean {
  return body.kind === 'late' || body.kind === 'erased';
}

export function recordIn({ header, scores }: Body): ScoresRecord {
  const { group, chance, subject, scoredAt, verdicts } = scores as Omit<ScoresRecord, 'run'>;
  return { run: header as RunHeader, group, chance, subject, scoredAt, verdicts };
}

export function scoredAtOf({ scores, arrivedAt }: Body): number {
  return scores?.scoredAt ?? arrivedAt;
}

function rewrite(entry: Entry, stripped: number, change: (body: Body) => Partial<Body>): void {
  if (entry.stripped >= stripped) return;
  Object.assign(entry, { body: { ...entry.body, ...change(entry.body) }, json: undefined, stripped, stamp: 0 });
}

function scoresWithoutReasons(body: Body): Body['scores'] {
  if (!body.scores) return undefined;
  const { run: _, ...scores } = withoutReasons(recordIn(body));
  return scores;
}

export function dropReasons(entry: Entry): void {
  rewrite(entry, STRIPPED.partly, (body) => ({ scores: scoresWithoutReasons(body) }));
}

/** For a revision that a later one has replaced. */
export function dropDimensions(entry: Entry): void {
  const { header } = entry.body;
  if (header?.dimensions) rewrite(entry, STRIPPED.partly, () => ({ header: { ...header, dimensions: undefined } }));
}

export function erase(entry: Entry, sessionKey?: string): void {
  rewrite(entry, STRIPPED.wholly, (body) => ({
    header: body.header && erasedHeader(body.header),
    scores: scoresWithoutReasons(body),
    owners: body.owners && NOBODY,
    sessionKey,
  }));
}
