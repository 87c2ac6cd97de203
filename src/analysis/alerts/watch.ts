// Turns what each look finds into notices: one when an alert starts, and one when it ends.
import { hash } from 'node:crypto';
import type { AlertRule } from '../../config/alerts.js';
import { canonicalJson } from '../../core/canonical-json.js';
import { HOUR_MS } from '../../core/time.js';
import type { Store } from '../../store/store.js';
import type { Evaluators, Figures, Finding, Subject } from './findings.js';
import { findPastMark } from './mark.js';
import { findWorse } from './newest.js';
import { findSilence } from './silence.js';

/** Its values are digests, so that nothing of a trace is kept where an erasure would not reach it. */
interface Episode extends Subject {
  /** Shared by the notices of its start and its end. */
  alertId: string;
  since: number;
}

export interface Notice extends Episode {
  state: 'firing' | 'resolved';
  at: number;
  /** Absent if it ended because its subject is gone. */
  figures?: Figures;
}

/** All that must outlast a restart, for one rule. */
export interface Watch {
  since: number;
  firing: Record<string, Episode & { nearSince?: number }>;
  /** Recorded and not yet delivered, the oldest first. */
  unsent: Notice[];
}

/** Of one rule. More values than this that fail at once are one event, not many. */
const MOST_FIRING = 20;

export function digestOf(value: unknown): string {
  return hash('sha256', canonicalJson(value)).slice(0, 32);
}

/** A rule whose condition or webhook is changed starts afresh. */
export function keyOf({ every: _, headers: __, ...rule }: AlertRule): string {
  return digestOf(rule);
}

export function look(
  { store, evaluators }: { store: Store; evaluators: Evaluators },
  rule: AlertRule,
  watch: Watch,
  now: number,
): Promise<Finding[]> {
  if (rule.silentFor !== undefined) return findSilence(store, rule, now, watch.since);
  return (rule.below ?? rule.above) === undefined
    ? findWorse(store, rule, now)
    : findPastMark(store, rule, now, evaluators);
}

/** Changes `watch` by what a look found, and gives the number of new notices. */
export function takeIn(findings: readonly Finding[], rule: AlertRule, watch: Watch, now: number): number {
  const { firing, unsent } = watch;
  const before = unsent.length;
  const end = (key: string, figures?: Figures): void => {
    const { nearSince: _, ...episode } = firing[key] as Watch['firing'][string];
    unsent.push({ ...episode, state: 'resolved', at: now, figures });
    delete firing[key];
  };
  const seen = new Set<string>();
  for (const { group, values: own, state, figures } of findings) {
    const values = Object.fromEntries(Object.entries(own).map(([name, value]) => [name, digestOf(value)]));
    const key = digestOf([group ?? '', values]);
    const episode = firing[key];
    seen.add(key);
    if (!episode) {
      if (state !== 'bad' || Object.keys(firing).length >= MOST_FIRING) continue;
      firing[key] = { group, values, alertId: digestOf([keyOf(rule), key, now]), since: now };
      unsent.push({ ...firing[key], state: 'firing', at: now, figures });
      continue;
    }
    episode.nearSince = state === 'near' ? (episode.nearSince ?? now) : undefined;
    // A mean that hovers at its mark must not page at every crossing.
    const hasHeld = now - (episode.nearSince ?? now) >= (rule.window ?? HOUR_MS) / 4;
    if (state === 'good' || hasHeld) end(key, figures);
  }
  // Under a mark without `by`, a score that has no recent verdicts has not recovered.
  if ((rule.by ?? rule.silentFor) !== undefined) for (const key of Object.keys(firing)) if (!seen.has(key)) end(key);
  return unsent.length - before;
}
