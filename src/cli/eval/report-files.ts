import { resolve } from 'node:path';
import { htmlOf, type PageSuite } from '../../suites/reports/html.js';
import { junitOf } from '../../suites/reports/junit.js';
import { markdownOfAll } from '../../suites/reports/markdown.js';
import { saveReports, writeText } from '../../suites/reports/saved.js';
import type { VariantTable } from '../../suites/reports/variants.js';
import { note } from '../output.js';

export interface FileFlags {
  baseline?: string;
  save?: string;
  junit?: string;
  markdown?: string;
  html?: string;
}

/** A baseline is replaced only by a whole run that met it, or the next run would be held against the regression. */
function whyNotToSave({ baseline, save = '' }: FileFlags, all: readonly PageSuite[], isPart: boolean): string | null {
  if (all.some(({ report }) => !report.complete)) return 'the run did not finish';
  if (baseline === undefined || resolve(baseline) !== resolve(save)) return null;
  if (isPart) return 'it is the baseline, and only some of its cases were run';
  return all.every(({ gate }) => gate.ok) ? null : 'it is the baseline, and the gate failed';
}

export function writeReports(
  flags: FileFlags,
  all: readonly PageSuite[],
  tables: readonly VariantTable[],
  isPart: boolean,
): void {
  if (flags.junit !== undefined) writeText(flags.junit, junitOf(all));
  if (flags.markdown !== undefined) writeText(flags.markdown, markdownOfAll(all, tables));
  if (flags.save !== undefined) {
    const obstacle = whyNotToSave(flags, all, isPart);
    // A suite that has vanished is reported, but has nothing to save.
    const reports = all.map(({ report }) => report).filter(({ planned }) => planned > 0);
    if (obstacle) note(`${flags.save} was not written: ${obstacle}.`);
    else saveReports(flags.save, reports);
  }
  if (flags.html !== undefined) writeText(flags.html, htmlOf(all, tables));
}
