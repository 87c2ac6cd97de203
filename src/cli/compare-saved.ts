// `aaa compare` on saved reports. Those of the first file are the baselines of all the others.
import { excerpt } from '../core/printable.js';
import { EvalReport } from '../suites/report.js';
import type { Checked, RegressionOptions } from '../suites/reports/gate.js';
import { markdownOfAll } from '../suites/reports/markdown.js';
import { counterpartOf, isOneSuite, notSaved } from '../suites/reports/pairing.js';
import { titleOf } from '../suites/reports/results.js';
import { readSaved, writeText } from '../suites/reports/saved.js';
import { gateLines, terminalOfVariants } from '../suites/reports/terminal.js';
import { compareVariants, type VariantTable, variantTableOf } from '../suites/reports/variants.js';
import { note, print, printJson, styled } from './output.js';
import { checkReportPaths } from './report-paths.js';

export interface CompareSavedFlags extends RegressionOptions {
  markdown?: string;
  json?: boolean;
}

interface Saved {
  file: string;
  reports: EvalReport[];
}

interface Pair {
  file: string;
  baseline: EvalReport;
  report: EvalReport;
}

function savedIn(file: string): Saved {
  return { file, reports: readSaved(file).map((parts) => new EvalReport(parts)) };
}

/** Two files of one report each are compared whatever their names. Otherwise no baseline may be left without a match. */
function pairsOf({ reports: baselines }: Saved, { file, reports }: Saved): Pair[] {
  const isOnlyPair = baselines.length === 1 && reports.length === 1;
  const mayBeRenamed = isOneSuite(reports);
  const pairs = reports.flatMap((report) => {
    const baseline = isOnlyPair ? baselines[0] : counterpartOf(report, baselines, mayBeRenamed);
    if (!baseline) note(`"${excerpt(titleOf(report), 200)}" is only in ${file}.`);
    return baseline ? [{ file, baseline, report }] : [];
  });
  const lost = baselines.find((each) => !pairs.some(({ baseline }) => baseline === each));
  if (lost) throw notSaved(lost, reports, file);
  return pairs;
}

function tableOf(first: string, baseline: EvalReport, others: readonly (Pair & Checked)[]): VariantTable {
  const isOneVariant = others.every(({ report }) => report.target === baseline.target);
  const labelOf = (file: string, { target }: EvalReport): string =>
    isOneVariant ? file : titleOf({ name: file, target });
  return variantTableOf(isOneVariant ? titleOf(baseline) : baseline.name, [
    { label: labelOf(first, baseline), report: baseline, ok: null },
    ...others.map(({ file, report, gate }) => ({ label: labelOf(file, report), report, ok: gate.ok })),
  ]);
}

export async function compareSaved(first: string, others: string[], flags: CompareSavedFlags): Promise<number> {
  const { tolerance, beyondNoise, json, markdown } = flags;
  checkReportPaths({ markdown });
  const earliest = savedIn(first);
  const pairs = others.flatMap((file) => pairsOf(earliest, savedIn(file)));
  const groups = earliest.reports.map((baseline) => {
    const later = pairs
      .filter((pair) => pair.baseline === baseline)
      .map((pair) => ({ ...pair, gate: pair.report.check({ minPassRate: 0, baseline, tolerance, beyondNoise }) }));
    return { later, table: later.length > 1 ? tableOf(first, baseline, later) : undefined };
  });

  for (const { later, table } of groups) {
    if (table && !json) await print(`${terminalOfVariants(table, styled)}\n`);
    for (const [index, { file, baseline, report, gate }] of later.entries()) {
      const { ok, problems, notes, comparison } = gate;
      if (json) {
        const figures = comparison && compareVariants(baseline, report);
        await printJson({ name: report.name, target: report.target, file, ok, problems, notes, ...figures });
        continue;
      }
      // The table has the figures.
      const title = styled('bold', excerpt(table?.variants[index + 1]?.label ?? titleOf(report), 200));
      const lines = table ? gateLines({ ...gate, comparison: null }, styled) : ['', ...gateLines(gate, styled)];
      await print([title, ...lines, ''].join('\n'));
    }
  }
  const all = groups.flatMap(({ later }) => later);
  if (markdown !== undefined) {
    // Reports of one suite are told apart by their files.
    const named = all.map(({ file, report, gate }) => ({
      report: others.length > 1 ? new EvalReport({ ...report, name: `${file}: ${report.name}` }) : report,
      gate,
    }));
    writeText(
      markdown,
      markdownOfAll(
        named,
        groups.flatMap(({ table }) => table ?? []),
      ),
    );
  }
  for (const { gate } of all) if (gate.undecidable) throw gate.undecidable;
  return all.every(({ gate }) => gate.ok) ? 0 : 1;
}
