import { asBuffer, MiB } from '../core/bytes.js';
import type { Clock } from '../core/clock.js';
import { Dictionaries } from '../core/delta/dictionaries.js';
import { type Source, WORTH_A_DICTIONARY } from '../core/delta/dictionary.js';
import { encodeDelta, oldestSourceOf } from '../core/delta/format.js';
import { AaaError } from '../core/errors.js';
import { type Log, type NewRecord, SOURCE_GONE, Topic } from './log.js';
import { deltaPrefix, isInner, openTelemetry } from './records.js';

export interface DeltaOptions {
  /** For the dictionaries of all traces. A trace that finds no room is logged whole. */
  maxBytes: number;
  /** How old a record may be that a new one refers to. */
  maxAgeMs: number;
}

export const DEFAULT_DELTAS: DeltaOptions = { maxBytes: 32 * MiB, maxAgeMs: 30 * 60_000 };

/** With `prefix`, the record is that followed by `value`, which is then large. */
type Telemetry = NewRecord & { prefix?: Uint8Array };

/** Appends telemetry, and leaves out of a large record what an earlier one of its trace already holds. */
export class TelemetryWriter {
  readonly #dictionaries: Dictionaries;
  /** By trace, its append that is under way. A record can only be referred to once it has an offset. */
  readonly #appending = new Map<string, Promise<unknown>>();

  constructor(
    private readonly log: Pick<Log, 'append'>,
    private readonly clock: Pick<Clock, 'now'>,
    { maxBytes, maxAgeMs }: DeltaOptions = DEFAULT_DELTAS,
  ) {
    this.#dictionaries = new Dictionaries(maxBytes, maxAgeMs);
  }

  set maxAgeMs(ms: number) {
    this.#dictionaries.maxAgeMs = ms;
  }

  /** At most one record for each trace. */
  async append(records: readonly Telemetry[]): Promise<void> {
    for (const record of records) this.#restIfEnded(record);
    const large = records.filter(isLarge).map(({ key }) => key);
    if (large.length === 0) return void (await this.log.append(Topic.telemetry, records));
    const ahead = large.map((key) => this.#appending.get(key));
    const done = Promise.allSettled(ahead).then(() => this.#appendDeltas(records));
    for (const key of large) this.#appending.set(key, done);
    try {
      await done;
    } finally {
      for (const key of large) if (this.#appending.get(key) === done) this.#appending.delete(key);
    }
  }

  /** Lets go of the content that is too old to refer to. */
  expire(): void {
    this.#dictionaries.expire(this.clock.now());
  }

  forget(): void {
    this.#dictionaries.clear();
  }

  async #appendDeltas(records: readonly Telemetry[]): Promise<void> {
    const deltas = records.map((record): { record: NewRecord; own?: Source } =>
      isLarge(record) ? this.#deltaOf(record) : { record },
    );
    try {
      const offsets = await this.log.append(
        Topic.telemetry,
        deltas.map(({ record }) => record),
      );
      for (const [index, { own }] of deltas.entries()) if (own) own.address = offsets[index] as number;
    } catch (error) {
      for (const { key } of records) this.#dictionaries.delete(key);
      if (!(error instanceof AaaError && error.code === SOURCE_GONE)) throw error;
      await this.log.append(Topic.telemetry, records.map(joined));
    }
  }

  #deltaOf(record: Telemetry): { record: NewRecord; own?: Source } {
    const { key, value, prefix } = record;
    const body = prefix ? asBuffer(value) : openTelemetry(value).body;
    const delta = this.#dictionaries.add(key, body, this.clock.now());
    this.#restIfEnded(record);
    const own = delta?.own;
    if (!delta || own?.bytes.length === body.length) return { record: joined(record), own };
    return {
      record: { key, value: encodeDelta(deltaPrefix(prefix ?? value), delta), needs: oldestSourceOf(delta) },
      own,
    };
  }

  #restIfEnded({ key, value, prefix }: Telemetry): void {
    if (!isInner(prefix ?? value)) this.#dictionaries.rest(key);
  }
}

function joined({ key, value, prefix }: Telemetry): NewRecord {
  return { key, value: prefix ? Buffer.concat([prefix, value]) : value };
}

function isLarge({ value }: NewRecord): boolean {
  return value.length >= WORTH_A_DICTIONARY;
}
