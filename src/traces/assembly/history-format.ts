// A trace's history as one word: a mark and an id for each span, then JSON in which a span is its place in that list.
// Format 1 has only the marks.
import type { Completeness } from '../../core/run.js';
import { type Arrival, type EmittedRun, type Piece, type RunKind, type RunState, TraceHistory } from './history.js';
import { isEmitted, Mark } from './marks.js';

const ENTRY_LENGTH = 17;
const NO_MARK = '-';
/** A word is printable ASCII without spaces, whatever its tools are called. */
const NOT_OF_A_WORD = /[^!-~]/g;
/** In place of a span or a record. */
const NONE = -1;
const LOST_RECORD = -2;

const KINDS: RunKind[] = ['counted', 'agent', 'calls'];
const STATES: RunState[] = ['current', 'reopened', 'final', 'withdrawn'];
const COMPLETENESS: Completeness[] = ['exact', 'settled', 'partial'];

type PackedPiece = [service: number, flags: number, ...callersAndTools: (number | string)[]];

type PackedRun = [
  spanId: number,
  members: number[],
  kind: number,
  anchor: number,
  state: number,
  revision: number,
  completeness: number,
  remoteParent: number,
  ancestors: number,
  digest: number,
  bytes: number,
  startMs: number,
  lengthMs: number,
  firstEndNs: string,
  emittedAt: number,
  notBefore: number,
  siblingsDigest?: number,
  piece?: PackedPiece,
];

/** Flat lists of pairs: each record's offset and time, each span's parent and record, and a span and a record of its logs. */
type Packed = [
  records: number[],
  spans: number[],
  logs: number[],
  runs: PackedRun[],
  ...unclaimed: [number, PackedPiece][],
];

function packPiece({ service, isLoose, lacksCaller, isQueued, lostParent, callers, tools }: Piece): PackedPiece {
  const flags = Number(isLoose) + 2 * Number(lacksCaller) + 4 * Number(isQueued) + 8 * lostParent;
  return [service, flags, ...callers, ...tools];
}

function unpackPiece([service, flags, ...rest]: PackedPiece): Piece {
  const callers = rest.filter((each) => typeof each === 'number');
  const tools = rest.filter((each) => typeof each === 'string');
  const has = (bit: number): boolean => (flags & bit) !== 0;
  return {
    service,
    isLoose: has(1),
    lacksCaller: has(2),
    isQueued: has(4),
    lostParent: Math.floor(flags / 8),
    callers,
    tools,
  };
}

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function packHistory(history: TraceHistory): string {
  if (history.isEmpty && history.unclaimed.size === 0) return '';
  const ids = new Map<string, number>();
  const records = new Map<number, number>();
  const [marks, packed]: [string[], Packed] = [[], [[], [], [], []]];
  function placeOf(id: string | null): number {
    if (id === null) return NONE;
    if (!ids.has(id)) marks.push(history.markOf(id) ?? NO_MARK, id);
    return ids.get(id) ?? ids.set(id, ids.size).size - 1;
  }
  function recordOf({ offset, time }: Arrival): number {
    if (!records.has(offset)) packed[0].push(offset, time);
    return records.get(offset) ?? records.set(offset, records.size).size - 1;
  }

  for (const id of history.entries.keys()) placeOf(id);
  for (const { released } of history.entries.values()) {
    if (released)
      packed[1].push(placeOf(released.parentId), released.arrival ? recordOf(released.arrival) : LOST_RECORD);
    else packed[1].push(NONE, NONE);
  }
  for (const [id, arrivals] of history.logs) for (const each of arrivals) packed[2].push(placeOf(id), recordOf(each));
  for (const run of history.runs.values()) {
    const row: PackedRun = [
      placeOf(run.spanId),
      run.members.map(placeOf),
      KINDS.indexOf(run.kind),
      placeOf(run.anchor),
      STATES.indexOf(run.state),
      run.revision,
      COMPLETENESS.indexOf(run.completeness),
      Number(run.remoteParent),
      run.ancestors,
      run.digest,
      run.bytes,
      run.startMs,
      run.lengthMs,
      run.firstEndNs,
      run.emittedAt,
      run.notBefore,
    ];
    if (run.piece) row.push(run.siblingsDigest, packPiece(run.piece));
    packed[3].push(row);
  }
  for (const [id, piece] of history.unclaimed) packed.push([placeOf(id), packPiece(piece)]);
  marks.push(JSON.stringify(packed).replace(NOT_OF_A_WORD, escaped));
  return marks.join('');
}

