// A server has its folder's log to itself, so it leaves its address there for the commands that need that log.
import { readFileSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { urlOf } from './addresses.js';

const FILE = 'server-url';
const LOOPBACK_OF: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

export function leaveAddress(dataFolder: string, own: AddressInfo): void {
  writeFileSync(join(dataFolder, FILE), urlOf({ ...own, address: LOOPBACK_OF[own.address] ?? own.address }));
}

/** It outlasts the server, so trust it only while the log is in use. */
export function addressLeftIn(dataFolder: string): string {
  return readFileSync(join(dataFolder, FILE), 'utf8');
}
