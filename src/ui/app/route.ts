// All that a view shows follows from the URL's fragment, such as #/runs?agent=support, so any view can be shared.
import { useEffect, useState } from 'preact/hooks';

export type Query = Readonly<Record<string, string | undefined>>;

export interface Route {
  path: string;
  query: Query;
}

export function withQuery(path: string, query: Query): string {
  const search = new URLSearchParams(Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : [])));
  return search.size > 0 ? `${path}?${search}` : path;
}

export function href(path: string, query: Query = {}): string {
  return `#${withQuery(path, query)}`;
}

/** The part of a query that the overview and the list of runs have in common. */
export function scopeOf({ range, from, to, agent, service, version }: Query): Query {
  return { range, from, to, agent, service, version };
}

function currentRoute(): Route {
  const [, path, search] = /^#?([^?]*)\??(.*)/s.exec(location.hash) ?? [];
  return { path: path || '/', query: Object.fromEntries(new URLSearchParams(search)) };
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
