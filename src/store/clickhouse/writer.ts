// Writes additions. A writer stores its entries, then reads whether others have added any, and only then writes the
// states. So of any two that add to one run, at least one knows of both, and its state outranks the other's.
import { setTimeout as sleep } from 'node:timers/promises';
import { erasedRun } from '../../core/remains.js';
import { parseRun, stringifyRun } from '../../core/run-json.js';
import type { ScoresRecord } from '../../core/score-record.js';
import { floorTo, MINUTE_MS } from '../../core/time.js';
import type { Additions } from '../store.js';
import { freshPartOf } from '../verdicts.js';
import type { Connection } from './connection.js';
import { contentsOf } from './contents.js';
import {
  type Entry,
  entriesOfRun,
  entriesOfScores,
  entryOfNotice,
  recordIn,
  scoredAtOf,
  subjectOf,
} from './entries.js';
import { Known } from './known.js';
import { Labeller } from './labeller.js';
import { addOffsets } from './offsets.js';
import { addToOutbox } from './outbox.js';
import { Resolution } from './resolution.js';
import { insert } from './table.js';
import { CHANGES, CONTENTS, type ContentRow, ENTRIES, LINKS, SAMPLES, STATES } from './tables.js';

/** A write with this many records does not wait for more. */
const LARGE = 500;

interface Waiting {
  additions: Additions;
  resolve(skips: ScoresRecord[]): void;
  reject(error: unknown): void;
}

const sizeOf = ({ additions }: Waiting): number => (additions.runs?.length ?? 0) + (additions.scores?.length ?? 0);

export class Writer {
  readonly labeller: Labeller;
  #waiting: Waiting[] = [];
  #draining: Promise<void> | undefined;
  #restUntil = 0;

  constructor(
    private readonly connection: Connection,
    private readonly settings: { log: string; paceMs: number },
  ) {
    this.labeller = new Labeller(connection);
  }

  /** Each insert makes a part that the server must merge, so the calls that come during one write share the next. */
  add(additions: Additions): Promise<ScoresRecord[]> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ additions, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  /** Brings the states up to date with all that `known` wants, and with its new entries. */
  async settle(
    known: Known,
    { contents = new Map(), expiring }: { contents?: Map<string, Buffer>; expiring?: Set<string> } = {},
  ): Promise<{ resolution: Resolution; first: Resolution }> {
    const { connection } = this;
    await known.load();
    const first = new Resolution(known, expiring);
    let resolution = first;
    for (;;) {
      const entries = resolution.unwritten();
      const rows = await this.#contentsFor(resolution, entries, contents);
      await Promise.all([insert(connection, LINKS, resolution.linksFor(entries)), insert(connection, CONTENTS, rows)]);
      const stamp = Math.max(Date.now(), known.stamp + 1);
      for (const entry of entries) {
        entry.stamp = stamp;
        entry.isNew ||= entry.keptFrom === undefined;
        entry.keptFrom ??= resolution.runs.get(entry.body.runId)?.row.arrivedAt;
      }
      await insert(connection, ENTRIES, entries);
      if (entries.length === 0 || !(await known.load())) break;
      resolution = new Resolution(known, expiring);
    }
    const states = resolution.states();
    await this.labeller.label(states);
    const { all, samples } = resolution.rowsOf(states);
    await Promise.all([insert(connection, STATES, all), insert(connection, SAMPLES, samples)]);
    await insert(connection, CHANGES, [...new Set(all.map(({ row }) => floorTo(row.startedAt, MINUTE_MS)))]);
    return { resolution, first };
  }

  async #drain(): Promise<void> {
    // Calls that are made together are written together.
    await undefined;
    while (this.#waiting.length > 0) {
      const isSmall = (): boolean => this.#waiting.reduce((total, each) => total + sizeOf(each), 0) < LARGE;
      while (performance.now() < this.#restUntil && isSmall()) await sleep(20);
      this.#restUntil = isSmall() ? performance.now() + this.settings.paceMs : 0;
      const batch = this.#waiting.splice(0);
      try {
        const skips = await this.#write(batch.map(({ additions }) => additions));
        for (const [at, { resolve }] of batch.entries()) resolve(skips[at] ?? []);
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.#draining = undefined;
  }

  /** Gives the late skips of each. */
  async #write(batch: readonly Additions[]): Promise<ScoresRecord[][]> {
    const [known, contents] = [new Known(this.connection), new Map<string, Buffer>()];
    const take = (entries: [Entry, ...Entry[]]): Entry => {
      for (const { body } of entries) known.want(body);
      return entries.map((entry) => known.add(entry))[0] as Entry;
    };
    const given = batch.map(({ runs = [], notices = [], scores = [] }) => [
      ...runs.map((run) => {
        const entry = take(entriesOfRun(run));
        contents.set(entry.id, run.json);
        return entry;
      }),
      ...notices.map((notice) => take([entryOfNotice(notice)])),
      ...scores.map((record) => take(entriesOfScores(record))),
    ]);
    const { resolution, first } = await this.settle(known, { contents });

    const fresh = new Set(batch.some(({ toOutbox }) => toOutbox) ? given.flat().filter(({ isNew }) => isNew) : []);
    const parcels = given.flatMap((entries, at) =>
      batch[at]?.toOutbox ? entries.flatMap((entry) => (fresh.delete(entry) ? parcelsOf(entry, first) : [])) : [],
    );
    await addToOutbox(this.connection, parcels, resolution);
    await addOffsets(this.connection, this.settings.log, batch);
    return given.map((entries) => {
      const skips = entries.flatMap((entry) => resolution.lateSkipsFor(entry));
      return [...new Map(skips.map((skip) => [`${skip.verdicts[0]?.id} ${skip.scoredAt}`, skip])).values()];
    });
  }

  /** The content goes ahead of the entry that tells of it, whether that is new or has just been erased. */
  async #contentsFor(
    { runs }: Resolution,
    entries: readonly Entry[],
    given: Map<string, Buffer>,
  ): Promise<ContentRow[]> {
    const ids = new Set(entries.flatMap(({ body }) => (body.kind === 'run' ? body.runId : [])));
    const due = [...ids].flatMap((id) => {
      const { row, content, places } = runs.get(id) ?? {};
      const [at, json] = [content?.body.header?.startedAt as number, given.get(content?.id ?? '')];
      return row && places && (json || row.erased) ? { id, at, json, row, places } : [];
    });
    const stored = await contentsOf(
      this.connection,
      due.filter(({ json }) => !json),
    );
    return due.flatMap(({ id, at, json, row, places }) => {
      const run = row.erased ? (json ? parseRun(json) : stored.get(id)) : undefined;
      const own = run ? stringifyRun(erasedRun(run)) : (json ?? '');
      return places.map((startedAt) => ({ startedAt, state: row, json: startedAt === at ? own : '' }));
    });
  }
}

/** The verdicts of a new entry that have become current, and the skips that follow those in doubt. */
function parcelsOf(entry: Entry, resolution: Resolution): ScoresRecord[] {
  if (!entry.body.scores) return [];
  const own = resolution.verdictsOf(subjectOf(entry.body)).filter((held) => held.entry === entry);
  const isFresh = (at: number): boolean =>
    own.some((held) => held.at === at && held.isLatest) && !own.some((held) => held.at === at && held.isDoubted);
  return [...freshPartOf(recordIn(entry.body), scoredAtOf(entry.body), isFresh), ...resolution.lateSkipsFor(entry)];
}
