import { unlessAborted } from '../../core/abort.js';
import { messageOf } from '../../core/errors.js';

/** Within the time that a supervisor gives a probe. */
const PROBE_TIMEOUT_MS = 3000;

/** Gives why `attempt` fails, or null if it works. One attempt runs at a time, since anyone may ask. */
export function probeOf(attempt: () => Promise<unknown>, ifSilent: string): () => Promise<string | null> {
  let running: Promise<string | null> | undefined;
  return async () => {
    running ??= attempt()
      .then(() => null, messageOf)
      .finally(() => {
        running = undefined;
      });
    const problem = await unlessAborted(running, AbortSignal.timeout(PROBE_TIMEOUT_MS));
    return problem === undefined ? ifSilent : problem;
  };
}

/** What is wrong in this process now, part by part. */
export class Health {
  readonly #problems = new Map<string, string>();
  readonly #logProblem: () => Promise<string | null>;

  /** `probeLog` rejects while the log cannot be used. */
  constructor(probeLog: () => Promise<void>) {
    this.#logProblem = probeOf(probeLog, 'The log does not answer.');
  }

  /** Null says that the part works again. */
  readonly report = (part: string, problem: string | null): void => {
    if (problem === null) this.#problems.delete(part);
    else this.#problems.set(part, problem);
  };

  async problems(): Promise<Record<string, string>> {
    this.report('log', await this.#logProblem());
    return Object.fromEntries(this.#problems);
  }
}
