import type { Clock } from '../core/clock.js';
import { AaaError } from '../core/errors.js';
import type { Feedback } from '../core/feedback.js';
import { grouped } from '../core/grouped.js';
import { FEEDBACK_GROUP } from './groups.js';
import { type Log, Topic } from './log.js';
import { encodeFeedback } from './records.js';

function slotOf({ runId, traceId, spanId, sessionId, tenant, group, name, source, key }: Feedback): string {
  return JSON.stringify([runId ?? traceId, spanId, sessionId, tenant, group, name, source, key]);
}

/** Null on a shared log that has ever had a store, since scores can wait on their topic while it is away. */
export async function whyNoStoreOn(log: Pick<Log, 'checkpoints'>): Promise<AaaError | null> {
  if ((await log.checkpoints()).some(({ group }) => group === FEEDBACK_GROUP)) return null;
  const message = 'A score from outside finds its run in the store. Start a process with the role "store".';
  return new AaaError('unavailable', { message, retryable: true });
}

/** The way of scores from outside onto the log. */
export class FeedbackWriter {
  #lastAt = 0;

  constructor(
    private readonly log: Pick<Log, 'append'>,
    private readonly clock: Clock,
  ) {}

  /** Resolves once they are durable. No two calls share a time, so an undo always follows its score. */
  async append(scores: readonly Feedback[]): Promise<void> {
    const at = Math.max(this.clock.now(), this.#lastAt + 1);
    this.#lastAt = at;
    const standing = Array.from(grouped(scores, slotOf).values(), (rivals) => rivals.at(-1) as Feedback);
    await this.log.append(
      Topic.feedback,
      standing.map((score) => encodeFeedback({ ...score, at })),
    );
  }
}
