// Reads sessions, a page of them in a few requests.

import { grouped } from '../../core/grouped.js';
import type { Run } from '../../core/run.js';
import { MOST_TURNS } from '../../core/session.js';
import { PAGE, runOf } from '../rows.js';
import { runsToRead, sessionFrom } from '../sessions.js';
import type { Cursor, PageOfSessions, StoredSession } from '../store.js';
import { counts } from '../verdicts.js';
import type { Connection } from './connection.js';
import { contentsOf } from './contents.js';
import { type Found, nextStates, PAGE_MS, placeOf, statesIn, withContent } from './run-search.js';
import { OF_A_SESSION } from './state-json.js';
import { linked, type Search } from './terms.js';

const RUNS_AT_ONCE = 500;

/** In the order of `keys`, without those that have no runs. */
export async function sessionsWith(
  connection: Connection,
  keys: readonly string[],
  withHistory: boolean,
): Promise<StoredSession[]> {
  if (keys.length === 0) return [];
  const [turns, holders] = await Promise.all(
    [
      (among: (column: string) => string) => `${among('session_key')} AND has_content AND NOT withdrawn
        ORDER BY started_at DESC, run_id DESC LIMIT ${MOST_TURNS + 1} BY session_key`,
      () => `position(json, '${OF_A_SESSION}') > 0 ORDER BY arrived_at, started_at, run_id`,
    ].map((rest) =>
      statesIn(connection, (parameters) => {
        const among = (column: string): string => parameters.among(column, keys);
        return `run_states FINAL WHERE ${linked('turn', among('key'))} AND ${rest(among)}`;
      }),
    ),
  );
  const byKey = grouped(
    (turns ?? []).map(({ row, contentAt }) => ({ ...row, at: contentAt })),
    ({ sessionKey }) => sessionKey,
  );
  const contents = await contentsOf(connection, [...byKey.values()].flatMap(runsToRead));
  const held = (holders ?? []).flatMap(({ row, latest, replaced }) => [
    ...latest.map((verdict) => ({ verdict, isCurrent: counts(row, verdict) })),
    ...replaced.map((verdict) => ({ verdict, isCurrent: false })),
  ]);
  const heldByKey = grouped(held, ({ verdict }) => verdict.sessionKey);
  return keys.flatMap((key) => {
    const [latest = [], own = []] = [byKey.get(key), heldByKey.get(key)];
    // It is expiring.
    if (runsToRead(latest).some(({ id }) => !contents.has(id))) return [];
    const verdicts = own.flatMap(({ verdict, isCurrent }) => (isCurrent ? verdict : []));
    const history = own.flatMap(({ verdict, isCurrent }) => (withHistory && !isCurrent ? verdict : []));
    return sessionFrom(key, latest, (row) => runOf(row, contents.get(row.id) as Run), { verdicts, history }) ?? [];
  });
}

async function nextMatches(connection: Connection, search: Search): Promise<Found> {
  const found = await nextStates(connection, search, RUNS_AT_ONCE);
  return search.text === undefined ? found : withContent(connection, found, search);
}

/** Those of these sessions that have no matching run ahead of `place`. */
async function unlisted(
  connection: Connection,
  search: Search,
  keys: readonly string[],
  place: Cursor,
): Promise<Set<string>> {
  const [left, order] = [new Set(keys), search.order === 'oldest' ? 'newest' : 'oldest'] as const;
  for (let after: Cursor | null = place; after && left.size > 0; ) {
    const { states, next }: Found = await nextMatches(connection, { ...search, order, after, sessionKeys: [...left] });
    for (const { row } of states) left.delete(row.sessionKey as string);
    after = next;
  }
  return left;
}

export async function findSessions(connection: Connection, search: Search): Promise<PageOfSessions> {
  const [deadline, limit] = [performance.now() + PAGE_MS, search.limit ?? PAGE.runs];
  const [listed, seen] = [[] as string[], new Set<string>()];
  let next: Cursor | null | undefined = search.after;
  do {
    const found: Found = await nextMatches(connection, { ...search, after: next, sessionKeys: true });
    const firsts = found.states.filter(
      ({ row }) => !seen.has(row.sessionKey as string) && seen.add(row.sessionKey as string),
    );
    const keys = firsts.map(({ row }) => row.sessionKey as string);
    const fresh =
      search.after && firsts[0] ? await unlisted(connection, search, keys, placeOf(firsts[0])) : new Set(keys);
    next = found.next;
    for (const state of firsts) {
      if (!fresh.has(state.row.sessionKey as string) || listed.push(state.row.sessionKey as string) < limit) continue;
      next = placeOf(state);
      break;
    }
  } while (next && listed.length < limit && performance.now() < deadline);
  return { sessions: await sessionsWith(connection, listed, search.history === true), next };
}
