// Reads sessions.
import { grouped } from '../../core/grouped.js';
import { parseRun } from '../../core/run-json.js';
import { MOST_TURNS } from '../../core/session.js';
import { PAGE, runOf } from '../rows.js';
import { sessionFrom } from '../sessions.js';
import type { Cursor, PageOfSessions, RunQuery, StoredSession } from '../store.js';
import { textSearch } from '../text-search.js';
import { counts } from '../verdicts.js';
import { contentOf, RUN_COLUMNS, type RunRow, runRowOf } from './run-rows.js';
import { findRuns, PAGE_MS, scan } from './run-search.js';
import { planOf } from './search-plan.js';
import { SessionRows } from './session-rows.js';
import type { Sql } from './statements.js';

const LATEST = `SELECT ${RUN_COLUMNS} FROM runs INDEXED BY runs_by_session
  WHERE session_key = ? AND content_revision > 0 AND NOT withdrawn
  ORDER BY started_at DESC, id DESC LIMIT ${MOST_TURNS + 1}`;

export function sessionWith(sql: Sql, key: string, withHistory = true): StoredSession | undefined {
  const latest = sql(LATEST).raw().all(key).map(runRowOf);
  const isWithdrawn = sql<number>('SELECT withdrawn FROM runs WHERE seq = ?').pluck();
  const all = grouped(
    new SessionRows(sql).verdicts(key, withHistory ? undefined : ['verdicts']),
    ({ run, table, verdict }) => table === 'verdicts' && counts({ withdrawn: isWithdrawn.get(run) ?? 0 }, verdict),
  );
  const [verdicts = [], history = []] = [all.get(true), withHistory ? all.get(false) : []].map((own) =>
    own?.map(({ verdict }) => verdict),
  );
  return sessionFrom(key, latest, (row) => runOf(row, parseRun(contentOf(sql, row.seq) as string)), {
    verdicts,
    history,
  });
}

/** Whether any run matches, however many pages that takes. */
function hasMatch(sql: Sql, query: RunQuery): boolean {
  for (let { after } = query; ; ) {
    const { runs, next } = findRuns(sql, { ...query, after, limit: 1 });
    if (runs.length > 0 || !next) return runs.length > 0;
    after = next;
  }
}

export function findSessions(sql: Sql, query: RunQuery): PageOfSessions {
  const deadline = performance.now() + PAGE_MS;
  const text = query.text === undefined ? undefined : textSearch(query.text);
  const [sessions, seen] = [[] as StoredSession[], new Set<string>()];
  const backwards = query.order === 'oldest' ? 'newest' : 'oldest';

  function take({ sessionKey, id, startedAt }: RunRow): void {
    if (sessionKey === null || seen.has(sessionKey)) return;
    // Only a run's content says for sure whether it has a text.
    const itself = { ...query, sessionKey, id, from: startedAt, to: startedAt + 1, after: undefined };
    if (text && !hasMatch(sql, itself)) return;
    seen.add(sessionKey);
    const wasListed =
      query.after && hasMatch(sql, { ...query, sessionKey, order: backwards, after: { id, startedAt } });
    const session = !wasListed && sessionWith(sql, sessionKey, query.history === true);
    if (session) sessions.push(session);
  }

  // A statement cannot be run while it is being read, and the scan may be the one that `take` needs.
  for (let { after } = query; ; ) {
    const places: (RunRow | Cursor)[] = [];
    for (const place of scan(sql, { ...query, after }, planOf(sql, query, text, true))) {
      if (places.push(place) === PAGE.runs || !('seq' in place)) break;
    }
    if (places.length === 0) return { sessions, next: null };
    for (const place of places) {
      if ('seq' in place) take(place);
      after = { startedAt: place.startedAt, id: place.id };
      if (sessions.length >= (query.limit ?? PAGE.runs) || performance.now() > deadline)
        return { sessions, next: after };
    }
  }
}
