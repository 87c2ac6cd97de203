// Is the newest version, or value of another dimension, worse than the one before?
import type { AlertRule } from '../../config/alerts.js';
import { HOUR_MS } from '../../core/time.js';
import { edgeOf, narrowed, type RunScope } from '../../store/scopes.js';
import type { Store } from '../../store/store.js';
import { newestPair } from '../compare/choice.js';
import { compareSides } from '../compare/compare.js';
import type { Pair } from '../compare/shapes.js';
import { type Finding, isWatched, scopeOf } from './findings.js';

const MOST_SERVICES = 20;

interface Rollout extends Pair<string> {
  scope: RunScope;
  service?: string;
}

/** Each service numbers its own versions. Only where none has two are those of different services compared. */
async function rolloutsIn(store: Store, by: string, scope: RunScope): Promise<Rollout[]> {
  const services = by === 'version' ? (scope.service ?? (await store.facets()).service) : [];
  const rollouts: Rollout[] = [];
  for (const service of services.slice(0, MOST_SERVICES)) {
    const own = narrowed(scope, 'service', [service]);
    const pair = await newestPair(store, by, own);
    if (pair) rollouts.push({ ...pair, scope: own, service });
  }
  const pair = rollouts.length === 0 ? await newestPair(store, by, scope) : null;
  return pair ? [{ ...pair, scope }] : rollouts;
}

export async function findWorse(store: Store, rule: AlertRule, now: number): Promise<Finding[]> {
  const { by = 'version', margin, window = HOUR_MS } = rule;
  const findings: Finding[] = [];
  for (const { scope, ...values } of await rolloutsIn(store, by, scopeOf(rule))) {
    const { a, b } = values;
    const lastOf = async (value: string): Promise<number> =>
      (await edgeOf(store, narrowed(scope, by, [value]), 'newest'))?.startedAt ?? 0;
    // It has been rolled back.
    if ((await lastOf(a)) - (await lastOf(b)) > window) continue;
    const wanted = { scores: [rule.score], inGroups: rule.group === undefined ? undefined : [rule.group] };
    const { scores, period } = await compareSides(store, { by, a, b, scope, ...wanted, margin, now });
    for (const score of scores.filter((each) => isWatched(rule, each) && each.group !== '')) {
      const { group, verdict, difference, interval, lowerIsBetter } = score;
      const hasCaughtUp = difference !== null && (lowerIsBetter ? difference <= 0 : difference >= 0);
      const state = verdict === 'worse' ? 'bad' : verdict === 'no_worse' || hasCaughtUp ? 'good' : 'unknown';
      const figures = { type: 'worse', difference, interval, a: score.a, b: score.b, from: period?.from } as const;
      findings.push({ group, values, state, figures });
    }
  }
  return findings;
}
