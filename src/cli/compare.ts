import type { Command } from 'commander';
import { AaaError } from '../core/errors.js';
import type { CompareRunsFlags } from './compare-runs.js';
import { type CompareSavedFlags, compareSaved } from './compare-saved.js';

const FOR_REPORTS = ['tolerance', 'beyondNoise', 'markdown'];

/** Compares stored runs or saved reports. A flag of the other kind is refused, since a gate must not pass over one. */
export async function compareCommand(
  before: string | undefined,
  after: string | undefined,
  more: string[],
  flags: CompareSavedFlags & CompareRunsFlags,
  command: Command,
): Promise<number> {
  const isOfRuns = [flags.data, flags.by, flags.config].some((given) => given !== undefined);
  for (const option of command.options) {
    const name = option.attributeName();
    if (name === 'json' || command.getOptionValueSource(name) !== 'cli' || FOR_REPORTS.includes(name) !== isOfRuns)
      continue;
    const message = isOfRuns
      ? `${option.long} is for saved reports. For stored runs, --margin sets the fall that is let through.`
      : `${option.long} is for stored runs. Add --data with their folder.`;
    throw new AaaError('invalid_arguments', { message });
  }
  if (isOfRuns && more.length > 0) {
    const message = `Stored runs are compared two at a time, and ${more.length + 2} values were given.`;
    throw new AaaError('invalid_arguments', { message });
  }
  if (isOfRuns) return (await import('./compare-runs.js')).compareRuns(before, after, flags);
  if (before !== undefined && after !== undefined) return compareSaved(before, [after, ...more], flags);
  throw new AaaError('invalid_arguments', { message: 'Give two saved reports or more, or a data folder with --data.' });
}
