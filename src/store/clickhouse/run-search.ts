// Reads the runs that match a query. FINAL would read a whole range before it gave the first row. So a search first
// finds the next keys at which any version of a state matches, and then reads the current states at those keys alone.
import { factsOf, PAGE, runOf } from '../rows.js';
import type { Cursor, Page, PageOfFacts, RunFacts, StoredRun } from '../store.js';
import { isInStored, textSearch } from '../text-search.js';
import { scoresOfRun } from '../verdicts.js';
import type { Connection, Parameters } from './connection.js';
import { contentsOf } from './contents.js';
import { parseState, type State } from './state-json.js';
import { boundsOf, isNarrow, type Search, sampleOf, termsOf } from './terms.js';
import { windowsOf } from './windows.js';

/** After this long, a page is given as it is. */
export const PAGE_MS = 300;
/** How many runs one request passes over, where it must read their content, and where it must count them. */
const STRIDE = { text: 30_000, count: 3_000_000 };
const MOST_KEYS = 10_000;
/** What `\s` is in JavaScript. */
const SPACE = String.raw`[\s\pZ\x0b\x{feff}]`;

export interface Found {
  states: State[];
  next: Cursor | null;
}

export const placeOf = ({ row }: State): Cursor => ({ startedAt: row.startedAt, id: row.id });
const directionOf = ({ order }: Search): string => (order === 'oldest' ? 'ASC' : 'DESC');
const orderOf = (search: Search): string => `ORDER BY started_at ${directionOf(search)}, run_id ${directionOf(search)}`;

export async function statesIn(connection: Connection, rest: (parameters: Parameters) => string): Promise<State[]> {
  const lines = await connection.lines((parameters) => `SELECT json FROM ${rest(parameters)}`);
  return lines.map(([json = '']) => parseState(json));
}

/** The search cut off after so many rows that meet `terms`, and the place from which the rest goes on. */
async function strideOf(
  connection: Connection,
  search: Search,
  rows: number,
  terms: (parameters: Parameters) => string,
): Promise<{ until(parameters: Parameters): string; next: Cursor | null }> {
  const [end] = await connection.rows<{ started_at: number }>(
    (
      parameters,
    ) => `SELECT started_at FROM ${sampleOf(search).table} WHERE ${boundsOf(search, parameters)} AND ${terms(parameters)}
      ORDER BY started_at ${directionOf(search)} LIMIT 1 OFFSET ${rows}`,
  );
  if (!end) return { until: () => '1', next: null };
  // A stride takes in all the runs that started at its last time.
  const isBack = search.order !== 'oldest';
  const next = { startedAt: end.started_at, id: isBack ? '' : '~' };
  return { until: (parameters) => `started_at ${isBack ? '>=' : '<='} ${parameters.number(next.startedAt)}`, next };
}

/** Every run that has the text meets it, and few others. */
function textTerm(text: string, table: string, where: string, parameters: Parameters): string {
  const [json, plain] = (['json', 'plain'] as const).map((form) =>
    parameters.text(`(?i)${textSearch(text).pattern(form, SPACE)}`),
  );
  return `(run_id IN (SELECT run_id FROM run_contents WHERE started_at IN (SELECT content_at FROM ${table} WHERE ${where})
    AND match(json, ${json})) OR arrayExists(reason -> match(reason, ${plain}), verdict.reason))`;
}

/** One step of a search. It gives at most `limit` states, whose text has yet to be confirmed. */
export async function nextStates(connection: Connection, search: Search, limit: number): Promise<Found> {
  const [{ text }, { table }, most] = [search, sampleOf(search), Math.min(limit, MOST_KEYS)];
  const own = (parameters: Parameters): string => `${boundsOf(search, parameters)} AND ${termsOf(search, parameters)}`;
  if (text === undefined && (isNarrow(search) || table !== 'run_states')) {
    const states = await statesIn(
      connection,
      (parameters) => `${table} FINAL WHERE ${own(parameters)} ${orderOf(search)} LIMIT ${most}`,
    );
    return { states, next: states.length < most ? null : placeOf(states.at(-1) as State) };
  }
  const stride =
    text === undefined
      ? undefined
      : await strideOf(connection, search, STRIDE.text, (parameters) => termsOf(search, parameters));
  // A run usually has two versions until they are merged: one from before its scores.
  let rows: Cursor[] = [];
  for (const during of stride ? [stride.until] : await windowsOf(connection, search)) {
    const found = await connection.rows<Cursor>((parameters) => {
      const where = `${own(parameters)} AND ${during(parameters)}`;
      return `SELECT started_at AS startedAt, run_id AS id FROM ${table}
        WHERE ${where} AND ${text === undefined ? 1 : textTerm(text, table, where, parameters)}
        ${orderOf(search)} LIMIT ${3 * most - rows.length}`;
    });
    rows = rows.concat(found);
    if (rows.length === 3 * most) break;
  }
  const all = rows.filter(({ id, startedAt }, at) => id !== rows[at - 1]?.id || startedAt !== rows[at - 1]?.startedAt);
  const keys = all.slice(0, most);
  const isCut = all.length >= most || rows.length === 3 * most;
  const next = isCut ? (keys.at(-1) as Cursor) : (stride?.next ?? null);
  if (keys.length === 0) return { states: [], next };
  const [starts, ids] = [keys.map(({ startedAt }) => startedAt), keys.map(({ id }) => id)];
  const states = await statesIn(
    connection,
    (
      parameters,
    ) => `${table} FINAL WHERE ${parameters.among('started_at', starts)} AND ${parameters.among('run_id', ids)}
      AND ${own(parameters)} ${orderOf(search)}`,
  );
  // A run that has moved since may lie beyond the last key.
  const wanted = new Set(keys.map(({ id, startedAt }) => `${startedAt} ${id}`));
  return { states: states.filter(({ row }) => wanted.has(`${row.startedAt} ${row.id}`)), next };
}

