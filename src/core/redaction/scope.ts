import { phoneIdentity } from './contacts.js';
import { digitsOf, eachMatch, type Finder, type Finding } from './finding.js';
import { QUOTES, readable, writtenQuote } from './readable.js';
import { looksRandom, PLACEHOLDER } from './secrets.js';
import { rewrite } from './walk.js';

/** Scrubs the parts of one run. Within it, one value keeps one placeholder. */
export interface RedactionScope {
  text(text: string): string;
  /** A scrubbed copy of any JSON value, keys included. A number that is scrubbed becomes a string. */
  value<Value>(value: Value): Value;
}

/** Gives the placeholder of a value, such as `[EMAIL_1]` for the first of the kind `email`. */
export type PlaceholderFor = (kind: string, value: string) => string;

export interface Rules {
  finders: readonly Finder[];
  kindUnder(key: string): string | null;
  /** Runs on each text after the finders. */
  finish?(text: string, placeholderFor: PlaceholderFor): string;
}

const SHORTEST_RECALLED = 6;
const WORD = new RegExp(String.raw`[^\s${QUOTES}\x60,;:=<>()[\]{}]+`, 'g');
const AFTER_JSON_KEY = new RegExp(String.raw`(?<=([${QUOTES}]):\s{0,8})-?\d+(?=\s{0,64}[,}])`, 'y');
const IN_JSON_LIST = /(?<=[[,]\s{0,64})\d+(?=\s{0,64}[,\]])/y;

/** Tells, for findings in rising order, which quote keeps JSON valid when a bare number becomes a placeholder. */
function numberQuoter(text: string): (finding: Finding) => string {
  const isJson = /^\s*[[{]/.test(text);
  let [read, isInString] = [0, false];
  return ({ start, end }) => {
    AFTER_JSON_KEY.lastIndex = IN_JSON_LIST.lastIndex = start;
    const quote = AFTER_JSON_KEY.exec(text)?.[1];
    if (quote && AFTER_JSON_KEY.lastIndex === end) return writtenQuote(quote);
    if (!isJson || !IN_JSON_LIST.test(text)) return '';
    for (; read < start; read++) if (text[read] === '"') isInString = !isInString;
    return isInString ? '' : '"';
  };
}

/** Joins findings that overlap, so that no part of either is left. */
function merged(findings: Finding[]): Finding[] {
  const result: Finding[] = [];
  for (const finding of findings.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = result.at(-1);
    if (last && finding.start < last.end) last.end = Math.max(last.end, finding.end);
    else result.push(finding);
  }
  return result;
}

export class Scope implements RedactionScope {
  readonly #rules: Rules;
  #placeholders: Map<string, Map<string, string>> | undefined;
  /** Values that only a label gave away, by their spelling. */
  #recalled: Map<string, Pick<Finding, 'kind' | 'identity'>> | undefined;

  constructor(rules: Rules) {
    this.#rules = rules;
  }

  // Fields and not methods, so that they can be handed to map().
  readonly text = (text: string): string => {
    const scrubbed = this.#scrub(text);
    return this.#rules.finish ? this.#rules.finish(scrubbed, this.#placeholderFor) : scrubbed;
  };

  readonly value = <Value>(value: Value): Value => {
    const rewriter = { key: this.text, kindUnder: this.#rules.kindUnder, leaf: this.#leaf };
    const known = this.#recalled?.size;
    const copy = rewrite(value, rewriter);
    // A password may be mentioned before the field that shows it to be one.
    return (this.#recalled?.size === known ? copy : rewrite(value, rewriter)) as Value;
  };

  readonly #placeholderFor: PlaceholderFor = (kind, identity) => {
    this.#placeholders ??= new Map();
    const ofKind = this.#placeholders.get(kind) ?? new Map<string, string>();
    let placeholder = ofKind.get(identity);
    if (placeholder === undefined) {
      placeholder = `[${kind.toUpperCase().replace(/[^A-Z\d]+/g, '_')}_${ofKind.size + 1}]`;
      this.#placeholders.set(kind, ofKind.set(identity, placeholder));
    }
    return placeholder;
  };

  readonly #leaf = (value: string | number | bigint, kind: string | null): unknown => {
    const text = String(value);
    const isWhole = kind === 'secret' ? text !== '' : kind !== null && /^\+?[\d ().-]{7,30}$/.test(text);
    if (kind !== null && isWhole && !PLACEHOLDER.test(text)) {
      const bare = text.replace(/^(?:Bearer|Basic|Token) /i, '');
      const identity = kind === 'secret' ? bare : kind === 'phone' ? phoneIdentity(text) : digitsOf(text);
      this.#remember(bare, { kind, identity });
      return this.#placeholderFor(kind, identity);
    }
    const scrubbed = this.text(text);
    return scrubbed === text ? value : scrubbed;
  };

  #remember(spelling: string, { kind, identity }: Pick<Finding, 'kind' | 'identity'>): void {
    // A password such as "welcome" is also a word, and scrubbing each use of that would show what it is.
    if (spelling.length < SHORTEST_RECALLED || !(spelling.length >= 12 || looksRandom(spelling))) return;
    this.#recalled ??= new Map();
    this.#recalled.set(spelling, { kind, identity });
  }

  #recall(text: string, findings: Finding[]): void {
    const recalled = this.#recalled;
    if (!recalled) return;
    eachMatch(WORD, text, ({ 0: word, index: start }) => {
      if (word.length < SHORTEST_RECALLED) return;
      const spelling = recalled.has(word) ? word : word.replace(/^[*_]{1,3}|[.!?*_]{1,4}$/g, '');
      const known = recalled.get(spelling);
      if (!known) return;
      const from = start + word.indexOf(spelling);
      findings.push({ ...known, start: from, end: from + spelling.length });
    });
  }

  #scrub(original: string): string {
    const { text, originOf } = readable(original);
    const findings: Finding[] = [];
    for (const find of this.#rules.finders) find(text, findings);
    for (const finding of findings) {
      if (finding.isLabelled) this.#remember(text.slice(finding.start, finding.end), finding);
    }
    this.#recall(text, findings);
    if (findings.length === 0) return original;

    const quoteFor = numberQuoter(text);
    let [result, copied] = ['', 0];
    for (const finding of merged(findings)) {
      const quote = quoteFor(finding);
      result += original.slice(copied, originOf(finding.start));
      result += quote + this.#placeholderFor(finding.kind, finding.identity) + quote;
      copied = originOf(finding.end);
    }
    return result + original.slice(copied);
  }
}
