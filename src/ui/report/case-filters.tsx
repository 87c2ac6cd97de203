import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { ShownCase } from '../../suites/reports/html.js';
import { count } from '../components/format.js';

export type Views<Item> = Record<string, (item: Item) => boolean>;

export function textsOf({ label, input, reason, tags, current }: ShownCase): (string | null)[] {
  return [label, input, reason, current.text, ...tags];
}

/** Returns the items that match the chosen view and the search, and the fields that choose them. */
export function useFilters<Item>(
  items: readonly Item[],
  views: Views<Item>,
  searched: (item: Item) => (string | null)[],
): [Item[], VNode] {
  const [view, setView] = useState(Object.keys(views)[0] as string);
  const [search, setSearch] = useState('');
  const matching = useMemo(() => {
    const wanted = search.trim().toLowerCase();
    return items.filter(
      (each) => views[view]?.(each) && searched(each).some((text) => text?.toLowerCase().includes(wanted)),
    );
  }, [items, view, search]);
  const fields = (
    <div class="filters">
      <label class="field">
        <span>Show</span>
        <select value={view} onChange={({ currentTarget }) => setView(currentTarget.value)}>
          {Object.entries(views).map(([name, matches]) => (
            <option key={name} value={name}>
              {name} ({count(items.filter(matches).length)})
            </option>
          ))}
        </select>
      </label>
      <label class="field">
        <span>Search</span>
        <input
          value={search}
          placeholder="Id, tag or text"
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
      </label>
    </div>
  );
  return [matching, fields];
}
