import { createReadStream } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { AaaError, messageOf } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import { ByteStream } from './byte-stream.js';
import { requestsIn } from './content.js';
import { Broken, NotTelemetry } from './problems.js';
import { type ReadOptions, type Recorded, runsInRecording } from './recording.js';

const STANDARD_INPUT = '-';
const FORMATS = 'Give OTLP as JSON or protobuf, or a JSON export of Jaeger, Tempo or Langfuse.';

interface File {
  path: string;
  /** It was asked for by name, and not found in a folder. */
  isNamed: boolean;
}

/** The runs in trace files and folders, in order of start, with logs joined to their spans. `-` is standard input. */
export function runsInFiles(paths: readonly string[], options: ReadOptions = {}): AsyncGenerator<Run> {
  return runsInRecording(requestsInFiles(paths, options.warn ?? (() => {})), options);
}

async function* requestsInFiles(paths: readonly string[], warn: (message: string) => void): AsyncGenerator<Recorded> {
  let hasTelemetry = false;
  for (const { path, isNamed } of await filesOf(paths, warn)) {
    const origin = path === STANDARD_INPUT ? 'Standard input' : path;
    const source = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
    let isEmpty = true;
    try {
      for await (const request of requestsIn(new ByteStream(source), (message) => warn(`${origin}: ${message}`))) {
        hasTelemetry = true;
        isEmpty = false;
        yield { ...request, origin };
      }
      if (isEmpty) warn(`${origin} holds no spans or logs.`);
    } catch (cause) {
      if (isNamed || !(cause instanceof NotTelemetry)) throw problemWith(origin, cause);
      warn(`Passed over ${origin}: ${cause.message}.`);
    } finally {
      source.destroy();
    }
  }
  if (!hasTelemetry) {
    throw new AaaError('not_telemetry', { message: `There is no telemetry in ${paths.join(', ')}. ${FORMATS}` });
  }
}

function problemWith(origin: string, cause: unknown): AaaError {
  if (cause instanceof NotTelemetry) {
    return new AaaError('not_telemetry', { message: `${origin} is not telemetry: ${cause.message}. ${FORMATS}` });
  }
  let message = `${origin} cannot be read: ${messageOf(cause)}. Check that it is whole, and that you may read it.`;
  if (cause instanceof Broken) message = `${origin}, ${cause.place}: ${cause.message}`;
  if ((cause as NodeJS.ErrnoException).code === 'ENOENT') message = `${origin} does not exist. Check the path.`;
  return new AaaError('unreadable_file', { message, cause });
}

/** Each file once, in an order that does not depend on how they were given. */
async function filesOf(paths: readonly string[], warn: (message: string) => void): Promise<File[]> {
  const files = new Map<string, File>();
  const folders = new Set<string>();

  async function add(path: string, isNamed: boolean): Promise<void> {
    const found = await stat(path).catch((cause) =>
      isNamed || cause.code !== 'ENOENT' ? Promise.reject(problemWith(path, cause)) : null,
    );
    if (!found) return warn(`Passed over ${path}: it is gone, or a link that leads nowhere.`);
    // A pipe, as a shell makes for <(command), has no real path.
    const key = await realpath(path).catch(() => path);
    if (!found.isDirectory()) {
      if (isNamed || (found.isFile() && !files.has(key))) files.set(key, { path, isNamed });
    } else if (!folders.has(key)) {
      folders.add(key);
      const names = await readdir(path).catch((cause) => Promise.reject(problemWith(path, cause)));
      for (const name of names)
        if (!name.startsWith('.') && name !== 'node_modules') await add(join(path, name), false);
    }
  }

  for (const path of paths) {
    if (path === STANDARD_INPUT) files.set(path, { path, isNamed: true });
    else await add(path, true);
  }
  return [...files].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, file]) => file);
}
