// Which of the verdicts in the entries of a run, or of a session, are the latest. The rules are those of ../current.ts.
import { grouped } from '../../core/grouped.js';
import { compareVerdicts, currentOfSession, endsWithRevision, lateSkipOf, restsOnAbsence } from '../current.js';
import type { RunState } from '../rows.js';
import { partOf, slotOf, type VerdictRow, verdictRowsOf } from '../verdicts.js';
import { dropReasons, type Entry, erase, recordIn, scoredAtOf } from './entries.js';

/** A verdict with the run that holds it. */
export interface Held {
  row: RunState;
  verdict: VerdictRow;
  /** The first that gave it, or its pass, and its place there. */
  entry: Entry;
  at: number;
  isLatest: boolean;
  /** Late spans have put it in doubt, so a skip follows it. */
  isDoubted: boolean;
}

function heldIn(entry: Entry, row: RunState): Held[] {
  const verdicts = verdictRowsOf(recordIn(entry.body), scoredAtOf(entry.body), row);
  return verdicts.map((verdict, at) => ({ row, verdict, entry, at, isLatest: false, isDoubted: false }));
}

/** Of a verdict that is known, only the chance may rise. */
function enter(rivals: Held[], held: Held): void {
  const same = rivals.find(({ row, verdict }) => row === held.row && compareVerdicts(verdict, held.verdict) === 0);
  if (same) same.verdict.chance = Math.max(same.verdict.chance, held.verdict.chance);
  else rivals.push(held);
}

function doubt(rivals: Held[], pass: Held, hasReason: boolean): void {
  const skip = lateSkipOf(pass.verdict);
  enter(rivals, { ...pass, verdict: hasReason ? skip : { ...skip, reason: null }, isDoubted: false });
  pass.isDoubted = true;
}

/** By slot, in the order in which every store lists verdicts that were scored at the same time. */
function slotsOf(all: readonly Held[]): Held[][] {
  const slots = grouped(all, ({ verdict }) => `${verdict.subject}\n${partOf(verdict)}\n${slotOf(verdict)}`);
  return [...slots.keys()].sort().map((slot) => {
    const given = slots.get(slot) as Held[];
    if (given.length === 1) return given;
    const rivals: Held[] = [];
    // What is stored goes first, so that a repeat of it does not count as new.
    for (const held of given.toSorted((a, b) => +!a.entry.stamp - +!b.entry.stamp)) enter(rivals, held);
    return rivals;
  });
}

export function verdictsOfRun(row: RunState, entries: readonly Entry[]): Held[] {
  const all: Held[] = [];
  for (const entry of entries) if (entry.body.kind === 'scores') all.push(...heldIn(entry, row));
  if (all.length === 0) return all;
  const latestOf = (rivals: Held[]): Held | undefined =>
    rivals
      .sort((a, b) => compareVerdicts(a.verdict, b.verdict))
      .findLast(({ verdict }) => verdict.revision >= row.revision || !endsWithRevision(verdict));
  const [slots, { lateAt }] = [slotsOf(all), row];
  for (const rivals of slots) {
    if (lateAt !== null) {
      // A pass that had been replaced when the notice came is past doubting.
      const standing = latestOf(rivals.filter(({ entry }) => entry.body.arrivedAt < lateAt));
      for (const held of rivals.filter(({ verdict }) => restsOnAbsence(verdict))) {
        if (held === standing || held.entry.body.arrivedAt >= lateAt) doubt(rivals, held, !row.erased);
      }
    }
    const latest = latestOf(rivals);
    if (latest) latest.isLatest = true;
  }
  return ([] as Held[]).concat(...slots);
}

export interface SessionContext {
  rowOf(runId: string): RunState | undefined;
  /** Whether the run was erased or is about to expire, and whether spans of it came too late. */
  isGone(runId: string): boolean;
  isLate(runId: string): boolean;
}

/** The last time that a verdict read such a run. Any that was scored by then may have read it too. */
function lastReading(entries: readonly Entry[], isSuch: (runId: string) => boolean): number {
  const readers = entries.filter(({ body }) => body.header?.session?.runs.some(isSuch));
  return readers.reduce((last, { body }) => Math.max(last, scoredAtOf(body)), Number.NEGATIVE_INFINITY);
}

/** It also strips the entries of the reasons that may quote a run that is gone. */
export function verdictsOfSession(entries: readonly Entry[], { rowOf, isGone, isLate }: SessionContext): Held[] {
  const [goneUntil, lateUntil] = [lastReading(entries, isGone), lastReading(entries, isLate)];
  const all = entries
    .toSorted((a, b) => a.body.arrivedAt - b.body.arrivedAt || (a.id < b.id ? -1 : 1))
    .flatMap((entry) => {
      const row = rowOf(entry.body.runId);
      if (row?.erased) erase(entry);
      else if (scoredAtOf(entry.body) <= goneUntil) dropReasons(entry);
      return row ? heldIn(entry, row) : [];
    });
  return slotsOf(all).flatMap((rivals) => {
    for (const held of rivals.filter(({ verdict }) => verdict.scoredAt <= lateUntil && restsOnAbsence(verdict))) {
      doubt(rivals, held, !held.row.erased && held.verdict.scoredAt + 1 > goneUntil);
    }
    currentOfSession(rivals).isLatest = true;
    return rivals.sort((a, b) => compareVerdicts(a.verdict, b.verdict));
  });
}
