import { MINUTE_MS } from '../../src/core/time.js';
import { START, verdict } from '../support/stored.js';

export const DAY = 1440 * MINUTE_MS;
export const ALL_TIME = { from: 0, to: START + 1000 * DAY };

export const skip = (name, code) => ({ ...verdict(name, null), status: 'skipped', code });
export const absent = (name) => ({ ...verdict(name, 1), byAbsence: true });
export const noticeOf = ({ id, traceId, spanId }, more = {}) => ({
  ...{ id, traceId, spanId, sessionId: null, userId: null, tenant: null, arrivedAt: START + DAY },
  ...more,
});
export const marks = (verdicts) => verdicts.map(({ name, value, code }) => `${name} ${code ?? value}`).sort();
const sum = (rows, column) => rows.reduce((total, row) => total + row[column], 0);

export function orders(items) {
  if (items.length === 0) return [[]];
  return items.flatMap((item, at) => orders(items.toSpliced(at, 1)).map((rest) => [item, ...rest]));
}

export async function totals(store, query = {}) {
  const { runs, verdicts } = await store.aggregate({ ...ALL_TIME, stepMs: DAY, ...query });
  return { runs: sum(runs, 'runs'), verdicts: sum(verdicts, 'count'), passes: sum(verdicts, 'passes') };
}
