// Spans of one kind have the same attribute keys, so which of those matter to a question is worked out once.
import type { Attributes } from '../../../core/span.js';

/** Keys come from outside, so only so many sets are remembered, and only small ones. */
const MOST_SETS = 512;
const MOST_KEYS = 96;
const MOST_CHARACTERS = 4096;

/** The keys of some attributes. Answers are filed by the question's identity, so ask with constants. */
export class KeySet {
  readonly #answers = new Map<unknown, readonly string[]>();

  constructor(readonly keys: readonly string[]) {}

  /** Those that match, or that start with a prefix. */
  where(test: RegExp | string): readonly string[] {
    return this.#answers.get(test) ?? this.#file(test, this.keys.filter(matcherOf(test)));
  }

  /** Those of `wanted` that may be present, in its order. */
  among(wanted: readonly string[]): readonly string[] {
    if (this.keys.length > MOST_KEYS) return wanted;
    return this.#answers.get(wanted) ?? this.#file(wanted, wanted.filter(this.#has, this));
  }

  #has(key: string): boolean {
    return this.keys.includes(key);
  }

  #file(question: unknown, keys: readonly string[]): readonly string[] {
    this.#answers.set(question, keys);
    return keys;
  }
}

function matcherOf(test: RegExp | string): (key: string) => boolean {
  return typeof test === 'string' ? (key) => key.startsWith(test) : (key) => test.test(key);
}

/** By a hash of their keys' lengths and middle characters. */
const known = new Map<number, KeySet>();

export function keySetOf(attributes: Attributes): KeySet {
  const keys = Object.keys(attributes);
  let hash = 0;
  let characters = 0;
  for (const key of keys) {
    hash = (Math.imul(hash, 8191) + 128 * key.length + key.charCodeAt(key.length >> 1)) & 0x3fffffff;
    characters += key.length;
  }
  if (keys.length > MOST_KEYS || characters > MOST_CHARACTERS) return new KeySet(keys);
  const earlier = known.get(hash);
  if (earlier?.keys.length === keys.length && earlier.keys.every((key, at) => key === keys[at])) return earlier;
  if (known.size >= MOST_SETS) known.clear();
  const keySet = new KeySet(keys);
  known.set(hash, keySet);
  return keySet;
}
