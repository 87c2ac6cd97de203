// Finds the verdicts that had no chance in any draw: those of other times, and those that came after it.
import { grouped } from '../../core/grouped.js';
import { ceilTo, DAY_MS, floorTo, type Range } from '../../core/time.js';
import { totalOf } from '../../statistics/intervals.js';
import type { Scope, Store } from '../../store/store.js';
import { type Draw, periodAt, type Review } from './draws.js';
import { type ScoreId, sumsOf, withWhole } from './score.js';

export type SplitScope = Scope & Range & { by?: string };

export interface Uncovered {
  /** The value of `by`, or null for the whole scope. */
  label: string | null;
  /** How many runs they stand for. */
  weight: number;
  /** The judge's mean on them, if that is known. */
  judged?: number;
}

const ROUNDING = 1e-6;

export async function uncoveredIn(
  store: Store,
  score: ScoreId,
  scope: SplitScope,
  { draws }: Review,
): Promise<Uncovered[]> {
  const found: Uncovered[] = [];
  let gaps: Range[] = [{ from: scope.from, to: scope.to }];
  const isSome = ({ from, to }: Range): boolean => from < to;
  // The newest draw of a time has seen the most of it.
  for (const [draw, reached] of [...draws].reverse()) {
    if (reached === 0) continue;
    const shared = gaps.map(({ from, to }) => ({ from: Math.max(from, draw.from), to: Math.min(to, draw.to) }));
    for (const range of shared.filter(isSome)) found.push(...(await lateIn(store, draw, { ...scope, ...range })));
    gaps = gaps
      .flatMap(({ from, to }) => [
        { from, to: Math.min(to, draw.from) },
        { from: Math.max(from, draw.to), to },
      ])
      .filter(isSome);
  }
  for (const gap of gaps) {
    const rows = await sumsOf(store, score, { ...scope, ...gap, stepMs: DAY_MS });
    for (const [label, own] of withWhole(rows)) {
      found.push({ label, weight: totalOf(own, 'w'), judged: totalOf(own, 'wv') / totalOf(own, 'w') });
    }
  }
  return found;
}

/** Sums show only that a period has grown, so all of its growth is taken to lie within the scope. */
async function lateIn(store: Store, draw: Draw, scope: SplitScope): Promise<Uncovered[]> {
  const { stepMs } = draw;
  const [from, to] = [Math.max(draw.from, floorTo(scope.from, stepMs)), Math.min(draw.to, ceilTo(scope.to, stepMs))];
  const late: Uncovered[] = [];
  for (const [step, rows] of grouped(await sumsOf(store, draw, { from, to, stepMs }), (row) => row.step)) {
    const [count, weight] = [totalOf(rows, 'count'), totalOf(rows, 'w')];
    const then = periodAt(draw, Math.max(step, from));
    // A wider sample adds verdicts and no weight.
    const growth = Math.max(weight - (then?.weight ?? 0), weight * (1 - (then?.count ?? 0) / count));
    if (growth < ROUNDING) continue;
    const within = { ...scope, from: Math.max(scope.from, step), to: Math.min(scope.to, step + stepMs), stepMs };
    for (const [label, own] of withWhole(await sumsOf(store, draw, within))) {
      late.push({ label, weight: Math.min(growth, totalOf(own, 'w')) });
    }
  }
  return late;
}
