// How a comparison is worded, in the terminal and on the page alike.
import type { ComparedScore } from './shapes.js';

export function remarksOn({ subject, lowerIsBetter }: ComparedScore): string[] {
  return [subject !== 'run' && `per ${subject}`, lowerIsBetter && 'lower is better'].filter((each) => each !== false);
}

/** As in +12%. Null if either is unknown, or it began at 0. */
export function growthText(before: number | null, after: number | null): string | null {
  if (!before || after === null) return null;
  const change = Math.round((after / before - 1) * 100);
  return `${change < 0 ? '' : '+'}${change}%`;
}
