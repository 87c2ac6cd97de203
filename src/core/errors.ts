/** A failure that users can act on. Its message names the cause and the next step. */
export class AaaError extends Error {
  override readonly name: string = 'AaaError';
  /** Stable, in snake case, for programs to branch on. */
  readonly code: string;
  /** Whether the same call may succeed later. */
  readonly retryable: boolean;

  constructor(code: string, details: { message: string; retryable?: boolean; cause?: unknown }) {
    super(details.message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.retryable = details.retryable ?? false;
  }
}

/** The text of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}
