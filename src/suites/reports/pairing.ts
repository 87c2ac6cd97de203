// Which saved report a suite, or one of its variants, is held against.
import { AaaError } from '../../core/errors.js';
import { someOf } from '../../core/wording.js';
import { type ReportParts, titleOf } from './results.js';

type Named = Pick<ReportParts, 'name' | 'target'>;

export function isOneSuite(reports: readonly Named[]): boolean {
  return reports.every(({ name }) => name === reports[0]?.name);
}

/**
 * A variant never stands for another. A report from before the suite had variants stands for each of them, and
 * a lone variant for the suite that has none. With `mayBeRenamed`, the only suite of a file counts under any name.
 */
export function counterpartOf<Saved extends Named>(
  { name, target }: Partial<Named>,
  saved: readonly Saved[],
  mayBeRenamed: boolean,
): Saved | undefined {
  const ofSuite = mayBeRenamed && isOneSuite(saved) ? saved : saved.filter((each) => each.name === name);
  const [only] = ofSuite.length === 1 ? ofSuite : [];
  const isPlain = target === undefined || only?.target === undefined;
  return ofSuite.find((each) => each.target === target) ?? (isPlain ? only : undefined);
}

export function notSaved({ name, target }: Partial<Named>, saved: readonly Named[], source: string): AaaError {
  const held = someOf(saved.map((each) => `"${titleOf(each)}"`));
  const advice =
    name === undefined ? 'Name the one to read.' : `Save it again with "${titleOf({ name, target })}" in it.`;
  return new AaaError('suite_not_saved', { message: `${source} holds ${held}. ${advice}` });
}

/** `counterpartOf`, where there must be one. */
export function savedFor<Saved extends Named>(
  wanted: Partial<Named>,
  saved: readonly Saved[],
  source: string,
  mayBeRenamed: boolean,
): Saved {
  const found = counterpartOf(wanted, saved, mayBeRenamed);
  if (found) return found;
  throw notSaved(wanted, saved, source);
}
