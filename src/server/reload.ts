// Loads the configuration again, one load at a time, and remembers how the last one went.
import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/schema.js';
import { messageOf } from '../core/errors.js';
import type { Logger } from './operations/logger.js';
import type { ReloadStatus } from './operations/server-status.js';

/** Connections and listeners are made of these, once. */
const FIXED_SECTIONS = ['kafka', 'store'] as const;

/** The new configuration, with the running values of the settings that only a restart can change, and their names. */
export function withFixedSettings(running: Config, wanted: Config): { config: Config; needsRestart: string[] } {
  const { maxRequestBytes } = running.limits;
  const config = { ...wanted, limits: { ...wanted.limits, maxRequestBytes } };
  const needsRestart = wanted.limits.maxRequestBytes === maxRequestBytes ? [] : ['limits.maxRequestBytes'];
  for (const section of FIXED_SECTIONS) {
    const [before, after] = [running, wanted].map((each) => Object(Reflect.get(each, section)));
    for (const key of Object.keys({ ...before, ...after })) {
      if (!isDeepStrictEqual(before[key], after[key])) needsRestart.push(`${section}.${key}`);
    }
    Object.assign(config, { [section]: Reflect.get(running, section) });
  }
  return { config, needsRestart };
}

export interface ReloadSetup {
  read(): Promise<Config>;
  /** Resolves to the settings that were left as they were. If it rejects, nothing has changed. */
  apply(config: Config): Promise<string[]>;
  /** What to log about a configuration that is now in use. */
  describe(): Record<string, string | undefined>;
  log: Logger;
}

export class Reloader {
  /** Absent until the first has ended. */
  last: ReloadStatus | undefined;
  #setup: ReloadSetup | undefined;
  #isWanted = false;
  #isBusy = false;

  /** Requests that come during a reload, or before `start`, are met by one more, which reads the file as it is then. */
  readonly request = (): void => {
    this.#isWanted = true;
    void this.#work();
  };

  start(setup: ReloadSetup): void {
    this.#setup = setup;
    void this.#work();
  }

  stop(): void {
    this.#setup = undefined;
  }

  async #work(): Promise<void> {
    if (this.#isBusy) return;
    this.#isBusy = true;
    while (this.#isWanted && this.#setup) {
      this.#isWanted = false;
      await this.#reload(this.#setup);
    }
    this.#isBusy = false;
  }

  async #reload({ read, apply, describe, log }: ReloadSetup): Promise<void> {
    let { succeeded = 0, failed = 0, needsRestart = [] } = this.last ?? {};
    let problem: string | undefined;
    try {
      const config = await read();
      log.hide(config);
      needsRestart = await apply(config);
      succeeded++;
      log.info('The configuration was reloaded.', describe());
      if (needsRestart.length > 0) log.warn(restartAdvice(needsRestart));
    } catch (error) {
      if (!this.#setup) return;
      failed++;
      problem = log.scrubbed(messageOf(error));
      log.error(`The configuration was not reloaded, and the server goes on as it was. ${problem}`);
    }
    this.last = { at: new Date().toISOString(), ok: problem === undefined, problem, needsRestart, succeeded, failed };
  }
}

export function restartAdvice(settings: readonly string[]): string {
  return `Changes to these settings need a restart, and are not in use: ${settings.join(', ')}.`;
}
