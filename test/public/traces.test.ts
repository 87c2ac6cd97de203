import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readRuns } from '../support/recordings.js';

const TRACES = join(process.env.PUBLIC_DATA, 'traces');
const names = readdirSync(TRACES)
  .filter((file) => file.endsWith('.truth.json'))
  .map((file) => file.replace('.truth.json', ''));

test('there are traces to read', () => {
  expect(names.length).toBeGreaterThanOrEqual(8);
});

test.each(names)('%s holds one run, as its truth file has it', async (name) => {
  const { labelledBy, notes, ...truth } = JSON.parse(readFileSync(join(TRACES, `${name}.truth.json`), 'utf8'));
  const file = [join(TRACES, 'as-otlp', `${name}.json`), join(TRACES, `${name}.json`)].find(existsSync);

  expect(await readRuns([file])).toMatchObject({ runs: [truth], notes: [] });
});

test('the examples of the OTLP specification are read, and hold no run', async () => {
  expect(await readRuns([join(process.env.PUBLIC_DATA, 'otlp-examples')])).toEqual({ runs: [], notes: [] });
});
