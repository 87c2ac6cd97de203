// Loads all the entries that the states of some runs depend on.
import { anchorOf } from '../../core/run.js';
import { subjectIdOf } from '../../core/session.js';
import { type Connection, inChunks } from './connection.js';
import { type Body, type Entry, isMark, NOWHERE, placeOf, subjectOf } from './entries.js';

/** Subjects to a request. */
const MOST_SUBJECTS = 10_000;

export class Known {
  /** The runs whose entries are all here, each with the places of those that are not kept by its id. */
  readonly runs = new Map<string, Set<number>>();
  /** The ids of the sessions whose entries are all here, with those of their last runs and the marks of their other runs. */
  readonly sessions = new Set<string>();
  /** The highest of any entry. */
  stamp = 0;
  #isLoaded = false;
  readonly #byId = new Map<string, Entry>();
  readonly #bySubject = new Map<string, Entry[]>();

  constructor(private readonly connection: Connection) {}

  of(subject: string): readonly Entry[] {
    return this.#bySubject.get(subject) ?? [];
  }

  /** Gives the one that stands for it, which is another if it was here already. */
  add(entry: Entry): Entry {
    const same = this.#byId.get(entry.id);
    if (same) return same;
    const subject = subjectOf(entry.body);
    this.#byId.set(entry.id, entry);
    if (!this.#bySubject.get(subject)?.push(entry)) this.#bySubject.set(subject, [entry]);
    return entry;
  }

  want(body: Body): void {
    const { kind, runId, header, scoredIn } = body;
    if (kind === 'session') this.sessions.add(subjectOf(body));
    if (scoredIn) this.sessions.add(subjectIdOf(scoredIn));
    this.wantRun(runId, placeOf(kind === 'session' && header ? { kind: 'anchor', header: anchorOf(header) } : body));
  }

  wantRun(id: string, place: number): void {
    if (!this.runs.get(id)?.add(place)) this.runs.set(id, new Set([place]));
  }

  /** Reads what is wanted, and whatever that leads to. Resolves to whether any of it was not here yet. */
  async load(): Promise<boolean> {
    const isAgain = this.#isLoaded;
    this.#isLoaded = true;
    /** By subject, the number of places that it was looked for at. */
    const asked = new Map<string, number>();
    const linked = new Set<string>();
    let hasNews = false;
    for (;;) {
      const toLink = this.#spread().filter((id) => !linked.has(id));
      for (const id of toLink) linked.add(id);
      await this.#followLinks(toLink);
      const due: [subject: string, places: Iterable<number>][] = [];
      const ask = (subject: string, places?: Set<number>): void => {
        if ((asked.get(subject) ?? -1) >= (places?.size ?? 0)) return;
        asked.set(subject, places?.size ?? 0);
        due.push([subject, places ?? []]);
      };
      for (const [id, places] of this.runs) ask(id, places);
      for (const id of this.sessions) {
        ask(id);
        for (const { body } of this.of(id)) for (const read of body.header?.session?.runs ?? []) ask(read);
      }
      if (due.length === 0) return hasNews;
      for (const some of inChunks(due, MOST_SUBJECTS)) if (await this.#fetch(some, isAgain)) hasNews = true;
    }
  }

  /** Wants what the entries at hand point to, and gives the runs that may have entries at places not known yet. */
  #spread(): string[] {
    const unplaced = new Set<string>();
    for (let sessions = -1; sessions < this.sessions.size; ) {
      sessions = this.sessions.size;
      for (const id of this.sessions) for (const { body } of this.of(id)) this.want(body);
      for (const [id, places] of this.runs) {
        if (places.has(NOWHERE)) unplaced.add(id);
        for (const { body } of this.of(id)) {
          if (body.scoredIn) this.want(body);
          if (placeOf(body) === NOWHERE) unplaced.add(id);
        }
      }
    }
    return [...unplaced];
  }

  async #followLinks(ids: readonly string[]): Promise<void> {
    for (const some of inChunks(ids, MOST_SUBJECTS)) {
      const links = await this.connection.rows<{ key: string; place: number; session_key: string }>(
        (parameters) => `SELECT DISTINCT key, place, session_key FROM links
          WHERE kind IN ('run', 'read') AND ${parameters.among('key', some)}`,
      );
      for (const { key, place, session_key: reader } of links) {
        if (!reader) this.wantRun(key, place);
        else if (this.of(key).some(isMark)) this.sessions.add(subjectIdOf(reader));
      }
    }
  }

  /** `isAgain` expects nothing new, and first asks only which entries there are. */
  async #fetch(subjects: readonly [string, Iterable<number>][], isAgain: boolean): Promise<boolean> {
    const [ids, places] = [[] as string[], new Set([NOWHERE])];
    for (const [subject, own] of subjects) {
      ids.push(subject);
      for (const place of own) places.add(place);
    }
    const select = (columns: string): Promise<string[][]> =>
      this.connection.lines(
        (parameters) => `SELECT ${columns} FROM entries
          WHERE ${parameters.among('place', places)} AND ${parameters.among('subject', ids)}`,
      );
    const isNew = ([id = '', stripped, stamp]: string[]): boolean => {
      const same = this.#byId.get(id);
      // Two writers may each have written the same form of it.
      return !same || (Number(stripped) - same.stripped || Number(stamp) - same.stamp) > 0;
    };
    if (isAgain && !(await select('id, stripped, stamp')).some(isNew)) return false;
    let hasNews = false;
    for (const line of await select('id, stripped, stamp, arrived_at, json')) {
      const [id = '', stripped, stamp, keptFrom, json = ''] = line;
      this.stamp = Math.max(this.stamp, Number(stamp));
      if (!isNew(line)) continue;
      const body = JSON.parse(json) as Body;
      const entry = {
        id,
        body,
        json,
        stripped: Number(stripped),
        stamp: Number(stamp),
        keptFrom: Number(keptFrom),
        isNew: false,
      };
      const same = this.add(entry);
      if (same !== entry) Object.assign(same, entry, { isNew: same.isNew });
      hasNews = true;
    }
    return hasNews;
  }
}
