import { shortened } from '../../core/wording.js';
import type { Checked, Gate } from './gate.js';
import { type SuiteResults, titleOf } from './results.js';
import { footOf, textRowsOf } from './variant-wording.js';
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

/** GitHub refuses a comment of more than 65,536 characters. */
const ROOM_FOR_FAILURES = 30_000;
const MOST_PER_KIND = 20;
const MOST_CASES = 50;

/** A code span on one line. Unlike escaping, it also stops links, mentions and issue references. */
function code(value: string, length = 300): string {
  const line = shortened(value, length).replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]+/gu, ' ');
  const longestRun = (line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = '`'.repeat(longestRun + 1);
  return longestRun > 0 || line === '' ? `${fence} ${line} ${fence}` : fence + line + fence;
}

function codeInCell(value: string, length?: number): string {
  return code(value, length).replace(/\\*\|/g, '\\|');
}

function grid([header = [], ...rows]: Table): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Only the first column holds users' text. */
function table([header = [], ...rows]: Table): string {
  return grid([header, ...rows.map(([name = '', ...cells]) => [codeInCell(name), ...cells])]);
}

function list(facts: readonly Fact[], indent = ''): string {
  return facts.map(([label, value]) => `${indent}- ${label}: ${code(value, 500)}`).join('\n');
}

export function markdownOf(report: SuiteResults, gate: Gate | null, room = ROOM_FOR_FAILURES): string {
  const verdict = gate ? (gate.ok ? ' passed' : ' failed') : '';
  const blocks = [`## ${code(titleOf(report))}${verdict}`, report.planned > 0 ? `**${headlineOf(report)}**` : ''];
  const problems = (gate?.problems ?? report.errors).map((problem): Fact => ['**problem**', problem]);
  blocks.push(list([...problems, ...(gate?.notes ?? []).map((note): Fact => ['note', note])]));
  if (report.planned > 0) blocks.push(table(metricTable(report)), list(extrasOf(report)));
  if (gate?.comparison)
    blocks.push(table(comparisonTable(gate.comparison)), list(movedCases(gate.comparison, gate.worse)));

  let left = room;
  for (const [title, results] of failureGroups(report)) {
    const items: string[] = [];
    for (const result of results.slice(0, MOST_PER_KIND)) {
      const item = `- ${code(labelOf(result, report))}\n${list(detailsOf(result), '  ')}`;
      if (item.length > left) break;
      left -= item.length;
      items.push(item);
    }
    if (items.length < results.length) items.push(`- ${results.length - items.length} not shown`);
    blocks.push(`### ${title}`, items.join('\n'));
  }
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function markdownOfVariants(variants: VariantTable, most: number): string {
  const labels = variants.variants.map(({ label }) => codeInCell(label));
  const rows = textRowsOf(variants, most).map(({ role, heading, cells }) => [
    role === 'detail' ? `&emsp;${heading}` : `${role === 'case' ? 'case ' : ''}${codeInCell(heading, 100)}`,
    // Between two dollar signs, GitHub would see a formula.
    ...cells.map((cell) => cell.replaceAll('$', '\\$').replace(/^(fail|error|unscored|better|worse).*/i, '**$&**')),
  ]);
  const title = `## ${code(variants.name)}: each against ${code(variants.variants[0]?.label ?? '')}`;
  const notes = list(variants.notes.map((note): Fact => ['note', note]));
  return `${[title, footOf(variants, most), notes, grid([['', ...labels], ...rows])].filter(Boolean).join('\n\n')}\n`;
}

/** The tables of variants come first. */
export function markdownOfAll(suites: readonly Checked[], tables: readonly VariantTable[] = []): string {
  return [
    ...tables.map((each) => markdownOfVariants(each, Math.ceil(MOST_CASES / tables.length))),
    ...suites.map(({ report, gate }) => markdownOf(report, gate, ROOM_FOR_FAILURES / suites.length)),
  ].join('\n');
}
