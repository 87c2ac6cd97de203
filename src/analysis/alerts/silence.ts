// Has a score stopped coming?
import type { AlertRule } from '../../config/alerts.js';
import { grouped } from '../../core/grouped.js';
import { MINUTE_MS, type Store } from '../../store/store.js';
import { type Finding, HOUR_MS, isWatched, scopeOf } from './findings.js';

/** A run may be scored long after it started, as when it paused or its session stayed open. */
const LOOK_BACK_MS = 24 * HOUR_MS;

/** Skips and errors are no sign of life. A score that has never come is silent from `watchedSince`. */
export async function findSilence(
  store: Store,
  rule: AlertRule,
  now: number,
  watchedSince: number,
): Promise<Finding[]> {
  const since = now - (rule.silentFor ?? 0);
  const scope = { ...scopeOf(rule), to: now + HOUR_MS };
  const sums = await store.aggregate({ ...scope, from: since - LOOK_BACK_MS, stepMs: HOUR_MS });
  const scored = sums.verdicts.filter((row) => isWatched(rule, row) && row.status === 'scored' && row.count > 0);
  const lastScoredAt =
    scored.length === 0 ? null : await lastTime(store, rule, Math.max(...scored.map(({ step }) => step)));
  if (lastScoredAt === null && watchedSince > since) return [];

  const recent = await store.aggregate({ ...scope, from: since, stepMs: HOUR_MS });
  const others = recent.verdicts.filter((row) => isWatched(rule, row) && row.status !== 'scored');
  const unscored = Array.from(
    grouped(others, ({ code }) => code),
    ([code, rows]) => ({ code, count: rows.reduce((total, { count }) => total + count, 0) }),
  ).sort((a, b) => b.count - a.count);
  const runs = recent.runs.reduce((total, row) => total + row.runs, 0);
  const state = (lastScoredAt ?? watchedSince) <= since ? 'bad' : 'good';
  return [{ values: {}, state, figures: { type: 'silent', lastScoredAt, runs, unscored: unscored.slice(0, 3) } }];
}

/** When the newest of the runs that started in this hour were scored. */
async function lastTime(store: Store, rule: AlertRule, hour: number): Promise<number> {
  const scope = { ...scopeOf(rule), from: hour, to: hour + HOUR_MS };
  const { verdicts } = await store.aggregate({ ...scope, stepMs: MINUTE_MS });
  const steps = verdicts.flatMap((row) =>
    isWatched(rule, row) && row.status === 'scored' && row.count > 0 ? row.step : [],
  );
  const minute = Math.max(hour, ...steps);
  const { runs } = await store.facts({ ...scope, to: minute + MINUTE_MS, scores: [[{ name: rule.score }]] });
  const own = runs.flatMap((run) => run.verdicts).filter((each) => isWatched(rule, each) && each.status === 'scored');
  return own.reduce((last, { scoredAt }) => Math.max(last, scoredAt), minute);
}
