// Reads the rollups of a store.
import { labelsIn } from '../labels.js';
import {
  type AggregateQuery,
  type Aggregates,
  DIMENSIONS,
  type Scope,
  type StepOfRuns,
  type StepOfVerdicts,
  type StoreFacets,
  SUMS,
} from '../store.js';
import { facetsOf, type LabelCount, piecesOf, type ScoreCount } from '../sums.js';
import { labelTerm } from './label-sets.js';
import { WIDTHS_MS } from './rollups.js';
import { Parameters, type Sql } from './statements.js';

/** Conditions for any table that has the agent, service and version. */
export function dimensionTerms(scope: Scope, parameters: Parameters): string[] {
  return DIMENSIONS.flatMap((name) => (scope[name] ? parameters.among(name, scope[name]) : []));
}

/** `query` gets the rollups of the scope, each with its `step`, as a table. */
function select<Row>(sql: Sql, scope: AggregateQuery, table: string, query: (rows: string) => string): Row[] {
  const parameters = new Parameters();
  const [dimensions, stepMs] = [dimensionTerms(scope, parameters), parameters.of(scope.stepMs)];
  for (const [name, values] of labelsIn(scope)) dimensions.push(labelTerm(name, values, parameters));
  if (scope.name !== undefined) dimensions.push(`name = ${parameters.of(scope.name)}`);
  parameters.values.by = scope.by;
  const widths = WIDTHS_MS.filter((width) => scope.stepMs % width === 0);
  const parts = piecesOf(scope.from, scope.to, widths).map(({ width, from, to }) => {
    const terms = [
      `width = ${width}`,
      `bucket >= ${parameters.of(from)}`,
      `bucket < ${parameters.of(to)}`,
      ...dimensions,
    ];
    return `SELECT bucket - bucket % ${stepMs} AS step, * FROM ${table} WHERE ${terms.join(' AND ')}`;
  });
  return parts.length === 0 ? [] : sql<Row>(query(`(${parts.join(' UNION ALL ')})`)).all(parameters.values);
}

export function aggregate(sql: Sql, query: AggregateQuery): Aggregates {
  const ofSet = "coalesce((SELECT labels.label FROM labels WHERE set_id = label_set AND key = @by), '')";
  const label = `${query.by === undefined ? "''" : (DIMENSIONS.find((name) => name === query.by) ?? ofSet)} AS label`;
  const runs =
    query.name !== undefined
      ? []
      : select<StepOfRuns>(
          sql,
          query,
          'run_rollups',
          (rows) => `SELECT step, ${label}, sum(count) AS runs,
      total(count) FILTER (WHERE outcome NOT IN ('success', '')) AS unsuccessful FROM ${rows} GROUP BY 1, 2`,
        );
  const verdicts = select<StepOfVerdicts>(
    sql,
    query,
    'verdict_rollups',
    (rows) => `SELECT step, ${label}, group_name AS "group", name, metric_version AS metricVersion, status, code,
      subject, source, category, max(lower_is_better) AS lowerIsBetter, ${SUMS.map((sum) => `sum(${sum}) AS ${sum}`).join()}
      FROM ${rows} GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10`,
  );
  for (const step of verdicts) step.lowerIsBetter = Boolean(step.lowerIsBetter);
  return { runs, verdicts };
}

export function facets(sql: Sql, range: Pick<Scope, 'from' | 'to'>): StoreFacets {
  const { from = Number.MIN_SAFE_INTEGER, to = Number.MAX_SAFE_INTEGER } = range;
  const counted = <Row>(table: string, columns: string, by: string, join = ''): Row[] =>
    select<Row>(
      sql,
      { from, to, stepMs: WIDTHS_MS[0] },
      table,
      (rows) => `SELECT ${columns}, sum(count) AS count FROM ${rows} ${join} GROUP BY ${by}`,
    );
  const labels = [
    ...DIMENSIONS.flatMap((name) => counted<LabelCount>('run_rollups', `'${name}' AS key, ${name} AS label`, '2')),
    ...counted<LabelCount>('run_rollups', 'key, label', '1, 2', 'JOIN labels ON set_id = label_set'),
  ];
  const ofScores = 'group_name AS "group", name, subject, category';
  return facetsOf(labels, counted<ScoreCount>('verdict_rollups', ofScores, '1, 2, 3, 4'));
}
