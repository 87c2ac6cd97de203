// An experiment's own row is written last and deleted first, so that a reader never finds one that lacks results.
import { EXPERIMENT_FILTERS, type Experiments, type StoredExperiment, type StoredResult } from '../experiments.js';
import type { Connection, Parameters } from './connection.js';
import { COUNT, column, FLOAT, insert, nullable, type Table, TEXT } from './table.js';

const MAYBE_TEXT = nullable<string>(TEXT);
/** Erased content is the empty text, since a value that is set to NULL keeps its bytes on disk. */
const CONTENT = "nullIf(content, '') AS content";

const EXPERIMENTS: Table<StoredExperiment> = {
  name: 'experiments',
  columns: [
    column('id', TEXT, ({ id }) => id),
    column('name', TEXT, ({ name }) => name),
    column('target', MAYBE_TEXT, ({ target }) => target),
    column('branch', MAYBE_TEXT, ({ branch }) => branch),
    column('started_at', FLOAT, ({ startedAt }) => startedAt),
    column('arrived_at', FLOAT, ({ arrivedAt }) => arrivedAt),
    column('change', COUNT, ({ content }) => Number(content === null)),
    column('figures', TEXT, ({ figures }) => figures),
    column('content', TEXT, ({ content }) => content),
  ],
  ...{ key: 'id', version: 'change', granularity: 256 },
};

const RESULTS: Table<StoredResult & { of: StoredExperiment; position: number }> = {
  name: 'experiment_results',
  columns: [
    column('experiment_id', TEXT, ({ of }) => of.id),
    column('case_id', TEXT, ({ caseId }) => caseId),
    column('position', COUNT, ({ position }) => position),
    column('arrived_at', FLOAT, ({ of }) => of.arrivedAt),
    column('change', COUNT, ({ content }) => Number(content === null)),
    column('figures', TEXT, ({ figures }) => figures),
    column('content', TEXT, ({ content }) => content),
  ],
  ...{ key: 'experiment_id, case_id, position', version: 'change', granularity: 128 },
};

export const EXPERIMENT_TABLES: Table<never>[] = [EXPERIMENTS, RESULTS];

/** Runs a mutation on the tables that have such rows, and says whether any had. */
async function mutate(connection: Connection, change: string, where: (of: Parameters) => string): Promise<boolean> {
  let hasChanged = false;
  for (const { name } of EXPERIMENT_TABLES) {
    if ((await connection.lines((of) => `SELECT 1 FROM ${name} WHERE ${where(of)} LIMIT 1`)).length === 0) continue;
    await connection.run((of) => `ALTER TABLE ${name} ${change} WHERE ${where(of)}`);
    hasChanged = true;
  }
  return hasChanged;
}

export function deleteExperiments(connection: Connection, before: number): Promise<boolean> {
  return mutate(connection, 'DELETE', (of) => `arrived_at < ${of.number(before)}`);
}

export function experimentsOf(
  use: <Result>(work: (connection: Connection) => Promise<Result>) => Promise<Result>,
): Experiments {
  const rows = <Row>(select: (of: Parameters) => string): Promise<Row[]> => use((each) => each.rows<Row>(select));
  return {
    async add(experiment, results) {
      if ((await this.find({ id: experiment.id, limit: 1 })).length > 0) return;
      const placed = results.map((result, position) => ({ ...result, of: experiment, position }));
      await use((connection) => insert(connection, RESULTS, placed));
      await use((connection) => insert(connection, EXPERIMENTS, [experiment]));
    },
    find: ({ after, limit, ...filters }) =>
      rows((of) => {
        const terms = EXPERIMENT_FILTERS.flatMap((field) =>
          filters[field] === undefined ? [] : `${field} = ${of.text(filters[field])}`,
        );
        if (after) terms.push(`(started_at, id) < (${of.number(after.startedAt)}, ${of.text(after.id)})`);
        return `SELECT id, name, target, branch, started_at AS startedAt, arrived_at AS arrivedAt, figures, ${CONTENT}
          FROM experiments FINAL WHERE ${terms.join(' AND ') || 1} ORDER BY started_at DESC, id DESC LIMIT ${Math.trunc(limit)}`;
      }),
    results: (ids, caseId) =>
      rows(
        (
          of,
        ) => `SELECT experiment_id AS experimentId, case_id AS caseId, figures, ${CONTENT} FROM experiment_results FINAL
          WHERE ${of.among('experiment_id', ids)} AND ${caseId === undefined ? 1 : `case_id = ${of.text(caseId)}`}
          ORDER BY experiment_id, position`,
      ),
    async valuesOf(field) {
      const found = await rows<{ value: string }>(
        () => `SELECT ${field} AS value FROM experiments WHERE ${field} IS NOT NULL
          GROUP BY value ORDER BY max(started_at) DESC, value LIMIT 1000`,
      );
      return found.map(({ value }) => value);
    },
    erase: (arrivedBy) =>
      use((connection) =>
        mutate(connection, "UPDATE content = ''", (of) => `arrived_at <= ${of.number(arrivedBy)} AND content != ''`),
      ),
  };
}
