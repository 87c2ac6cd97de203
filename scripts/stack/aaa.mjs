import { join } from 'node:path';
import { ROOT } from './install.mjs';
import { answers, freePort, startProgram } from './program.mjs';

/** Starts the built `aaa` with `args`, on a port of its own, and resolves once it is ready. */
export async function startAaa({ args, env, port, command = [process.execPath, join(ROOT, 'dist', 'cli.js')] }) {
  port ??= await freePort();
  const url = `http://127.0.0.1:${port}`;
  const program = await startProgram({
    name: 'aaa',
    command: command[0],
    args: [...command.slice(1), ...args, '--port', port],
    env,
    ready: () => answers(`${url}/readyz`),
  });
  const headers = env?.AAA_READ_TOKEN ? { authorization: `Bearer ${env.AAA_READ_TOKEN}` } : {};
  return { ...program, url, status: async () => (await fetch(`${url}/api/status`, { headers })).json() };
}
