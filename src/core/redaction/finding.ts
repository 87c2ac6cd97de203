/** A stretch of text that must not leave. */
export interface Finding {
  start: number;
  end: number;
  /** Names the placeholder: `email` gives `[EMAIL_1]`. */
  kind: string;
  /** The same for every spelling of one value, such as a card number with and without spaces. */
  identity: string;
  /** Only its label gave it away, so it has to be remembered to be known elsewhere. */
  isLabelled?: boolean;
}

/** Adds what it finds. It must take time in proportion to the text's length. */
export type Finder = (text: string, findings: Finding[]) => void;

/** Unlike `matchAll`, this does not copy the pattern, which costs more than scanning a short text. */
export function eachMatch(pattern: RegExp, text: string, visit: (match: RegExpExecArray) => void): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    // A Unicode pattern that is put inside a surrogate pair steps back, and would match there for ever.
    if (match[0] === '') pattern.lastIndex += (text.codePointAt(match.index) ?? 0) > 0xffff ? 2 : 1;
    else visit(match);
  }
}

export function digitsOf(text: string): string {
  return text.replace(/\D/g, '');
}
