// A row of numbers for each open trace, and the order in which they are due. Under overload there are hundreds of
// thousands, so they lie outside the heap, which V8 lets grow to twice what it holds.

/** A row's cells. `oldest` is the offset of the oldest record that the trace needs. */
export const Cell = { due: 0, openedAt: 1, lastArrival: 2, oldest: 3, flags: 4 } as const;
type Cell = (typeof Cell)[keyof typeof Cell];
export const CELLS: number = Object.keys(Cell).length;

/** After the cells: a row's place in the queue, and the row that is at the place of this number. */
const [PLACE, QUEUED, WIDTH] = [CELLS, CELLS + 1, CELLS + 2];
const NOWHERE = -1;

export class TraceTable {
  /** By trace id, in the order in which they were added. */
  readonly rows = new Map<string, number>();
  readonly #ids: string[] = [];
  readonly #free: number[] = [];
  #numbers = new Float64Array(4 * WIDTH);
  /** The length of the queue, which is a binary heap. */
  #queued = 0;

  add(id: string): number {
    const row = this.#free.pop() ?? this.#ids.length;
    if (row * WIDTH === this.#numbers.length) {
      const numbers = new Float64Array(Math.ceil(1.5 * row) * WIDTH);
      numbers.set(this.#numbers);
      this.#numbers = numbers;
    }
    this.#ids[row] = id;
    this.rows.set(id, row);
    this.set(row, Cell.due, Number.POSITIVE_INFINITY);
    this.#write(row, PLACE, NOWHERE);
    return row;
  }

  delete(row: number): void {
    this.dequeue(row);
    this.rows.delete(this.idOf(row));
    this.#ids[row] = '';
    this.#free.push(row);
  }

  idOf(row: number): string {
    return this.#ids[row] as string;
  }

  get(row: number, cell: Cell): number {
    return this.#read(row, cell);
  }

  /** Call `enqueue` after changing when a row is due. */
  set(row: number, cell: Cell, value: number): void {
    this.#write(row, cell, value);
  }

  /** The queued row that is due first. */
  get first(): number | undefined {
    return this.#queued > 0 ? this.#read(0, QUEUED) : undefined;
  }

  enqueue(row: number): void {
    const place = this.#read(row, PLACE);
    this.#settle(row, place === NOWHERE ? this.#queued++ : place);
  }

  dequeue(row: number): void {
    const place = this.#read(row, PLACE);
    if (place === NOWHERE) return;
    this.#write(row, PLACE, NOWHERE);
    if (place < --this.#queued) this.#settle(this.#read(this.#queued, QUEUED), place);
  }

  /** Puts a row in the queue, above or below a place that is vacant. */
  #settle(row: number, vacant: number): void {
    let place = vacant;
    for (let above = (place - 1) >> 1; place > 0 && this.#isBefore(row, this.#read(above, QUEUED)); ) {
      this.#put(this.#read(above, QUEUED), place);
      [place, above] = [above, (above - 1) >> 1];
    }
    for (let below = 2 * place + 1; below < this.#queued; below = 2 * place + 1) {
      const hasRival = below + 1 < this.#queued;
      if (hasRival && this.#isBefore(this.#read(below + 1, QUEUED), this.#read(below, QUEUED))) below++;
      if (!this.#isBefore(this.#read(below, QUEUED), row)) break;
      this.#put(this.#read(below, QUEUED), place);
      place = below;
    }
    this.#put(row, place);
  }

  /** Traces that are due together go in the log's order, so that their records are read in one pass. */
  #isBefore(a: number, b: number): boolean {
    const lead =
      this.get(b, Cell.due) - this.get(a, Cell.due) || this.get(b, Cell.openedAt) - this.get(a, Cell.openedAt);
    return lead === 0 ? this.idOf(a) < this.idOf(b) : lead > 0;
  }

  #put(row: number, place: number): void {
    this.#write(place, QUEUED, row);
    this.#write(row, PLACE, place);
  }

  #read(row: number, column: number): number {
    return this.#numbers[row * WIDTH + column] as number;
  }

  #write(row: number, column: number, value: number): void {
    this.#numbers[row * WIDTH + column] = value;
  }
}
