// Is a score's recent mean past a mark?
import type { AlertRule } from '../../config/alerts.js';
import { grouped } from '../../core/grouped.js';
import { facetOf } from '../../core/run.js';
import { DEFAULT_IDLE_MS } from '../../core/session.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../core/time.js';
import {
  meanIn,
  totalOf,
  varianceIn,
  type WeightedSums,
  weightedMeanInterval,
  weightedSumsOf,
} from '../../statistics/intervals.js';
import { eachFacts, type Store } from '../../store/store.js';
import { type Evaluators, type Finding, isWatched, scopeOf } from './findings.js';

/** The store's sums are by the minute, which is too coarse for a window below this. */
const SUMMED_FROM_MS = 10 * MINUTE_MS;
/** With so many verdicts the mean is taken at its word. With fewer, its whole interval must be past the mark. */
const ENOUGH = 20;
/** Fewer never wake anyone. */
const FEWEST = 3;

type Row = WeightedSums & { group: string; label: string; count: number };

async function rowsSince(store: Store, rule: AlertRule, from: number, now: number): Promise<Row[]> {
  // A sender's clock may be ahead of ours.
  const range = { ...scopeOf(rule), from, to: now + HOUR_MS };
  if (now - from >= SUMMED_FROM_MS) {
    const { verdicts } = await store.aggregate({ ...range, stepMs: DAY_MS, by: rule.by, name: rule.score });
    return verdicts.filter((row) => isWatched(rule, row) && row.status === 'scored' && row.w > 0);
  }
  const rows: Row[] = [];
  for await (const runs of eachFacts(store, { ...range, scores: [[{ name: rule.score }]] })) {
    for (const run of runs) {
      const label = (rule.by && facetOf(run, rule.by)) ?? '';
      for (const verdict of run.verdicts) {
        const { group, value: v, chance, picked } = verdict;
        if (!isWatched(rule, verdict) || v === null || picked) continue;
        const [w, ww] = [1 / chance, 1 / chance ** 2];
        rows.push({ group, label, count: 1, w, wv: w * v, ww, wwv: ww * v, wwvv: ww * v * v });
      }
    }
  }
  return rows;
}

/** A session is scored only once it has been idle, so its window starts that much earlier. */
export async function findPastMark(
  store: Store,
  rule: AlertRule,
  now: number,
  evaluators: Evaluators,
): Promise<Finding[]> {
  const ofSessions = evaluators.filter(({ group, scope }) => scope === 'session' && (rule.group ?? group) === group);
  const delays = new Map(ofSessions.map(({ group, idle = DEFAULT_IDLE_MS }) => [group, idle]));
  const findings: Finding[] = [];
  for (const delay of new Set([0, ...delays.values()])) {
    const from = now - (rule.window ?? HOUR_MS) - delay;
    const rows = (await rowsSince(store, rule, from, now)).filter(({ group }) => (delays.get(group) ?? 0) === delay);
    findings.push(...findingsIn(rows, rule, from));
  }
  return findings;
}

function findingsIn(all: readonly Row[], rule: AlertRule, from: number): Finding[] {
  const { below, above } = rule;
  /** Above 0 past the mark. The rounding of sums must not put a mean that equals the mark past it. */
  const excess = (value: number): number => (below === undefined ? value - (above ?? 1) : below - value) - 1e-9;
  const subjects = grouped(all, ({ group, label }) => `${group}\n${label}`);
  return Array.from(subjects.values(), (rows): Finding => {
    const { group, label } = rows[0] as Row;
    const sums = weightedSumsOf(rows);
    const [mean, interval, scored] = [meanIn(sums), weightedMeanInterval(sums), totalOf(rows, 'count')];
    const isSure = scored >= ENOUGH || (scored >= FEWEST && interval.every((end) => excess(end) > 0));
    const error = Math.sqrt(varianceIn(sums));
    const state = excess(mean) > 0 ? (isSure ? 'bad' : 'unknown') : excess(mean) + error > 0 ? 'near' : 'good';
    const values = rule.by === undefined ? {} : { value: label };
    return { group, values, state, figures: { type: 'mark', mean, interval, scored, from } };
  });
}
