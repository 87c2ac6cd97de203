/** Control characters, and the marks that reorder text. Either could make a terminal show what the text does not say. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** What the runners of GitHub, Azure and TeamCity take for a command when they find it in a job's output. */
const RUNNER_COMMAND = /(?<=#)#(?=(?:vso|teamcity)?\[)|:(?=:)(?<=^[\p{Zs}\t]*:)/gimu;

const escaped = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Users' text, with the characters that would hide or reorder it spelled out. */
export function visible(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSAFE, escaped);
}

/** Users' text, made safe for a terminal. Line breaks and tabs stay, and JSON keeps its meaning. */
export function printable(text: string): string {
  return visible(text).replace(RUNNER_COMMAND, escaped);
}

/** Users' text on one line of at most `length` characters. */
export function excerpt(text: string, length: number): string {
  const line = printable(
    text
      .slice(0, length * 4)
      .replace(/\s+/g, ' ')
      .trim(),
  );
  return line.length > length || text.length > length * 4 ? `${line.slice(0, length - 1).toWellFormed()}…` : line;
}
