// Ways to free buffers early. Left alone, V8 lets tens of megabytes of dead ones pile up on each thread, and then
// stops the thread for a full collection.

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/** Smaller buffers can share their memory with others, and cost more to free than to leave. */
const LEAST_BYTES = 32 * 1024;

export function isOwnBlock({ length, buffer }: Uint8Array): boolean {
  return length >= LEAST_BYTES && length === buffer.byteLength;
}

/** Frees buffers now, and leaves every view of them empty. A view of part of a buffer is left alone. */
export function release(blocks: readonly Uint8Array[]): void {
  const whole = blocks.filter(isOwnBlock);
  // Node 20 has no `ArrayBuffer.transfer`, but a closed port also takes what it is handed and drops it.
  if (whole.length > 0)
    nowhere.postMessage(
      null,
      whole.map(({ buffer }) => buffer as ArrayBuffer),
    );
}

const LARGEST_SCRATCH = 8 * 1024 * 1024;

/** A buffer for work that is done before the next begins. Fresh memory costs more than the copy that fills it. */
export class Scratch {
  #buffer = Buffer.alloc(0);
  /** A larger one is kept only until the next full collection. */
  #large: WeakRef<Buffer> | undefined;

  /** At least this long. */
  readonly take = (length: number): Buffer => {
    if (length > LARGEST_SCRATCH) {
      const known = this.#large?.deref();
      if (known && known.length >= length) return known;
      const large = Buffer.allocUnsafeSlow(2 * length);
      this.#large = new WeakRef(large);
      return large;
    }
    if (length > this.#buffer.length) this.#buffer = Buffer.allocUnsafeSlow(Math.min(2 * length, LARGEST_SCRATCH));
    return this.#buffer;
  };
}

const SLAB_BYTES = 256 * 1024;

/** Turns many texts into bytes that share a few buffers, and so can be freed together. */
export class Slabs {
  readonly #slabs: Buffer[] = [];
  #rest: Buffer = Buffer.alloc(0);

  readonly bytesOf = (text: string): Buffer => {
    // No UTF-16 unit takes more than three bytes.
    const mostBytes = 3 * text.length;
    if (mostBytes > SLAB_BYTES / 2) return this.#kept(Buffer.from(text));
    if (mostBytes > this.#rest.length) this.#rest = this.#kept(Buffer.allocUnsafeSlow(SLAB_BYTES));
    const bytes = this.#rest.subarray(0, this.#rest.write(text));
    this.#rest = this.#rest.subarray(bytes.length);
    return bytes;
  };

  release(): void {
    this.#rest = Buffer.alloc(0);
    release(this.#slabs.splice(0));
  }

  #kept(slab: Buffer): Buffer {
    this.#slabs.push(slab);
    return slab;
  }
}