/** Cuts what was found to a page's bytes, reads the content, and confirms the text. */
export async function withContent(
  connection: Connection,
  { states, next }: Found,
  search: Search,
): Promise<Page & Found> {
  let bytes = 0;
  const last = states.findIndex((state) => {
    bytes += state.bytes;
    return bytes >= PAGE.bytes;
  });
  const taken = last < 0 ? states : states.slice(0, last + 1);
  const contents = await contentsOf(
    connection,
    taken.map(({ row, contentAt }) => ({ id: row.id, at: contentAt })),
  );
  const text = search.text === undefined ? undefined : textSearch(search.text);
  const found = taken.flatMap((state) => {
    const content = contents.get(state.row.id);
    const run = content && { run: runOf(state.row, content), ...scoresIn(state, search) };
    return run && (!text || isInStored(text, run)) ? { state, run } : [];
  });
  const end = last < 0 ? next : placeOf(taken.at(-1) as State);
  return { runs: found.map(({ run }) => run), states: found.map(({ state }) => state), next: end };
}

function scoresIn({ row, latest, replaced }: State, { history }: Search): Omit<StoredRun, 'run'> {
  return scoresOfRun(row, latest, history ? replaced : undefined);
}

export async function findRuns(connection: Connection, search: Search): Promise<Page> {
  const [deadline, limit] = [performance.now() + PAGE_MS, search.limit ?? PAGE.runs];
  const runs: StoredRun[] = [];
  for (let { after } = search, bytes = 0; ; ) {
    const page = await withContent(
      connection,
      await nextStates(connection, { ...search, after }, limit - runs.length),
      search,
    );
    runs.push(...page.runs);
    bytes += page.states.reduce((total, state) => total + state.bytes, 0);
    if (!page.next || runs.length >= limit || bytes >= PAGE.bytes || performance.now() > deadline)
      return { runs, next: page.next };
    after = page.next;
  }
}

export async function findFacts(connection: Connection, search: Search): Promise<PageOfFacts> {
  const { states, next } = await nextStates(connection, search, search.limit ?? PAGE.facts);
  return { runs: states.map((state) => factsOf(state.row, scoresIn(state, search))), next };
}

export async function sampleRuns(connection: Connection, search: Search): Promise<RunFacts[]> {
  const states = await statesIn(
    connection,
    (parameters) =>
      `${sampleOf(search).table} FINAL WHERE ${boundsOf(search, parameters)} AND ${termsOf(search, parameters)}`,
  );
  return states.map((state) => factsOf(state.row, scoresIn(state, search)));
}

export async function countRuns(
  connection: Connection,
  search: Search,
): Promise<{ count: number; next: Cursor | null }> {
  // Only a run's content says for sure whether it has a text.
  if (search.text !== undefined) {
    const { runs, next } = await findRuns(connection, search);
    return { count: runs.length, next };
  }
  const { table } = sampleOf(search);
  const isFew = isNarrow(search) || table !== 'run_states' || (search.userId ?? search.sessionId) !== undefined;
  const stride = isFew ? undefined : await strideOf(connection, search, STRIDE.count, () => '1');
  const [found] = await connection.rows<{ runs: number }>(
    (parameters) => `SELECT count() AS runs FROM ${table} FINAL
      WHERE ${boundsOf(search, parameters)} AND ${termsOf(search, parameters)} AND ${stride?.until(parameters) ?? 1}`,
  );
  return { count: found?.runs ?? 0, next: stride?.next ?? null };
}

export async function extentOf(connection: Connection): Promise<{ first: number; last: number } | null> {
  const [first, last] = await Promise.all(
    (['oldest', 'newest'] as const).map(async (order) => {
      for (let after: Cursor | undefined; ; ) {
        const { states, next } = await nextStates(connection, { order, after }, 10);
        if (states[0] || !next) return states[0]?.row.startedAt;
        after = next;
      }
    }),
  );
  return first === undefined || last === undefined ? null : { first, last };
}
