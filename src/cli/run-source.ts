import { existsSync } from 'node:fs';
import { duration } from '../core/duration.js';
import { AaaError } from '../core/errors.js';
import type { Run } from '../core/run.js';
import type { Store } from '../pipeline/sqlite/store.js';
import type { AssemblyOptions } from '../traces/assembly/options.js';

const DEFAULT_DATA_FOLDER = '.aaa';

export interface SourceFlags {
  data?: string;
  since?: string;
  trace?: string;
  config?: string;
  json?: boolean;
}

export interface RunSource {
  runs: AsyncIterable<Run> | Iterable<Run>;
  /** Present when the runs come from a data folder. */
  store?: Store;
}

function refuse(message: string): never {
  throw new AaaError('invalid_arguments', { message });
}

function startOf(since: string): number {
  const { data: ms } = duration.safeParse(since);
  const time = ms === undefined ? (/^\d{4}-\d\d-\d\d/.test(since) ? Date.parse(since) : Number.NaN) : Date.now() - ms;
  return Number.isNaN(time)
    ? refuse(`--since ${since} is neither a duration such as 7d nor a date such as 2027-01-31.`)
    : time;
}

/** The recorded runs that a command's arguments name. */
export async function openRunSource(
  files: readonly string[],
  flags: SourceFlags,
  assembly: Partial<AssemblyOptions>,
): Promise<RunSource> {
  const since = flags.since === undefined ? undefined : startOf(flags.since);
  const traceId = flags.trace?.toLowerCase();
  if (files.length > 0 && flags.data !== undefined) refuse('Give either trace files or --data, not both.');
  if (files.length > 0) {
    const { runsInFiles } = await import('../traces/files/read.js');
    return { runs: matching(runsInFiles(files, assembly), since, traceId) };
  }
  if (flags.data === undefined && !existsSync(DEFAULT_DATA_FOLDER))
    refuse('Give trace files, or a folder with --data.');
  const store = (await import('../pipeline/sqlite/store.js')).Store.forReading(flags.data ?? DEFAULT_DATA_FOLDER);
  return { runs: store.runs({ since, traceId }), store };
}

async function* matching(
  runs: AsyncIterable<Run>,
  since = Number.NEGATIVE_INFINITY,
  traceId = '',
): AsyncGenerator<Run> {
  for await (const run of runs) if (run.startedAt >= since && run.id.startsWith(traceId)) yield run;
}
