// Reads one page of the runs that match a query.
import { parseRun } from '../../core/run-json.js';
import { factsOf, PAGE, runOf } from '../rows.js';
import type { Cursor, Page, PageOfFacts, RunFacts, RunQuery, StoredRun } from '../store.js';
import { isInStored, type TextSearch, textSearch } from '../text-search.js';
import { scoresOfRun } from '../verdicts.js';
import { contentOf, RUN_COLUMNS, type RunRow, runRowOf } from './run-rows.js';
import { planOf, type SearchPlan } from './search-plan.js';
import type { Sql } from './statements.js';
import { stretchesOf } from './stretches.js';
import { VerdictRows } from './verdict-rows.js';

export const PAGE_MS = 25;
/** How many rows, or stretches, are passed between two looks at the time. Text is far dearer to check than columns. */
const STRIDE = { text: 200, columns: 2000, stretches: 50 };

/** Gives what `read` makes of the rows that meet the plan's conditions, and after each stride the place reached. */
function* strides<Item>(
  sql: Sql,
  query: RunQuery,
  plan: SearchPlan,
  read: (rows: string, inOrder: string) => (values: object) => Iterable<Item>,
): Generator<Item | Cursor> {
  const { from = Number.MIN_SAFE_INTEGER, to = Number.MAX_SAFE_INTEGER, after } = query;
  const { source, terms, rollups: wanted, values } = plan;
  const isBack = query.order !== 'oldest';
  const [order, past, within] = isBack ? (['DESC', '<', '>'] as const) : (['ASC', '>', '<'] as const);
  const stride = query.text === undefined ? STRIDE.columns : STRIDE.text;
  // No id is empty, so a place with an empty one lies just before its time.
  const between = `started_at ${past}= @startedAt AND (started_at <> @startedAt OR id ${past} @id)
    AND started_at ${within}= @endAt AND (started_at <> @endAt OR id ${within}= @endId)`;
  const inOrder = `ORDER BY started_at ${order}, id ${order}`;
  const strideEnd = sql<number>(
    `SELECT started_at FROM ${source} AND started_at ${past} @startedAt AND started_at ${within}= @endAt
     ORDER BY started_at ${order} LIMIT 1 OFFSET ${stride}`,
  ).pluck();
  const matches = read(`${source} AND ${[between, ...terms].join(' AND ')}`, inOrder);
  // To find where a sample's stride ends would cost as much as to read it.
  const isOneStride = (query.oneIn ?? 1) > 1 && query.text === undefined;

  const range = { from, to };
  const byHours = (query.limit ?? 0) > PAGE.facts;
  let passed = 0;
  if (after && isBack) range.to = Math.min(to, after.startedAt + 1);
  if (after && !isBack) range.from = Math.max(from, after.startedAt);
  for (const stretch of range.from < range.to ? stretchesOf(sql, range, { wanted, values, order, byHours }) : []) {
    const [start, end] = isBack ? [stretch.to, stretch.from] : [stretch.from, stretch.to];
    const isBehind = after && (isBack ? after.startedAt < start : after.startedAt >= start);
    for (let at = isBehind ? after : { startedAt: start, id: '' }; ; ) {
      const reached = isOneStride ? undefined : strideEnd.get({ ...values, ...at, endAt: end });
      // A stride takes in all the runs that started at its last time.
      const isLast = reached === undefined || reached === end;
      const until = isLast ? { startedAt: end, id: '' } : { startedAt: reached, id: isBack ? '' : '~' };
      yield* matches({ ...values, ...at, endAt: until.startedAt, endId: until.id });
      if (!isLast || ++passed % STRIDE.stretches === 0) yield until;
      if (isLast) break;
      at = until;
    }
  }
}

export function scan(sql: Sql, query: RunQuery, plan: SearchPlan): Generator<RunRow | Cursor> {
  return strides(sql, query, plan, (rows, inOrder) => {
    const select = sql(`SELECT ${RUN_COLUMNS} FROM ${rows} ${inOrder}`);
    return function* (values) {
      for (const row of select.raw().iterate(values)) yield runRowOf(row);
    };
  });
}

export function verdictsOf(sql: Sql, row: RunRow, query: RunQuery): Omit<StoredRun, 'run'> {
  const tables = new VerdictRows(sql);
  return scoresOfRun(row, tables.of(row.seq), query.history ? tables.of(row.seq, 'verdict_history') : undefined);
}

function storedRunOf(sql: Sql, row: RunRow, json: string, query: RunQuery, text?: TextSearch): StoredRun | undefined {
  const found = { run: runOf(row, parseRun(json)), ...verdictsOf(sql, row, query) };
  return !text || isInStored(text, found) ? found : undefined;
}

export function findFacts(sql: Sql, query: RunQuery): PageOfFacts {
  const deadline = performance.now() + PAGE_MS;
  const runs: RunFacts[] = [];
  for (const place of scan(sql, query, planOf(sql, query, undefined))) {
    if ('seq' in place) {
      runs.push(factsOf(place, verdictsOf(sql, place, query)));
      if (runs.length < (query.limit ?? PAGE.facts)) continue;
    } else if (performance.now() < deadline) continue;
    return { runs, next: { startedAt: place.startedAt, id: place.id } };
  }
  return { runs, next: null };
}

export function findRuns(sql: Sql, query: RunQuery): Page {
  const deadline = performance.now() + PAGE_MS;
  const text = query.text === undefined ? undefined : textSearch(query.text);
  const runs: StoredRun[] = [];
  let bytes = 0;
  for (const place of scan(sql, query, planOf(sql, query, text))) {
    if ('seq' in place) {
      const json = contentOf(sql, place.seq);
      // A reader of format 1 has its own copy of the rows, which retention does not reach.
      if (json === undefined) continue;
      const found = storedRunOf(sql, place, json, query, text);
      if (found) runs.push(found);
      bytes += json.length;
      if (runs.length < (query.limit ?? PAGE.runs) && bytes < PAGE.bytes) continue;
    } else if (performance.now() < deadline) continue;
    return { runs, next: { startedAt: place.startedAt, id: place.id } };
  }
  return { runs, next: null };
}

export function countRuns(sql: Sql, query: RunQuery): { count: number; next: Cursor | null } {
  // Only a run's content says for sure whether it has a text.
  if (query.text !== undefined) {
    const { runs, next } = findRuns(sql, query);
    return { count: runs.length, next };
  }
  const deadline = performance.now() + PAGE_MS;
  let count = 0;
  const counting = (rows: string) => (values: object) =>
    sql<number>(`SELECT count(*) FROM ${rows}`).pluck().all(values);
  for (const place of strides(sql, query, planOf(sql, query, undefined), counting)) {
    if (typeof place === 'number') count += place;
    else if (performance.now() > deadline) return { count, next: place };
  }
  return { count, next: null };
}
