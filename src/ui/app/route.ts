// All that a view shows follows from the URL's fragment, such as #/runs?agent=support, so any view can be shared.
import { useEffect, useState } from 'preact/hooks';
import { isFacetField } from '../../core/labels.js';

export type Query = Readonly<Record<string, string | undefined>>;

export interface Route {
  path: string;
  query: Query;
}

const DIMENSION = 'dimension=';

/** A query has a key for each dimension, which a URL spells `dimension=NAME=VALUE`, as the API does. */
export function dimensionKey(name: string): string {
  return DIMENSION + name;
}

export function dimensionsIn(query: Query): string[] {
  return Object.keys(query).flatMap((key) => (key.startsWith(DIMENSION) ? key.slice(DIMENSION.length) : []));
}

/** The key that filters by what the overview can be split by. */
export function filterKey(by: string): string {
  return isFacetField(by) ? by : dimensionKey(by);
}

export function withQuery(path: string, query: Query): string {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) {
    if (value && key.startsWith(DIMENSION)) search.append('dimension', `${key.slice(DIMENSION.length)}=${value}`);
    else if (value) search.append(key, value);
  }
  return search.size > 0 ? `${path}?${search}` : path;
}

export function href(path: string, query: Query = {}): string {
  return `#${withQuery(path, query)}`;
}

/** The part of a query that the overview and the lists have in common. */
export function scopeOf(query: Query): Query {
  const keys = [
    'range',
    'from',
    'to',
    'agent',
    'service',
    'version',
    'model',
    ...dimensionsIn(query).map(dimensionKey),
  ];
  return Object.fromEntries(keys.map((key) => [key, query[key]]));
}

function currentRoute(): Route {
  const [, path, search] = /^#?([^?]*)\??(.*)/s.exec(location.hash) ?? [];
  const entries = Array.from(new URLSearchParams(search), ([key, value]) => {
    const at = key === 'dimension' ? value.indexOf('=') : -1;
    return at < 0 ? [key, value] : [dimensionKey(value.slice(0, at)), value.slice(at + 1)];
  });
  return { path: path || '/', query: Object.fromEntries(entries) };
}

/** Changes filters of the view that is open, and goes back to its first page. */
export function refine(changes: Query): void {
  const { path, query } = currentRoute();
  location.hash = href(path, { ...query, before: undefined, ...changes });
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}
