// Sets aside what varies between reasons that say the same: ids, numbers and other values.
import { grouped } from '../../core/grouped.js';

const VALUE = '…';

/** Scripts that put no spaces between words. */
const UNSPACED = ['Han', 'Hiragana', 'Katakana', 'Thai', 'Lao', 'Khmer', 'Myanmar']
  .map((script) => `\\p{sc=${script}}`)
  .join('');
const IS_UNSPACED = new RegExp(`[${UNSPACED}]`, 'u');
const LETTERS = `[[\\p{L}\\p{M}\\p{N}_]--[${UNSPACED}]]+`;
/** An address, a placeholder of the redactor, or a word with its inner punctuation. */
const WORD = new RegExp(
  `https?://[^\\s"'<>]+|\\[[A-Z_]+\\d+\\]|[#$€£¥]?${LETTERS}(?:(?:[\\-.:\\/@+]|,(?=\\d))${LETTERS})*%?`,
  'gv',
);
const IS_VALUE = /[\p{N}@]|:\/\/|^[a-f]{8,}$/iu;
const HAS_VALUE = /[\p{N}@]|:\/\/|[a-f]{8}/iu;
const VALUES_IN_A_ROW = /…(?:[\s,]*…)+/g;
/** Quoted text and a name of several words are each one value. */
const PIECE =
  /"[^"]{0,80}"|(?<!\p{L})'[^']{0,80}'|“[^”]{0,80}”|«[^»]{0,80}»|「[^」]{0,80}」|`[^`]{0,80}`|(?<!^)\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)+|[\p{L}\p{M}\p{N}_…]+/gu;

const MOST_CHARACTERS = 600;
/** So many texts that differ in one word alone show that word to be a value. */
const LEAST_VARIANTS = 6;
const PIECES = { least: 3, most: 20 };

/** The part of a reason or an error that says what went wrong, on one line. */
export function gistOf(text: string): string {
  const trimmed = text.trim();
  const said = trimmed.startsWith('Traceback (') ? trimmed.slice(trimmed.lastIndexOf('\n')) : trimmed;
  return said
    .slice(0, MOST_CHARACTERS)
    .replace(/\n\s+at .*/s, '')
    .replace(/^(?:\(The judge saw [^)]*\)|Error: )/, '')
    .replace(/\s{2,}|[^\S ]/g, ' ')
    .trim()
    .toWellFormed()
    .normalize();
}

/** A word is a value if it has a digit or is an address, unless it `stays`. */
export function withoutValues(gist: string, stays: (word: string) => boolean): string {
  if (!HAS_VALUE.test(gist)) return gist;
  return gist
    .replace(WORD, (word) => (IS_VALUE.test(word) && !stays(word) ? VALUE : word))
    .replace(VALUES_IN_A_ROW, VALUE);
}

export function withoutPieces(text: string, stays: (piece: string) => boolean): string {
  return text.replace(PIECE, (piece) => (stays(piece) ? piece : VALUE)).replace(VALUES_IN_A_ROW, VALUE);
}

export function namesIn(gist: string, names: ReadonlySet<string>): string[] {
  return names.size === 0 ? [] : [...new Set(gist.match(WORD)?.filter((word) => names.has(word)))].sort();
}

let segmenter: Intl.Segmenter | undefined;

/** In lower case, in any script. */
export function wordsOf(text: string): string[] {
  const lower = text.toLowerCase();
  if (!IS_UNSPACED.test(lower)) return lower.match(/[\p{L}\p{M}_]+/gu) ?? [];
  segmenter ??= new Intl.Segmenter('und', { granularity: 'word' });
  return [...segmenter.segment(lower)].flatMap(({ segment, isWordLike }) => (isWordLike ? segment : []));
}

function framesOnce(counts: ReadonlyMap<string, number>): Map<string, string> {
  const variants = [...counts].flatMap(([text, runs]) => {
    const pieces = text.length > 12 * PIECES.most ? [] : [...text.matchAll(PIECE)];
    if (pieces.length < PIECES.least || pieces.length > PIECES.most) return [];
    return pieces.map(({ 0: piece, index }) => {
      return { text, runs, frame: text.slice(0, index) + VALUE + text.slice(index + piece.length) };
    });
  });
  const frames = new Map<string, string>();
  const shared = [...grouped(variants, ({ frame }) => frame)].filter(([, own]) => own.length >= LEAST_VARIANTS);
  for (const [frame, own] of shared.sort(([, a], [, b]) => b.length - a.length)) {
    const usual = own.map(({ runs }) => runs).sort((a, b) => a - b)[(own.length - 1) >> 1] as number;
    // One value that is far commoner than the others is a finding of its own.
    for (const { text, runs } of own) if (runs <= 4 * usual + 10 && !frames.has(text)) frames.set(text, frame);
  }
  return frames;
}

/** Takes how many runs have each text. Gives each text without the one or two words in which many others differ from it. */
export function framesOf(counts: ReadonlyMap<string, number>): (text: string) => string {
  const first = counts.size < LEAST_VARIANTS ? new Map<string, string>() : framesOnce(counts);
  if (first.size === 0) return (text) => text;
  const once = (text: string): string => first.get(text) ?? text;
  const merged = new Map<string, number>();
  for (const [text, runs] of counts) merged.set(once(text), (merged.get(once(text)) ?? 0) + runs);
  const second = framesOnce(merged);
  return (text) => second.get(once(text)) ?? once(text);
}