export function unpackHistory(word: string): TraceHistory {
  if (word === '') return new TraceHistory();
  const split = word.indexOf('[');
  if (split === -1) return historyOfFormat1(word, '');
  const history = new TraceHistory();
  const marks = marksIn(word.slice(0, split));
  const [records, spans, logs, runs, ...unclaimed] = JSON.parse(word.slice(split)) as Packed;
  const idAt = (place = NONE): string | null => marks[place]?.[0] ?? null;
  const arrivals = pairsIn(records).map(([offset, time]) => ({ offset, time }));

  for (const [place, [parent, record]] of pairsIn(spans).entries()) {
    const [id, mark] = marks[place] as [string, Mark | undefined];
    history.entry(id).mark = mark;
    if (record !== NONE) history.release(id, idAt(parent), arrivals[record] ?? null);
  }
  for (const [span, record] of pairsIn(logs)) history.releaseLogs(idAt(span) as string, arrivals[record] as Arrival);
  for (const [span, members, kind, anchor, state, revision, completeness, remoteParent, ...rest] of runs) {
    const [ancestors, digest, bytes, startMs, lengthMs, firstEndNs, emittedAt, notBefore, siblingsDigest, piece] = rest;
    history.record({
      spanId: idAt(span) as string,
      members: members.map(idAt) as string[],
      kind: KINDS[kind] as RunKind,
      anchor: idAt(anchor),
      state: STATES[state] as RunState,
      completeness: COMPLETENESS[completeness] as Completeness,
      remoteParent: remoteParent === 1,
      ...{ revision, ancestors, digest, bytes, startMs, lengthMs, firstEndNs, emittedAt, notBefore },
      ...(piece && { siblingsDigest, piece: unpackPiece(piece) }),
    });
  }
  for (const [span, piece] of unclaimed) history.unclaimed.set(idAt(span) as string, unpackPiece(piece));
  return history;
}

/**
 * From the marks of spans that were let go, and of those still held. The records of these runs are gone, so they are
 * final. Format 1 does not say which run a span is in, but it lists a run span before its members.
 */
export function historyOfFormat1(dropped: string, held: string): TraceHistory {
  const history = new TraceHistory();
  for (const [id, mark] of marksIn(dropped)) if (isEmitted(mark)) history.release(id, null, null);
  const runs: EmittedRun[] = [];
  for (const [id, mark] of marksIn(dropped + held)) {
    history.entry(id).mark = mark;
    if (mark === Mark.lostChildren) continue;
    const last = runs.at(-1);
    if (last?.kind === 'calls' && mark === Mark.absentRun) last.spanId = id;
    else if (last && mark !== Mark.run && mark !== Mark.absentRun) last.members.push(id);
    else runs.push(finalRun(id, mark === Mark.run ? 'agent' : 'calls'));
  }
  for (const run of runs) history.record(run);
  return history;
}

function finalRun(spanId: string, kind: RunKind): EmittedRun {
  return {
    ...{ spanId, members: [spanId], kind, anchor: null, state: 'final', revision: 1 },
    ...{ completeness: 'settled', remoteParent: false, ancestors: 0, digest: 0, bytes: 0 },
    ...{ startMs: 0, lengthMs: 0, firstEndNs: '0', emittedAt: 0, notBefore: 0 },
  };
}

function marksIn(text: string): [string, Mark | undefined][] {
  return Array.from({ length: text.length / ENTRY_LENGTH }, (_, place) => {
    const at = place * ENTRY_LENGTH;
    return [text.slice(at + 1, at + ENTRY_LENGTH), text[at] === NO_MARK ? undefined : (text[at] as Mark)];
  });
}

function pairsIn(flat: readonly number[]): [number, number][] {
  return Array.from({ length: flat.length / 2 }, (_, at) => [flat[2 * at] as number, flat[2 * at + 1] as number]);
}
