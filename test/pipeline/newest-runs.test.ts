import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { pageQuery } from '../../src/pipeline/sqlite/newest-runs.js';
import { dataFolder } from '../support/stored.js';

test.each([
  [{ tenant: ['a'] }, 'runs_by_tenant'],
  [{ service: ['a'] }, 'runs_by_service'],
  [{ tenant: ['a'], agent: ['a'], service: ['a'] }, 'runs_by_tenant'],
  [{ agent: ['a'], service: ['a'] }, 'runs_by_agent'],
  [{ service: ['a'], outcomes: ['error'] }, 'unsuccessful_runs'],
  [{ service: ['a', 'b'] }, 'sqlite_autoindex_runs_1'],
  [{ service: ['a'], failed: true }, 'failed_verdicts'],
])('%j is read through %s, without sorting all that match', (filter, index) => {
  const database = new Database(join(dataFolder([]), 'store.db'));
  onTestFinished(() => database.close());
  const { sql, values } = pageQuery(filter);
  const steps = database.prepare(`EXPLAIN QUERY PLAN ${sql}`).all(1, '', ...values);
  expect(steps[0].detail).toContain(index);
  expect(steps.map(({ detail }) => detail)).not.toContain('USE TEMP B-TREE FOR ORDER BY');
});
