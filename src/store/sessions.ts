// A session has no row of its own in any store: it is the runs that have its key.
import { grouped } from '../core/grouped.js';
import type { Run } from '../core/run.js';
import { MOST_TURNS, turnsAmong } from '../core/session.js';
import { ownersOf, type RunState } from './rows.js';
import type { StoredSession } from './store.js';
import { inOrderOfScoring, type VerdictRow } from './verdicts.js';

/** `latest` are a session's runs from the newest back, up to one more than `MOST_TURNS`. */
function byTrace<State extends RunState>(latest: readonly State[]): State[][] {
  return [...grouped(latest.slice(0, MOST_TURNS).reverse(), ({ id }) => id.slice(0, 32)).values()];
}

/** The runs that `sessionFrom` may read. */
export function runsToRead<State extends RunState>(latest: readonly State[]): State[] {
  const traces = byTrace(latest);
  const alone = traces.flatMap((own) => (own.length > 1 ? [] : own));
  return [...traces.flatMap((own) => (own.length > 1 ? own : [])), ...alone.slice(0, 1), ...alone.slice(1).slice(-1)];
}

export function sessionFrom<State extends RunState>(
  key: string,
  latest: readonly State[],
  read: (state: State) => Run,
  scores: Record<'verdicts' | 'history', VerdictRow[]>,
): StoredSession | undefined {
  // Only a run that shares its trace can be another's sub-agent, so the rest need not be read.
  const ofTurns = new Set(
    byTrace(latest).flatMap((own) => (own.length > 1 ? turnsAmong(own.map(read)) : own).map(({ id }) => id)),
  );
  const turns = latest.filter(({ id }) => ofTurns.has(id));
  const [first, last] = [turns.at(-1), turns[0]];
  if (!first || !last) return undefined;
  const [verdicts = [], history = []] = [scores.verdicts, scores.history].map((own) =>
    inOrderOfScoring(own).sort((a, b) => a.scoredAt - b.scoredAt),
  );
  return {
    ...{ key, turns: turns.length, isCut: latest.length > MOST_TURNS, first: read(first), last: read(last) },
    ...{ owners: ownersOf(turns.find(({ erased }) => !erased) ?? last), verdicts, history },
  };
}
