// GET /api/failures, and the dataset of one kind.
import { z } from 'zod';
import { categoriesYaml } from '../../analysis/failures/categories.js';
import {
  type FailuresOptions,
  type FailuresQuery,
  failuresQueryOf,
  findFailures,
  type Sorter,
} from '../../analysis/failures/find.js';
import type { FailuresAnswer } from '../../analysis/failures/shapes.js';
import type { Config } from '../../config/schema.js';
import { AaaError } from '../../core/errors.js';
import { datasetRedactorOf } from '../../scoring/configured.js';
import { runQueryOf } from '../../store/run-filter.js';
import { datasetParameters, parsed, rangeParameters, searchParameters } from './parameters.js';
import type { DatasetFile } from './shapes.js';
import { checkSplit, periodIn, type View, type ViewContext } from './view.js';

/** The page gives up after ten seconds. */
const PATIENCE_MS = 5000;

const value = z.string().max(2000).optional();
/** With no range it reads every run, as the command does. */
const sides = {
  range: rangeParameters.shape.range.unwrap().default('all'),
  by: z.string().max(100).optional(),
  a: value,
  b: value,
};
const scopeParameters = searchParameters.extend(sides);
const failuresParameters = scopeParameters.extend({ limit: z.coerce.number().int().min(1).max(200).optional() });
const kindParameters = datasetParameters.extend({ ...sides, kind: z.string().max(100) });

/** One for as long as a configuration is in use, since it remembers what the model has answered. */
const sorters = new WeakMap<Config, Sorter | undefined>();

async function optionsOf({ config, clock, dataFolder }: ViewContext): Promise<FailuresOptions> {
  if (config.failures.embedder || config.failures.judge) {
    const { sorterOf } = await import('../../analysis/failures/sorter.js');
    if (!sorters.has(config)) sorters.set(config, sorterOf(config, { clock, dataFolder, patienceMs: PATIENCE_MS }));
  }
  return { redactor: await datasetRedactorOf(config), sorter: sorters.get(config) };
}

async function queryOf(
  context: ViewContext,
  { by, a, b, ...given }: z.output<typeof scopeParameters>,
): Promise<FailuresQuery> {
  const between = by && a && b ? { by, a, b } : undefined;
  if (between) await checkSplit(context, between.by);
  else if (by || a || b) {
    throw new AaaError('invalid_query', { message: 'Give by, a and b together, as in by=version&a=1.4&b=1.5.' });
  }
  const { from, to } = await periodIn(context, given);
  return { ...failuresQueryOf({ ...runQueryOf(given), from, to }), between };
}

export const failuresView: View = async (context, request): Promise<FailuresAnswer> => {
  const { limit, ...given } = parsed(failuresParameters, request.query);
  const failures = await findFailures(
    context.store,
    { ...(await queryOf(context, given)), limit },
    await optionsOf(context),
  );
  return { ...failures, evaluator: categoriesYaml(failures.kinds, context.config) };
};

export async function kindDataset(context: ViewContext, query: string): Promise<DatasetFile> {
  const { kind: id, limit, format, expected, ...given } = parsed(kindParameters, query);
  const { datasetOfKind } = await import('../../analysis/failures/cases.js');
  const { describeSkipped } = await import('../../datasets/from-traces/skips.js');
  const wanted = { ...(await queryOf(context, given)), id };
  const { dataset, hasMore } = await datasetOfKind(context.store, wanted, await optionsOf(context), {
    limit,
    expected,
  });
  const [text, skipped] = [await dataset.toText(format), describeSkipped(dataset.skipped).trim()];
  return { name: `failures.${format}`, text, cases: dataset.length, hasMore, skipped };
}
