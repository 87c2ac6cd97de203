import { execFile } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';

const exec = promisify(execFile);

export const atOurVersion = (name) =>
  `${name}@${JSON.parse(readFileSync(`node_modules/${name}/package.json`, 'utf8')).version}`;

/** Packs the build into `folder`, and resolves to the file. */
export async function pack(folder) {
  const { stdout } = await exec('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', folder]);
  return join(folder, stdout.trim().split('\n').at(-1));
}

/** Makes `cwd` an application that has installed the packed package and the `others`. */
export async function installPacked(cwd, tarball, others) {
  await exec('npm', ['init', '-y'], { cwd });
  const flags = ['--strict-peer-deps', '--ignore-scripts', '--no-audit', '--save-exact'];
  const packages = [...others, atOurVersion('better-sqlite3'), tarball];
  const { stderr } = await exec('npm', ['install', ...flags, ...packages], { cwd });
  expect(stderr).not.toContain('ERESOLVE');
  // Without a prebuilt binary SQLite compiles for minutes, so the checkout's is used.
  const binary = 'node_modules/better-sqlite3/build/Release/better_sqlite3.node';
  cpSync(binary, join(cwd, binary));
}
