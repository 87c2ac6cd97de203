import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

/** The default folder lies in the user's repository, and holds prompts and answers unscrubbed. */
export function hideFromGit(dataFolder: string): void {
  if (basename(dataFolder) !== '.aaa') return;
  try {
    writeFileSync(join(dataFolder, '.gitignore'), '*\n', { flag: 'wx' });
  } catch {
    // It is there already, or the disk is full, which the server reports and outlasts.
  }
}
