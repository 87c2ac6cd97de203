import { AaaAttribute } from '../../core/attributes.js';
import type { SpanRole } from '../../core/run.js';
import type { LogEvent, Span } from '../../core/span.js';
import { type Classified, classify, keptOf, roleOf, slimSpan } from '../dialects/index.js';
import { mapSpan } from '../dialects/mapping/apply.js';
import { SharedTexts } from '../otlp/shared-texts.js';
import type { Arrival, EmittedRun, TraceHistory } from './history.js';
import { historyOfFormat1, packHistory, unpackHistory } from './history-format.js';
import { isEmitted, type Mark } from './marks.js';
import type { AssemblyOptions } from './options.js';

/** What a span or log record takes in memory besides its content. */
export const ITEM_BYTES = 500;

/** Spans or log records of one trace that came together. */
export interface Part {
  spans?: readonly Span[];
  logs?: readonly LogEvent[];
  /** Their size on the wire, without what they share with earlier parts. */
  bytes: number;
}

export interface Node {
  span: Span;
  role: SpanRole;
  classified?: Classified;
  parentId: string | null;
  arrival: Arrival;
  bytes: number;
}

/** The log records of one span that came together, and so are in order. */
export interface LogChunk {
  events: LogEvent[];
  arrival: Arrival;
  bytes: number;
}

export type SavedArrival = [offset: number, time: number];

/** An open trace without its spans, which are read from the log again. */
export interface SavedTrace {
  id: string;
  arrivals: readonly SavedArrival[];
  /** Records that have come and have not been read yet. */
  deferred?: SavedArrival[];
  /** See `OpenTrace.defers`. */
  defers?: boolean;
  /** See `OpenTrace.isInner`. */
  isInner?: boolean;
  /** Nothing that was read may still become a run. */
  isIdle?: boolean;
  history?: string;
  /** Format 1 has these in place of `history`. */
  dropped?: string;
  marks?: string;
  /** The offset of the record that opened it. */
  openedAt?: number;
  due: number;
  lastArrival: number;
  damaged: boolean;
}

/** What was new in a part. */
export interface News {
  nodes: Node[];
  logs: LogEvent[];
}

export function headsRun(role: SpanRole): boolean {
  return role === 'agent' || role === 'model' || role === 'tool';
}

/** The parts of one trace that have arrived. */
export class OpenTrace {
  readonly nodes = new Map<string, Node>();
  readonly logs = new Map<string, LogChunk[]>();
  /** Run spans that count their spans and have not been emitted. */
  readonly counting = new Set<Node>();
  /** How many spans arrived that some run span counts. */
  sequenced = 0;
  bytes = 0;
  lastArrival = 0;
  /** When to look at the trace next. */
  due = Number.POSITIVE_INFINITY;
  /** A part of it could not be read. */
  damaged = false;
  /** Records that have come and have not been read yet. */
  deferred: SavedArrival[] | undefined;
  /** Every span so far hangs from one that has not ended, so no run is due after a mere quiet. */
  isInner: boolean | undefined;
  texts = new SharedTexts();
  readonly #children = new Map<string, Node[]>();

  constructor(
    readonly id: string,
    readonly history: TraceHistory,
    readonly openedAt: number,
  ) {}

  /** It has no spans until its arrivals are added again. */
  static restore(saved: SavedTrace): OpenTrace {
    const { id, history, dropped = '', marks = '', openedAt = 0 } = saved;
    const known = history === undefined ? historyOfFormat1(dropped, marks) : unpackHistory(history);
    const trace = new OpenTrace(id, known, openedAt);
    trace.due = saved.due;
    trace.lastArrival = saved.lastArrival;
    trace.damaged = saved.damaged;
    trace.deferred = saved.deferred;
    trace.isInner = saved.isInner;
    return trace;
  }

  /** Whether a part that counts no spans can change nothing before the next review, and so need not be read yet. */
  get defers(): boolean {
    return this.history.isEmpty && this.counting.size === 0;
  }

  get isIdle(): boolean {
    return !this.hasPending();
  }

  get arrivals(): readonly SavedArrival[] {
    const held = [...this.nodes.values(), ...[...this.logs.values()].flat()];
    return [...new Map(held.map(({ arrival }) => [arrival.offset, arrival.time]))];
  }

  childrenOf(spanId: string): readonly Node[] {
    return this.#children.get(spanId) ?? [];
  }

  parentOf({ parentId }: Node): Node | undefined {
    return parentId === null ? undefined : this.nodes.get(parentId);
  }

  /** Nearest first, through spans that are held or were let go. The last may be that of a span that has not come. */
  idsAbove(spanId: string): string[] {
    const ids = new Set([spanId]);
    for (const id of ids) ids.add((this.nodes.get(id) ?? this.history.released(id))?.parentId ?? id);
    return [...ids].slice(1);
  }

  markOf(spanId: string | null): Mark | undefined {
    return this.history.markOf(spanId);
  }

