// Numbers as they are written in prose.

/** A minus that is a sign, and not the dash of "3-5" or "A-5". It may stand before a currency symbol. */
const MINUS = String.raw`(?<![\p{L}\p{N})%-])[-−–]\p{Sc}?`;

/** Digits with whatever joins them, so that a date, a version or "1,5" is never read by halves. */
const FIGURE = new RegExp(
  String.raw`(${MINUS})?(?<![A-Za-z_\d]|\d[.,])((?:(?<![.\p{L}])\.)?\d+(?:(?:[.,:/'’\u00a0\u202f-]|[eE][-+]?)\d+)*)`,
  'gu',
);

const FORMS = {
  '.': /^(?:\d*|[1-9]\d{0,2}(?:[,'’\u00a0\u202f]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?(?:e[-+]?\d+)?$/i,
  ',': /^(?:\d+|[1-9]\d{0,2}(?:[.'’\u00a0\u202f]\d{3})+)(?:,\d+)?(?:e[-+]?\d+)?$/i,
};
export type DecimalMark = keyof typeof FORMS;

function readFigure(figure: string, decimal: DecimalMark): number {
  const fraction = /^(\d+)\/(\d+)$/.exec(figure);
  if (fraction) return Number(fraction[1]) / Number(fraction[2]);
  if (!FORMS[decimal].test(figure)) return Number.NaN;
  return Number(figure.replace(/[.,'’\u00a0\u202f]/g, (mark) => (mark === decimal ? '.' : '')));
}

/** The figures in a text, in order. One that is not a plain number, such as a date or a range, is NaN. */
export function numbersIn(text: string, decimal: DecimalMark): number[] {
  return Array.from(text.matchAll(FIGURE), ([, minus, figure = '']) => (minus ? -1 : 1) * readFigure(figure, decimal));
}

// Each is tried at one edge of a match, and succeeds if the number goes on beyond that edge.
const STARTS_EARLIER = new RegExp(
  String.raw`(?<=\d|(?<![.\p{L}])\.|${MINUS})\d|(?<=\d,)\d{3}(?!\d)|(?<=${MINUS})\p{Sc}\d|(?<=\d)[.,]\d`,
  'uy',
);
const ENDS_LATER = /(?<=\d)(?:\d|\.0*[1-9]|,\d{3}(?!\d))/y;

function holdsAt(pattern: RegExp, text: string, index: number): boolean {
  pattern.lastIndex = index;
  return pattern.test(text);
}

/** Like `includes`, but a number at either end of the needle must not be part of a different number. */
export function includesWholeNumbers(text: string, needle: string): boolean {
  for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + 1)) {
    if (!holdsAt(STARTS_EARLIER, text, at) && !holdsAt(ENDS_LATER, text, at + needle.length)) return true;
  }
  return false;
}
