import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { tempFolder } from './temp.js';

const CLI = resolve('dist/cli.js');

/** Waits for something that another process does. */
export const eventually = (check) => vi.waitFor(check, { timeout: 45_000, interval: 10 });

export function launch(args, { cwd, env, cli = CLI }) {
  const child = spawn(process.execPath, [cli, ...args], { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close').then(([code]) => code);
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await ended;
  });
  return { child, output, ended };
}

/** Runs the built command to its end. `lines` is its output read as JSON lines. */
export async function aaa(args, options = {}) {
  const { output, ended } = launch(args, options);
  const code = await ended;
  return {
    code,
    ...output,
    get lines() {
      return output.stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    },
  };
}

/** A folder with an aaa.yaml and other files. */
export function project(config, files = {}) {
  return tempFolder({ 'aaa.yaml': typeof config === 'string' ? config : stringify(config), ...files });
}

/** Starts `aaa serve` in a folder, on a free port. */
export async function startServer(cwd, { args = [], env = {}, cli = CLI } = {}) {
  const { child, output, ended } = launch(['serve', '--port', '0', ...args], { cwd, env, cli });
  const port = await Promise.race([
    eventually(() => output.stderr.match(/listening on http:\S+:(\d+)/)[1]),
    ended.then(() => Promise.reject(new Error(`The server ended: ${output.stderr}`))),
  ]);
  const url = `http://127.0.0.1:${port}`;
  const post = (path, body, headers = {}) =>
    fetch(url + path, { method: 'POST', body, headers: { 'content-type': 'application/x-protobuf', ...headers } });
  return {
    url,
    port,
    output,
    post,
    send: (spans) => post('/v1/traces', encodeSpans(spans)),
    status: async () => (await fetch(`${url}/api/status`)).json(),
    signal: (name) => child.kill(name),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return ended;
    },
  };
}
