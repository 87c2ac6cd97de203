import { readFileSync } from 'node:fs';
import { configFileOf } from '../config/file.js';
import type { Config } from '../config/schema.js';
import { clickHouseOf } from '../store/open.js';
import type { RunFilter } from '../store/run-filter.js';
import { type OpenSource, openRunSourceWith, type Reading, type RunSourceOptions } from '../store/run-source.js';
import { note } from './output.js';

/** The flags of a command that reads recorded runs. */
export interface SourceFlags
  extends RunFilter,
    Pick<RunSourceOptions, 'data' | 'from' | 'url' | 'since' | 'until' | 'trace'> {
  config?: string;
  json?: boolean;
}

/** A changed flag makes V8 compile Node's own modules again, which only a long command makes up for. */
const LONG_READ_MS = 1000;

/** Little is alive while telemetry is sorted, so collecting it often is cheap, and memory stays level. */
function keepHeapSmall(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--heap-growing-percent=30');
}

/** The recorded runs that a command's arguments name. */
export function runSourceOf(
  files: readonly string[],
  flags: SourceFlags,
  config: Config | undefined,
  reading?: Reading,
): Promise<OpenSource> {
  const { assembly, mapping, sources, dimensions } = config ?? {};
  if (files.length > 0 || flags.from !== undefined) setTimeout(keepHeapSmall, LONG_READ_MS).unref();
  const store = { clickhouse: clickHouseOf(config) };
  return openRunSourceWith({ ...flags, files, store, assembly, mapping, sources, dimensions, warn: note }, reading);
}

/** Only the sections that the reading needs, so that looking at a file never needs a judge's key. */
export async function configForReading(files: readonly string[], flags: SourceFlags): Promise<Config | undefined> {
  const { config, from, url } = flags;
  const file = configFileOf(config);
  if (file === undefined) return undefined;
  const isStored = files.length === 0 && from === undefined;
  if (isStored && config === undefined) return storeConfigIn(config);
  const needsBackend = config !== undefined || (from !== undefined && url === undefined);
  return (await import('../config/load.js')).loadConfig(file, [
    'assembly',
    'mapping',
    ...(isStored ? ['store'] : []),
    ...(needsBackend ? ['sources'] : []),
  ]);
}

/** For `openStore`. A file that nobody named is loaded only if it mentions ClickHouse, which keeps the start quick. */
export async function storeConfigIn(named: string | undefined): Promise<Config | undefined> {
  const file = configFileOf(named);
  if (file === undefined) return undefined;
  // A file saved as UTF-16 has a zero between its letters.
  if (named === undefined && !readFileSync(file, 'latin1').replaceAll('\0', '').includes('clickhouse'))
    return undefined;
  return (await import('../config/load.js')).loadConfig(file, ['store']);
}
