// How every store counts verdicts in its sums, and reads the sums of a range.
import { grouped } from '../core/grouped.js';
import { OTHER } from '../core/labels.js';
import { ceilTo, floorTo } from '../core/time.js';
import { PICKED, type Subject, type Verdict } from '../core/verdict.js';
import type { StoreFacets } from './store.js';
import type { VerdictRow } from './verdicts.js';

export function weightOf({ picked, chance }: VerdictRow): number {
  return picked ? 0 : 1 / chance;
}

export function countedCategory({ category, isOtherCategory }: VerdictRow): string {
  return isOtherCategory ? OTHER : (category ?? '');
}

export function countedStatus({ picked, status, code }: VerdictRow): [status: Verdict['status'], code: string] {
  return picked ? [status === 'scored' ? 'skipped' : status, PICKED] : [status, code ?? ''];
}

export interface Piece {
  width: number;
  from: number;
  to: number;
}

/** Covers a range with the widest buckets that fit, and its ends with narrower ones, down to whole minutes. */
export function piecesOf(from: number, to: number, [width, ...narrower]: readonly number[]): Piece[] {
  if (width === undefined || from >= to) return [];
  if (narrower.length === 0) return [{ width, from: floorTo(from, width), to }];
  const inner = { width, from: ceilTo(from, width), to: floorTo(to, width) };
  if (inner.from >= inner.to) return piecesOf(from, to, narrower);
  return [...piecesOf(from, inner.from, narrower), inner, ...piecesOf(inner.to, to, narrower)];
}

/** Runs that have a label. `key` is `agent`, `service`, `version`, `model` or the name of a dimension. */
export interface LabelCount {
  key: string;
  label: string;
  count: number;
}

export interface ScoreCount {
  group: string;
  name: string;
  subject: Subject;
  category: string;
  count: number;
}

/** Groups of rows, the largest first, and those of one size by name. */
function commonest<Row extends { count: number }>(
  rows: readonly Row[],
  nameOf: (row: Row) => string,
): [Row, ...Row[]][] {
  return Array.from(grouped(rows, nameOf), ([name, own]) => {
    return { name, own: own as [Row, ...Row[]], size: own.reduce((total, { count }) => total + count, 0) };
  })
    .sort((a, b) => b.size - a.size || (a.name < b.name ? -1 : 1))
    .map(({ own }) => own);
}

/** Rows may repeat a label or a score, and are then added up. */
export function facetsOf(labels: readonly LabelCount[], scores: readonly ScoreCount[]): StoreFacets {
  const named = commonest(labels, ({ key, label }) => `${key}\n${label}`).flatMap(([row]) => (row.label ? row : []));
  const byKey = Array.from(
    grouped(named, ({ key }) => key),
    ([key, own]) => [key, own.map(({ label }) => label)] as const,
  );
  const { agent = [], service = [], version = [], model = [], ...dimensions } = Object.fromEntries(byKey);
  return {
    ...{ agent, service, version, model, dimensions },
    scores: commonest(scores, (row) => `${row.group}\n${row.name}\n${row.subject}`).map((own) => {
      const { group, name, subject } = own[0];
      const categories = commonest(own, ({ category }) => category).flatMap(([{ category }]) => category || []);
      return { group, name, subject, categories };
    }),
  };
}
