// A Python function as the target of a suite.
import { z } from 'zod';
import { checked } from '../../core/options.js';
import { pythonFunction } from '../../metrics/libraries.js';
import { replaying } from '../../suites/targets/replay.js';
import type { Target } from '../../suites/targets/target.js';
import type { PythonAgent } from './cases.js';
import { functionAt, interpreterFor, readCode } from './code.js';

export const pythonTargetOptions = z.strictObject({
  python: pythonFunction,
  interpreter: z.string().min(1).optional(),
});

export function pythonTargetOf({ python, interpreter }: z.output<typeof pythonTargetOptions>, baseDir: string): Target {
  const { file, name } = functionAt(python, baseDir);
  const agent = (replays: boolean): PythonAgent => ({
    python: interpreterFor(interpreter, baseDir),
    code: readCode(file, baseDir),
    name,
    replays,
  });
  const target = (replays: boolean): Target => ({
    // Read each time, since a suite can be run again after its file has changed.
    get identity() {
      return [name, readCode(file, baseDir).revision, interpreter];
    },
    enforcesBudget: false,
    forReplay: () => replaying(target(true)),
    tryOpening: async () => (await import('./cases.js')).tryPython(agent(replays)),
    open: async (suite) => (await import('./cases.js')).openPython(agent(replays), suite),
  });
  return target(false);
}

/** Runs `FILE.py:FUNCTION` on each case, and collects its spans. Paths start from the working folder. */
export function pythonTarget(python: string, options: { interpreter?: string } = {}): Target {
  return pythonTargetOf(checked(pythonTargetOptions, { ...options, python }, 'pythonTarget'), process.cwd());
}
