// A sorted query reads a block of every day in its range before it gives one row. So a search asks for the nearest day
// first, and then for ever more. The windows cover all time, so what is known of the days decides only how long it takes.
import { DAY_MS } from '../../core/time.js';
import type { Connection, Parameters } from './connection.js';
import type { Search } from './terms.js';

/** How long the list of days is used. */
const KEPT_MS = 5000;
/** Each window ends this many times as far away as the last. */
const GROWTH = 4;

/** The first and the last start in a partition. */
interface Day {
  first: number;
  last: number;
}

const known = new WeakMap<Connection, { readAt: number; days: Promise<Day[]> }>();

/** In order. The server answers from what it has noted of each part, and reads no row. */
function daysOf(connection: Connection): Promise<Day[]> {
  const kept = known.get(connection);
  if (kept && performance.now() - kept.readAt < KEPT_MS) return kept.days;
  const days = connection.rows<Day>(
    'SELECT min(started_at) AS first, max(started_at) AS last FROM run_states GROUP BY _partition_id ORDER BY first',
  );
  known.set(connection, { readAt: performance.now(), days });
  days.catch(() => known.delete(connection));
  return days;
}

/** Conditions of which each run meets exactly one, in the order of the search. */
export async function windowsOf(
  connection: Connection,
  { from = -Infinity, to = Infinity, after, order }: Search,
): Promise<((parameters: Parameters) => string)[]> {
  const isBack = order !== 'oldest';
  const cursor = after?.startedAt;
  const [low, high] = isBack ? [from, Math.min(to, cursor ?? to)] : [Math.max(from, cursor ?? from), to];
  if (high - low <= 2 * DAY_MS) return [() => '1'];
  const days = (await daysOf(connection)).filter(({ first, last }) => last >= low && first <= high);
  const cuts: number[] = [];
  for (let count = 1; count < days.length; count *= GROWTH) cuts.push((days.at(isBack ? -count : count) as Day).first);
  return [...cuts, undefined].map((far, at) => (parameters) => {
    const [start, end] = isBack ? [far, cuts[at - 1]] : [cuts[at - 1], far];
    return [
      start === undefined ? 1 : `started_at >= ${parameters.number(start)}`,
      end === undefined ? 1 : `started_at < ${parameters.number(end)}`,
    ].join(' AND ');
  });
}
