import type { Span, SpanEvent } from '../../../core/span.js';
import { isEvidence } from '../case-run.js';
import type { Attempt } from '../target.js';

/** One for each suite in progress. They are told of what went wrong in no case of theirs. */
export const strayListeners: Set<(message: string) => void> = new Set();

/** The cases of one suite that were scored from spans, by trace id. */
export type ScoredTraces = Map<string, Attempt>;

export const LATE =
  'The target went on calling a model or a tool after it had returned, so the scores missed that. Have it await all its work.';

/** The spans of one case that runs in this process. It sees them start, so it knows when the run is whole. */
export class Recording {
  readonly attempt: Attempt;
  readonly scored: ScoredTraces;
  readonly #spans = new Map<string, Span>();
  /** Spans, and runs of the engine, that have yet to end. */
  readonly #open = new Set<object>();
  #onIdle: (() => void) | undefined;
  #isClosed: boolean;
  #expectsMore = false;

  constructor(attempt: Attempt, scored: ScoredTraces, isClosed = false) {
    this.attempt = attempt;
    this.scored = scored;
    this.#isClosed = isClosed;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  get isIdle(): boolean {
    return this.#open.size === 0;
  }

  started(span: Span): void {
    this.#open.add(span);
    if (this.#isClosed) this.#noteLate(span);
    else this.#spans.set(span.spanId, span);
  }

  readonly ended = (span: Span): void => {
    if (this.#isClosed) this.#noteLate(span);
    this.#finish(span);
  };

  /** The engine hands a run's spans over together, with content that the application's provider may not get. */
  engineRunStarted(): (spans: Span[]) => void {
    if (this.#isClosed) this.#takeBack();
    const deliver = (spans: Span[]): void => {
      for (const span of spans) this.#spans.set(span.spanId, span);
      this.#finish(deliver);
    };
    this.#open.add(deliver);
    return deliver;
  }

  addEvent(spanId: string, event: SpanEvent): void {
    if (!this.#isClosed) this.#spans.get(spanId)?.events.push(event);
    else if (!this.#expectsMore) this.#takeBack();
  }

  whenIdle(callback: () => void): void {
    this.#onIdle = callback;
  }

  /** The run's spans, `root` first. A span that is still open leaves the run partial, unless it is not about AI. */
  close(root: Span): { spans: Span[]; isWhole: boolean } {
    this.#isClosed = true;
    const spans = [root];
    for (const span of this.#spans.values()) {
      if (span.endNs === 0n) span.endNs = root.endNs;
      // Some libraries start a trace of their own wherever they are called.
      const { parentSpanId } = span;
      const isAttached = parentSpanId === root.spanId || (parentSpanId !== null && this.#spans.has(parentSpanId));
      const isInPlace = isAttached && span.traceId === root.traceId;
      const { traceId } = root;
      spans.push(isInPlace ? span : { ...span, traceId, parentSpanId: isAttached ? parentSpanId : root.spanId });
    }
    this.#spans.clear();
    const isWhole =
      this.isIdle || [...this.#open].every((each) => 'spanId' in each && !isEvidence(each as Span, this.attempt));
    // What a partial run lacks is known already, and metrics that need it say so.
    this.#expectsMore = !isWhole;
    if (isWhole && spans.length > 1) this.scored.set(root.traceId, this.attempt);
    return { spans, isWhole };
  }

  #noteLate(span: Span): void {
    if (!this.#expectsMore && isEvidence(span, this.attempt)) this.#takeBack();
  }

  #takeBack(): void {
    const { attempt } = this;
    if (attempt.spoil('harness', LATE) || attempt.signal.aborted) return;
    const message = `the case "${attempt.case.id}" of an earlier suite called a model or a tool after that suite had ended`;
    for (const listener of strayListeners) listener(message);
  }

  #finish(work: object): void {
    this.#open.delete(work);
    if (this.isIdle) this.#onIdle?.();
  }
}
