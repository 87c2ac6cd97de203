import type { FileHandle } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { AaaError, messageOf } from '../core/errors.js';
import { checked } from '../core/options.js';
import { flatScore } from '../core/score-record.js';
import type { ScoreSink, SinkKind } from './sink.js';

const jsonlSinkOptions = z.strictObject({ path: z.string().min(1), name: z.string().min(1).optional() });
export type JsonlSinkOptions = z.input<typeof jsonlSinkOptions>;

export const jsonlKind: SinkKind<typeof jsonlSinkOptions> = {
  options: jsonlSinkOptions,
  // Named as it was typed, so that it keeps its place in the log when the project's folder moves.
  create: ({ path, name = `jsonl ${path}` }, baseDir) => jsonlSink({ name, path: resolve(baseDir, path) }),
};

/** Appends every verdict, skips included, to a file as one line of JSON. */
export function jsonlSink(given: JsonlSinkOptions): ScoreSink {
  const { path, name } = checked(jsonlSinkOptions, given, 'jsonlSink');
  const file = resolve(path);
  let previous: Promise<unknown> = Promise.resolve();
  // One write at a time, since the partitions of a log share the file.
  const inTurn = (lines: string): Promise<void> => {
    const written = previous.then(() => append(file, lines));
    previous = written.catch(() => {});
    return written;
  };
  return {
    name: name ?? `jsonl ${path}`,
    open: () => inTurn(''),
    check: () =>
      checkWritable(file, false).catch((cause) => {
        throw unwritable(file, cause);
      }),
    write: (batch) => inTurn(batch.map((score) => `${JSON.stringify(flatScore(score))}\n`).join('')),
  };
}

function unwritable(file: string, cause: unknown): AaaError {
  const message = `${file} cannot be written: ${messageOf(cause)}. Check the sink's path and its permissions.`;
  return new AaaError('invalid_sink', { message, cause });
}

/** What does not exist yet would be made in the nearest folder that does. */
async function checkWritable(path: string, isFolder: boolean): Promise<void> {
  const { access, constants, stat } = process.getBuiltinModule('node:fs/promises');
  const stats = await stat(path).catch((error) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)));
  if (!stats) return checkWritable(dirname(path), true);
  if (stats.isDirectory() && !isFolder) throw new Error('it is a folder');
  await access(path, constants.W_OK);
}

/** Opens the file each time, so that it can be rotated by renaming it. */
async function append(file: string, lines: string): Promise<void> {
  const { mkdir, open } = process.getBuiltinModule('node:fs/promises');
  let handle: FileHandle | undefined;
  try {
    await mkdir(dirname(file), { recursive: true });
    handle = await open(file, 'a+', 0o600);
    const stats = await handle.stat();
    await handle.appendFile(stats.isFile() && (await endsMidLine(handle, stats.size)) ? `\n${lines}` : lines);
    if (stats.isFile()) await handle.datasync();
  } catch (cause) {
    throw unwritable(file, cause);
  } finally {
    await handle?.close();
  }
}

/** A crash can leave half a line, which must not swallow the next. */
async function endsMidLine(handle: FileHandle, size: number): Promise<boolean> {
  return size > 0 && (await handle.read(Buffer.alloc(1), 0, 1, size - 1)).buffer.toString() !== '\n';
}
