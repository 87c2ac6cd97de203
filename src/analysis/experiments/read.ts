// Kept experiments, in the shapes that the HTML report's components show.
import { AaaError } from '../../core/errors.js';
import { grouped } from '../../core/grouped.js';
import type { Experiments, StoredExperiment, StoredResult } from '../../store/experiments.js';
import { checkGate, gateOptions } from '../../suites/reports/gate.js';
import { type ShownSuite, shownSuiteOf } from '../../suites/reports/html.js';
import type { SuiteResults } from '../../suites/reports/results.js';
import { Trajectories } from '../../suites/reports/trajectories.js';
import { figuresOf, reportOf } from './record.js';
import type { CaseHistory, Experiment, ExperimentDetail } from './shapes.js';

const MOST_RUNS_OF_CASE = 20;

export function experimentOf({ id, name, target, branch, startedAt, figures, content }: StoredExperiment): Experiment {
  return { id, name, target, startedAt, branch, ...JSON.parse(figures), erased: content === null };
}

function storedReport(name: string, results: readonly StoredResult[]): SuiteResults {
  return reportOf(
    name,
    results.map(({ figures, content }) => JSON.parse(content ?? figures)),
  );
}

/** A baseline is compared as `aaa compare` does by default, on the cases that the two share. */
function shown(report: SuiteResults, baseline?: SuiteResults): ShownSuite {
  const gate = checkGate(report, baseline ?? null, gateOptions.parse({ minPassRate: 0 }));
  const problems = baseline ? gate.problems.slice(gate.undecidable ? 1 : 0) : [];
  const suite = shownSuiteOf({ report, gate, baseline, trajectories: new Trajectories(0, undefined) });
  return { ...suite, problems, withoutTrajectory: 0 };
}

async function load(experiments: Experiments, id: string): Promise<[StoredExperiment, SuiteResults]> {
  // In this order, one that expires meanwhile is missing and not empty.
  const results = await experiments.results([id]);
  const [found] = await experiments.find({ id, limit: 1 });
  if (found && results.length > 0) return [found, storedReport(found.name, results)];
  throw new AaaError('not_found', { message: `No experiment has the id ${id}. Retention may have deleted it.` });
}

export async function experimentDetail(
  experiments: Experiments,
  id: string,
  baselineId?: string,
): Promise<ExperimentDetail> {
  const [stored, report] = await load(experiments, id);
  const [earlier, baseline] = baselineId === undefined ? [] : await load(experiments, baselineId);
  const experiment = experimentOf(stored);
  const suite = shown(report, baseline);
  suite.overview.complete = experiment.complete;
  const problems = JSON.parse(stored.content ?? '[]');
  return { experiment, problems, baseline: earlier ? experimentOf(earlier) : null, suite };
}

/** How one case did in those of these experiments that ran it. */
export async function caseHistory(
  experiments: Experiments,
  among: readonly StoredExperiment[],
  caseId: string,
): Promise<CaseHistory['history']> {
  const ids = among.map(({ id }) => id);
  const results = grouped(await experiments.results(ids, caseId), ({ experimentId }) => experimentId);
  return among.flatMap((stored) => {
    const own = results.get(stored.id);
    if (!own) return [];
    const report = storedReport(stored.name, own);
    const runs = shown(report).cases.slice(0, MOST_RUNS_OF_CASE);
    return { experiment: experimentOf(stored), ...figuresOf(report), repeats: own.length, runs };
  });
}
