// Answers the read API from a store. It runs on a thread of its own.

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { z } from 'zod';
import { correctedIn } from '../../analysis/review/corrected.js';
import type { Config } from '../../config/schema.js';
import { MiB } from '../../core/bytes.js';
import type { Clock } from '../../core/clock.js';
import { AaaError } from '../../core/errors.js';
import { grouped } from '../../core/grouped.js';
import type { Run } from '../../core/run.js';
import { MOST_TURNS, turnsAmong } from '../../core/session.js';
import { totalOf } from '../../statistics/intervals.js';
import { runQueryOf } from '../../store/run-filter.js';
import { eachRun, findRun, type RunQuery, type Store, type StoredRun } from '../../store/store.js';
import {
  cursorText,
  datasetParameters,
  overviewParameters,
  parsed,
  rangeParameters,
  runsParameters,
  searchParameters,
} from './parameters.js';
import { rowOf, sessionRowOf, turnOf } from './rows.js';
import type {
  DatasetFile,
  Facets,
  Overview,
  RunCount,
  RunDetail,
  RunPage,
  RunRow,
  SessionDetail,
  SessionPage,
  SessionRow,
} from './shapes.js';
import { inOrder, trendsOf } from './trends.js';
import { checkSplit, periodIn } from './view.js';

/** How long one search may keep the thread from the next request. */
const TURN_MS = 150;
const MOST_CHOICES = 200;
const MOST_SESSION_BYTES = 16 * MiB;
const ID_START = /^([\da-f]{8,32}|[\da-f]{32}-[\da-f]{0,16})$/;

/** Each method takes a URL's query. */
export class Queries {
  constructor(
    readonly store: Store,
    readonly config: Config,
    readonly clock: Clock,
  ) {}

  async facets(query: string): Promise<Facets> {
    const { from, to } = await periodIn(this, parsed(rangeParameters, query));
    const { scores, dimensions, agent, service, version, model } = await this.store.facets({ from, to });
    const choices = (values: string[]): string[] => values.slice(0, MOST_CHOICES).sort(inOrder);
    return {
      ...{ agent: choices(agent), service: choices(service), version: choices(version), model: choices(model) },
      dimensions: Object.fromEntries(Object.entries(dimensions).map(([name, values]) => [name, choices(values)])),
      metric: choices([...new Set(scores.map(({ name }) => name))]),
      scores: scores.slice(0, MOST_CHOICES).map((score) => ({ ...score, categories: choices(score.categories) })),
      stored: await this.store.extent(),
    };
  }

  async overview(query: string): Promise<Overview> {
    const { by, ...given } = parsed(overviewParameters, query);
    if (by !== undefined) await checkSplit(this, by);
    const { steps, from, to } = await periodIn(this, given);
    const scope = { ...runQueryOf(given), from, to, by };
    const { runs, verdicts } = await this.store.aggregate({ ...scope, stepMs: steps.stepMs });
    const traffic = { runs: Array<number>(steps.count).fill(0), unsuccessful: Array<number>(steps.count).fill(0) };
    for (const [step, rows] of grouped(runs, (row) => (row.step - steps.from) / steps.stepMs)) {
      traffic.runs[step] = totalOf(rows, 'runs');
      traffic.unsuccessful[step] = totalOf(rows, 'unsuccessful');
    }
    const { trends, moreTrends } = trendsOf(verdicts, steps);
    const known = { scope, sums: verdicts, draws: await this.store.draws(), now: this.clock.now() };
    for (const trend of trends) {
      const figures = await correctedIn(this.store, trend, known);
      if (trend.total) Object.assign(trend.total, figures.get(null));
      for (const { label, total } of trend.series) Object.assign(total, figures.get(label ?? ''));
    }
    return { steps, traffic, trends, moreTrends, judgeCost: Math.max(0, totalOf(verdicts, 'cost')) };
  }

  async runs(query: string): Promise<RunPage> {
    const { before, limit, ...given } = parsed(runsParameters, query);
    const search = await this.#searchOf(given);
    const deadline = this.clock.now() + TURN_MS;
    const runs: RunRow[] = [];
    for (let after = before; ; ) {
      // One more is looked for, so that the last page does not promise another.
      const page = await this.store.find({ ...search, after, limit: limit + 1 - runs.length });
      runs.push(...page.runs.map(rowOf));
      if (runs.length > limit) return { runs: runs.slice(0, limit), next: cursorText(runs[limit - 1] as RunRow) };
      if (!page.next || this.clock.now() > deadline) return { runs, next: page.next && cursorText(page.next) };
      after = page.next;
    }
  }

