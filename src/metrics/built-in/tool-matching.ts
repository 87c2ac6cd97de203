// Matches the tool calls that were wanted with those that were made.

import { types } from 'node:util';
import { isPlainObject } from '../../core/plain-object.js';
import type { ToolCall } from '../../core/run.js';
import { isQualified, lettersOf } from '../../core/tool-calls.js';
import { parseArguments } from '../../llm/replies.js';
import { isSameScalar } from './equality.js';
import { compilePattern } from './pattern.js';

export interface WantedCall {
  name: string;
  args?: Record<string, unknown>;
  /** A ban or a highest count. It holds however the call is spelt, since a near miss there would pass the run. */
  isLimit?: boolean;
}

/** Whether a call is the wanted one. A check is run with both kinds, to learn whether missing arguments matter. */
export type Matcher = (wanted: WantedCall, call: ToolCall) => boolean;

/** YAML and JSON have no regular expressions, so there one is written `{ regex, flags }`. */
function patternIn(wanted: unknown): RegExp | null {
  if (!isPlainObject(wanted)) return types.isRegExp(wanted) ? wanted : null;
  const { regex, flags = '', ...others } = wanted;
  const isPattern =
    (typeof regex === 'string' || typeof regex === 'number') &&
    typeof flags === 'string' &&
    Object.keys(others).length === 0;
  return isPattern ? compilePattern(String(regex), flags) : null;
}

/** Throws for a pattern among the arguments that does not compile, or that a misspelt key would turn into plain data. */
export function checkPatterns(args: object): void {
  for (const value of Object.values(args)) {
    if (patternIn(value) || !(Array.isArray(value) || isPlainObject(value))) continue;
    if ('regex' in value && 'flag' in value) throw new Error('a pattern has no "flag". Write { regex, flags }');
    checkPatterns(value);
  }
}

/** The first text among the arguments that is written like a regular expression, and would be compared as text. */
export function slashedTextIn(wanted: unknown): string | undefined {
  if (typeof wanted === 'string') return /^\/.+\/i?$/.test(wanted) ? wanted : undefined;
  const isContainer = Array.isArray(wanted) || (isPlainObject(wanted) && typeof wanted.regex !== 'string');
  return isContainer ? Object.values(wanted).map(slashedTextIn).find(Boolean) : undefined;
}

/** Models send "7" for 7, and a list where one value would do. */
function spellingsOf(actual: unknown): unknown[] {
  if (Array.isArray(actual)) return [...actual, actual.join(' ')];
  if (typeof actual === 'string') return [parseArguments(actual)].filter((read) => actual.trim() && read !== actual);
  return actual === undefined || actual === null ? [] : [JSON.stringify(actual)];
}

/** An object matches by the keys it names, a list item by item, and a RegExp or function by accepting the value. */
function fits(wanted: unknown, actual: unknown, isLimit: boolean): boolean {
  if (typeof wanted === 'function') {
    const answer: unknown = wanted(structuredClone(actual));
    return isLimit ? Boolean(answer) : answer === true;
  }
  const pattern = patternIn(wanted);
  const fitsAsSpelt = (value: unknown): boolean => {
    if (typeof value === 'string') return pattern ? value.search(pattern) >= 0 : isSameScalar(wanted, value);
    if (Array.isArray(wanted)) {
      const isAsLong = Array.isArray(value) && value.length === wanted.length;
      return isAsLong && wanted.every((item, at) => fits(item, value[at], isLimit));
    }
    if (!isPlainObject(wanted) || !isPlainObject(value)) return isSameScalar(wanted, value);
    return Object.entries(wanted).every(([key, item]) =>
      fits(item, Object.hasOwn(value, key) ? value[key] : undefined, isLimit),
    );
  };
  return fitsAsSpelt(actual) || (isLimit && spellingsOf(actual).some(fitsAsSpelt));
}

export function isNamed({ name, isLimit }: WantedCall, call: Pick<ToolCall, 'name'>): boolean {
  if (name === call.name) return true;
  // A tool may be wanted by its title, which no model's API takes as a name.
  if (!isLimit) return name.includes(' ') && lettersOf(name) === lettersOf(call.name);
  const [recorded, wanted] = [call.name.toLowerCase(), name.trim().toLowerCase()];
  if (isQualified(recorded, wanted) || isQualified(recorded, wanted.replace(/[ -]/g, '_'))) return true;
  return lettersOf(name) === lettersOf(call.name);
}

export const surely: Matcher = (wanted, call) =>
  isNamed(wanted, call) && (!wanted.args || fits(wanted.args, call.args, wanted.isLimit === true));

/** Arguments that were not recorded, or were cut short and so stayed text, might have been the wanted ones. */
export const possibly: Matcher = (wanted, call) =>
  surely(wanted, call) || (isNamed(wanted, call) && !isPlainObject(call.args));

/** The first wanted call that is left over when each gets a call of its own, in any order. */
export function firstUnmatched(
  wanted: readonly WantedCall[],
  calls: readonly ToolCall[],
  matches: Matcher,
): WantedCall | undefined {
  const owners: (WantedCall | undefined)[] = [];
  // A loose wish may hold the only call that fits a strict one, so it is asked to move to another.
  const place = (want: WantedCall, tried?: Set<number>): boolean => {
    const free = calls.findIndex((call, at) => !owners[at] && matches(want, call));
    if (free >= 0) {
      owners[free] = want;
      return true;
    }
    const asked = tried ?? new Set<number>();
    return calls.some((call, at) => {
      const owner = owners[at];
      if (!owner || owner === want || asked.has(at) || !matches(want, call)) return false;
      if (!place(owner, asked.add(at))) return false;
      owners[at] = want;
      return true;
    });
  };
  return wanted.find((want) => !place(want));
}

/** How many of `items`, from the start, can be found in `within` in the same order. */
export function foundInOrder<Item, Other>(
  items: readonly Item[],
  within: readonly Other[],
  matches: (item: Item, other: Other) => boolean,
): number {
  let found = 0;
  for (const other of within) if (found < items.length && matches(items[found] as Item, other)) found++;
  return found;
}

/** A model can make up a tool name of any length. */
export function shortName(name: string): string {
  return name.length > 64 ? `${name.slice(0, 63)}…` : name;
}
