// Each round is a process of its own, since Node cannot load a changed module again.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { relative, resolve } from 'node:path';
import { watch as watchFiles } from 'chokidar';
import { note, stopRequest } from '../output.js';

const SOURCE = /\.([cm]?[jt]sx?|py|ya?ml|csv|tsv)$/i;
/** Agents write such files too, so these count only between rounds. */
const DATA = /\.(jsonl?|txt|md|prompt)$/i;
const SKIPPED = /(^|[\\/])(\.[^.\\/]|node_modules|venv|__pycache__)/;
const CALM_MS = 150;

export async function watch(outputs: readonly (string | undefined)[]): Promise<number> {
  const written = new Set(outputs.flatMap((file) => (file === undefined ? [] : [resolve(file)])));
  const watcher = watchFiles('.', {
    ignoreInitial: true,
    ignored: (path, stats) =>
      SKIPPED.test(relative('.', path)) ||
      written.has(resolve(path)) ||
      (!!stats?.isFile() && !SOURCE.test(path) && !DATA.test(path)),
  });
  watcher.on('error', (error) => note(`Some files cannot be watched: ${String(error)}`));
  await once(watcher, 'ready');

  let args = process.argv.slice(1).filter((arg) => arg !== '--watch');
  let child: ChildProcess | undefined;
  let round: Promise<number> = Promise.resolve(0);
  let endedAt = 0;
  let isOver = false;
  const start = async (): Promise<number> => {
    if (isOver) return 130;
    child = spawn(process.execPath, [...process.execArgv, ...args], { stdio: 'inherit' });
    args = args.filter((arg) => arg !== '--resume');
    const [code] = (await once(child, 'exit')) as [number | null];
    [child, endedAt] = [undefined, Date.now()];
    if (code !== null && !isOver) note('Waiting for a file to change. Press Ctrl-C to stop.');
    return code ?? 130;
  };
  round = start();

  let timer: NodeJS.Timeout | undefined;
  watcher.on('all', (_event, path) => {
    if (!SOURCE.test(path) && (!DATA.test(path) || child || Date.now() - endedAt < CALM_MS)) return;
    clearTimeout(timer);
    timer = setTimeout(() => {
      note(`\n${path} changed.`);
      child?.kill('SIGKILL');
      round = round.then(start);
    }, CALM_MS);
  });

  await stopRequest();
  isOver = true;
  clearTimeout(timer);
  // Ctrl-C reaches the child by itself, and a second signal would cost it its report.
  setTimeout(() => child?.kill(), 1000);
  await watcher.close();
  return round;
}
