import { setImmediate as nextTurn } from 'node:timers/promises';
import ms from 'ms';
import type { Retention } from '../config/schema.js';
import { formatBytes } from '../core/bytes.js';
import { repeat } from '../core/repeat.js';
import { floorTo, HOUR_MS } from '../core/time.js';
import { expireTrials } from '../erasure/suite-files.js';
import type { StageContext } from '../pipeline/stage.js';
import type { Store } from '../store/store.js';

const EVERY_MS = 5000;
const LONGEST_STEP_MS = HOUR_MS;
const TRIALS_EVERY_MS = HOUR_MS;

export function describeRetention({ maxAge, maxSize }: Retention): string {
  const limits = [maxAge && `for ${ms(maxAge, { long: true })}`, maxSize && `up to ${formatBytes(maxSize)}`];
  if (!maxAge && !maxSize) return 'every run, until you set retention.maxAge or retention.maxSize';
  return `runs ${limits.filter(Boolean).join(' and ')}; retention deletes the oldest`;
}

/** Holds the store to its limits until `signal` aborts. */
export async function retain(
  store: Pick<Store, 'expire' | 'extent'>,
  { retention, dataFolder, inSteps }: { retention: Retention; dataFolder: string | null; inSteps?: boolean },
  context: Pick<StageContext, 'clock' | 'warn'>,
  signal: AbortSignal,
): Promise<void> {
  if (!retention.maxAge && !retention.maxSize) return;
  // ClickHouse writes a whole part again to delete a row of it, so there runs go in steps of 1% of their age limit.
  const stepMs = inSteps ? Math.min((retention.maxAge ?? 0) / 100, LONGEST_STEP_MS) || 1 : 1;
  async function work(): Promise<void> {
    while (!signal.aborted && (await store.expire(retention, floorTo(context.clock.now(), stepMs))) > 0)
      await nextTurn();
  }
  // A reply that is older than every stored run is about none of them.
  async function trials(): Promise<void> {
    if (dataFolder !== null) await expireTrials(dataFolder, (await store.extent())?.first ?? context.clock.now());
  }
  await Promise.all([
    repeat({ everyMs: EVERY_MS, failure: 'Retention could not delete old runs', work }, context, signal),
    repeat(
      { everyMs: TRIALS_EVERY_MS, failure: 'Retention could not delete cached replies', work: trials },
      context,
      signal,
    ),
  ]);
}
