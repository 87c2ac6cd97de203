import { AaaError } from '../errors.js';
import { findCards, findIbans } from './accounts.js';
import { findEmails, findPhones } from './contacts.js';
import { eachMatch, type Finder } from './finding.js';
import { type PlaceholderFor, type RedactionScope, type Rules, Scope } from './scope.js';
import { findLabelledSecrets, findShapedSecrets, isSecretName } from './secrets.js';

export type { RedactionScope } from './scope.js';

export interface Redactor {
  /** Open one scope for each run. */
  scope(): RedactionScope;
}

export interface CustomRules {
  /** By kind: `{ employee_id: /EMP-\d{6}/ }` gives `[EMPLOYEE_ID_1]`. A string is a regular expression's source. */
  patterns?: Record<string, RegExp | string>;
  /** Object keys whose values are secret. Case, spaces, `_` and `-` do not count. */
  secretKeys?: readonly string[];
}

/** Digits enough for the shortest phone number. Most texts have none, and skip three finders. */
const MANY_DIGITS = /\d(?:\D{0,3}\d){6}|[A-Za-z]{2}\d\d/;

const STANDARD_FINDERS = {
  secret: [findShapedSecrets, findLabelledSecrets],
  email: [findEmails],
  iban: [findIbans],
  card: [findCards],
  phone: [findPhones],
};
type StandardKind = keyof typeof STANDARD_FINDERS;

export interface StandardRedactorOptions extends CustomRules {
  /** Kinds to leave in. */
  keep?: readonly StandardKind[];
}

const PHONE_KEY = /(?:phone|(?<![a-z])(?:tel|mobile|cell|fax|msisdn))[_ -]?(?:number|num|no)?s?$/i;
const CARD_KEY = /(?:card|(?<![a-z])cc)[_ -]?(?:number|num|no)$|^pan$/i;

function standardKindUnder(key: string): StandardKind | null {
  if (isSecretName(key)) return 'secret';
  return PHONE_KEY.test(key) ? 'phone' : CARD_KEY.test(key) ? 'card' : null;
}

function refuse(message: string, cause?: unknown): never {
  throw new AaaError('invalid_redactor', { message, cause });
}

function patternFinder([kind, given]: [string, RegExp | string]): Finder {
  let pattern: RegExp;
  try {
    pattern = new RegExp(given, `${new RegExp(given).flags.replace(/[gy]/g, '')}g`);
  } catch (cause) {
    refuse(`The pattern for "${kind}" is not a regular expression. Check its brackets and escapes.`, cause);
  }
  return (text, findings) =>
    eachMatch(pattern, text, ({ 0: identity, index: start }) => {
      findings.push({ start, end: start + identity.length, kind, identity });
    });
}

function customRules({ patterns = {}, secretKeys = [], ...unknown }: CustomRules): Rules {
  const [stray] = Object.keys(unknown);
  if (stray) refuse(`"${stray}" is not an option of a redactor. Use patterns or secretKeys.`);
  if (typeof patterns !== 'object' || patterns instanceof RegExp || Array.isArray(patterns)) {
    refuse('Give each pattern a name, as in patterns: { employee_id: /EMP-\\d{6}/ }.');
  }
  const plain = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, '');
  const keys = new Set(secretKeys.map(plain));
  return {
    finders: Object.entries(patterns).map(patternFinder),
    kindUnder: (key) => (keys.size > 0 && keys.has(plain(key)) ? 'secret' : null),
  };
}

/** Scrubs e-mail addresses, phone, card and IBAN numbers, API keys, tokens, passwords and private keys. */
export function standardRedactor({ keep = [], ...options }: StandardRedactorOptions = {}): Redactor {
  const custom = customRules(options);
  const findersOf = (...kinds: StandardKind[]): Finder[] =>
    kinds.filter((kind) => !keep.includes(kind)).flatMap((kind) => STANDARD_FINDERS[kind]);
  const numberFinders = findersOf('iban', 'card', 'phone');
  const findNumbers: Finder = (text, findings) => {
    if (MANY_DIGITS.test(text)) for (const find of numberFinders) find(text, findings);
  };
  const rules: Rules = {
    finders: [...custom.finders, ...findersOf('secret', 'email'), findNumbers],
    kindUnder(key) {
      const kind = standardKindUnder(key);
      return custom.kindUnder(key) ?? (kind && !keep.includes(kind) ? kind : null);
    },
  };
  return { scope: () => new Scope(rules) };
}

/** A redactor with only your own rules: patterns and keys, or a function that rewrites each text. */
export function customRedactor(
  given: CustomRules | ((text: string, placeholderFor: PlaceholderFor) => string),
): Redactor {
  const rules = typeof given === 'function' ? { ...customRules({}), finish: given } : customRules(given);
  return { scope: () => new Scope(rules) };
}
