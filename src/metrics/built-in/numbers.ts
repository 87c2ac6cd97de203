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

/** A whole number too long for a double to hold exactly is a bigint. */
export type Figure = number | bigint;

function readFigure(figure: string, decimal: DecimalMark): Figure {
  const fraction = /^(\d+)\/(\d+)$/.exec(figure);
  if (fraction) return Number(fraction[1]) / Number(fraction[2]);
  if (!FORMS[decimal].test(figure)) return Number.NaN;
  const digits = figure.replace(/[.,'’\u00a0\u202f]/g, (mark) => (mark === decimal ? '.' : ''));
  const number = Number(digits);
  return number > Number.MAX_SAFE_INTEGER && number < Number.POSITIVE_INFINITY && /^\d+$/.test(digits)
    ? BigInt(digits)
    : number;
}

/** A thin space, LaTeX's two marks, and a plain space before a group that cannot be a number of its own. */
const OTHER_GROUP_MARKS = /(?<=\d)(?:\u2009|\{,\}|\\,| (?=0\d\d(?!\d)))(?=\d{3}(?!\d))/g;

/** The figures in a text, in order. One that is not a plain number, such as a date or a range, is NaN. */
export function numbersIn(text: string, decimal: DecimalMark): Figure[] {
  return Array.from(text.replace(OTHER_GROUP_MARKS, '\u202f').matchAll(FIGURE), ([, minus, figure = '']) => {
    const size = readFigure(figure, decimal);
    return minus ? -size : size;
  });
}

const GROUP_MARK = String.raw`(?:[,'’\u00a0\u202f\u2009]|\{,\}|\\,| (?=0))`;

// Each is tried at one edge of a match, and succeeds if the number goes on beyond that edge.
const STARTS_EARLIER = new RegExp(
  String.raw`(?<=\d|(?<![.\p{L}])\.|${MINUS})\d|(?<=\d${GROUP_MARK})\d{3}(?!\d)|(?<=${MINUS})\p{Sc}\d|(?<=\d)[.,]\d`,
  'uy',
);
const ENDS_LATER = new RegExp(String.raw`(?<=\d)(?:[\d¼-¾]|\.0*[1-9]|[eE][-+]?\d|${GROUP_MARK}\d{3}(?!\d))`, 'y');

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
