// Matches the tool calls that were wanted with those that were made.
import { types } from 'node:util';
import { isPlainObject } from '../../core/plain-object.js';
import type { ToolCall } from '../../core/run.js';

export interface WantedCall {
  name: string;
  args?: Record<string, unknown>;
}

/** Whether a call is the wanted one. A check is run with both kinds, to learn whether missing arguments matter. */
export type Matcher = (wanted: WantedCall, call: ToolCall) => boolean;

/** An object matches by the keys it names, a list item by item, and a RegExp or function by accepting the value. */
function fits(wanted: unknown, actual: unknown): boolean {
  if (typeof wanted === 'function') return wanted(structuredClone(actual)) === true;
  if (types.isRegExp(wanted)) return typeof actual === 'string' && actual.search(wanted) >= 0;
  if (Array.isArray(wanted)) {
    return (
      Array.isArray(actual) && actual.length === wanted.length && wanted.every((item, at) => fits(item, actual[at]))
    );
  }
  if (!isPlainObject(wanted)) return wanted === actual;
  return (
    isPlainObject(actual) &&
    Object.entries(wanted).every(([key, value]) => fits(value, Object.hasOwn(actual, key) ? actual[key] : undefined))
  );
}

export const surely: Matcher = ({ name, args }, call) => name === call.name && (!args || fits(args, call.args));

/** Arguments that were not recorded, or were cut short and so stayed text, might have been the wanted ones. */
export const possibly: Matcher = (wanted, call) =>
  surely(wanted, call) || (wanted.name === call.name && !isPlainObject(call.args));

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
