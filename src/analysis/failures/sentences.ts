// How findings are worded, in the terminal and on the page alike.
import { percent } from '../../core/figures.js';
import type { Behaviour, Change, Failures } from './shapes.js';

export const CHANGES: Record<Change, string> = {
  grew: 'grew',
  shrank: 'shrank',
  unclear: 'no clear change',
  not_comparable: 'not scored alike on both sides',
};

export function rateText(rate: number | null | undefined): string {
  return rate === null || rate === undefined ? '–' : percent(rate);
}

/** Follows "goes with". */
export function behaviourText({ behaviour, rateWith, rateWithout }: Behaviour): string {
  return `runs that ${behaviour}: ${percent(rateWith)} of them, against ${percent(rateWithout)} of the others`;
}

export function sharesText({ shares }: Behaviour, between: Failures['between']): string {
  if (!shares || !between) return '';
  return `Such runs are ${percent(shares.a)} of ${between.a.value} and ${percent(shares.b)} of ${between.b.value}.`;
}
