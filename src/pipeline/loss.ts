import type { Clock } from '../core/clock.js';
import { HOUR_MS } from '../core/time.js';

const SAME_LOSS_MS = HOUR_MS;

/** Returns the function that tells of records deleted unread. One outage shows in every partition, and is told once. */
export function lossWarning(
  { clock, warn }: { clock: Clock; warn(message: string): void },
  { topic, group }: { topic: string; group: string },
): () => void {
  let warnedAt = Number.NEGATIVE_INFINITY;
  return () => {
    if (clock.now() - warnedAt < SAME_LOSS_MS) return;
    warnedAt = clock.now();
    warn(
      `Records of ${topic} were deleted before ${group} read them. /api/status counts them as "lost". ` +
        "Raise the topic's retention.ms above the longest time that its workers may be down.",
    );
  };
}
