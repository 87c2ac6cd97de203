// Signs that a limit on the length of attributes cut a value short.
import type { Span } from '../../../core/span.js';
import { parsePrinted } from './printed.js';
import { decoded, isOpenQuote } from './values.js';

/** No limit is lower, and short texts often share a length by chance. */
const LOWEST_LIMIT = 48;
const OPENS_JSON = /^\s*(?:\[\s*)*\{\s*"|^\[\s*"/;
/** What a library that shortens a value puts at its end. */
const MARKER = /(?:(?:\.{3}|…)\s?[[(<]?|[[<])truncated\b[^\n]{0,60}$|"\[…\d+ more items\]"[^\n]{0,60}$/i;

function isCutJson(text: string): boolean {
  return (
    isOpenQuote(text) || (OPENS_JSON.test(text) && decoded(text) === text && parsePrinted(text).endsEarly === true)
  );
}

/** Whether the value itself shows it: JSON that never closes, or a marker. */
export function isCut(value: unknown): boolean {
  return typeof value === 'string' && (isCutJson(value) || MARKER.test(value.slice(-80)));
}

function pointsIn(text: string): number {
  return text.length - (text.match(/[\uDC00-\uDFFF]/g)?.length ?? 0);
}

/** Python's SDK counts code points, and JavaScript's counts UTF-16 units. */
function areAsLong(a: string, b: string): boolean {
  return a.length === b.length || (Math.abs(a.length - b.length) < LOWEST_LIMIT && pointsIn(a) === pointsIn(b));
}

/** A limit that someone would set: a power of two, one less, or a round number. */
function isRound(length: number): boolean {
  const isPower = (count: number): boolean => (count & (count - 1)) === 0;
  return isPower(length) || isPower(length + 1) || length % (length < 1000 ? 50 : 500) === 0;
}

/** With no JSON to show a cut, a value is taken for cut only from this length. */
const LOWEST_PLAIN_LIMIT = 100;
const FINISHED = /[\p{Sentence_Terminal}\p{Pe}\p{Pf}\p{Extended_Pictographic}"'`*]\s*$/u;

/**
 * Plain text that was cut is exactly as long as JSON that the same limit cut. With no such JSON, it is the longest value
 * of its span and shows two of three signs: a round length, another value as long, and prose that breaks off.
 */
export function isCutText(text: string, spans: readonly Span[]): boolean {
  if (text.length < LOWEST_LIMIT) return false;
  if (MARKER.test(text.slice(-80))) return true;
  return spans.some((span) => {
    let [isValue, hasTwin, hasLonger] = [false, false, false];
    for (const value of [span, ...span.events].flatMap(({ attributes }) => Object.values(attributes))) {
      if (typeof value !== 'string') continue;
      if (value === text) isValue = true;
      else if (!areAsLong(value, text)) hasLonger ||= value.length > text.length;
      else if (isCutJson(value)) return true;
      else hasTwin = true;
    }
    if (!isValue || hasLonger || text.length < LOWEST_PLAIN_LIMIT) return false;
    const breaksOff = text.includes(' ') && !FINISHED.test(text.slice(-8));
    return Number(isRound(text.length) || isRound(pointsIn(text))) + Number(hasTwin) + Number(breaksOff) >= 2;
  });
}
