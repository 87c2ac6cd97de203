// Takes scores from outside: POST /api/scores, and the evaluation events that ingest finds.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { MiB } from '../core/bytes.js';
import { AaaError, messageOf } from '../core/errors.js';
import { type Feedback, feedbackListOf } from '../core/feedback.js';
import { FeedbackWriter } from '../log/feedback-writer.js';
import type { StageContext } from '../pipeline/stage.js';
import { Allowance } from '../traces/receiver/allowance.js';
import { withBody } from '../traces/receiver/body.js';
import type { Guard } from './access/guard.js';
import type { Backend } from './backend.js';
import { checkMethod, sendJson } from './send.js';

const LIMIT = { maxBytes: 16 * MiB, advice: 'Send fewer scores at a time.' };

function jsonIn(body: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(body));
  } catch {
    throw new AaaError('invalid_score', { message: 'The body is not JSON in UTF-8. Send one score, or a list.' });
  }
}

export class ScoreIntake {
  readonly #writer: FeedbackWriter;
  readonly #allowance = new Allowance();
  #hasWarned = false;

  constructor(
    private readonly context: Pick<StageContext, 'log' | 'clock' | 'warn'>,
    private readonly backend: Pick<Backend, 'pressure' | 'whyNoStore'>,
  ) {
    this.#writer = new FeedbackWriter(context.log, context.clock);
  }

  /** Resolves once they are durable. */
  async accept(scores: readonly Feedback[]): Promise<void> {
    const refusal = (await this.backend.whyNoStore()) ?? this.backend.pressure();
    if (refusal) throw refusal;
    await this.#writer.append(scores);
  }

  /** Events come among spans, which must not be refused for their sake. */
  async acceptEvents(scores: readonly Feedback[]): Promise<void> {
    const problem = await this.backend.whyNoStore();
    if (problem && !this.#hasWarned) this.context.warn(`Evaluation events are not recorded. ${messageOf(problem)}`);
    this.#hasWarned = problem !== null;
    await this.#writer.append(scores);
  }

  async answer(guard: Guard, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers } = request;
    if (!guard.allows('review', headers)) guard.admit('ingest', headers);
    checkMethod('POST', request, response);
    const scores = await withBody(request, LIMIT, this.#allowance, async (body) => feedbackListOf(jsonIn(body)));
    if (scores.some(({ source }) => source === 'reviewer')) guard.admit('review', headers);
    await this.accept(scores);
    sendJson(response, 200, { accepted: scores.length });
  }
}
