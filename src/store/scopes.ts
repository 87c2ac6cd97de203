// Narrows a scope by a field or a dimension alike, and asks any store about the runs in one.
import { isFacetField } from '../core/labels.js';
import { type Cursor, eachFacts, type RunFacts, type RunQuery, type Store, type StoreFacets } from './store.js';

/** It has no filter on verdicts, which would pick runs by the very thing that an analysis measures. */
export type RunScope = Omit<RunQuery, 'id' | 'at' | 'scores' | 'text' | 'history' | 'order' | 'after' | 'limit'>;

/** The part of a scope that has one of these values. */
export function narrowed(scope: RunScope, by: string, values: readonly string[]): RunScope {
  const allowed = isFacetField(by) ? scope[by] : new Map(Object.entries(scope.dimensions ?? {})).get(by);
  const kept = values.filter((value) => allowed?.includes(value) ?? true);
  return isFacetField(by) ? { ...scope, [by]: kept } : { ...scope, dimensions: { ...scope.dimensions, [by]: kept } };
}

/** The stored values of each field and each dimension. */
export function valuesByKey({ agent, service, version, model, dimensions }: StoreFacets): Map<string, string[]> {
  return new Map(Object.entries({ agent, service, version, model, ...dimensions }));
}

export async function edgeOf(store: Store, scope: RunScope, order: 'oldest' | 'newest'): Promise<RunFacts | undefined> {
  for await (const [run] of eachFacts(store, { ...scope, order, limit: 1 })) if (run) return run;
  return undefined;
}

/** Over all pages. */
export async function countAll(store: Pick<Store, 'count'>, query: RunQuery): Promise<number> {
  let total = 0;
  for (let after: Cursor | null | undefined = query.after; after !== null; ) {
    const { count, next } = await store.count({ ...query, after });
    total += count;
    after = next;
  }
  return total;
}
