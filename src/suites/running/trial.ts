import type { Case } from '../../core/case.js';
import { isThenable } from '../../core/thenable.js';
import type { Attempt } from '../targets/target.js';
import { checkingController } from './busy-loop.js';

export interface Fault {
  kind: 'agent' | 'harness';
  message: string;
}

export interface TimeLimit {
  begin(trial: Trial): void;
  /** Times the trial out if it is overdue. */
  check(trial: Trial): void;
}

/** One run of one case, from its start until nothing more can spoil it. */
export class Trial implements Attempt {
  /** Its place among the suite's results. */
  readonly index: number;
  readonly case: Case;
  readonly repeat: number;
  input: Case['input'];
  mapping: Attempt['mapping'];
  fault: Fault | null = null;
  deadline: number = Number.POSITIVE_INFINITY;
  limit: TimeLimit | undefined;
  hasTimedOut = false;
  readonly #onSpoilt: (trial: Trial) => boolean;
  #controller: AbortController | undefined;
  #stopped: Error | undefined;
  #reject: ((reason: Error) => void) | undefined;

  constructor(index: number, testCase: Case, repeat: number, onSpoilt: (trial: Trial) => boolean) {
    this.index = index;
    this.case = testCase;
    this.repeat = repeat;
    this.input = testCase.input;
    this.#onSpoilt = onSpoilt;
  }

  /** Made on demand, since that costs as much as the rest of a short run. */
  get signal(): AbortSignal {
    this.#controller ??= checkingController();
    if (this.#stopped) this.#controller.abort(this.#stopped);
    return this.#controller.signal;
  }

  unlessStopped<Result>(work: () => Result | PromiseLike<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#stopped) throw this.#stopped;
      this.#reject = reject;
      const result = work();
      if (isThenable(result)) Promise.resolve(result).then(resolve, reject);
      else resolve(result);
    });
  }

  excuse<Result>(wait: Promise<Result>): Promise<Result> {
    this.deadline = Number.POSITIVE_INFINITY;
    return wait.finally(() => this.limit?.begin(this));
  }

  checkTime(): void {
    this.limit?.check(this);
  }

  stop(reason: Error): void {
    this.#stopped ??= reason;
    this.#reject?.(reason);
    this.#controller?.abort(reason);
  }

  /** Lets go of what the target was given and gave back. It can still be spoilt. */
  release(): void {
    this.input = this.case.input;
    this.#controller = undefined;
    this.#reject = undefined;
  }

  spoil(kind: Fault['kind'], message: string): boolean {
    if (this.fault) return true;
    this.fault = { kind, message };
    return this.#onSpoilt(this);
  }
}
