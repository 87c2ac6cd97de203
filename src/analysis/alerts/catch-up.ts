// A store that is still reading what came before its start shows a past, in which alerts would begin and end anew.
import { sleep } from '../../core/clock.js';
import { Topic } from '../../log/log.js';
import type { StageContext } from '../../pipeline/stage.js';
import type { Store } from '../../store/store.js';

const POLL_MS = 250;
/** A store that stands still for this long is stuck, which a rule on silence must be free to report. */
const PATIENCE_MS = 60_000;

/** Resolves once the store has the runs and scores that the log holds now. */
export async function catchUp(store: Store, { log, clock }: StageContext, signal: AbortSignal): Promise<void> {
  const held = [Topic.runs, Topic.scores].map(async (topic) =>
    (await log.bounds(topic)).flatMap(({ start, end }, partition) => (start < end ? { topic, partition, end } : [])),
  );
  const ends = (await Promise.all(held)).flat();
  let [least, movedAt] = [Number.POSITIVE_INFINITY, clock.now()];
  while (!signal.aborted && clock.now() - movedAt < PATIENCE_MS) {
    const offsets = await store.offsets().catch(() => []);
    const left = ends.reduce((total, { topic, partition, end }) => {
      const next = offsets.find((each) => each.topic === topic && each.partition === partition)?.next ?? 0;
      return total + Math.max(0, end - next);
    }, 0);
    if (left === 0) return;
    if (left < least) [least, movedAt] = [left, clock.now()];
    await sleep(clock, POLL_MS, signal);
  }
}
