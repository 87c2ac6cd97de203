import type { Command } from 'commander';
import { AaaError } from '../core/errors.js';
import { excerpt } from '../core/printable.js';
import { EvalReport } from '../suites/report.js';
import type { Checked, RegressionOptions } from '../suites/reports/gate.js';
import { markdownOfAll } from '../suites/reports/markdown.js';
import { savedFor } from '../suites/reports/pairing.js';
import { readSaved, writeText } from '../suites/reports/saved.js';
import { gateLines } from '../suites/reports/terminal.js';
import type { CompareRunsFlags } from './compare-runs.js';
import { note, print, printJson, styled } from './output.js';
import { checkReportPaths } from './report-paths.js';

interface CompareFlags extends RegressionOptions {
  markdown?: string;
  json?: boolean;
}

const FOR_REPORTS = ['tolerance', 'beyondNoise', 'markdown'];

/** Compares stored runs or two reports. A flag of the other kind is refused, since a gate must not pass over one. */
export async function compareCommand(
  before: string | undefined,
  after: string | undefined,
  flags: CompareFlags & CompareRunsFlags,
  command: Command,
): Promise<number> {
  const isOfRuns = [flags.data, flags.by, flags.config].some((given) => given !== undefined);
  for (const option of command.options) {
    const name = option.attributeName();
    if (name === 'json' || command.getOptionValueSource(name) !== 'cli' || FOR_REPORTS.includes(name) !== isOfRuns)
      continue;
    const message = isOfRuns
      ? `${option.long} is for two saved reports. For stored runs, --margin sets the fall that is let through.`
      : `${option.long} is for stored runs. Add --data with their folder.`;
    throw new AaaError('invalid_arguments', { message });
  }
  if (isOfRuns) return (await import('./compare-runs.js')).compareRuns(before, after, flags);
  if (before !== undefined && after !== undefined) return compareReports(before, after, flags);
  throw new AaaError('invalid_arguments', { message: 'Give two saved reports, or a data folder with --data.' });
}

async function compareReports(before: string, after: string, flags: CompareFlags): Promise<number> {
  const { tolerance, beyondNoise } = flags;
  checkReportPaths({ markdown: flags.markdown });
  const [earlier, later] = [before, after].map((file) => readSaved(file).map((parts) => new EvalReport(parts))) as [
    EvalReport[],
    EvalReport[],
  ];
  const all = earlier.map((baseline): Checked => {
    const isOnlyPair = earlier.length === 1 && later.length === 1;
    const report = isOnlyPair ? (later[0] as EvalReport) : savedFor(baseline, later, after, false);
    return { report, gate: report.check({ minPassRate: 0, baseline, tolerance, beyondNoise }) };
  });

  for (const { report, gate } of all) {
    const { ok, problems, notes, comparison } = gate;
    if (flags.json) await printJson({ name: report.name, ok, problems, notes, ...comparison });
    else await print([styled('bold', excerpt(report.name, 200)), '', ...gateLines(gate, styled), ''].join('\n'));
  }
  for (const added of later)
    if (!all.some(({ report }) => report === added)) note(`"${added.name}" is only in ${after}.`);
  if (flags.markdown !== undefined) writeText(flags.markdown, markdownOfAll(all));
  for (const { gate } of all) if (gate.undecidable) throw gate.undecidable;
  return all.every(({ gate }) => gate.ok) ? 0 : 1;
}
