import { shortened } from '../../core/wording.js';
import type { Checked, Gate } from './gate.js';
import { type SuiteResults, titleOf } from './results.js';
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

/** A code span on one line. Unlike escaping, it also stops links, mentions and issue references. */
function code(value: string, length = 300): string {
  const line = shortened(value, length).replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]+/gu, ' ');
  const longestRun = (line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = '`'.repeat(longestRun + 1);
  return longestRun > 0 || line === '' ? `${fence} ${line} ${fence}` : fence + line + fence;
}

/** Only the first column holds users' text. */
function table([header = [], ...rows]: Table): string {
  const named = rows.map(([name = '', ...cells]) => [code(name).replace(/\\*\|/g, '\\|'), ...cells]);
  return [header, header.map(() => '---'), ...named].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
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

export function markdownOfAll(suites: readonly Checked[]): string {
  return suites.map(({ report, gate }) => markdownOf(report, gate, ROOM_FOR_FAILURES / suites.length)).join('\n');
}
