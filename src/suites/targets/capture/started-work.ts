// The timers and HTTP requests that cases have started and that are not over.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers';
import type { Recording } from './recording.js';
import { caseScope, hookOnAllButPromises } from './scope.js';

interface Work {
  recording: Recording;
  /** The earliest that it can end, by `performance.now()`. */
  dueAt: number;
  timer?: NodeJS.Timeout;
}

/** By the request, or by the timer's async id. */
export const startedWork: Map<unknown, Work> = new Map();

/** A timer does not tell its delay, so that is read from the call. Where no call was seen, it may fire at once. */
let delayMs = 0;

function started(key: unknown, timer?: NodeJS.Timeout): void {
  const recording = caseScope.getStore()?.recording;
  if (!recording) return;
  startedWork.set(key, { recording, dueAt: performance.now() + delayMs, timer });
  if (timer) timerEnds.enable();
}

const timerStarts = hookOnAllButPromises({
  init: (id, type, _trigger, timer) => type === 'Timeout' && started(id, timer as NodeJS.Timeout),
});
/** Where it sees promises it slows each of them, so it is off until a case has started a timer. */
const timerEnds = hookOnAllButPromises({ destroy: (id) => startedWork.delete(id) });

const CHANNELS: Record<string, (request: ClientRequest) => unknown> = {
  'undici:request:create': started,
  'undici:request:trailers': (request) => startedWork.delete(request),
  'undici:request:error': (request) => startedWork.delete(request),
  'http.client.request.start': (request) => started(request.once('close', () => startedWork.delete(request))),
};
const onMessage = (message: unknown, name: string | symbol): unknown =>
  CHANNELS[name as string]?.((message as { request: ClientRequest }).request);

function readDelay(owner: object, name: string, position: number): () => void {
  const original = Reflect.get(owner, name);
  const reader = new Proxy(original, {
    apply(start, self, args) {
      delayMs = Number(args[position]) || 0;
      try {
        return Reflect.apply(start, self, args);
      } finally {
        delayMs = 0;
      }
    },
  });
  Reflect.set(owner, name, reader);
  return () => Reflect.get(owner, name) === reader && Reflect.set(owner, name, original);
}

/** Fills `startedWork` until the returned function is called. */
export function watchStartedWork(): () => void {
  const undo = [globalThis, timers].flatMap((owner) => [
    readDelay(owner, 'setTimeout', 1),
    readDelay(owner, 'setInterval', 1),
  ]);
  undo.push(readDelay(process.getBuiltinModule('node:timers/promises'), 'setTimeout', 0));
  syncBuiltinESMExports();
  timerStarts.enable();
  for (const name in CHANNELS) subscribe(name, onMessage);
  return () => {
    for (const step of undo) step();
    syncBuiltinESMExports();
    timerStarts.disable();
    timerEnds.disable();
    for (const name in CHANNELS) unsubscribe(name, onMessage);
    startedWork.clear();
  };
}
