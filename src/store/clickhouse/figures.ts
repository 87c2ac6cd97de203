// Reads the figures of a range from the sums.
import { labelsIn } from '../labels.js';
import {
  type AggregateQuery,
  type Aggregates,
  DIMENSIONS,
  type Scope,
  type StepOfVerdicts,
  type StoreFacets,
  type VerdictSums,
} from '../store.js';
import { facetsOf, type ScoreCount } from '../sums.js';
import type { Connection, Parameters } from './connection.js';
import { cellsBy } from './sums.js';
import { CELL_FIGURES } from './tables.js';

/** For a state or a cell: what the sums count one of its labels as. */
export function labelOf(name: string, parameters: Parameters): string {
  return `JSONExtractString(labels, ${parameters.text(name)})`;
}

export function dimensionTerms(scope: Scope, parameters: Parameters): string[] {
  return DIMENSIONS.flatMap((name) => (scope[name] ? parameters.among(name, scope[name]) : []));
}

const SCORE = { group: '`group`', name: 'name', subject: 'subject', category: 'category' };

export async function aggregate(connection: Connection, query: AggregateQuery): Promise<Aggregates> {
  const { from, to, stepMs, parts, by } = query;
  type Keys = Omit<StepOfVerdicts, keyof VerdictSums | 'lowerIsBetter'>;
  const cells = await cellsBy<Keys>(
    connection,
    { from, to, stepMs, parts },
    (parameters) => ({
      step: `floor(bucket / ${parameters.number(stepMs)}) * ${parameters.number(stepMs)}`,
      label: by === undefined ? "materialize('')" : (DIMENSIONS.find((name) => name === by) ?? labelOf(by, parameters)),
      ...{ group: SCORE.group, name: 'name', metricVersion: 'metric_version', status: 'status', code: 'code' },
      ...{ subject: 'subject', source: 'source', category: 'category' },
    }),
    {
      figures: CELL_FIGURES,
      where(parameters) {
        const labels = labelsIn(query).map(([name, values]) => parameters.among(labelOf(name, parameters), values));
        const ofScore = query.name === undefined ? '1' : parameters.among('name', [query.name]);
        return [ofScore, ...dimensionTerms(query, parameters), ...labels].join(' AND ');
      },
    },
  );
  return {
    runs: cells.flatMap(({ step, label, subject, count, failures }) =>
      subject ? [] : { step, label, runs: count, unsuccessful: failures },
    ),
    verdicts: cells.flatMap(({ lower_is_better: lower, ...cell }) =>
      cell.subject ? { ...cell, lowerIsBetter: lower > 0 } : [],
    ),
  };
}

export async function facets(connection: Connection, range: Pick<Scope, 'from' | 'to'>): Promise<StoreFacets> {
  const { from = Number.MIN_SAFE_INTEGER, to = Number.MAX_SAFE_INTEGER } = range;
  // A run's cell is told apart by its labels, and a verdict's by its score.
  const ofRuns = [...DIMENSIONS, 'labels'] as const;
  const keys = { ...SCORE, ...Object.fromEntries(ofRuns.map((name) => [name, `if(subject = '', ${name}, '')`])) };
  type Keys = Omit<ScoreCount, 'count'> & Record<(typeof ofRuns)[number], string>;
  const cells = await cellsBy<Keys>(connection, { from, to }, () => keys as Record<keyof Keys, string>);
  const labels = cells.flatMap((cell) => {
    const pairs = [
      ...DIMENSIONS.map((name) => [name, cell[name]]),
      ...Object.entries<string>(JSON.parse(cell.labels || '{}')),
    ];
    return pairs.map(([key = '', label = '']) => ({ key, label, count: cell.count }));
  });
  return facetsOf(
    labels,
    cells.filter(({ subject }) => subject),
  );
}
