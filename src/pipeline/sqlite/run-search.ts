// Finds stored runs, newest first. The rollups say which minutes hold a match, so most filters need no index.
import type { Outcome, Run } from '../../core/run.js';
import type { Connection } from './database.js';
import { dimensionTerms, type Scope } from './rollup-queries.js';
import { floorTo, MINUTE_MS, WIDTHS_MS } from './rollups.js';

/** Each as a condition on a verdict, and on a rollup of verdicts. */
const RESULT_TERMS = {
  failed: ['passed = 0', 'failures > 0'],
  passed: ['passed = 1', 'passes > 0'],
  skipped: ["status = 'skipped'", "status = 'skipped'"],
  error: ["status = 'error'", "status = 'error'"],
} as const;
export const RESULTS = Object.keys(RESULT_TERMS) as (keyof typeof RESULT_TERMS)[];

/** `group`, `metric`, `result` and `below` must all hold for the same verdict. */
export interface RunSearch extends Scope {
  outcome?: Outcome | 'unsuccessful';
  tenant?: string;
  group?: string;
  metric?: string;
  result?: (typeof RESULTS)[number];
  below?: number;
  /** Found in the content or the ids, in upper or lower case. */
  text?: string;
}

/** A place in the order of runs. */
export interface Cursor {
  startedAt: number;
  id: string;
}

/** Where a search has come to, and the run there if it matches. */
export interface Finding {
  at: Cursor;
  run?: Run;
}

const PAGE_ROWS = 100;

interface Terms {
  runs: string[];
  runRollups: string[];
  verdictRollups: string[];
}

function termsOf(search: RunSearch): Terms {
  const { outcome, tenant, group, metric, result, below } = search;
  const dimensions = dimensionTerms(search);
  const runRollups = [...dimensions];
  // A plus keeps SQLite from choosing an index that is not in the order of time.
  if (outcome) runRollups.push(outcome === 'unsuccessful' ? "outcome NOT IN ('success', '')" : '+outcome = @outcome');
  const pairs: (readonly [onVerdict: string, onRollup: string])[] = [];
  if (group !== undefined) pairs.push(['group_name = @group', 'group_name = @group']);
  if (metric !== undefined) pairs.push(['name = @metric', 'name = @metric']);
  if (result) pairs.push(RESULT_TERMS[result]);
  if (below !== undefined) pairs.push(['value < @below', 'lowest < @below']);

  const runs = tenant === undefined ? [...runRollups] : [...runRollups, '+tenant = @tenant'];
  if (pairs.length === 0) return { runs, runRollups, verdictRollups: [] };
  const ofRun = ['run_started_at = started_at', 'run_id = id', ...pairs.map(([term]) => term)];
  runs.push(`EXISTS (SELECT 1 FROM verdicts WHERE ${ofRun.join(' AND ')})`);
  return { runs, runRollups, verdictRollups: [...dimensions, ...pairs.map(([, term]) => term)] };
}

/** The minutes that may hold a match, newest first. */
function minutesOf(database: Connection, search: RunSearch, terms: Terms): Generator<number> {
  const buckets = (table: string, more: string[]): string =>
    `SELECT DISTINCT bucket FROM ${table}
     WHERE ${['width = @width', 'bucket >= @start', 'bucket < @end', ...more].join(' AND ')}`;
  const selects = [buckets('run_rollups', terms.runRollups)];
  if (terms.verdictRollups.length > 0) selects.push(buckets('verdict_rollups', terms.verdictRollups));
  const select = database.prepare<[object], number>(`${selects.join(' INTERSECT ')} ORDER BY 1 DESC`).pluck();

  function* within(from: number, to: number, [width, ...narrower]: readonly number[]): Generator<number> {
    if (width === undefined) return void (yield floorTo(from, MINUTE_MS));
    for (const bucket of select.all({ ...search, width, start: floorTo(from, width), end: to })) {
      yield* within(Math.max(from, bucket), Math.min(to, bucket + width), narrower);
    }
  }
  return within(search.from, search.to, WIDTHS_MS);
}

