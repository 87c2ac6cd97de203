import type { Completeness } from '../../core/run.js';
import { isEmitted, Mark } from './marks.js';

/** When and where a part of a trace came. */
export interface Arrival {
  offset: number;
  /** On the assembler's clock. */
  time: number;
}

/** What heads a run: an agent that met its count, any other agent, or nothing but calls. */
export type RunKind = 'counted' | 'agent' | 'calls';

/**
 * - `current`: it stands as emitted.
 * - `reopened`: its spans are pending again, and it will be confirmed, revised or withdrawn.
 * - `final`: it can no longer be revised.
 */
export type RunState = 'current' | 'reopened' | 'final' | 'withdrawn';

/** A run, or a span that is in none, as its siblings see it. */
export interface Piece {
  /** A hash of its service's name. */
  service: number;
  /** A span in it or above it is missing, or one above it cannot be read. */
  isLoose: boolean;
  /** Another service called it, from a span that is missing. */
  lacksCaller: boolean;
  /** Hashes of the services that its call came through, unless a run of theirs holds all of it. */
  callers: number[];
  /** A hash of the id of the missing span that it hangs from, or 0 if none is missing. */
  lostParent: number;
  /** It was started by a message, which may have been sent long before. */
  isQueued: boolean;
  /** Those that it shows as called. */
  tools: string[];
}

/** An emitted run without its content: enough to find its spans, and to tell whether it has changed. */
export interface EmittedRun {
  spanId: string;
  members: string[];
  kind: RunKind;
  /** See `Candidate.anchor`. */
  anchor: string | null;
  state: RunState;
  revision: number;
  completeness: Completeness;
  remoteParent: boolean;
  /** How many spans above it had arrived. */
  ancestors: number;
  /** Of what can change while its members stay the same. */
  digest: number;
  /** What its spans take in memory. */
  bytes: number;
  startMs: number;
  lengthMs: number;
  firstEndNs: string;
  /** The log's time at its first emission. */
  emittedAt: number;
  /** While it is reopened, the earliest time on the assembler's clock to emit it again. */
  notBefore: number;
  piece?: Piece;
  /** Of its `siblingTools`, and 0 if it had none. */
  siblingsDigest?: number;
}

/** What is known of a span id, apart from the span. */
export interface Entry {
  mark: Mark | undefined;
  /** Set once the span has been let go. Its arrival is null if its record cannot be found. */
  released: { parentId: string | null; arrival: Arrival | null } | undefined;
}

/** The runs that a trace has given, and the place in the tree and on the log of each span that it has let go. */
export class TraceHistory {
  readonly entries = new Map<string, Entry>();
  /** By span, the records that hold its log records, once those have been let go. */
  readonly logs = new Map<string, Arrival[]>();
  /** By run span. */
  readonly runs = new Map<string, EmittedRun>();
  readonly reopened = new Set<EmittedRun>();
  /** By span, the calls that show outside every run. */
  readonly unclaimed = new Map<string, Piece>();
  hasBareCalls = false;
  // Most traces close as their only run is emitted, so these are built when first asked for.
  #owners: Map<string, Set<EmittedRun>> | undefined;
  #anchored: Map<string | null, Set<EmittedRun>> | undefined;
  #children: Map<string | null, Set<string>> | undefined;

  get isEmpty(): boolean {
    return this.entries.size === 0 && this.logs.size === 0;
  }

  entry(spanId: string): Entry {
    let entry = this.entries.get(spanId);
    if (!entry) {
      entry = { mark: undefined, released: undefined };
      this.entries.set(spanId, entry);
    }
    return entry;
  }

  markOf(spanId: string | null): Mark | undefined {
    return spanId === null ? undefined : this.entries.get(spanId)?.mark;
  }

  mark(spanId: string, mark: Mark): void {
    const entry = this.entry(spanId);
    if (entry.mark !== Mark.run) entry.mark = mark;
  }

  released(spanId: string | null): Entry['released'] {
    return spanId === null ? undefined : this.entries.get(spanId)?.released;
  }

