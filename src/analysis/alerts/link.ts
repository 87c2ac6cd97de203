import type { AlertRule } from '../../config/alerts.js';
import { isFacetField } from '../../core/labels.js';
import type { Subject } from './findings.js';
import type { Notice } from './watch.js';

/** The page of the web UI that shows what a notice is about. */
export function linkOf(
  url: string,
  rule: AlertRule,
  { state, figures, group }: Notice,
  values: Subject['values'],
): string {
  const { by = '', where = {}, score } = rule;
  const { service, value, a, b } = values;
  const search = new URLSearchParams();
  const filters = { ...where, ...(service && { service: [service] }), ...(value && { [by]: [value] }) };
  // A page filters by one value of each key.
  for (const [key, [only, other]] of Object.entries(filters)) {
    if (only === undefined || other !== undefined) continue;
    if (isFacetField(key)) search.append(key, only);
    else search.append('dimension', `${key}=${only}`);
  }
  const add = (query: Record<string, string>): void => {
    for (const [key, each] of Object.entries(query)) search.append(key, each);
  };
  let page = '/';
  if (a && b) {
    page = '/compare';
    add({ by, a, b });
  } else if (figures?.type === 'mark' && state === 'firing') {
    page = '/failures';
    add({ ...(group && { group }), metric: score, from: new Date(figures.from).toISOString() });
  }
  return `${url.replace(/\/*$/, '/')}#${page}${search.size > 0 ? `?${search}` : ''}`;
}
