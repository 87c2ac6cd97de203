import { unlessAborted } from '../../core/abort.js';
import { messageOf } from '../../core/errors.js';

/** Within the time that a supervisor gives a probe. */
const PROBE_TIMEOUT_MS = 3000;

/** What is wrong in this process now, part by part. */
export class Health {
  readonly #problems = new Map<string, string>();
  #probing: Promise<string | null> | undefined;

  /** `probeLog` rejects while the log cannot be used. */
  constructor(private readonly probeLog: () => Promise<void>) {}

  /** Null says that the part works again. */
  readonly report = (part: string, problem: string | null): void => {
    if (problem === null) this.#problems.delete(part);
    else this.#problems.set(part, problem);
  };

  async problems(): Promise<Record<string, string>> {
    // One probe at a time, since anyone may ask.
    this.#probing ??= this.probeLog()
      .then(() => null, messageOf)
      .finally(() => {
        this.#probing = undefined;
      });
    const problem = await unlessAborted(this.#probing, AbortSignal.timeout(PROBE_TIMEOUT_MS));
    this.report('log', problem === undefined ? 'The log does not answer.' : problem);
    return Object.fromEntries(this.#problems);
  }
}
