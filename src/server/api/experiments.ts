import { z } from 'zod';
import { caseHistory, experimentDetail, experimentOf } from '../../analysis/experiments/read.js';
import { keepExperiment } from '../../analysis/experiments/record.js';
import type { CaseHistory, ExperimentList } from '../../analysis/experiments/shapes.js';
import type { Experiments, StoredExperiment } from '../../store/experiments.js';
import { cursorText, parsed, runsParameters } from './parameters.js';
import type { View } from './view.js';

const listParameters = z.strictObject({
  name: z.string().optional(),
  target: z.string().optional(),
  branch: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  before: runsParameters.shape.before,
});
const caseParameters = listParameters.extend({ name: z.string(), id: z.string() });
const detailParameters = z.strictObject({ baseline: z.string().max(100).optional() });

async function pageOf(
  experiments: Experiments,
  { limit, before, ...filters }: z.output<typeof listParameters>,
): Promise<{ page: StoredExperiment[]; next: string | null }> {
  const found = await experiments.find({ ...filters, after: before, limit: limit + 1 });
  const last = found.length > limit ? found[limit - 1] : undefined;
  const titleOf = ({ name, target }: StoredExperiment): string => `${name} ${target}`;
  // Those of one command share their start.
  const page = found.slice(0, limit).sort((a, b) => b.startedAt - a.startedAt || titleOf(a).localeCompare(titleOf(b)));
  return { page, next: last ? cursorText(last) : null };
}

export const listView: View = async ({ store: { experiments } }, { query }): Promise<ExperimentList> => {
  const { page, next } = await pageOf(experiments, parsed(listParameters, query));
  const [names, branches] = await Promise.all([experiments.valuesOf('name'), experiments.valuesOf('branch')]);
  return { experiments: page.map(experimentOf), next, names, branches };
};

export const detailView: View = async ({ store }, { query, id }) =>
  experimentDetail(store.experiments, id, parsed(detailParameters, query).baseline);

export const caseView: View = async ({ store: { experiments } }, { query }): Promise<CaseHistory> => {
  const { id, ...filters } = parsed(caseParameters, query);
  const { page, next } = await pageOf(experiments, filters);
  return { history: await caseHistory(experiments, page, id), next };
};

/** The body comes as text, since it may be too large to parse on the receiver's thread. */
export const keepView: View = async ({ store, clock }, { body }) => ({
  id: await keepExperiment(store, body as string, clock.now()),
});
