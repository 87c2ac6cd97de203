import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/temp.js';

function show(content, ...flags) {
  const options = { cwd: tempFolder({ 'a.csv': content }), encoding: 'utf8' };
  return spawnSync(process.execPath, [resolve('dist/cli.js'), 'dataset', 'show', 'a.csv', ...flags], options);
}

test('--json prints one case on each line, from the columns that are named', () => {
  const flags = ['--json', '--input', 'Question', '--expected', 'Answer'];
  const { status, stdout, stderr } = show('id;Question;Answer\r\na;who;007\r\nb;why;\r\n', ...flags);
  expect(stdout.trim().split('\n').map(JSON.parse)).toEqual([
    { id: 'a', input: { task: 'who' }, expected: '007', tags: [], metadata: {} },
    { id: 'b', input: { task: 'why' }, expected: null, tags: [], metadata: {} },
  ]);
  expect([status, stderr]).toEqual([0, '2 cases, 1 with no expected value.\n']);
});

test("a file's control codes do not reach the terminal", () => {
  const { stdout } = show('id,input\n\u001b[2Ja,\u009b2Jhello\n');
  expect(stdout).toContain('hello');
  expect([...stdout].filter((char) => '\u001b\u009b'.includes(char))).toEqual([]);
});

test('a broken file exits with 2 and one message', () => {
  expect(show('input,expected\na,1,000\n')).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/^a\.csv, line 2: this row has 3 cells[^\n]+\n$/),
  });
});
