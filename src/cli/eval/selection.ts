import type { Case } from '../../core/case.js';
import { AaaError } from '../../core/errors.js';
import { someOf } from '../../core/wording.js';
import type { LoadedSuite } from '../suite-files/load.js';
import { SuiteState } from '../suite-files/state.js';

export interface SelectionFlags {
  tag?: string[];
  case?: string[];
  failed?: boolean;
  repeats?: number;
  concurrency?: number;
  maxCost?: number;
  cache?: boolean;
}

export interface ChosenSuite extends LoadedSuite {
  state: SuiteState;
}

function refuse(message: string): never {
  throw new AaaError('no_cases', { message });
}

/** A misspelt name among several would otherwise leave its cases out unnoticed. */
function checkKnown(
  loaded: readonly LoadedSuite[],
  what: string,
  wanted: string[],
  of: (each: Case) => string[],
): void {
  const known = new Set(loaded.flatMap(({ suite }) => suite.dataset.cases.flatMap(of)));
  const unknown = wanted.find((name) => !known.has(name));
  if (unknown !== undefined) refuse(`No case has the ${what} "${unknown}". In use: ${someOf([...known]) || 'none'}.`);
}

function variantsOf({ file, suite }: LoadedSuite, flags: SelectionFlags): LoadedSuite[] {
  const changed = suite.with({
    repeats: flags.repeats ?? suite.repeats,
    concurrency: flags.concurrency ?? suite.concurrency,
    maxCost: flags.maxCost ?? suite.options.maxCost,
    judgeCache: flags.cache === false ? false : suite.options.judgeCache,
  });
  // The suite may come from an older copy of the package, in the project.
  return (changed.variants ?? [changed]).map((variant) => ({ file, suite: variant }));
}

/** The suites to run, one for each variant, cut down to the cases that the flags ask for. */
export function select(
  loaded: readonly LoadedSuite[],
  flags: SelectionFlags,
): { chosen: ChosenSuite[]; isFiltered: boolean } {
  const { case: id, failed } = flags;
  const tag = flags.tag?.flatMap((list) => list.split(',').map((each) => each.trim()));
  if (tag) checkKnown(loaded, 'tag', tag, (each) => each.tags);
  if (id) checkKnown(loaded, 'id', id, (each) => [each.id]);
  const isFiltered = !!(tag || id || failed);

  const variants = loaded.flatMap((each) => variantsOf(each, flags));
  const chosen = variants.flatMap(({ file, suite }): ChosenSuite[] => {
    if (suite.dataset.length === 0) refuse(`${file}: "${suite.name}" has no cases. Check its dataset.`);
    const state = new SuiteState({ file, suite }, isFiltered);
    let dataset = tag || id ? suite.dataset.where({ tag, id }) : suite.dataset;
    if (failed) dataset = dataset.where({ id: state.failed() });
    return dataset.length > 0 ? [{ file, suite: suite.with({ dataset }), state }] : [];
  });
  if (chosen.length > 0) return { chosen, isFiltered };
  return refuse(
    failed ? 'No such case failed in the last run. Run without --failed.' : 'No case has both the tag and the id.',
  );
}
