import { resolve } from 'node:path';

/** Erasing makes a temporary copy of the store, for which a container's /tmp is too small. Call before SQLite loads. */
export function keepTemporaryFilesIn(folder: string): void {
  process.env.SQLITE_TMPDIR ??= resolve(folder);
}
