// The states of all the runs whose entries are known, and the rows that say so.
import { crc32 } from 'node:zlib';
import { grouped } from '../../core/grouped.js';
import { type RunHeader, revisionOf } from '../../core/run.js';
import type { ScoresRecord } from '../../core/score-record.js';
import { subjectIdOf } from '../../core/session.js';
import { LATE_SPANS } from '../current.js';
import { NOBODY, type RunState } from '../rows.js';
import { counts, sessionKeyIn, skipRecordOf, type VerdictRow } from '../verdicts.js';
import { type Entry, isMark, NOWHERE, subjectOf } from './entries.js';
import type { Known } from './known.js';
import { type Resolved, resolveRun } from './run-state.js';
import { LEAST_RARITY, type Link, type StateRow } from './tables.js';
import { type Held, verdictsOfRun, verdictsOfSession } from './verdict-states.js';

/** Spreads ids evenly over 32 bits, whatever pattern they have. A checksum alone would keep that. */
function hashOf(id: string): number {
  const mixed = Math.imul(crc32(id), 0x9e3779b1);
  return Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 0;
}

/** What more entries say outranks what fewer said: their highest stamp is no lower, and their number is higher. */
function changeOf(entries: readonly Entry[]): bigint {
  const stamp = entries.reduce((highest, each) => Math.max(highest, each.stamp), 0);
  return (BigInt(stamp) << 20n) + BigInt(entries.length);
}

/** A row that replaces a state which has moved, and holds nothing of it. */
function goneFrom(state: StateRow, startedAt: number): StateRow {
  const row = {
    ...state.row,
    ...NOBODY,
    startedAt,
    contentRevision: 0,
    model: null,
    dimensions: null,
    sessionKey: null,
  };
  return { ...state, row, isGone: true, latest: [], replaced: [], current: [], labels: '', otherOwners: '' };
}

export class Resolution {
  readonly runs = new Map<string, Resolved>();
  /** By the id of a run or a session, its own verdicts. */
  readonly #verdicts = new Map<string, Held[]>();
  /** By a run's id, the verdicts of sessions that it holds. */
  readonly #ofSessions: Map<string, Held[]>;

  /** The reasons that may quote one of `expiring` are dropped. */
  constructor(
    readonly known: Known,
    expiring: ReadonlySet<string> = new Set(),
  ) {
    for (const id of known.runs.keys()) {
      if (known.of(id).length === 0) continue;
      const run = resolveRun(id, known.of(id));
      this.runs.set(id, run);
      this.#verdicts.set(id, verdictsOfRun(run.row, run.entries));
    }
    const has = (id: string, kind: string): boolean => known.of(id).some(({ body }) => body.kind === kind);
    const context = {
      rowOf: (id: string) => this.runs.get(id)?.row,
      isGone: (id: string) => expiring.has(id) || has(id, 'erased'),
      isLate: (id: string) => has(id, 'late'),
    };
    for (const id of known.sessions) this.#verdicts.set(id, verdictsOfSession(known.of(id), context));
    const ofSessions = [...known.sessions].flatMap((id) => this.verdictsOf(id));
    this.#ofSessions = grouped(ofSessions, ({ row }) => row.id);
  }

  verdictsOf(subject: string): Held[] {
    return this.#verdicts.get(subject) ?? [];
  }

  /** The entries that are new, or have lost something. */
  unwritten(): Entry[] {
    const entries: Entry[] = [];
    for (const id of [...this.runs.keys(), ...this.known.sessions]) {
      for (const entry of this.known.of(id)) if (!entry.stamp) entries.push(entry);
    }
    return entries;
  }

  /** Those that others need to find these entries, and the states that they lead to. */
  linksFor(entries: readonly Entry[]): Link[] {
    const links: Link[] = [];
    for (const [id, own] of grouped(entries, ({ body }) => body.runId)) {
      const run = this.runs.get(id);
      if (!run) continue;
      const { row: state, places, sessionKeys } = run;
      // Scores of a run that is stored tell nothing new of where it is.
      if (own.length < run.entries.length && places.length === 1 && sessionKeys.length < 2 && own.every(isPlain))
        continue;
      for (const place of places) {
        if (place === NOWHERE) continue;
        links.push({ kind: 'run', key: id, place, sessionKey: '', state });
        for (const key of sessionKeys) links.push({ kind: 'turn', key, place, sessionKey: '', state });
      }
      for (const { header } of own.map(({ body }) => body)) {
        for (const key of header?.session?.runs ?? []) {
          links.push({ kind: 'read', key, place: NOWHERE, sessionKey: sessionKeyIn(header as RunHeader), state });
        }
      }
    }
    return links;
  }

