// The stage thread's work, in units that a new configuration replaces one by one while the others run on.
import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { runStage, type Stage, type StageContext } from '../pipeline/stage.js';

/** By group, a hash of the settings that decide this process's output. */
export type Fingerprints = Record<string, string>;

interface Resource {
  close?(): unknown;
}

/** What an open unit does. It may be stopped and run again. */
interface Work {
  stages?: Stage[];
  /** Beside the stages, until `signal` aborts. */
  task?(context: StageContext, signal: AbortSignal): Promise<unknown>;
  fingerprints?: Fingerprints;
  /** Called before a successor takes over, to finish what would be costly to repeat. */
  windDown?(): Promise<void>;
}

export interface Unit {
  name: string;
  /** All of the configuration that it uses. While that stays the same, a reload leaves the unit running. */
  settings: unknown;
  /** It uses files that may have changed, so every reload replaces it. */
  readsFiles?: boolean;
  /** Its predecessor is still running. What it hands to `own` is closed with it, also if this rejects. */
  open(own: (resource: Resource) => void): Work | Promise<Work>;
}

class OpenUnit {
  work: Work = {};
  readonly #resources: Resource[] = [];
  #running: { stopping: AbortController; ended: Promise<unknown> } | undefined;
  #isClosed = false;

  constructor(readonly unit: Unit) {}

  async open(): Promise<void> {
    this.work = await this.unit.open((resource) => this.#resources.push(resource));
  }

  run(context: StageContext): void {
    if (this.#running || this.#isClosed) return;
    const stopping = new AbortController();
    const { signal } = stopping;
    setMaxListeners(0, signal);
    const stages = (this.work.stages ?? []).map(async (stage) => {
      await runStage(context, stage, signal);
      context.onHealth?.(`${stage.group} (${stage.topic})`, null);
    });
    this.#running = { stopping, ended: Promise.all([this.work.task?.(context, signal), ...stages]) };
  }

  async stop(): Promise<void> {
    this.#running?.stopping.abort();
    await this.#running?.ended;
    this.#running = undefined;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.stop();
    await Promise.all(this.#resources.splice(0).map((resource) => resource.close?.()));
  }
}

export class Units {
  #current: OpenUnit[] = [];
  /** Those that have been loaded, and take over at the next `run`. */
  #next: OpenUnit[] | undefined;

  /** Opens the units that differ from those running. If any cannot be opened, rejects and changes nothing. */
  async load(units: readonly Unit[]): Promise<Fingerprints> {
    const next = units.map((unit) => this.#current.find((open) => isSame(open.unit, unit)) ?? new OpenUnit(unit));
    this.#next = next;
    const results = await Promise.allSettled(without(next, this.#current).map((each) => each.open()));
    const failure = results.find((result) => result.status === 'rejected');
    if (!failure) return Object.assign({}, ...next.map(({ work }) => work.fingerprints));
    await this.discard();
    throw failure.reason;
  }

  /** Stops the units of these groups at a checkpoint, until the next `run`. */
  async pause(groups: readonly string[]): Promise<void> {
    const paused = this.#current.filter(({ work }) => work.stages?.some(({ group }) => groups.includes(group)));
    await Promise.all(paused.map((each) => each.stop()));
  }

  async discard(): Promise<void> {
    const unused = without(this.#next ?? [], this.#current);
    this.#next = undefined;
    await Promise.all(unused.map((each) => each.close()));
  }

  /** Runs what was loaded, or else what ran before. A unit starts once its predecessor has saved its place. */
  async run(context: StageContext): Promise<void> {
    const next = this.#next ?? this.#current;
    const leaving = without(this.#current, next);
    const closing = new Map(leaving.map((each) => [each.unit.name, retire(each, next)]));
    await Promise.all([
      ...closing.values(),
      ...next.map(async (each) => {
        await closing.get(each.unit.name);
        each.run(context);
      }),
    ]);
    [this.#current, this.#next] = [next, undefined];
  }

  async close(): Promise<void> {
    await Promise.all([this.discard(), ...this.#current.map((each) => each.close())]);
  }
}

async function retire(leaving: OpenUnit, next: readonly OpenUnit[]): Promise<void> {
  if (next.some(({ unit }) => unit.name === leaving.unit.name)) await leaving.work.windDown?.();
  await leaving.close();
}

function isSame(running: Unit, wanted: Unit): boolean {
  return running.name === wanted.name && !wanted.readsFiles && isDeepStrictEqual(running.settings, wanted.settings);
}

function without<T>(all: readonly T[], others: readonly T[]): T[] {
  return all.filter((each) => !others.includes(each));
}
