// Most of a request in OTLP/JSON is long texts, and most of those repeat earlier ones. So they go from their bytes in
// JSON to their bytes in protobuf in one pass, and never become strings. Only the rest is parsed.
import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { Scratch } from '../../core/buffers.js';

/** A request in which a stand-in has taken the place of each long text. */
export interface Skeleton {
  json: Buffer;
  /** The UTF-8 that a string stands for, until the next request is taken apart. Undefined if it is no stand-in. */
  bytesOf(text: string): Buffer | undefined;
}

const SHORTEST = 256;
/** Inside a string, that quote would have a backslash before it. */
const KEY_END = Buffer.from('stringValue":');
const [SPACE, QUOTE, BACKSLASH, LETTER_U] = [32, 34, 92, 117];
const ESCAPED = new Uint8Array(256);
for (const letter of '"\\/bfnrt') ESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

const scratch = new Scratch();
let standIn: string | undefined;

/** Null if there is nothing to take out. What is not plainly valid is left in, for `JSON.parse` to judge. */
export function withoutLongTexts(body: Buffer): Skeleton | null {
  if (!isUtf8(body)) return null;
  standIn ??= randomUUID();
  const mark = standIn;
  const strings = new Unescaper(body, scratch.take(body.length));
  const [parts, texts]: [Buffer[], Buffer[]] = [[], []];
  let done = 0;
  for (let at = body.indexOf(KEY_END); at !== -1; at = body.indexOf(KEY_END, at)) {
    at += KEY_END.length;
    if (body[at] === SPACE) at++;
    if (body[at] !== QUOTE) continue;
    const from = strings.length;
    const end = strings.copyFrom(at + 1);
    if (end === -1) break;
    if (end - at > SHORTEST) {
      parts.push(body.subarray(done, at + 1), Buffer.from(mark + texts.length));
      texts.push(strings.into.subarray(from, strings.length));
      done = end;
    }
    at = end;
  }
  if (texts.length === 0) return null;
  const bytesOf = (text: string): Buffer | undefined =>
    text.startsWith(mark) ? texts[Number(text.slice(mark.length))] : undefined;
  return { json: Buffer.concat([...parts, body.subarray(done)]), bytesOf };
}

/** Whether one of four bytes is a quote, a backslash or a control character. */
function hasSpecialByte(word: number): boolean {
  const [quotes, backslashes] = [word ^ 0x22222222, word ^ 0x5c5c5c5c];
  return (((word - 0x20202020) | (quotes - 0x01010101) | (backslashes - 0x01010101)) & ~word & 0x80808080) !== 0;
}

/** Copies the content of JSON strings. No string gets longer by that. */
class Unescaper {
  length = 0;
  readonly #source: DataView;
  readonly #target: DataView;

  constructor(
    private readonly json: Buffer,
    readonly into: Buffer,
  ) {
    this.#source = new DataView(json.buffer, json.byteOffset, json.length);
    this.#target = new DataView(into.buffer, into.byteOffset, into.length);
  }

  /** Returns where the string's closing quote is, or -1. */
  copyFrom(start: number): number {
    const { json, into } = this;
    const source = this.#source;
    const target = this.#target;
    const end = json.length;
    let to = this.length;
    for (let at = start; at < end; ) {
      for (; at + 4 < end; at += 4, to += 4) {
        const word = source.getInt32(at, true);
        if (hasSpecialByte(word)) break;
        target.setInt32(to, word, true);
      }
      const byte = json[at++] as number;
      if (byte === QUOTE) {
        this.length = to;
        return at - 1;
      }
      if (byte < SPACE) return -1;
      if (byte !== BACKSLASH) into[to++] = byte;
      else if (json[at] === LETTER_U) {
        const point = pointAt(json, at + 1);
        if (point === -1) return -1;
        at += point > 0xffff ? 11 : 5;
        to = writePoint(into, to, point);
      } else {
        const plain = ESCAPED[json[at++] ?? 0] as number;
        if (plain === 0) return -1;
        into[to++] = plain;
      }
    }
    return -1;
  }
}

/** Four hex digits, or -1. */
function unitAt(json: Buffer, start: number): number {
  let unit = 0;
  for (let at = start; at < start + 4; at++) {
    const byte = json[at] ?? 0;
    const letter = (byte | 0x20) - 0x61;
    const digit = byte >= 0x30 && byte <= 0x39 ? byte - 0x30 : letter >= 0 && letter < 6 ? 10 + letter : -1;
    if (digit === -1) return -1;
    unit = 16 * unit + digit;
  }
  return unit;
}

/** The code point of the digits after `\u`, with the second half of a surrogate pair. Half of one gives -1. */
function pointAt(json: Buffer, at: number): number {
  const unit = unitAt(json, at);
  if (unit < 0xd800 || unit > 0xdfff) return unit;
  const low = unit < 0xdc00 && json[at + 4] === BACKSLASH && json[at + 5] === LETTER_U ? unitAt(json, at + 6) : -1;
  return low >= 0xdc00 && low <= 0xdfff ? 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00) : -1;
}

/** As UTF-8. Returns where it ends. */
function writePoint(into: Buffer, at: number, point: number): number {
  const more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  into[at] = more === 0 ? point : (0xff80 >> more) | (point >> (6 * more));
  for (let index = 1; index <= more; index++) into[at + index] = 0x80 | ((point >> (6 * (more - index))) & 0x3f);
  return at + more + 1;
}