  /** Call once every entry has its stamp. The labels are left to fill in. */
  states(): StateRow[] {
    const changes = new Map(Array.from(this.known.sessions, (id) => [id, this.#groundsOfSession(id)]));
    return Array.from(this.runs, ([id, { row, entries, content, otherOwners }]): StateRow => {
      const [own, ofSessions] = [this.verdictsOf(id), this.#ofSessions.get(id)];
      const held = ofSessions
        ? [...own, ...ofSessions].sort((a, b) => a.verdict.subject.localeCompare(b.verdict.subject))
        : own;
      const [latest, replaced] = [[] as VerdictRow[], [] as VerdictRow[]];
      for (const { isLatest, verdict } of held) (isLatest ? latest : replaced).push(verdict);
      let grounds = entries;
      if (entries.some(({ body }) => body.scoredIn)) {
        const sessions = new Set(entries.flatMap(({ body }) => body.scoredIn ?? []));
        grounds = entries.concat(...Array.from(sessions, (key) => changes.get(subjectIdOf(key)) ?? []));
      }
      const lastKeptFrom = entries.reduce((last, { keptFrom = last }) => Math.max(last, keptFrom), row.arrivedAt);
      const runHash = hashOf(id);
      // biome-ignore format: one shape for every state
      return { row, contentAt: content?.body.header?.startedAt ?? NOWHERE, bytes: content?.body.bytes ?? 0, latest, replaced,
        change: changeOf(grounds), lastKeptFrom, isGone: false, labels: '', current: latest.filter((each) => counts(row, each)),
        otherOwners: otherOwners.length > 0 ? JSON.stringify(otherOwners) : '', runHash,
        sessionHash: row.sessionKey === null ? runHash : hashOf(row.sessionKey) };
    });
  }

  /** The rows of these states in the two tables, with those that clear the keys which they had before. */
  rowsOf(states: readonly StateRow[]): { all: StateRow[]; samples: (StateRow & { rarity: number })[] } {
    const [all, samples] = [[...states], [] as (StateRow & { rarity: number })[]];
    for (const state of states) {
      const { places, sessionKeys } = this.runs.get(state.row.id) as Resolved;
      const rarityWith = (hash: number): number => Math.clz32(Math.min(state.runHash, hash));
      const isOnlyHere = places.length === 1 && sessionKeys.length < 2;
      if (isOnlyHere && rarityWith(sessionKeys[0] ? hashOf(sessionKeys[0]) : state.runHash) < LEAST_RARITY) continue;
      const rarities = new Set([state.runHash, state.sessionHash, ...sessionKeys.map(hashOf)].map(rarityWith));
      for (const place of places) {
        const isHere = place === state.row.startedAt;
        if (!isHere) all.push(goneFrom(state, place));
        for (const rarity of rarities) {
          if (rarity < LEAST_RARITY) continue;
          samples.push({
            ...(isHere && rarity === rarityWith(state.sessionHash) ? state : goneFrom(state, place)),
            rarity,
          });
        }
      }
    }
    return { all, samples };
  }

  /** The current skips that late notices made and that an entry calls for, as sinks get them. */
  lateSkipsFor(entry: Entry): ScoresRecord[] {
    const { kind, runId, header, arrivedAt, scores } = entry.body;
    const row = this.runs.get(runId)?.row as RunState;
    if (kind === 'late' && arrivedAt === row.lateAt) {
      const readers = [...this.known.sessions].filter((id) =>
        this.known.of(id).some(({ body }) => body.header?.session?.runs.includes(runId)),
      );
      return [...readers, runId].flatMap((subject) => this.#lateSkipsOf(subject));
    }
    if (kind !== 'session' && (row.lateAt === null || !header || revisionOf(header) !== row.revision)) return [];
    if (kind === 'run') return this.#lateSkipsOf(runId);
    const subject = subjectOf(entry.body);
    const hasPass =
      scores?.verdicts.some(({ passed }) => passed) && this.verdictsOf(subject).some((each) => each.isDoubted);
    return hasPass ? this.#lateSkipsOf(subject).filter(({ group }) => group === scores?.group) : [];
  }

  #lateSkipsOf(subject: string): ScoresRecord[] {
    return this.verdictsOf(subject).flatMap(({ row, verdict, entry, isLatest }) =>
      isLatest && verdict.code === LATE_SPANS && !row.withdrawn
        ? skipRecordOf(entry.body.header as RunHeader, verdict, row)
        : [],
    );
  }

  /** Every entry that a session's verdicts depend on. */
  #groundsOfSession(id: string): Entry[] {
    const entries = this.known.of(id);
    const anchors = new Set(entries.map(({ body }) => body.runId));
    const read = new Set(entries.flatMap(({ body }) => body.header?.session?.runs ?? []));
    return [
      ...entries,
      ...[...anchors].flatMap((anchor) => this.known.of(anchor)),
      ...[...read].flatMap((run) => this.known.of(run).filter(isMark)),
    ];
  }
}

function isPlain({ body }: Entry): boolean {
  return body.kind === 'scores' && body.header?.sessionId === null;
}