  /** Takes in what is new in a part, whether it has just come or is read from the log again. */
  add({ spans: given = [], logs = [], bytes }: Part, arrival: Arrival, options: AssemblyOptions): News {
    const { runSpan, mapping, dimensions } = options;
    const spans = mapping ? given.map((span) => mapSpan(span, mapping)) : given;
    const classes = spans.map(classify);
    const roles = spans.map((span, index) => (runSpan.includes(span.name) ? 'agent' : roleOf(span, classes[index])));
    const share = Math.ceil(bytes / (roles.filter((role) => role !== 'other').length + logs.length || 1));
    const nodes: Node[] = [];
    for (const [index, span] of spans.entries()) {
      if (this.nodes.has(span.spanId) || this.history.released(span.spanId)) continue;
      const role = roles[index] as SpanRole;
      const [kept, content] = role === 'other' ? [slimSpan(span, dimensions), 0] : [span, share];
      const classified = kept === span ? classes[index] : undefined;
      const parentId = this.#acyclicParent(span);
      const node = { span: kept, role, classified, parentId, arrival, bytes: ITEM_BYTES + content };
      this.#link(node);
      nodes.push(node);
    }
    const newLogs = logs.flatMap((log) => keptOf(log) ?? []).filter(({ spanId }) => !this.#hasLogs(spanId, arrival));
    for (const log of newLogs) {
      if (this.history.released(log.spanId)) this.history.releaseLogs(log.spanId, arrival);
      else this.#addLog(log, arrival, ITEM_BYTES + share);
    }
    if (nodes.length + newLogs.length > 0) this.lastArrival = Math.max(this.lastArrival, arrival.time);
    return { nodes, logs: newLogs };
  }

  /** Makes a run's spans pending again. They must all be held. */
  reopen(run: EmittedRun, notBefore: number): void {
    this.history.reopen(run, notBefore);
    for (const spanId of run.members) {
      const node = this.nodes.get(spanId);
      if (node && AaaAttribute.spanCount in node.span.attributes) this.counting.add(node);
    }
  }

  /** Whether anything here may still become a run. */
  hasPending(): boolean {
    for (const { role, span } of this.nodes.values()) {
      if (headsRun(role) && !isEmitted(this.markOf(span.spanId))) return true;
    }
    for (const spanId of this.logs.keys()) {
      if (!this.nodes.has(spanId)) return true;
    }
    return false;
  }

  /** Whether every span leads up to the start of the trace. */
  isRooted(): boolean {
    return [...this.#children.keys()].every((parentId) => this.nodes.has(parentId));
  }

  /** Lets go of the spans that were emitted, but for those that a reopened run still needs. */
  shed(): void {
    const needed = new Set([...this.history.reopened].flatMap(({ members }) => members));
    const all = [...this.nodes.values()];
    this.nodes.clear();
    this.#children.clear();
    this.counting.clear();
    this.bytes = this.sequenced = 0;
    const held = all.length;
    for (const node of all) {
      if (isEmitted(this.markOf(node.span.spanId)) && !needed.has(node.span.spanId)) this.#release(node);
      else this.#link(node);
    }
    for (const chunks of this.logs.values()) for (const { bytes } of chunks) this.bytes += bytes;
    // Or a session that stays open would keep the text of all its turns.
    if (this.nodes.size < held) this.texts = new SharedTexts();
  }

  /** What to remember once the trace is closed. */
  close(): TraceHistory {
    for (const node of this.nodes.values()) this.#release(node);
    for (const spanId of this.logs.keys()) this.#releaseLogs(spanId);
    return this.history;
  }

  save(): SavedTrace {
    const { id, arrivals, deferred, defers, isInner, isIdle, openedAt, due, lastArrival, damaged } = this;
    const history = packHistory(this.history);
    return { id, arrivals, deferred, defers, isInner, isIdle, history, openedAt, due, lastArrival, damaged };
  }

  #release({ span, parentId, arrival }: Node): void {
    this.history.release(span.spanId, parentId, arrival);
    this.#releaseLogs(span.spanId);
  }

  #releaseLogs(spanId: string): void {
    for (const { arrival } of this.logs.get(spanId) ?? []) this.history.releaseLogs(spanId, arrival);
    this.logs.delete(spanId);
  }

  #hasLogs(spanId: string, arrival: Arrival): boolean {
    const isHeld = this.logs.get(spanId)?.some((chunk) => chunk.arrival.offset === arrival.offset);
    return isHeld || this.history.hasReleasedLogs(spanId, arrival);
  }

  #link(node: Node): void {
    const { span, parentId } = node;
    this.nodes.set(span.spanId, node);
    this.bytes += node.bytes;
    if (parentId !== null) {
      const siblings = this.#children.get(parentId);
      if (siblings) siblings.push(node);
      else this.#children.set(parentId, [node]);
    }
    if (span.attributes[AaaAttribute.sequence] === undefined) return;
    this.sequenced++;
    if (span.attributes[AaaAttribute.spanCount] !== undefined) this.counting.add(node);
  }

  #addLog(log: LogEvent, arrival: Arrival, bytes: number): void {
    const chunks = this.logs.get(log.spanId) ?? [];
    this.logs.set(log.spanId, chunks);
    // A record that is read back can be older than those that are held.
    const place = chunks.findLastIndex((chunk) => chunk.arrival.offset < arrival.offset) + 1;
    if (chunks[place]?.arrival !== arrival) chunks.splice(place, 0, { events: [], arrival, bytes: 0 });
    const chunk = chunks[place] as LogChunk;
    chunk.events.push(log);
    chunk.bytes += bytes;
    this.bytes += bytes;
  }

  /** A span that would close a loop of parents is taken as a root. */
  #acyclicParent({ spanId, parentSpanId }: Span): string | null {
    if (parentSpanId === spanId) return null;
    if (!this.#children.has(spanId)) return parentSpanId;
    for (let above = parentSpanId; above !== null; above = this.nodes.get(above)?.parentId ?? null) {
      if (above === spanId) return null;
    }
    return parentSpanId;
  }
}
