import { AaaError, messageOf } from '../core/errors.js';
import type { Outcome } from '../core/run.js';

/** The engine's reason for ending a run. Its message never holds content, so it is always exported. */
export class RunStopped extends AaaError {
  override readonly name: string = 'RunStopped';
  readonly outcome: Exclude<Outcome, 'success'>;

  constructor(outcome: RunStopped['outcome'], code: string, message: string, cause?: unknown) {
    super(code, { message, cause });
    this.outcome = outcome;
  }
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(messageOf(thrown), { cause: thrown });
}

/** The kind of an error, taken from the code that defines it, since its message and fields may hold content. */
export function errorType(error: Error): string {
  return error instanceof AaaError ? error.code : error.constructor.name || 'Error';
}
