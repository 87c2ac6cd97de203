// Turns one kind of failure into a regression dataset.
import { AaaError } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import { datasetFromTraces } from '../../datasets/dataset.js';
import type { FromTracesOptions } from '../../datasets/from-traces/options.js';
import { sumOf } from '../../statistics/intervals.js';
import { eachRun, type Store, type StoredRun } from '../../store/store.js';
import { idOf } from './alike.js';
import { type FailuresOptions, type FailuresQuery, sortFailures } from './find.js';

const PAGE = 100;

/** `id` is that of a pattern, so it still finds its kind after more runs have changed which pattern is typical. */
export async function datasetOfKind(
  store: Store,
  { id, ...query }: FailuresQuery & { id: string },
  options: FailuresOptions,
  settings: Pick<FromTracesOptions, 'limit' | 'expected'>,
): Promise<{ dataset: Awaited<ReturnType<typeof datasetFromTraces>>; hasMore: boolean }> {
  const { kinds } = await sortFailures(store, query, options);
  const { leads } = kinds.find(({ patterns }) => patterns.some((pattern) => idOf(pattern) === id)) ?? {};
  if (!leads) {
    const message = `None of these runs is of the kind "${id}". Give the range and filters with which it was listed.`;
    throw new AaaError('not_found', { message });
  }
  const sessions = leads[0]?.symptom.verdict?.subject === 'session';
  const verdicts = new Map<string, StoredRun['verdicts']>();
  const most = settings.limit ?? PAGE;
  // Whole sessions are sorted before any becomes a case, so only as many are read as may be needed.
  const wanted = (sessions ? leads.slice(0, 2 * most) : leads).map(({ run }) => run);
  async function* runs(): AsyncGenerator<Run> {
    for (let from = 0; from < wanted.length; from += PAGE) {
      const page = wanted.slice(from, from + PAGE);
      for (const part of sessions
        ? page.map(({ sessionKey }) => ({ sessionKey: sessionKey ?? '' }))
        : [{ at: page.map(({ id, startedAt }) => ({ id, startedAt })) }]) {
        for await (const found of eachRun(store, part)) {
          verdicts.set(found.run.id, found.verdicts);
          yield found.run;
        }
      }
    }
  }
  const dataset = await datasetFromTraces(runs(), {
    ...{ ...settings, sessions, newestFirst: true, outcomes: null, scrub: options.redactor },
    verdictsOf: (run, turns = [run]) => turns.flatMap((turn) => verdicts.get(turn.id) ?? []),
  });
  const skipped = sumOf(Object.values(dataset.skipped));
  return { dataset, hasMore: dataset.length + skipped < leads.length };
}
