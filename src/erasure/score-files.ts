// The files of JSONL sinks that lie in the data folder, as the one of `aaa init` does.
import { createReadStream, createWriteStream, type Dirent } from 'node:fs';
import { readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { linesIn } from '../core/lines.js';
import type { Tombstones } from './tombstones.js';

const DRAFT = '.erasing';
const NEWLINE = Buffer.from('\n');
/** Also after a rotation by renaming. */
export const SCORE_FILE = /\.(?:jsonl|ndjson)(?:[.-][\d.-]+)?$/;
const SCORE_LINE = /^\{"id":"[\da-f]{32}","traceId":"([\da-f]{32})"/;
/** Of a session. Within a reason the quotes would be escaped. */
const TURNS = /,"runIds":\[([^\]]*)/;

function withoutContent(line: string, traceId: string, tombstones: Tombstones): string {
  try {
    const score = JSON.parse(line) as { runId?: string; runIds?: string[]; sessionId?: string | null };
    if (!score.runIds && tombstones.isSpared(traceId, score.runId?.slice(traceId.length + 1) ?? '')) return line;
    return JSON.stringify({ ...score, reason: null, author: undefined, ...(score.sessionId && { sessionId: null }) });
  } catch {
    // A crash cut it short, and the sink wrote it again.
    return '';
  }
}

async function rewrite(file: string, tombstones: Tombstones): Promise<void> {
  let hasChanged = false;
  async function* lines(): AsyncGenerator<Buffer> {
    for await (const line of linesIn(createReadStream(file))) {
      const text = line.toString();
      const traceId = SCORE_LINE.exec(text)?.[1] ?? '';
      const turns = TURNS.exec(text)?.[1]?.match(/[\da-f]{32}/g) ?? [];
      const isErased = tombstones.hasTrace(traceId) || tombstones.hasTraceOfAny(turns);
      const rest = isErased ? Buffer.from(withoutContent(text, traceId, tombstones)) : line;
      hasChanged ||= !rest.equals(line);
      if (rest.length > 0) yield Buffer.concat([rest, NEWLINE]);
    }
  }
  try {
    await pipeline(lines, createWriteStream(file + DRAFT, { mode: 0o600, flush: true }));
    if (hasChanged) await rename(file + DRAFT, file);
  } finally {
    await rm(file + DRAFT, { force: true });
  }
}

/** No sink may write meanwhile. */
export async function eraseInScoreFiles(folder: string, tombstones: Tombstones): Promise<void> {
  // A volume's lost+found is not ours to read.
  const entries = await readdir(folder, { withFileTypes: true }).catch((): Dirent[] => []);
  for (const entry of entries) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) await eraseInScoreFiles(path, tombstones);
    else if (entry.isFile() && SCORE_FILE.test(entry.name)) await rewrite(path, tombstones);
  }
}
