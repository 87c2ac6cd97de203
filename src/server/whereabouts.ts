// A server has its folder's log to itself, so it leaves its address there for the commands that need that log.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { urlOf } from './addresses.js';

const FILE = 'server-url';
/** Also for `kill -HUP`. */
const PID_FILE = 'server-pid';
const LOOPBACK_OF: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

export function leaveAddress(dataFolder: string, own: AddressInfo): void {
  writeFileSync(join(dataFolder, FILE), urlOf({ ...own, address: LOOPBACK_OF[own.address] ?? own.address }));
  writeFileSync(join(dataFolder, PID_FILE), `${process.pid}\n`);
}

/** Call while the log is still held, since the next server writes its own. */
export function noteStop(dataFolder: string): void {
  rmSync(join(dataFolder, PID_FILE), { force: true });
}

/** Unlike an attempt to open the log, this cannot get in the way of a server that is starting. */
export function hasServer(dataFolder: string): boolean {
  try {
    const pid = Number(readFileSync(join(dataFolder, PID_FILE), 'utf8'));
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    // Another user's process.
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** It outlasts the server, so trust it only while the log is in use, or the folder `hasServer`. */
export function addressLeftIn(dataFolder: string): string {
  return readFileSync(join(dataFolder, FILE), 'utf8');
}