  async sessions(query: string): Promise<SessionPage> {
    const { before, limit, ...given } = parsed(runsParameters, query);
    const search = await this.#searchOf(given);
    const deadline = this.clock.now() + TURN_MS;
    const sessions: SessionRow[] = [];
    let end: string | null = null;
    for (let after = before; ; ) {
      // Once the page is full one more is looked for, so that the last page does not promise another.
      const page = await this.store.sessions({ ...search, after, limit: Math.max(1, limit - sessions.length) });
      if (sessions.length === limit && page.sessions.length > 0) return { sessions, next: end };
      sessions.push(...page.sessions.map(sessionRowOf));
      end = page.next && cursorText(page.next);
      if (!page.next || this.clock.now() > deadline) return { sessions, next: end };
      after = page.next;
    }
  }

  async session(_query: string, key: string): Promise<SessionDetail> {
    const session = await this.store.session(key);
    if (!session) {
      throw new AaaError('not_found', { message: 'No such session is stored. Retention may have removed it.' });
    }
    const found: StoredRun[] = [];
    let [isCut, bytes] = [session.isCut, 0];
    for await (const each of eachRun(this.store, { sessionKey: key, history: true })) {
      if (each.run.withdrawn) continue;
      if (found.length === MOST_TURNS || bytes > MOST_SESSION_BYTES) {
        isCut = true;
        break;
      }
      bytes += JSON.stringify(each.run).length;
      found.unshift(each);
    }
    const turns = new Set(turnsAmong(found.map(({ run }) => run)));
    const runs = found.filter(({ run }) => turns.has(run)).map(turnOf);
    return { key, ...session.owners, isCut, runs, scores: session.verdicts, history: session.history };
  }

  async count(query: string): Promise<RunCount> {
    const search = await this.#searchOf(parsed(searchParameters, query));
    const deadline = this.clock.now() + TURN_MS;
    let runs = 0;
    for (let after: RunQuery['after']; ; ) {
      const { count, next } = await this.store.count({ ...search, after });
      runs += count;
      if (!next || this.clock.now() > deadline) return { runs, isPartial: next !== null };
      after = next;
    }
  }

  async run(_query: string, id: string): Promise<RunDetail> {
    const found = await findRun(this.store, id);
    if (found) return found;
    throw new AaaError('not_found', { message: 'No such run is stored. Retention may have removed it.' });
  }

  /** The first number of `abandoned` turns 1 when nobody waits for the answer any more. */
  async dataset(query: string, abandoned: Int32Array): Promise<DatasetFile> {
    const { limit, format, expected, ...given } = parsed(datasetParameters, query);
    const [{ datasetFromTraces }, { describeSkipped }, { datasetRedactorOf }] = await Promise.all([
      import('../../datasets/dataset.js'),
      import('../../datasets/from-traces/skips.js'),
      import('../../scoring/configured.js'),
    ]);
    const { store } = this;
    const search = await this.#searchOf(given);
    const verdictsOf = new WeakMap<Run, StoredRun['verdicts']>();
    async function* matches(): AsyncGenerator<Run> {
      for (let after: RunQuery['after']; Atomics.load(abandoned, 0) === 0; await nextTurn()) {
        const { runs: page, next } = await store.find({ ...search, after });
        for (const { run, verdicts } of page) {
          verdictsOf.set(run, verdicts);
          yield run;
        }
        if (!next) return;
        after = next;
      }
    }
    const runs = matches();
    // Without `return`, so that it can be asked for one more afterwards.
    const unclosed = { [Symbol.asyncIterator]: () => ({ next: () => runs.next() }) };
    const dataset = await datasetFromTraces(unclosed, {
      newestFirst: true,
      outcomes: null,
      limit,
      expected,
      scrub: await datasetRedactorOf(this.config),
      verdictsOf: (run) => verdictsOf.get(run) ?? [],
    });
    return {
      name: `runs.${format}`,
      text: await dataset.toText(format),
      cases: dataset.length,
      hasMore: !(await runs.next()).done,
      skipped: describeSkipped(dataset.skipped).trim(),
    };
  }

  /** Whoever types the start of a stored run's id wants that run, whenever it was. */
  async #searchOf(given: z.output<typeof searchParameters>): Promise<RunQuery> {
    const { from, to } = await periodIn(this, given);
    const search = { ...runQueryOf(given), from, to };
    const id = given.text?.trim().toLowerCase() ?? '';
    const isId = ID_START.test(id) && !(await eachRun(this.store, { id, limit: 1 }).next()).done;
    return isId ? { ...search, id, text: undefined, from: undefined, to: undefined } : search;
  }
}
