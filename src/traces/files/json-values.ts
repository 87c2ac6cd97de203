import { formatBytes, MiB } from '../../core/bytes.js';
import { Broken } from './problems.js';

/** One value must fit in a JavaScript string. */
export const MAX_VALUE_BYTES = 500 * MiB;
/** Between two objects. A small compressed file can otherwise hold gigabytes of nothing. */
const MAX_GAP_BYTES = 16 * MiB;

const [NEWLINE, SPACE, QUOTE, COMMA, COLON, BACKSLASH] = [10, 32, 34, 44, 58, 92];
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [91, 93, 123, 125];
/** Files that were joined can each start with a byte-order mark. */
const MARK_BYTES = [0xef, 0xbb, 0xbf];

export interface JsonValue {
  bytes: Buffer;
  /** Where it starts. */
  line: number;
}

/**
 * Finds the objects in a stream of JSON without parsing them: one alone, one per line, several in a row, or the
 * elements of a list. So a file of any length is read one object at a time.
 */
export async function* jsonValuesIn(chunks: AsyncIterable<Buffer>): AsyncGenerator<JsonValue> {
  const scanner = new Scanner();
  for await (const chunk of chunks) yield* scanner.valuesIn(chunk);
  scanner.end();
}

class Scanner {
  #line = 1;
  #startLine = 1;
  #openLists = 0;
  #depth = 0;
  #inString = false;
  #isEscaped = false;
  /** The last byte outside a string that was not white space. */
  #previous = 0;
  #pieces: Buffer[] = [];
  #size = 0;
  #gap = 0;

  *valuesIn(chunk: Buffer): Generator<JsonValue> {
    for (let at = 0; at < chunk.length; ) {
      const start = this.#depth > 0 ? at : this.#nextObject(chunk, at);
      this.#gap += start - at;
      if (this.#gap > MAX_GAP_BYTES) {
        throw new Broken(
          `line ${this.#line}`,
          `No JSON object came in ${formatBytes(MAX_GAP_BYTES)}. Export the file again.`,
        );
      }
      if (start === chunk.length) return;
      this.#gap = 0;
      at = this.#endOfObject(chunk, start);
      this.#pieces.push(chunk.subarray(start, at));
      this.#size += at - start;
      if (this.#size > MAX_VALUE_BYTES) {
        throw this.#broken(`is over ${formatBytes(MAX_VALUE_BYTES)}. Export less at a time, or one request per line`);
      }
      if (this.#depth > 0) return;
      yield { bytes: Buffer.concat(this.#pieces.splice(0)), line: this.#startLine };
      this.#size = 0;
    }
  }

  end(): void {
    if (this.#depth > 0)
      throw this.#broken('is cut off. If the file is still being written, try again when it is done');
    if (this.#openLists > 0) throw new Broken(`line ${this.#line}`, 'The list is cut off. Export the file again.');
  }

  #broken(what: string): Broken {
    return new Broken(`line ${this.#startLine}`, `The JSON that starts here ${what}.`);
  }

  #nextObject(chunk: Buffer, from: number): number {
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (byte === OPEN_OBJECT) {
        this.#startLine = this.#line;
        return at;
      }
      if (byte === NEWLINE) this.#line++;
      else if (byte === OPEN_LIST) this.#openLists++;
      else if (byte === CLOSE_LIST && this.#openLists > 0) this.#openLists--;
      else if (byte > SPACE && byte !== COMMA && !MARK_BYTES.includes(byte)) {
        throw new Broken(`line ${this.#line}`, 'A JSON object was expected here. Repair or remove the line.');
      }
    }
    return chunk.length;
  }

  /** Runs once for every byte, so it works on local variables. */
  #endOfObject(chunk: Buffer, from: number): number {
    let [depth, inString, previous] = [this.#depth, this.#inString, this.#previous];
    let at = this.#isEscaped ? from + 1 : from;
    while (at < chunk.length) {
      const byte = chunk[at++] as number;
      if (inString) {
        if (byte === BACKSLASH) at++;
        else if (byte === QUOTE) inString = false;
        else if (byte === NEWLINE) throw this.#broken(`breaks off in line ${this.#line}. Repair or remove it`);
      } else if (byte === NEWLINE) this.#line++;
      else if (byte > SPACE) {
        // Otherwise a line that was cut short would swallow the rest of the file.
        if (byte === OPEN_OBJECT && depth > 0 && previous !== COLON && previous !== COMMA && previous !== OPEN_LIST) {
          throw this.#broken(`is not closed where another starts, in line ${this.#line}. Repair or remove it`);
        }
        previous = byte;
        if (byte === QUOTE) inString = true;
        else if (byte === OPEN_OBJECT) depth++;
        else if (byte === CLOSE_OBJECT && --depth === 0) break;
      }
    }
    [this.#depth, this.#inString, this.#previous] = [depth, inString, previous];
    this.#isEscaped = at > chunk.length;
    return Math.min(at, chunk.length);
  }
}
