// Tells of a data folder that is filling its disk, while there is still time to act.
import { readdirSync, statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { formatBytes } from '../../core/bytes.js';
import { repeat } from '../../core/repeat.js';
import { HOUR_MS } from '../../core/time.js';
import type { StageContext } from '../../pipeline/stage.js';
import type { DiskUse } from './server-status.js';

const LOOK_EVERY_MS = 60_000;
const WARN_EVERY_MS = HOUR_MS;
/** Of the room that the folder can have. So a disk that others have filled raises nothing while the folder is small. */
const FILLING_SHARE = 0.75;

/** Undefined without a folder, or if it cannot be read, which is reported elsewhere. */
export function diskUseOf(folder: string | null): DiskUse | undefined {
  if (folder === null) return undefined;
  try {
    const { bavail, bsize } = statfsSync(folder);
    const sizes = readdirSync(folder).map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0);
    return { usedBytes: sizes.reduce((total, size) => total + size, 0), freeBytes: bavail * bsize };
  } catch {
    return undefined;
  }
}

export function fillingWarning(use: DiskUse | undefined): string | undefined {
  if (!use || use.usedBytes <= FILLING_SHARE * (use.usedBytes + use.freeBytes)) return undefined;
  return (
    `The data folder holds ${formatBytes(use.usedBytes)}, and its disk has only ${formatBytes(use.freeBytes)} free. ` +
    'Set or lower retention.maxSize, or give it a larger disk.'
  );
}

export function watchDisk(
  useOf: () => DiskUse | undefined,
  context: Pick<StageContext, 'clock' | 'warn'>,
  signal: AbortSignal,
): Promise<void> {
  let warnedAt = Number.NEGATIVE_INFINITY;
  async function work(): Promise<void> {
    const warning = fillingWarning(useOf());
    if (!warning || context.clock.now() - warnedAt < WARN_EVERY_MS) return;
    warnedAt = context.clock.now();
    context.warn(warning);
  }
  return repeat({ everyMs: LOOK_EVERY_MS, failure: 'The disk could not be looked at', work }, context, signal);
}
