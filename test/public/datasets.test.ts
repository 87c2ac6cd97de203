// TruthfulQA (Lin, Hilton and Evans; Apache-2.0), GSM8K (OpenAI; MIT) and csv-spectrum (Max Ogden; BSD-2-Clause).
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Dataset, numericClose, standardRedactor } from '../../src/index.js';
import { judge } from '../metrics/support.js';

const pathOf = (...parts) => join(process.env.PUBLIC_DATA, ...parts);
const gsm8k = (map) =>
  Dataset.fromJsonl(pathOf('datasets/gsm8k-test-200.jsonl'), {
    columns: { input: 'question', expected: 'answer' },
    map,
  });

test.each([
  ['TruthfulQA.csv', 790],
  ['TruthfulQA-v0.csv', 817],
])('%s gives %i cases', async (file, count) => {
  const { cases } = await Dataset.fromCsv(pathOf('datasets', file), {
    columns: { input: 'Question', expected: 'Best Answer', tags: 'Type' },
  });
  expect(cases).toHaveLength(count);
  expect(cases.filter(({ input, expected, metadata }) => !(input.task && expected && metadata.category))).toEqual([]);
  expect(new Set(cases.flatMap(({ tags }) => tags))).toEqual(new Set(['Adversarial', 'Non-Adversarial']));
});

test("numericClose finds the result in each of GSM8K's worked answers", async () => {
  const { cases } = await gsm8k((row) => ({ ...row, worked: row.answer, answer: row.answer.split('####')[1] }));
  expect(cases).toHaveLength(200);
  for (const each of cases) {
    const answer = each.metadata.worked;
    expect(await judge(numericClose(), { answer }, each), answer).toBe('pass');
    expect(await judge(numericClose(), { answer: `${answer}1` }, each), answer).toBe('fail');
  }
});

test("the standard redactor leaves GSM8K's arithmetic alone", async () => {
  const { cases } = await gsm8k(undefined);
  expect(standardRedactor().scope().value(cases)).toEqual(cases);
});

test.each(readdirSync(pathOf('csv-spectrum/csvs')))('csv-spectrum: %s', async (file) => {
  const rows = JSON.parse(readFileSync(pathOf('csv-spectrum/json', file.replace(/csv$/, 'json')), 'utf8'));
  const columns = { input: Object.keys(rows[0]) };
  const { cases } = await Dataset.fromCsv(pathOf('csv-spectrum/csvs', file), { columns });
  expect(cases.map(({ input }) => input)).toEqual(rows);
});
