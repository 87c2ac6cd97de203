import { printable } from '../../core/printable.js';
import { shortened } from '../../core/wording.js';
import { reasonsOf } from '../result.js';
import type { Gate } from './gate.js';
import { type SuiteResults, titleOf } from './results.js';
import { footOf, type TextRow, textRowsOf } from './variant-wording.js';
import type { VariantTable } from './variants.js';
import {
  comparisonTable,
  detailsOf,
  extrasOf,
  type Fact,
  failureGroups,
  headlineOf,
  labelOf,
  metricTable,
  movedCases,
  type Table,
} from './wording.js';

const MOST_PER_KIND = 20;
/** The table of variants follows, and says which cases failed. */
const MOST_PER_KIND_OF_VARIANT = 5;
const MOST_CASES = 30;

export type Paint = (style: 'bold' | 'dim' | 'red' | 'green' | 'yellow', text: string) => string;
const plain: Paint = (_style, text) => text;

/** On one line, so that users' text cannot pose as a line of the report. */
function inline(text: string, length = 400): string {
  return printable(shortened(text, length).replace(/\s*[\r\n]\s*/g, ' ↵ '));
}

export function tableLines(table: Table, paint: Paint = plain): string[] {
  const rows = table.map((row) => row.map((cell) => inline(cell, 80)));
  const widthOf = (column: number): number => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0);
  const widths = (rows[0] ?? []).map((_, column) => widthOf(column));
  return rows.map((row, index) => {
    const cells = row.map((cell, column) => cell[column === 0 ? 'padEnd' : 'padStart'](widths[column] as number));
    return `  ${index === 0 ? paint('dim', cells.join('  ')) : cells.join('  ')}`;
  });
}

function factLines(facts: readonly Fact[], indent: string, paint: Paint): string[] {
  return facts.map(([label, text]) => `${indent}${paint('dim', label.padEnd(8))}  ${inline(text)}`);
}

/** The comparison, if there is one, and the verdict. */
export function gateLines({ ok, problems, notes, comparison, worse }: Gate, paint: Paint = plain): string[] {
  return [
    ...(comparison ? tableLines(comparisonTable(comparison), paint) : []),
    ...(comparison ? [...factLines(movedCases(comparison, worse), '  ', paint), ''] : []),
    ...notes.map((note) => `${paint('yellow', 'note')} ${inline(note)}`),
    ...(ok ? [paint('green', 'PASS')] : problems.map((problem) => `${paint('red', 'FAIL')} ${inline(problem)}`)),
  ];
}

export function terminalOf(report: SuiteResults, gate: Gate | null, paint: Paint = plain): string {
  const lines = [paint('bold', inline(titleOf(report))), ''];
  const most = report.target === undefined ? MOST_PER_KIND : MOST_PER_KIND_OF_VARIANT;
  for (const [title, results] of failureGroups(report)) {
    lines.push(paint('red', title));
    for (const result of results.slice(0, most)) {
      lines.push(`  ${paint('bold', inline(labelOf(result, report)))}`, ...factLines(detailsOf(result), '    ', paint));
    }
    if (results.length > most) lines.push(`  and ${results.length - most} more`);
    lines.push('');
  }
  if (report.planned > 0) lines.push(headlineOf(report));
  if (report.results.length > 0) lines.push(...tableLines(metricTable(report), paint));
  lines.push(...factLines(extrasOf(report), '  ', paint), '');
  lines.push(...(gate ? gateLines(gate, paint) : report.errors.map((error) => inline(error))));
  return lines.join('\n').trimEnd();
}

function toneOf(cell: string): Parameters<Paint>[0] | undefined {
  if (/^(fail|worse)/i.test(cell)) return 'red';
  if (/^(error|unscored)/.test(cell)) return 'yellow';
  return /^(PASS|better)/.test(cell) ? 'green' : undefined;
}

export function terminalOfVariants(table: VariantTable, paint: Paint = plain): string {
  const labels = table.variants.map(({ label }) => inline(label, 80));
  const rows: { role: TextRow['role'] | 'header'; cells: string[] }[] = textRowsOf(table, MOST_CASES).map(
    ({ role, heading, cells }) => ({
      role,
      cells: [role === 'detail' ? `  ${heading}` : inline(heading, 48), ...cells],
    }),
  );
  const header = (heading: string): (typeof rows)[number] => ({ role: 'header', cells: [heading, ...labels] });
  rows.splice(
    rows.findIndex(({ role }) => role === 'case'),
    0,
    header('case'),
  );
  rows.unshift(header('figure'));
  const widths = header('').cells.map((_, column) => Math.max(...rows.map(({ cells }) => cells[column]?.length ?? 0)));
  const lines = rows.map(({ role, cells }) => {
    const isHeader = role === 'header';
    const padded = cells.map((cell, column) => {
      const text = cell[column === 0 ? 'padEnd' : 'padStart'](widths[column] as number);
      const tone = isHeader ? 'bold' : (column > 0 && toneOf(cell)) || (role === 'detail' && 'dim');
      return tone ? paint(tone, text) : text;
    });
    return `${isHeader ? '\n' : ''}  ${padded.join('  ')}`.trimEnd();
  });
  return [
    paint('bold', `${inline(table.name)}: each against ${labels[0]}`),
    ...lines,
    '',
    footOf(table, MOST_CASES),
    ...table.notes.map((note) => `${paint('yellow', 'note')} ${inline(note)}`),
  ].join('\n');
}

/** The message of a failed assertion. */
export function failureLines(report: SuiteResults, problems: readonly string[]): string[] {
  const lines = [`The suite "${inline(titleOf(report))}" failed:`, ...problems.map((problem) => inline(problem))];
  for (const [title, results] of failureGroups(report)) {
    lines.push(`${title}:`);
    for (const result of results.slice(0, MOST_PER_KIND)) {
      lines.push(`  ${inline(labelOf(result, report))}: ${inline(reasonsOf(result).join('; '))}`);
    }
    if (results.length > MOST_PER_KIND) lines.push(`  and ${results.length - MOST_PER_KIND} more`);
  }
  return lines;
}
