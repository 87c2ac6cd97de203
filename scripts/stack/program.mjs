// Starts and stops one long-running program.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const START_TIMEOUT_MS = 180_000;

// Below the range from which the system numbers outgoing connections, one of which could otherwise take the port of
// a program that is restarting.
const [FIRST_PORT, PORT_COUNT] = [20_000, 12_000];
let nextPort = Math.floor(Math.random() * PORT_COUNT);

const leftovers = new Set();
process.on('exit', () => {
  for (const remove of [...leftovers].reverse()) remove();
});

export function isFree(port) {
  return new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}

export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + (nextPort++ % PORT_COUNT);
    if (await isFree(port)) return port;
  }
}

/** A new folder, and the function that removes it. It is removed at exit otherwise. */
export function scratchFolder(name) {
  const folder = mkdtempSync(join(tmpdir(), `aaa-${name}-`));
  const remove = () => {
    leftovers.delete(remove);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
  leftovers.add(remove);
  return { folder, remove };
}

export async function answers(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) }).catch(() => null);
  await response?.body?.cancel();
  return response?.ok ?? false;
}

/** Resolves once `ready(output)` does with true. */
export async function startProgram({ name, command, args, env, ready, timeoutMs = START_TIMEOUT_MS }) {
  const { folder, remove } = scratchFolder('log');
  const logFile = join(folder, `${name}.log`);
  const log = openSync(logFile, 'w');
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ['ignore', log, log] });
  closeSync(log);
  const kill = () => child.kill('SIGKILL');
  leftovers.add(kill);
  const exited = once(child, 'exit').finally(() => leftovers.delete(kill));
  await Promise.race([once(child, 'spawn'), exited]).catch((cause) => {
    throw new Error(`Cannot run ${command}. Install it and try again.`, { cause });
  });

  let lastOutput;
  const program = {
    pid: child.pid,
    logFile,
    output: () => lastOutput ?? readFileSync(logFile, 'utf8'),
    running: () => child.exitCode === null && child.signalCode === null,
    /** Resolves to the exit code. */
    async stop(signal = 'SIGKILL') {
      child.kill(signal);
      const [code] = await exited;
      lastOutput = program.output();
      remove();
      return code;
    },
  };
  for (const deadline = Date.now() + timeoutMs; !(await ready(program.output())); await sleep(100)) {
    if (program.running() && Date.now() < deadline) continue;
    await program.stop();
    throw new Error(`${name} did not start. Its last words:\n${program.output().slice(-3000)}`);
  }
  return program;
}
