import { expect, test } from 'vitest';
import { Dataset } from '../../src/index.js';

const idsOf = (dataset) => dataset.cases.map(({ id }) => id);

test('a row becomes a case, with text as the task and other keys as metadata', () => {
  const dataset = Dataset.fromList(
    [
      { id: 1, input: 'add 2 3', expected: 0, tags: 'math, easy', metadata: { a: 1 }, Topic: 'sums' },
      { ID: 'b', Input: { city: 'Oslo' } },
    ],
    'mine',
  );
  expect([dataset.name, dataset.length, Dataset.fromList([]).name]).toEqual(['mine', 2, 'dataset']);
  expect([...dataset]).toEqual([
    { id: '1', input: { task: 'add 2 3' }, expected: 0, tags: ['math', 'easy'], metadata: { a: 1, Topic: 'sums' } },
    { id: 'b', input: { city: 'Oslo' }, expected: null, tags: [], metadata: {} },
  ]);
  expect(new Dataset(dataset).cases).toEqual(dataset.cases);
});

test('where selects by tag, by id or by a function', () => {
  const dataset = Dataset.fromList(['a', 'b', 'c'].map((id) => ({ id, input: id, tags: [`tag-${id}`, 'all'] })));
  expect(idsOf(dataset.where({ tag: 'tag-b' }))).toEqual(['b']);
  expect(idsOf(dataset.where({ tag: ['tag-a', 'tag-c'], id: ['b', 'c'] }))).toEqual(['c']);
  expect(idsOf(dataset.where(({ id }) => id > 'a'))).toEqual(['b', 'c']);
  expect(idsOf(dataset.where({ tag: 'tag' }))).toEqual([]);
  expect(() => dataset.where({ tags: 'all' })).toThrow('"tags"');
});

test('made-up ids stay when rows are added, reordered or tagged', () => {
  const rows = [
    { input: 'a', expected: '1' },
    { input: 'a', expected: '2' },
    { input: 'a', persona: 'x' },
    { input: { p: 1, q: 2 } },
  ];
  const before = idsOf(Dataset.fromList(rows));
  const after = idsOf(
    Dataset.fromList([{ input: 'a' }, { input: { q: 2, p: 1 }, tags: 't' }, rows[2], rows[1], rows[0], rows[0]]),
  );
  expect(after.slice(1)).toEqual([...before.toReversed(), `${before[0]}-2`]);
  expect(new Set(after).size).toBe(6);
});

test('columns and map read rows of another shape', () => {
  const rows = [{ question: 'q', context: 'c', answer: 'so #### 18', level: 'hard', input: 'unused' }];
  const map = (row) => ({ ...row, answer: row.answer.split('#### ')[1] });
  const columns = { input: ['question', 'context'], expected: 'Answer', tags: 'level' };
  expect(Dataset.fromList(rows, { columns, map }).cases).toMatchObject([
    { input: { question: 'q', context: 'c' }, expected: '18', tags: ['hard'], metadata: { input: 'unused' } },
  ]);
});

test.each([
  [[{ id: 1, input: 'a' }, { input: 'b' }, { id: '1', input: 'c' }], {}, 'row 1 and row 3 have the same id, "1"'],
  [[{ input: 'a' }, { question: 'b' }], {}, 'row 2: there is no "input", only "question"'],
  [[{ input: 'a', INPUT: 'b' }], {}, 'could each be the input'],
  [['a'], {}, 'row 1: a case must be an object'],
  [[{ input: 'a', tags: [{}] }], {}, 'the tags are not text'],
  [[{ input: 'a', answer: 1 }], { columns: { expected: 'anser' } }, 'no row has "anser"'],
  [[{ input: 'a' }], { colums: {} }, '"colums"'],
  ['cases.csv', {}, 'Dataset.fromFile'],
])('%j with %j is refused', (rows, options, message) => {
  expect(() => Dataset.fromList(rows, options)).toThrow(message);
});
