/** What emitted runs have made of a span id. One letter each, since they are saved in bulk. */
export const Mark = {
  /** The run span of an emitted run. */
  run: 'r',
  /** Part of an emitted run, or late for one. */
  member: 'm',
  /** Above bare calls that were emitted. Further calls below it are late, but an agent is a new run. */
  aboveCalls: 'c',
  /** A partial run was emitted under this id before its span had arrived. */
  absentRun: 'a',
  /** The parent of emitted spans that were dropped, so a run that holds it cannot be whole. */
  bereft: 'p',
} as const;
export type Mark = (typeof Mark)[keyof typeof Mark];
export type Marks = Map<string, Mark>;

const ENTRY_LENGTH = 17;

export function isEmitted(mark: Mark | undefined): boolean {
  return mark === Mark.run || mark === Mark.member;
}

export function packMarks(marks: Iterable<[string, Mark]>): string {
  const parts: string[] = [];
  for (const [spanId, mark] of marks) parts.push(mark, spanId);
  return parts.join('');
}

export function unpackMarks(packed: string): Marks {
  const marks: Marks = new Map();
  for (let at = 0; at < packed.length; at += ENTRY_LENGTH) {
    marks.set(packed.slice(at + 1, at + ENTRY_LENGTH), packed[at] as Mark);
  }
  return marks;
}

/** The window's two generations, older first, each as words made of a trace id and its packed marks. */
export type SavedWindow = [string, string];

const TRACE_ID_LENGTH = 32;

/** The marks of traces that are no longer open. It forgets a generation at a time, so its size is bounded. */
export class EmittedWindow {
  readonly #generationLength: number;
  #older = new Map<string, string>();
  #newer = new Map<string, string>();
  #newerLength = 0;

  constructor(spans: number, saved?: SavedWindow) {
    this.#generationLength = spans * ENTRY_LENGTH;
    if (!saved) return;
    [this.#older, this.#newer] = [parseWords(saved[0]), parseWords(saved[1])];
    for (const packed of this.#newer.values()) this.#newerLength += packed.length;
  }

  get(traceId: string): string {
    return this.#newer.get(traceId) ?? this.#older.get(traceId) ?? '';
  }

  set(traceId: string, packed: string): void {
    if (packed === '') return;
    if (this.#newerLength >= this.#generationLength) {
      [this.#older, this.#newer, this.#newerLength] = [this.#newer, new Map(), 0];
    }
    const kept = packed.slice(-this.#generationLength);
    this.#newerLength += kept.length - (this.#newer.get(traceId)?.length ?? 0);
    this.#newer.set(traceId, kept);
  }

  save(): SavedWindow {
    return [toWords(this.#older), toWords(this.#newer)];
  }
}

function toWords(generation: Map<string, string>): string {
  return Array.from(generation, ([traceId, packed]) => traceId + packed).join(' ');
}

function parseWords(text: string): Map<string, string> {
  const words = text === '' ? [] : text.split(' ');
  return new Map(words.map((word) => [word.slice(0, TRACE_ID_LENGTH), word.slice(TRACE_ID_LENGTH)]));
}
