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

/**
 * What was thrown and where, for a log. The message of an error from a user's code can quote a prompt, so it is
 * given only if the error is ours.
 */
export function outlineOf(error: unknown): string {
  if (!(error instanceof Error)) return `a thrown ${typeof error}`;
  if (error instanceof AaaError) return error.message;
  const { code, syscall, stack = '' } = error as NodeJS.ErrnoException;
  const frames = stack.slice(stack.indexOf(error.message) + error.message.length);
  const place = /^ +at (?:.*\()?(?!node:)((?:file:|\/|[A-Z]:)[^\n()]*:\d+):\d+\)?$/m.exec(frames)?.[1];
  return `${syscall ? `${code} in ${syscall}` : error.constructor.name}${place ? ` at ${place}` : ''}`;
}

export const TOO_DEEP = 'a value is nested thousands of levels deep. Flatten or remove it.';

/** How parsers that recurse fail on such a value. */
export function isStackOverflow(error: unknown): boolean {
  return messageOf(error).includes('Maximum call stack');
}

/** For a file that the user named. */
export function unreadableFile(file: string, cause: unknown): AaaError {
  const why = (cause as NodeJS.ErrnoException).code === 'ENOENT' ? 'there is no such file' : messageOf(cause);
  return new AaaError('unreadable_file', { message: `${file} cannot be read: ${why}. Check the path.`, cause });
}
