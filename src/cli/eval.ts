import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { findSuiteFiles } from '../evals/files/find.js';
import { loadSuites } from '../evals/files/load.js';
import { revisionOf } from '../evals/files/revision.js';
import { EvalReport } from '../evals/report.js';
import type { Checked, RegressionOptions } from '../evals/reports/gate.js';
import { junitOf } from '../evals/reports/junit.js';
import { markdownOfAll } from '../evals/reports/markdown.js';
import { saveReports, writeText } from '../evals/reports/saved.js';
import { terminalOf } from '../evals/reports/terminal.js';
import { Baselines } from './eval/baselines.js';
import { type ChosenSuite, type SelectionFlags, select } from './eval/selection.js';
import { counted, note, print, printJson, stopRequest, styled, withStdoutAside } from './output.js';

interface EvalFlags extends SelectionFlags, RegressionOptions {
  minPassRate: number;
  baseline?: string;
  save?: string;
  junit?: string;
  markdown?: string;
  html?: string;
  json?: boolean;
  resume?: boolean;
  watch?: boolean;
  export?: boolean;
  config?: string;
}

const INTERRUPTED = 130;

/**
 * While a large dataset is in memory, V8 takes each run's short-lived objects for lasting ones and makes them where
 * only a full collection frees them. That can double the peak.
 */
function saveMemoryFor(chosen: readonly ChosenSuite[]): void {
  const isLarge = chosen.some(({ suite }) => suite.dataset.length * suite.repeats > 20_000);
  if (isLarge) process.getBuiltinModule('node:v8').setFlagsFromString('--no-allocation-site-pretenuring');
}

/** A baseline is replaced only by a whole run that met it, or the next run would be held against the regression. */
function whyNotToSave(flags: EvalFlags, all: readonly Checked[], isFiltered: boolean): string | null {
  if (all.some(({ report }) => !report.complete)) return 'the run did not finish';
  if (flags.baseline === undefined || resolve(flags.baseline) !== resolve(flags.save ?? '')) return null;
  if (isFiltered) return 'it is the baseline, and only some cases were run';
  return all.every(({ gate }) => gate.ok) ? null : 'it is the baseline, and the gate failed';
}

function writeFiles(flags: EvalFlags, all: readonly Checked[], isFiltered: boolean): void {
  if (flags.junit !== undefined) writeText(flags.junit, junitOf(all));
  if (flags.markdown !== undefined) writeText(flags.markdown, markdownOfAll(all));
  if (flags.save === undefined) return;
  const obstacle = whyNotToSave(flags, all, isFiltered);
  if (obstacle) note(`${flags.save} was not written: ${obstacle}.`);
  else
    saveReports(
      flags.save,
      all.map(({ report }) => report),
    );
}

export async function evalCommand(paths: string[], flags: EvalFlags): Promise<number> {
  if (flags.watch)
    return (await import('./eval/watch.js')).watch([flags.save, flags.junit, flags.markdown, flags.html]);
  const files = await findSuiteFiles(paths);
  const { chosen, isFiltered } = select(await withStdoutAside(flags.json, () => loadSuites(files)), flags);
  // All that can be refused is, before any case has cost money.
  const baselines = flags.baseline === undefined ? undefined : new Baselines(flags.baseline, chosen, isFiltered);
  const send = flags.export ? await (await import('./eval/export.js')).exporter(flags.config) : undefined;
  if (!flags.resume) for (const { state } of chosen) state.clearJournal();
  else if (!chosen.some(({ state }) => existsSync(state.journal))) note('There is no journal, so every case is run.');

  saveMemoryFor(chosen);
  const stopping = new AbortController();
  void stopRequest().then(() => stopping.abort());
  const { minPassRate, tolerance, beyondNoise, resume } = flags;
  const all: Checked[] = [];
  let newRuns = 0;
  for (const { file, suite, state } of chosen) {
    const options = {
      journal: state.journal,
      resume,
      revision: revisionOf(file),
      keepRuns: !!(send || flags.html),
      progress: true,
      onResult: resume ? (): void => void newRuns++ : undefined,
    };
    const report = new EvalReport(
      await withStdoutAside(flags.json, () => suite.run({ ...options, signal: stopping.signal })),
    );
    const gate = report.check({ minPassRate, tolerance, beyondNoise, baseline: baselines?.of(suite.name) });
    if (all.length === 0 && paths.length === 0 && !isFiltered) baselines?.addVanishedTo(gate);
    all.push({ report, gate });
    if (report.complete) state.noteFailures(report, !isFiltered);
    const { ok, problems, notes, comparison } = gate;
    if (flags.json) await printJson({ ...report.overview(), file, ok, problems, notes, comparison });
    else await print(`${all.length > 1 ? '\n' : ''}${terminalOf(report, gate, styled)}`);
  }

  writeFiles(flags, all, isFiltered);
  if (flags.html !== undefined) {
    const { htmlOf } = await import('../evals/reports/html.js');
    writeText(
      flags.html,
      htmlOf(all, (name) => baselines?.of(name)),
    );
  }
  if (all.some(({ report }) => !report.complete)) {
    note('Interrupted. Add --resume to go on from here.');
    return INTERRUPTED;
  }
  if (resume && newRuns === 0)
    note('The last run had finished, so these are its results. Leave out --resume to run again.');
  for (const { report } of all) await send?.(report);
  for (const { gate } of all) if (gate.undecidable) throw gate.undecidable;
  const failed = all.filter(({ gate }) => !gate.ok).length;
  if (all.length > 1 && !flags.json) await print(`\n${all.length - failed} of ${counted(all.length, 'suite')} passed.`);
  return failed > 0 ? 1 : 0;
}