function hasText(value: unknown, pattern: RegExp): boolean {
  if (typeof value === 'object') return value !== null && Object.values(value).some((each) => hasText(each, pattern));
  return value !== undefined && pattern.test(String(value));
}

/** Parses only the runs whose JSON has the text somewhere, and then leaves out hits on keys and figures. */
function readerOf(text: string | undefined): (json: string) => Run | undefined {
  if (text === undefined) return JSON.parse;
  const literal = (source: string): RegExp => new RegExp(source.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i');
  const [inJson, inValue] = [literal(JSON.stringify(text).slice(1, -1)), literal(text)];
  return (json) => {
    if (!inJson.test(json)) return undefined;
    const run = JSON.parse(json) as Run;
    const isNamed = [run.id, run.traceId, run.sessionId, run.userId].some(
      (id) => id?.toLowerCase() === text.toLowerCase(),
    );
    const said = [...run.history, ...run.messages].map(({ content }) => content);
    const calls = run.tools.map(({ name, args, result }) => [name, args, result]);
    const content = [run.input, run.answer, run.error, said, calls, run.documents, run.metadata];
    return isNamed || hasText(content, inValue) ? run : undefined;
  };
}

/** Looking for a trace's id in the index is far quicker than reading every run for it. */
function narrowedToTrace(database: Connection, search: RunSearch): RunSearch {
  if (!/^[\da-f]{32}(-[\da-f]{16})?$/i.test(search.text ?? '')) return search;
  const starts = database
    .prepare<[RunSearch], number>(
      `SELECT started_at FROM runs
       WHERE started_at >= @from AND started_at < @to AND id >= lower(@text) AND id < lower(@text) || '~' ORDER BY 1`,
    )
    .pluck()
    .all(search);
  const [from, last] = [starts[0], starts.at(-1)];
  return from === undefined || last === undefined ? search : { ...search, from, to: Math.min(last + 1, search.to) };
}

/** It also reports its place between matches, so that a caller can stop at any time and go on later. */
export function* searchRuns(database: Connection, given: RunSearch, before?: Cursor): Generator<Finding> {
  const search = narrowedToTrace(database, given);
  const terms = termsOf(search);
  const read = readerOf(search.text);
  const page = database.prepare<[object], Cursor & { seq: number }>(
    `SELECT started_at AS startedAt, id, seq FROM runs
     WHERE ${['started_at >= @start', '(started_at, id) < (@startedAt, @id)', ...terms.runs].join(' AND ')}
     ORDER BY started_at DESC, id DESC LIMIT ${PAGE_ROWS}`,
  );
  const content = database
    .prepare<[number], string>('SELECT CAST(json AS TEXT) FROM run_contents WHERE seq = ?')
    .pluck();

  let at = before && before.startedAt < search.to ? before : { startedAt: search.to, id: '' };
  for (const minute of minutesOf(database, { ...search, to: Math.min(at.startedAt + 1, search.to) }, terms)) {
    if (at.startedAt < minute) continue;
    if (at.startedAt >= minute + MINUTE_MS) at = { startedAt: minute + MINUTE_MS, id: '' };
    const start = Math.max(minute, search.from);
    for (let hasMore = true; hasMore; ) {
      const rows = page.all({ ...search, ...at, start });
      for (const { startedAt, id, seq } of rows) {
        // Retention may have deleted it meanwhile.
        const json = content.get(seq);
        at = { startedAt, id };
        yield { at, run: json === undefined ? undefined : read(json) };
      }
      hasMore = rows.length === PAGE_ROWS;
    }
    yield { at: { startedAt: start, id: '' } };
  }
}

/** Without `startedAt`, this reads through the index. */
export function findRun(database: Connection, id: string, startedAt?: number): Run | undefined {
  const json = database
    .prepare<[object], string>(
      `SELECT CAST(json AS TEXT) FROM run_contents WHERE seq =
       (SELECT seq FROM runs WHERE id = @id ${startedAt === undefined ? '' : 'AND started_at = @startedAt'})`,
    )
    .pluck()
    .get({ id, startedAt });
  return json === undefined ? undefined : (JSON.parse(json) as Run);
}
