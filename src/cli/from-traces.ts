import { AaaError } from '../core/errors.js';
import { printable } from '../core/printable.js';
import type { Run } from '../core/run.js';
import type { Verdict } from '../core/verdict.js';
import { datasetFromTraces, type SaveOptions } from '../evals/dataset.js';
import { formatOf } from '../evals/datasets/read.js';
import type { FromTracesOptions } from '../evals/from-traces/options.js';
import { describeSkipped } from '../evals/from-traces/skips.js';
import { configFileOf, loadConfig } from '../pipeline/config/load.js';
import type { Config } from '../pipeline/config/schema.js';
import { datasetRedactorOf, scoringOf } from '../pipeline/config/scoring.js';
import { scoreForExport } from '../pipeline/scoring/scorer.js';
import { leftOut } from '../pipeline/scoring/selection.js';
import { counted, note, print } from './output.js';
import type { SourceFlags } from './run-source.js';

interface Flags extends SourceFlags, SaveOptions, Omit<FromTracesOptions, 'outcomes' | 'failed' | 'scrub'> {
  out?: string;
  outcome?: string[];
  failed?: true | string;
  scrub: boolean;
}

/** Files and backends hold no verdicts of ours, so their runs are scored now. */
async function scorerOf(config: Config): Promise<(run: Run) => Promise<Verdict[]>> {
  const groups = await Promise.all(
    config.evaluators.map(async (evaluator) => ({ ...evaluator, scoring: await scoringOf(config, evaluator) })),
  );
  return async (run) => {
    const scored = groups
      .filter((group) => !leftOut(run, group))
      .map(async ({ group, scoring }) => (await scoreForExport(run, scoring)).map((each) => ({ ...each, group })));
    return (await Promise.all(scored)).flat();
  };
}

export async function fromTracesCommand(files: string[], flags: Flags): Promise<void> {
  const { out, format, append, overwrite, json, config: configFile, outcome, failed, scrub, ...options } = flags;
  if (out !== undefined) formatOf(out, format);
  else if (append || overwrite) throw new AaaError('invalid_arguments', { message: 'Name the file with --out.' });
  const seeksFailures = Boolean(failed ?? options.below);
  const scoresNow = (seeksFailures || options.passed) && (files.length > 0 || options.from !== undefined);
  const sections = scoresNow ? undefined : (['redaction', 'assembly', ...(options.from ? ['sources'] : [])] as const);
  const config = await loadConfig(configFileOf(configFile), sections);
  const redactor = scrub && (await datasetRedactorOf(config));

  const dataset = await datasetFromTraces({
    ...options,
    files,
    assembly: config.assembly,
    sources: config.sources,
    warn: note,
    outcomes: outcome?.includes('any') ? null : (outcome as FromTracesOptions['outcomes']),
    failed: typeof failed === 'string' ? failed.split(',') : failed,
    verdictsOf: scoresNow ? await scorerOf(config) : undefined,
    scrub: redactor || false,
  });
  const skipped = describeSkipped(dataset.skipped);
  if (dataset.length === 0 && append) return note(`No run matched, so ${out} is as it was.${skipped}`);
  if (dataset.length === 0) {
    const message = `No run made a case.${skipped} Check the filters against what "aaa runs" shows.`;
    throw new AaaError('no_cases', { message });
  }

  if (out === undefined || json) {
    const text = (await dataset.toText(json ? 'jsonl' : format)).replace(/\n$/, '');
    // Escapes would change a table or YAML that is being piped to a file.
    await print(process.stdout.isTTY || json || (format ?? 'jsonl').startsWith('json') ? printable(text) : text);
  }
  const written = out === undefined ? dataset.length : await dataset.save(out, { format, append, overwrite });
  const present = written < dataset.length ? ` It had ${dataset.length - written} already.` : '';
  note(
    `${out === undefined ? counted(written, 'case') : `Wrote ${counted(written, 'case')} to ${out}`}.${present}${skipped}`,
  );
  if (seeksFailures && (options.expected || options.expectedTools)) {
    note('These runs failed, so what they did may be the wrong thing to expect. Correct it before you gate on it.');
  }
}
