// What suites keep in the data folder. A case may be a copy of any run, and nothing says whose, so all of it goes.
import { createReadStream } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { TRIALS_FOLDER } from '../config/data-folder.js';

/** By how they start, since the user may keep other files in folders of these names. */
const REPLY = /^\{"version":\d+,"reply":/;
const STARTS = { suites: /^\{"format":"aaa-journal"/, judges: REPLY, [TRIALS_FOLDER]: REPLY };

async function unlessAbsent<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

async function deleteFiles(folder: string, start: RegExp, writtenBefore = Number.POSITIVE_INFINITY): Promise<void> {
  const entries = (await unlessAbsent(readdir(folder, { withFileTypes: true }))) ?? [];
  for (const entry of entries.filter((each) => each.isFile())) {
    const path = join(folder, entry.name);
    if (((await unlessAbsent(stat(path)))?.mtimeMs ?? 0) >= writtenBefore) continue;
    const head = await unlessAbsent(text(createReadStream(path, { end: 63 })));
    if (start.test(head ?? '')) await rm(path, { force: true });
  }
}

/** Deletes the journals and the cached replies of judges. The next run of a suite makes them again. */
export async function eraseSuiteFiles(folder: string): Promise<void> {
  for (const [name, start] of Object.entries(STARTS)) await deleteFiles(join(folder, name), start);
}

/** Deletes the replies that trials of a rubric cached before this time. */
export function expireTrials(folder: string, before: number): Promise<void> {
  return deleteFiles(join(folder, TRIALS_FOLDER), REPLY, before);
}
