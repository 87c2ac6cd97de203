import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Dataset } from '../../src/index.js';
import { tempFolder } from '../support/temp.js';

const read = async (name, content, options = {}) =>
  (await Dataset.fromFile(join(tempFolder({ [name]: content }), name), options)).cases;

const ROWS = [
  { id: 'a', input: 'café, please', expected: '007', tags: ['x', 'y'] },
  { id: 'b', input: 'say "hi"', expected: '1.10' },
];
const CSV = 'id,input,expected,tags\na,"café, please",007,"x,y"\nb,"say ""hi""",1.10,\n';
const SEMICOLONS = 'id;input;expected;tags\r\na;café, please;007;x,y\r\nb;"say ""hi""";1.10;\r\n';
const YAML =
  '- id: a\n  input: café, please\n  expected: 007\n  tags: [x, y]\n- id: b\n  input: say "hi"\n  expected: 1.10\n';

test.each([
  ['clean.csv', CSV],
  ['excel.CSV', `\ufeff${SEMICOLONS}`],
  ['sep-line.csv', `sep=;\r\n${SEMICOLONS}`],
  ['carriage-returns.csv', CSV.replaceAll('\n', '\r')],
  ['header-case.csv', CSV.replace('id,input,expected', ' ID ,"Input",EXPECTED ')],
  ['titles.csv', `Input,,,\n"Checked, 2 January",,,\nFor 5" screens\n,,,\n${CSV}`],
  ['empty-rows.csv', `\n${CSV.replaceAll('\n', '\n,,,\n \n')}`],
  ['empty-columns.csv', CSV.replace(/^(.+)$/gm, ',$1,,')],
  ['trailing-commas.csv', CSV.replace(/^([ab].+)$/gm, '$1,')],
  ['pandas.csv', CSV.replace('id,', ',id,').replace('\na', '\n0,a').replace('\nb', '\n1,b')],
  ['joined.csv', CSV.replace('\nb', '\n\ufeffid,input,expected,tags\nb')],
  ['typed.csv', 'id, input, expected, tags\na, "café, please", 007, x;y\nb, say "hi", 1.10'],
  ['tabs.tsv', 'id\tinput\texpected\ttags\na\tcafé, please\t007\t["x","y"]\nb\tsay "hi"\t1.10\t\n'],
  ['lines.jsonl', `\ufeff${ROWS.map((row) => JSON.stringify(row)).join('\r\n\r\n')}`],
  ['list.json', JSON.stringify(ROWS, null, 2)],
  ['commented.json', `// mine\n{"version": 1, "cases": ${JSON.stringify(ROWS)},}`],
  ['list.yaml', YAML],
  ['nested.yml', `\ufeffcases:\n${YAML}`.replaceAll('\n', '\r')],
])('%s gives the same cases', async (name, content) => {
  expect(await read(name, content)).toEqual(Dataset.fromList(ROWS).cases);
});

test('cells stay as typed', async () => {
  const cells = ['{"a": [1, 2]}', 'x'.repeat(1_000_000), '007', ' padded ', '=1+1', 'TRUE', 'null', '1e3'];
  const cases = await read(
    'a.csv',
    `input,expected\n${cells.map((cell) => Array(2).fill(`"${cell.replaceAll('"', '""')}"`)).join('\n')}`,
  );
  expect(cases.map(({ input, expected }) => [input.task, expected])).toEqual(cells.map((cell) => [cell, cell]));
});

test('any table that is written by the rules reads back', async () => {
  const cell = fc
    .string({ unit: fc.constantFrom(...'aé1,;\t|" \n\r'), minLength: 1 })
    .filter((text) => text.trim() !== '');
  const table = fc.array(fc.tuple(cell, cell), { minLength: 1, maxLength: 5 });
  const property = fc.asyncProperty(table, fc.constantFrom(',', ';', '\t'), async (rows, delimiter) => {
    const write = (text) =>
      text.includes(delimiter) || /["\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    const cases = await read(
      'a.csv',
      [['input', 'expected'], ...rows].map((row) => row.map(write).join(delimiter)).join('\r\n'),
    );
    expect(cases.map(({ input, expected }) => [input.task, expected])).toEqual(rows);
  });
  await fc.assert(property, { seed: 3, numRuns: 300 });
});

test('other columns become metadata, and a mapping finds the header', async () => {
  const text = 'Quiz\nQuestion;Best  Answer;Expected Tools;metadata;__proto__\nq;;add;"{""k"":1}";p\n';
  const [found] = await read('a.csv', text, { columns: { input: 'question', expected: 'Best Answer' } });
  expect(found).toMatchObject({ input: { task: 'q' }, expected: null, metadata: { expected_tools: 'add', k: 1 } });
});