  release(spanId: string, parentId: string | null, arrival: Arrival | null): void {
    this.entry(spanId).released = { parentId, arrival };
    if (this.#children) addTo(this.#children, parentId, spanId);
  }

  releaseLogs(spanId: string, arrival: Arrival): void {
    if (!this.hasReleasedLogs(spanId, arrival)) this.logs.set(spanId, [...(this.logs.get(spanId) ?? []), arrival]);
  }

  hasReleasedLogs(spanId: string, { offset }: Arrival): boolean {
    return this.logs.get(spanId)?.some((arrival) => arrival.offset === offset) ?? false;
  }

  /** The span and its log records are to be held again. */
  unrelease(spanId: string): void {
    const entry = this.entries.get(spanId);
    this.logs.delete(spanId);
    if (!entry?.released) return;
    this.#children?.get(entry.released.parentId)?.delete(spanId);
    entry.released = undefined;
  }

  /** Its records are gone from the log. */
  lose(spanId: string): void {
    const released = this.released(spanId);
    this.logs.delete(spanId);
    if (released) released.arrival = null;
  }

  releasedChildrenOf(spanId: string): Iterable<string> {
    if (!this.#children) {
      this.#children = new Map();
      for (const [id, { released }] of this.entries) if (released) addTo(this.#children, released.parentId, id);
    }
    return this.#children.get(spanId) ?? [];
  }

  /** Whether emitted spans below this one were let go and could not be read back. */
  lostSpansBelow(spanId: string): boolean {
    const below = new Set([spanId]);
    for (const id of below) {
      const mark = this.markOf(id);
      if (mark && (id !== spanId || !isEmitted(mark))) return true;
      for (const child of this.releasedChildrenOf(id)) below.add(child);
    }
    return false;
  }

  /** The runs that hold a span, or that were emitted under its id. The span of a remote agent is in two. */
  ownersOf(spanId: string | null): EmittedRun[] {
    if (spanId === null || !this.entries.has(spanId)) return [];
    this.#buildIndexes();
    return [...(this.#owners?.get(spanId) ?? [])];
  }

  /** The runs that did not meet a count, by their anchor. */
  byAnchor(): ReadonlyMap<string | null, ReadonlySet<EmittedRun>> {
    this.#buildIndexes();
    return this.#anchored ?? new Map();
  }

  notBefore(runSpanId: string): number {
    return this.runs.get(runSpanId)?.notBefore ?? 0;
  }

  /** Takes the place of an earlier revision. */
  record(run: EmittedRun): void {
    const earlier = this.runs.get(run.spanId);
    if (earlier) this.#forget(earlier);
    this.runs.set(run.spanId, run);
    this.hasBareCalls ||= run.kind === 'calls';
    if (run.state === 'reopened') this.reopened.add(run);
    this.#index(run);
  }

  /** Counts a span that came too late among a run's own, so that those below it are known for late too. */
  addMember(run: EmittedRun, spanId: string): void {
    run.members.push(spanId);
    if (this.#owners) addTo(this.#owners, spanId, run);
  }

  reopen(run: EmittedRun, notBefore: number): void {
    for (const id of [run.spanId, ...run.members]) this.entry(id).mark = undefined;
    this.record({ ...run, state: 'reopened', notBefore });
  }

  /** Forgets all but the latest spans. What shared a record or a run with the others can no longer be read back. */
  keepLatest(spans: number): void {
    if (this.entries.size <= spans) return;
    let lastLost = -1;
    for (const [id, { released }] of [...this.entries].slice(0, this.entries.size - spans)) {
      lastLost = Math.max(lastLost, released?.arrival?.offset ?? -1);
      this.unrelease(id);
      this.entries.delete(id);
      this.unclaimed.delete(id);
    }
    for (const { released } of this.entries.values()) {
      if (released?.arrival && released.arrival.offset <= lastLost) released.arrival = null;
    }
    for (const run of [...this.runs.values()]) {
      const members = run.members.filter((id) => this.entries.has(id));
      if (members.length === 0 && !this.entries.has(run.spanId)) this.#forget(run);
      else if (members.length < run.members.length) this.record({ ...run, members, state: 'final' });
    }
  }

  #buildIndexes(): void {
    if (this.#owners) return;
    this.#owners = new Map();
    this.#anchored = new Map();
    for (const run of this.runs.values()) this.#index(run);
  }

  #index(run: EmittedRun): void {
    if (!this.#owners || !this.#anchored || run.state === 'reopened' || run.state === 'withdrawn') return;
    for (const id of [run.spanId, ...run.members]) addTo(this.#owners, id, run);
    if (run.kind !== 'counted') addTo(this.#anchored, run.anchor, run);
  }

  #forget(run: EmittedRun): void {
    this.runs.delete(run.spanId);
    this.reopened.delete(run);
    for (const id of [run.spanId, ...run.members]) this.#owners?.get(id)?.delete(run);
    const anchored = this.#anchored?.get(run.anchor);
    if (anchored?.delete(run) && anchored.size === 0) this.#anchored?.delete(run.anchor);
  }
}

function addTo<Key, Item>(sets: Map<Key, Set<Item>>, key: Key, item: Item): void {
  const set = sets.get(key);
  if (set) set.add(item);
  else sets.set(key, new Set([item]));
}
