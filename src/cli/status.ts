import { existsSync } from 'node:fs';
import { DEFAULT_DATA_FOLDER } from '../config/data-folder.js';
import { AaaError } from '../core/errors.js';
import { printable } from '../core/printable.js';
import type { ServerStatus } from '../server/operations/server-status.js';
import { addressLeftIn, hasServer } from '../server/whereabouts.js';
import { type LogFlags, serverAt } from './log-access.js';
import { print, printJson, styled } from './output.js';
import { attentionIn, summaryOf } from './status-wording.js';

/** Where a server listens that has no folder to leave its address in. */
const STANDARD_URL = 'http://127.0.0.1:4318';
const TIMEOUT_MS = 30_000;

function addressFor({ url, data }: LogFlags): string {
  if (url !== undefined) return url;
  const folder = data ?? DEFAULT_DATA_FOLDER;
  if (hasServer(folder)) return addressLeftIn(folder);
  if (data === undefined && !existsSync(folder)) return STANDARD_URL;
  const message = `No server is running on ${folder}. Start "aaa serve", or give a server's --data folder or its --url.`;
  throw new AaaError('unreachable', { message });
}

async function statusIn(response: Response, url: string): Promise<ServerStatus> {
  const status: ServerStatus | undefined = Object(await response.json().catch(() => undefined));
  if (status?.groups && status.assembly && status.ingest) return status;
  throw new AaaError('unreachable', { message: `What answers at ${url} is not "aaa serve". Check the address.` });
}

/** Exits 1 if the server runs and something needs attention, and 2 if it cannot be asked. */
export async function statusCommand(flags: LogFlags): Promise<number> {
  const url = addressFor(flags);
  const ask = await serverAt(url, flags, AbortSignal.timeout(TIMEOUT_MS));
  let status: ServerStatus | undefined;
  let attention: string[];
  try {
    status = await statusIn(await ask('read', 'status'), url);
    attention = attentionIn(status);
  } catch (error) {
    // It is there, and cannot read its log.
    if (!(error instanceof AaaError && error.retryable)) throw error;
    attention = [error.message];
  }

  const ok = attention.length === 0;
  if (flags.json) await printJson({ url, ok, attention, ...status });
  else {
    await print(`The server at ${url} ${ok ? styled('green', 'is working') : styled('red', 'needs attention')}.`);
    for (const line of attention) await print(`  ${printable(line).replaceAll('\n', '\n  ')}`);
    if (status) await print(printable(['', ...summaryOf(status)].join('\n')));
  }
  return ok ? 0 : 1;
}
