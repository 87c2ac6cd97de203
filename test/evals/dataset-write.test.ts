import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Dataset } from '../../src/index.js';
import { tempFolder } from '../support/temp.js';

const AWKWARD = [
  ...['=1+1', '+1', '-2', '@SUM(A1)', '\t=1', '\r=1', ' =1', 'a;=1+1', "'quoted", '"quoted"', '007', '1.10', '1/2'],
  ...['TRUE', 'null', 'no', 'Jan 5', '12345678901234567890', '{"a":1}', '[1]', '', ' ', 'a\r\nb\n', 'é😀', 'input'],
];
const awkward = AWKWARD.map((text, n) => ({ id: `=${n}`, input: text, expected: text, tags: ['-a,b'] }));

test.each(['jsonl', 'json', 'yaml', 'csv', 'tsv'])(
  '%s reads back as the same cases, also when appended',
  async (format) => {
    const file = join(tempFolder(), 'new', `cases.${format}`);
    const text = fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ unit: 'grapheme' }));
    const value = fc.oneof(text, fc.integer(), fc.boolean(), fc.array(text), fc.record({ a: text }));
    const row = fc.record({ input: value, expected: fc.option(value), metadata: fc.record({ note: value }) });
    const random = fc.sample(row, { seed: 7, numRuns: 300 }).map((each, n) => ({ id: `r${n}`, ...each }));
    const dataset = Dataset.fromList(JSON.parse(JSON.stringify([...awkward, ...random])));

    await dataset.save(file);
    expect((await Dataset.fromFile(file)).cases).toEqual(dataset.cases);

    const first = Dataset.fromList([{ id: 'first', input: 'unlike any other' }]);
    await first.save(file, { overwrite: true });
    await dataset.save(file, { append: true });
    expect((await Dataset.fromFile(file)).cases).toEqual([...first.cases, ...dataset.cases]);
  },
);

test('no cell starts as a formula, whichever delimiter a spreadsheet assumes', async () => {
  const text = await Dataset.fromList(awkward).toText('csv');
  for (const delimiter of [',', ';']) {
    const cells = parse(text, { delimiter, bom: true, relax_quotes: true, relax_column_count: true }).flat();
    expect(cells.filter((cell) => /^\s*[=+@-]|^0\d/.test(cell))).toEqual([]);
  }
});

test.each([
  ['cases.jsonl', '{"input":"old","expected":"007"}', '{"input":"old"'],
  ['cases.json', '{ "cases": [\n  // mine\n  { "input": "old", "expected": "007" }, // too\n] }', '// mine'],
  ['cases.yaml', '# mine\ncases:\n  - input: old\n    expected: 007\n    version: 1.10\n', '# mine'],
  ['cases.csv', '\ufeffOur cases\r\nInput;Expected;Owner\r\nold;007;Åsa\r\n', 'Our cases\r\nInput;Expected;Owner'],
])('appending to a hand-written %s keeps it, and repeats no case', async (name, content, kept) => {
  const file = join(tempFolder({ [name]: content }), name);
  const [old] = (await Dataset.fromFile(file)).cases;
  const more = Dataset.fromList([
    { id: 'same', input: 'old' },
    { id: 'new', input: '=new', metadata: { turns: 2 } },
  ]);

  await expect(more.save(file)).rejects.toThrow(/exists already.*--append/);
  expect([await more.save(file, { append: true }), await more.save(file, { append: true })]).toEqual([1, 0]);

  const { cases } = await Dataset.fromFile(file);
  expect(cases).toMatchObject([old, more.cases[1]]);
  expect(readFileSync(file, 'utf8')).toContain(kept);
});
