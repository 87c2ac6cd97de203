// The table of variants in words, alike in the terminal, Markdown and the browser. Nothing here is escaped.
import { fraction, range, signed } from '../../core/figures.js';
import { counted } from '../../core/wording.js';
import type { CaseCell, CaseLine, FigureRow, VariantTable } from './variants.js';

const FAILED = { agent: 'fail', metric: 'error', unscored: 'unscored', harness: 'error' };

const threeDigits = (value: number): string =>
  value.toLocaleString('en', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

const AMOUNTS: Record<FigureRow['unit'], (value: number) => string> = {
  score: (value) => fraction(value),
  usd: (value) => `$${threeDigits(Number(value.toFixed(8)))}`,
  ms: (value) => `${value < 10 ? Number(value.toFixed(1)) : threeDigits(Math.round(value))} ms`,
};

export function meanText(mean: number | null, unit: FigureRow['unit']): string {
  return mean === null ? 'unknown' : AMOUNTS[unit](mean);
}

export function changeText(change: number, unit: FigureRow['unit']): string {
  return unit === 'score' ? signed(change) : `${change < 0 ? '-' : '+'}${AMOUNTS[unit](Math.abs(change))}`;
}

export function intervalText(interval: readonly [number, number], unit: FigureRow['unit']): string {
  return range(interval, (end) => changeText(end, unit)).replace(' ms to', ' to');
}

export function caseText(cell: CaseCell | null): string {
  if (!cell) return 'not run';
  const { passes, runs, failure, value } = cell;
  const words = [
    failure ? FAILED[failure] : 'pass',
    runs > 1 && `${passes}/${runs}`,
    value !== null && fraction(value),
  ];
  return words.filter(Boolean).join(' ');
}

function caseHeading({ id, score }: CaseLine): string {
  return score === null ? id : `${id} (${score})`;
}

const KIND_WORDS: Record<CaseLine['kind'], string> = {
  'passes differ': 'on which passing differs',
  'scores differ': 'on which only a score differs',
  'all fail': 'failed by all',
  'all pass': 'passed by all',
};

/** Such as "12 cases: 3 on which passing differs, 9 passed by all". */
export function tallyOf(cases: readonly CaseLine[]): string {
  const parts = Object.entries(KIND_WORDS).flatMap(([kind, words]) => {
    const { length } = cases.filter((each) => each.kind === kind);
    return length > 0 ? [`${length} ${words}`] : [];
  });
  return `${counted(cases.length, 'case')}: ${parts.join(', ')}`;
}

export interface TextRow {
  heading: string;
  /** A row of `detail` belongs to the one above. Only the heading of a `figure` or a `case` may be users' text. */
  role: 'figure' | 'detail' | 'case';
  cells: string[];
}

/** The figures, then at most `most` cases. */
export function textRowsOf({ variants, figures, cases }: VariantTable, most: number): TextRow[] {
  const rows: TextRow[] = [];
  const add = (role: TextRow['role'], heading: string, cells: string[]): void => {
    if (cells.some(Boolean)) rows.push({ role, heading, cells });
  };
  add(
    'figure',
    'gate',
    variants.map(({ ok }) => (ok === null ? '' : ok ? 'PASS' : 'FAIL')),
  );
  for (const [index, { name, unit, cells }] of figures.entries()) {
    add(
      'figure',
      name,
      cells.map(({ mean }) => meanText(mean, unit)),
    );
    add(
      'detail',
      'difference',
      cells.map(({ change, verdict }) =>
        change === null ? '' : `${verdict ? `${verdict} ` : ''}${changeText(change, unit)}`,
      ),
    );
    add(
      'detail',
      '95% interval',
      cells.map(({ interval }) => (interval ? intervalText(interval, unit) : '')),
    );
    if (index === 0)
      add(
        'detail',
        'cases',
        variants.map(({ fixed, broke }, column) => (column > 0 ? `${fixed} fixed, ${broke} broke` : '')),
      );
  }
  for (const line of cases.slice(0, most)) add('case', caseHeading(line), line.cells.map(caseText));
  return rows;
}

export function footOf({ cases }: VariantTable, most: number): string {
  return `${tallyOf(cases)}.${cases.length > most ? ` The first ${most} are shown.` : ''}`;
}
