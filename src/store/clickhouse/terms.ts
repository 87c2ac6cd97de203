// Turns a query into conditions on the states of runs.
import { OTHER } from '../../core/labels.js';
import { labelsIn } from '../labels.js';
import type { Cursor, RunQuery, ScoreFilter } from '../store.js';
import type { Parameters } from './connection.js';
import { NOWHERE } from './entries.js';
import { dimensionTerms, labelOf } from './figures.js';
import { LEAST_RARITY } from './tables.js';

export interface Search extends RunQuery {
  /** Any of these sessions, or with `true`, any at all. */
  sessionKeys?: readonly string[] | true;
  /** That of `Store.sample`. */
  share?: number;
}

const HASHES = 2 ** 32;
/** A shorter start of an id is shared by too many runs to look them up. */
const LEAST_ID = 4;

const RESULT_TERMS = {
  failed: ['passed', '= 0'],
  passed: ['passed', '= 1'],
  skipped: ['status', "= 'skipped'"],
  error: ['status', "= 'error'"],
} as const;

function scoreTerm(filter: ScoreFilter, parameters: Parameters): string {
  const { result, below, category } = filter;
  const tests: (readonly [field: string, test: string])[] = (['group', 'name', 'subject', 'source'] as const).flatMap(
    (field) => (filter[field] === undefined ? [] : [[field, `= ${parameters.text(filter[field])}`] as const]),
  );
  if (category !== undefined)
    tests.push([category === OTHER ? 'counted_category' : 'category', `= ${parameters.text(category)}`]);
  if (result) tests.push(RESULT_TERMS[result]);
  if (below !== undefined) tests.push(['value', `< ${parameters.number(below)}`]);
  if (tests.length === 0) return 'notEmpty(verdict.name)';
  const all = tests.map(([, test], at) => `ifNull(v${at} ${test}, 0)`).join(' AND ');
  const term = `arrayExists((${tests.map((_, at) => `v${at}`)}) -> ${all}, ${tests.map(([field]) => `verdict.${field}`)})`;
  return result === 'failed' ? `has_failed AND ${term}` : term;
}

/** A run's own value decides, whatever the sums count it as. */
function exactTerm(name: string, values: readonly string[], parameters: Parameters): string {
  const exact = parameters.among(name === 'model' ? 'model' : `dimensions[${parameters.text(name)}]`, values);
  return values.includes(OTHER) ? `(${exact} OR ${labelOf(name, parameters)} = '${OTHER}')` : exact;
}

export const linked = (kind: string, term: string): string =>
  `started_at IN (SELECT place FROM links WHERE kind = '${kind}' AND ${term})`;

/** A run may have been revised to another start since its place was noted. */
function atTerm(at: readonly Cursor[], parameters: Parameters): string {
  const ids = at.map(({ id }) => id);
  const revised = `key IN (SELECT subject FROM entries WHERE place = ${NOWHERE} AND ${parameters.among('subject', ids)})`;
  const starts = parameters.among(
    'started_at',
    at.map(({ startedAt }) => startedAt),
  );
  return `(${starts} OR ${linked('run', revised)}) AND ${parameters.among('run_id', ids)}`;
}

/** Whether the key alone narrows it to few runs. */
export function isNarrow({ id = '', at, sessionKey, sessionKeys = true }: Search): boolean {
  return id.length >= LEAST_ID || at !== undefined || sessionKey !== undefined || sessionKeys !== true;
}

/** The table to read, and the conditions of a sample. */
export function sampleOf(search: Search): { table: string; terms: string[] } {
  const bounds = {
    run_hash: Math.ceil(HASHES / (search.oneIn ?? 1)),
    session_hash: Math.ceil(HASHES * (search.share ?? 1)),
  };
  const terms = Object.entries(bounds).flatMap(([column, below]) => (below < HASHES ? `${column} < ${below}` : []));
  const rarity = Math.clz32(Math.max(0, Math.min(HASHES, ...Object.values(bounds)) - 1));
  return rarity < LEAST_RARITY
    ? { table: 'run_states', terms }
    : { table: 'run_samples', terms: [`rarity >= ${rarity}`, ...terms] };
}

/** The range, from the cursor on. */
export function boundsOf({ from, to, after, order }: Search, parameters: Parameters): string {
  const terms = ['1'];
  if (from !== undefined) terms.push(`started_at >= ${parameters.number(from)}`);
  if (to !== undefined) terms.push(`started_at < ${parameters.number(to)}`);
  if (after) {
    const [past, start] = [order === 'oldest' ? '>' : '<', parameters.number(after.startedAt)];
    terms.push(
      `started_at ${past}= ${start} AND (started_at != ${start} OR run_id ${past} ${parameters.text(after.id)})`,
    );
  }
  return terms.join(' AND ');
}

/** All but its range and its text. */
export function termsOf(search: Search, parameters: Parameters): string {
  const { id, at, tenant, userId, sessionId, sessionKey, sessionKeys, outcome, scores = [], history } = search;
  const terms = ['has_content', ...sampleOf(search).terms, ...dimensionTerms(search, parameters)];
  if (!history) terms.push('NOT withdrawn');
  for (const [name, values] of labelsIn(search)) terms.push(exactTerm(name, values, parameters));
  for (const [column, wanted] of Object.entries({ outcome, tenant, user_id: userId, session_id: sessionId })) {
    if (wanted) terms.push(parameters.among(column, wanted));
  }
  if (id) terms.push(`startsWith(run_id, ${parameters.text(id)})`);
  if (id && id.length >= LEAST_ID) terms.push(linked('run', `startsWith(key, ${parameters.text(id)})`));
  if (at) terms.push(atTerm(at, parameters));
  for (const keys of [sessionKey === undefined ? undefined : [sessionKey], sessionKeys]) {
    if (keys === true) terms.push('notEmpty(session_key)');
    else if (keys) terms.push(parameters.among('session_key', keys), linked('turn', parameters.among('key', keys)));
  }
  for (const filters of scores)
    terms.push(`(${filters.map((filter) => scoreTerm(filter, parameters)).join(' OR ') || '0'})`);
  return terms.join(' AND ');
}