test('long integers keep their digits, and other numbers stay numbers', async () => {
  const row = '{"id": 12345678901234567891, "input": {"t": 1.0}, "expected": 5}';
  for (const [name, text] of [
    ['a.jsonl', row],
    ['a.json', `[${row}]`],
    ['a.yaml', `- ${row}`],
  ]) {
    expect(await read(name, text)).toMatchObject([{ id: '12345678901234567891', input: { t: 1 }, expected: 5 }]);
  }
});

test('the name comes from the file, and the format and encoding can be given', async () => {
  const path = join(tempFolder({ 'quiz.txt': Buffer.from(`\ufeff${CSV}`, 'utf16le') }), 'quiz.txt');
  expect(await Dataset.fromCsv(path, { encoding: 'utf-16le' })).toEqual(Dataset.fromList(ROWS, 'quiz'));
});

test.each([
  ['a.csv', '', 'holds no cases'],
  ['a.csv', 'input,expected\n,\n', 'holds no cases'],
  ['a.json', '[]', 'holds no cases'],
  ['a.yaml', '# none yet', 'holds no cases'],
  ['a.xlsx', 'PK', 'Save it as one of .jsonl'],
  ['a.csv', Buffer.from('input\na\ncafé\n', 'latin1'), 'line 3: this is not utf-8 text'],
  [
    'a.csv',
    'Quiz\nquestion;answer\na;b\n',
    'line 2: no header names the column "input". This line has "question", "answer"',
  ],
  ['a.csv', 'input,Input\na,b\n', 'line 1: two columns are named "input"'],
  ['a.csv', 'a,1\nb,2\ninput,expected\nc,3\n', 'line 3: the lines above this header look like cases'],
  ['a.csv', 'input,expected\r\n"a\r\nb",1\r\nc,1,000\r\n', 'line 4: this row has 3 cells, but the header names 2'],
  ['a.csv', 'input,expected,tags\na,1,\nb,1,000,\n', 'line 3: this row has 4 cells'],
  ['a.csv', 'input,expected\na,1\nTotal: 1 row\n', 'line 3: this row has 1 cell'],
  ['a.csv', 'input,expected\na,1\n"b,2\nc,3\n', 'line 3: a quote opens a cell'],
  ['a.csv', 'input,expected\n"a,1\n"b",2\nc,3\n', 'line 2: a quote opens a cell'],
  ['a.csv', 'Title\nid,input\na,x\n\nb,\n', 'line 5: the input is empty'],
  ['a.csv', 'id,input\na,x\nb,y\na ,z\n', 'line 2 and line 4 have the same id'],
  ['a.csv', 'input,metadata\na,{broken\n', 'line 2: the metadata cell starts with {'],
  ['a.jsonl', '{"input":"a"}\n\n{"input":NaN}\n', 'line 3: this is not valid JSON: invalid symbol at "NaN}"'],
  ['a.json', '{"input":"a"}\n{"input":"b"}\n', 'name the file .jsonl'],
  ['a.json', '[\n{"input":"a"},\n{"inptu":"b"}\n]', 'line 3 (case 2): there is no "input"'],
  ['a.json', '{"input":"a"}', 'expected a list of cases'],
  ['a.yaml', '- input: a\n- input: b: c\n', 'line 2: this is not valid YAML'],
  ['a.yaml', '- input: a\n---\n- input: b\n', 'line 2: a second YAML document'],
  ['a.yaml', 'cases:\n  - input: a\n  - expected: b\n', 'line 3: there is no "input"'],
])('%s holding %j is refused', async (name, content, message) => {
  await expect(read(name, content)).rejects.toMatchObject({
    name: 'AaaError',
    message: expect.stringContaining(message),
  });
});

test('a file that is not there is named', async () => {
  await expect(Dataset.fromJsonl('gone.jsonl')).rejects.toThrow('gone.jsonl cannot be read: there is no such file');
});

test('an alias takes the latest anchor of its name before it', async () => {
  const yaml =
    '- &base { input: a, tags: &t [x] }\n- { input: b, tags: *t }\n- { input: c, tags: &t [y] }\n- { <<: *base, tags: *t }';

  expect((await read('aliases.yaml', yaml)).map(({ input, tags }) => `${input.task}${tags}`)).toEqual([
    'ax',
    'bx',
    'cy',
    'ay',
  ]);
});

test.each(['json', 'jsonl', 'yaml'])('a value nested without end is refused in %s', async (format) => {
  const row = `{"input":"a","expected":${'['.repeat(20_000)}${']'.repeat(20_000)}}`;

  await expect(read(`deep.${format}`, format === 'jsonl' ? row : `[${row}]`)).rejects.toThrow(
    /thousands of levels deep/,
  );
});
