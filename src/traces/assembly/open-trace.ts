import { AaaAttribute } from '../../core/attributes.js';
import type { SpanRole } from '../../core/run.js';
import type { LogEvent, Span } from '../../core/span.js';
import { isAiEvent, roleOf, slimSpan } from '../dialects/index.js';
import { isEmitted, Mark, type Marks, packMarks, unpackMarks } from './marks.js';

/** What a span or log record takes in memory besides its content. */
const ITEM_BYTES = 500;

/** When and where a part of a trace came. */
export interface Arrival {
  offset: number;
  /** On the assembler's clock. */
  time: number;
}

/** Spans or log records of one trace that came together. */
export interface Part {
  spans?: readonly Span[];
  logs?: readonly LogEvent[];
  /** Their size on the wire. */
  bytes: number;
}

export interface Node {
  span: Span;
  role: SpanRole;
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

/** An open trace without its spans, which are read from the log again. */
export interface SavedTrace {
  id: string;
  arrivals: [offset: number, time: number][];
  dropped: string;
  marks: string;
  due: number;
  lastArrival: number;
  damaged: boolean;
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
  readonly #children = new Map<string, Node[]>();
  /** Marks of spans that are no longer held. Kept apart, so that a restore does not take those spans in again. */
  readonly #dropped: Marks;
  #marks: Marks = new Map();

  constructor(
    readonly id: string,
    dropped: string,
  ) {
    this.#dropped = unpackMarks(dropped);
  }

  static restore({ id, dropped, marks, due, lastArrival, damaged }: SavedTrace): OpenTrace {
    const trace = Object.assign(new OpenTrace(id, dropped), { due, lastArrival, damaged });
    trace.#marks = unpackMarks(marks);
    return trace;
  }

  childrenOf(spanId: string): readonly Node[] {
    return this.#children.get(spanId) ?? [];
  }

  parentOf({ parentId }: Node): Node | undefined {
    return parentId === null ? undefined : this.nodes.get(parentId);
  }

  markOf(spanId: string | null): Mark | undefined {
    return spanId === null ? undefined : (this.#marks.get(spanId) ?? this.#dropped.get(spanId));
  }

  mark(spanId: string, mark: Mark): void {
    if (this.markOf(spanId) !== Mark.run) this.#marks.set(spanId, mark);
  }

  /** Takes in a part, and returns how many of its spans had been seen before. */
  add({ spans = [], logs = [], bytes }: Part, arrival: Arrival, runSpans: readonly string[]): number {
    const roles = spans.map((span) => (runSpans.includes(span.name) ? 'agent' : roleOf(span)));
    const share = Math.ceil(bytes / (roles.filter((role) => role !== 'other').length + logs.length || 1));
    const sizeBefore = this.nodes.size;
    const bytesBefore = this.bytes;
    for (const [index, span] of spans.entries()) {
      if (this.nodes.has(span.spanId) || isEmitted(this.#dropped.get(span.spanId))) continue;
      const role = roles[index] as SpanRole;
      const [kept, content] = role === 'other' ? [slimSpan(span), 0] : [span, share];
      this.#link({ span: kept, role, parentId: this.#acyclicParent(span), arrival, bytes: ITEM_BYTES + content });
    }
    for (const log of logs) {
      if (isAiEvent(log) && !isEmitted(this.#dropped.get(log.spanId))) this.#addLog(log, arrival, ITEM_BYTES + share);
    }
    if (this.bytes > bytesBefore) this.lastArrival = Math.max(this.lastArrival, arrival.time);
    return spans.length - (this.nodes.size - sizeBefore);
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

  firstOffset(): number {
    return this.#arrivals().reduce((first, { offset }) => Math.min(first, offset), Number.POSITIVE_INFINITY);
  }

  /** Lets go of the spans that were emitted. */
  shed(): void {
    const all = [...this.nodes.values()];
    this.nodes.clear();
    this.#children.clear();
    this.counting.clear();
    this.bytes = this.sequenced = 0;
    for (const node of all) {
      if (!isEmitted(this.markOf(node.span.spanId))) this.#link(node);
      else {
        this.logs.delete(node.span.spanId);
        if (node.parentId !== null && !this.markOf(node.parentId)) this.mark(node.parentId, Mark.bereft);
      }
    }
    for (const chunks of this.logs.values()) for (const { bytes } of chunks) this.bytes += bytes;
    for (const [spanId, mark] of this.#marks) this.#dropped.set(spanId, mark);
    this.#marks.clear();
  }

  /** What to remember once the trace is closed. */
  close(): string {
    this.shed();
    // The spans still held are forgotten too, so what is missing below them is missing from all that is above them.
    const incomplete = [...this.nodes.values()].filter(({ span }) => this.markOf(span.spanId));
    for (const node of incomplete) {
      if (node.parentId === null || this.markOf(node.parentId)) continue;
      this.#dropped.set(node.parentId, Mark.bereft);
      const parent = this.parentOf(node);
      if (parent) incomplete.push(parent);
    }
    return packMarks(this.#dropped);
  }

  save(): SavedTrace {
    const arrivals = this.#arrivals().map(({ offset, time }): [number, number] => [offset, time]);
    const { id, due, lastArrival, damaged } = this;
    return {
      id,
      arrivals,
      dropped: packMarks(this.#dropped),
      marks: packMarks(this.#marks),
      due,
      lastArrival,
      damaged,
    };
  }

  #arrivals(): Arrival[] {
    const held = [...this.nodes.values(), ...[...this.logs.values()].flat()];
    return [...new Set(held.map(({ arrival }) => arrival))];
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
    if (chunks.at(-1)?.arrival !== arrival) chunks.push({ events: [], arrival, bytes: 0 });
    const chunk = chunks.at(-1) as LogChunk;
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
