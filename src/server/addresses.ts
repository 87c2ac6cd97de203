import { lookup } from 'node:dns/promises';
import { type AddressInfo, BlockList, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { AaaError, messageOf } from '../core/errors.js';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

const EVERY_ADDRESS = ['0.0.0.0', '::'];
const LOOKUP_TIMEOUT_MS = 2000;

export function isLoopback(address: string): boolean {
  return LOOPBACK.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
}

/** The address that listening on `host` would take. */
export async function addressOf(host: string): Promise<string> {
  try {
    return (await lookup(host || '0.0.0.0')).address;
  } catch (cause) {
    throw new AaaError('invalid_host', { message: `--host ${host} is not an address: ${messageOf(cause)}.`, cause });
  }
}

export function urlOf({ address, port }: AddressInfo): string {
  return `http://${isIPv6(address) ? `[${address}]` : address}:${port}`;
}

/** Whether a request to `endpoint` would reach a server that listens on this address and port. */
export async function leadsTo(endpoint: string, own: { address: string; port: number }): Promise<boolean> {
  const { hostname, port, protocol } = new URL(endpoint);
  if (Number(port || (protocol === 'https:' ? 443 : 80)) !== own.port) return false;
  const found = await Promise.race([
    // A name that does not resolve yet, as when containers start together, is not this machine's.
    lookup(hostname.replace(/^\[|\]$/g, ''), { all: true }).catch(() => []),
    new Promise<[]>((resolve) => setTimeout(resolve, LOOKUP_TIMEOUT_MS, []).unref()),
  ]);
  const local = Object.values(networkInterfaces()).flatMap((each) => each?.map(({ address }) => address) ?? []);
  return found.some(({ address }) => {
    if (EVERY_ADDRESS.includes(address)) return EVERY_ADDRESS.includes(own.address) || isLoopback(own.address);
    if (EVERY_ADDRESS.includes(own.address)) return isLoopback(address) || local.includes(address);
    return address === own.address;
  });
}
