// What a look at the store says about one alert.
import type { AlertRule } from '../../config/alerts.js';
import type { EvaluatorConfig } from '../../config/schema.js';
import type { Interval } from '../../statistics/intervals.js';
import { narrowed, type RunScope } from '../../store/scopes.js';
import type { SideOfScore } from '../compare/shapes.js';

export type Evaluators = readonly Pick<EvaluatorConfig, 'group' | 'scope' | 'idle'>[];

/** What an alert is about. One rule can have several, each firing and ending by itself. */
export interface Subject {
  group?: string;
  /** Traces' own text: the service, and the value of `by` or the two that are compared. */
  values: Partial<Record<'service' | 'value' | 'a' | 'b', string>>;
}

export type Figures =
  | { type: 'mark'; mean: number; interval: Interval; scored: number; from: number }
  | {
      type: 'worse';
      difference: number | null;
      interval: Interval | null;
      a: SideOfScore;
      b: SideOfScore;
      from?: number;
    }
  | { type: 'silent'; lastScoredAt: number | null; runs: number; unscored: { code: string; count: number }[] };

export interface Finding extends Subject {
  /** `near` is no longer bad, but may be so again at the next look. `unknown` changes nothing. */
  state: 'bad' | 'near' | 'good' | 'unknown';
  figures?: Figures;
}

export function scopeOf({ where = {} }: AlertRule): RunScope {
  return Object.entries(where).reduce<RunScope>((scope, [key, values]) => narrowed(scope, key, values), {});
}

/** A reviewer's label has the name of the judge that it checks, and is watched only when asked for. */
export function isWatched({ score, group }: AlertRule, each: { name: string; group: string; source: string }): boolean {
  return each.name === score && (group === undefined ? each.source !== 'reviewer' : each.group === group);
}
