import { isPlainObject } from './plain-object.js';

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** JSON that is the same for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, sortKeys) ?? 'null';
}
