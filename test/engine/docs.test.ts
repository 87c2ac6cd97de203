import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

test("the engine manual's examples print what their comments say", () => {
  const page = readFileSync('docs/engine.md', 'utf8');
  const code = [...page.matchAll(/```js\n(.*?)```/gs)].map(([, example]) => example).join('\n');
  const promised = [...code.matchAll(/\); \/\/ (.*)/g)].map(([, line]) => line);
  const printed = execFileSync(process.execPath, ['--input-type=module', '-e', code], { encoding: 'utf8', env: {} });

  expect(printed.trim().split('\n')).toEqual(promised);
});
