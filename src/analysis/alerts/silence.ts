// Has a score stopped coming?
import type { AlertRule } from '../../config/alerts.js';
import { grouped } from '../../core/grouped.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../core/time.js';
import { totalOf } from '../../statistics/intervals.js';
import type { StepOfVerdicts, Store } from '../../store/store.js';
import { type Finding, isWatched, scopeOf } from './findings.js';

/** Senders name the groups of scores from outside, so there may be many. */
const MOST_GROUPS = 20;
/** A group that has been silent for this much longer, while another gives the score, was renamed or removed. */
const FORGOTTEN_MS = 2 * DAY_MS;

/** Skips and errors are no sign of life. */
async function scoredIn(
  store: Store,
  rule: AlertRule,
  from: number,
  to: number,
  stepMs: number,
): Promise<StepOfVerdicts[]> {
  const { verdicts } = await store.aggregate({ ...scopeOf(rule), from, to, stepMs, name: rule.score });
  return verdicts.filter((row) => isWatched(rule, row) && row.status === 'scored' && row.count > 0);
}

const lastStepOf = (rows: readonly StepOfVerdicts[], otherwise = 0): number =>
  rows.reduce((last, { step }) => Math.max(last, step), otherwise);

/** When the newest of the runs that started on this day were scored, which may be long after they ran. */
async function lastTime(store: Store, rule: AlertRule, day: number, end: number): Promise<number> {
  const hour = lastStepOf(await scoredIn(store, rule, day, Math.min(day + DAY_MS, end), HOUR_MS), day);
  const minute = lastStepOf(await scoredIn(store, rule, hour, Math.min(hour + HOUR_MS, end), MINUTE_MS), hour);
  const scores = [[{ group: rule.group, name: rule.score }]];
  const { runs } = await store.facts({ ...scopeOf(rule), from: hour, to: minute + MINUTE_MS, scores });
  const own = runs.flatMap((run) => run.verdicts).filter((each) => isWatched(rule, each) && each.status === 'scored');
  return own.reduce((last, { scoredAt }) => Math.max(last, scoredAt), minute);
}

/** Each group is watched by itself. A score that no group has ever given is silent from `watchedSince`. */
export async function findSilence(
  store: Store,
  rule: AlertRule,
  now: number,
  watchedSince: number,
): Promise<Finding[]> {
  const { silentFor = 0 } = rule;
  // A sender's clock may be ahead of ours.
  const [since, end] = [now - silentFor, now + HOUR_MS];
  const scored = await scoredIn(store, rule, 0, end, DAY_MS);
  const newest = lastStepOf(scored);
  const groups = [...grouped(scored, ({ group }) => group)]
    .filter(([, rows]) => newest - lastStepOf(rows) <= silentFor + FORGOTTEN_MS)
    .sort(([, a], [, b]) => totalOf(b, 'count') - totalOf(a, 'count'))
    .slice(0, MOST_GROUPS);
  const recent = await store.aggregate({ ...scopeOf(rule), from: since, to: end, stepMs: DAY_MS });
  const runs = totalOf(recent.runs, 'runs');

  const findingOf = (group: string | undefined, lastScoredAt: number | null, isSilent: boolean): Finding => {
    const watched = { ...rule, group: group ?? rule.group };
    const others = recent.verdicts.filter((row) => isWatched(watched, row) && row.status !== 'scored');
    const unscored = Array.from(
      grouped(others, ({ code }) => code),
      ([code, rows]) => ({ code, count: totalOf(rows, 'count') }),
    )
      .sort((a, b) => b.count - a.count)
      .slice(0, 3);
    return {
      group,
      values: {},
      state: isSilent ? 'bad' : 'good',
      figures: { type: 'silent', lastScoredAt, runs, unscored },
    };
  };
  const findings: Finding[] = [];
  let latest: number | null = null;
  for (const [group, rows] of groups) {
    const last = await lastTime(store, { ...rule, group }, lastStepOf(rows), end);
    findings.push(findingOf(group, last, last <= since));
    latest = Math.max(latest ?? 0, last);
  }
  return [findingOf(undefined, latest, latest === null && watchedSince <= since), ...findings];
}
