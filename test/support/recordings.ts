import { runsInFiles } from '../../src/traces/files/read.js';

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** The runs in files, and the notes made on the way. */
export async function readRuns(paths, options = {}) {
  const notes = [];
  const runs = await collect(runsInFiles(paths, { ...options, warn: (note) => notes.push(note) }));
  return { runs, notes };
}
