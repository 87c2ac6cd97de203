// A target that loops without I/O keeps the event loop from turning, so no timer can end it. Its time is checked from
// inside instead: whenever it reads its signal, and now and then as it makes promises.
import { setImmediate } from 'node:timers';
import { promiseHooks } from 'node:v8';
import { caseScope, hookOnAllButPromises } from '../targets/capture/scope.js';
import type { Attempt } from '../targets/target.js';
import { endProcess } from './process-guard.js';

/** A prime, so that loops which take turns are all seen. */
const CHECK_EVERY = 1021;
const RELEASE_SIGNALS_MS = 1000;
/** A case that has timed out is in an endless loop if it holds the thread this long, and is seen this often. */
const ENDLESS = { ms: 5000, checks: 100 };

/** A stretch in which the event loop has not turned. */
interface Hold {
  since: number;
  excusedTo: number;
  checksAfterTimeout: number;
  restoreSignals?(): void;
}

let hold: Hold | undefined;
let excused = 0;

/** How long cases that then timed out have held the thread. The other cases are not charged for it. */
export function excusedMs(): number {
  return excused;
}

/** Node runs no signal handler until the loop turns. Without one, Ctrl-C at least ends the process. */
function releaseSignals(): () => void {
  const taken = (['SIGINT', 'SIGTERM'] as const).map((signal) => [signal, process.rawListeners(signal)] as const);
  for (const [signal] of taken) process.removeAllListeners(signal);
  return () => {
    for (const [signal, listeners] of taken)
      for (const listener of listeners) process.on(signal, listener as () => void);
  };
}

function endHold(): void {
  hold?.restoreSignals?.();
  hold = undefined;
}

function checkTime(attempt: Attempt | undefined): void {
  if (!attempt) return;
  const now = performance.now();
  if (!hold) setImmediate(endHold);
  hold ??= { since: now, excusedTo: now, checksAfterTimeout: 0 };
  if (now - hold.since > RELEASE_SIGNALS_MS) hold.restoreSignals ??= releaseSignals();
  if (!attempt.hasTimedOut) {
    attempt.checkTime();
    if (!attempt.hasTimedOut) return;
    excused += now - hold.excusedTo;
    hold.excusedTo = now;
  } else if (++hold.checksAfterTimeout > ENDLESS.checks && now - hold.excusedTo > ENDLESS.ms) {
    endProcess(
      `The case "${attempt.case.id}" timed out, but goes on in a loop that lets nothing else run. Have the target stop when its signal aborts.`,
    );
  }
}

const runningCase = (): Attempt | undefined => caseScope.getStore()?.recording?.attempt;

const CHECKING: PropertyDescriptorMap = {
  aborted: {
    get(this: AbortSignal): boolean {
      checkTime(runningCase());
      return Reflect.get(AbortSignal.prototype, 'aborted', this);
    },
  },
  throwIfAborted: {
    value(this: AbortSignal): void {
      if (this.aborted) throw this.reason;
    },
  },
};

/** A controller whose signal checks the time of the case that reads it. */
export function checkingController(): AbortController {
  const controller = new AbortController();
  Object.defineProperties(controller.signal, CHECKING);
  return controller;
}

let count = 0;

/** A throw in a hook is fatal, so the signal's listeners run after it, in the queue that the loop itself uses. */
function countStep(enqueue: (check: () => void) => void): void {
  if (++count < CHECK_EVERY) return;
  count = 0;
  const attempt = runningCase();
  if (attempt) enqueue(() => checkTime(attempt));
}

/** Until the returned function is called, it checks the time of a case that keeps making promises. */
export function watchBusyLoops(): () => void {
  const others = hookOnAllButPromises({
    init: (_id, type) => type !== 'PROMISE' && countStep(type === 'TickObject' ? process.nextTick : queueMicrotask),
  }).enable();
  const stopWithPromises = promiseHooks.onInit(() => countStep(queueMicrotask));
  return () => {
    others.disable();
    stopWithPromises();
  };
}
