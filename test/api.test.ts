import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { tempFolder } from './support/temp.js';

const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));

const listed = readFileSync('docs/api.md', 'utf8')
  .split('\n')
  .filter((line) => line.startsWith('| `'))
  .flatMap((line) => {
    const [, names, description] = line.split('|');
    const from = description.match(/From `(.+?)`/)?.[1] ?? 'aaa-eval';
    return [...names.matchAll(/`(.+?)`/g)].map(([, name]) => ({ name, from }));
  });
const inPython = ({ from }) => from.endsWith('.py');

test('every name in the API reference is exported, as a built value or as a type with that member', async () => {
  const lines = [];
  for (const [index, { name, from }] of listed.filter((each) => !inPython(each)).entries()) {
    const entry = exports[from.replace('aaa-eval', '.')];
    const [, owner, kind, member] = name.match(/^(\w+)([.#])?(\w+)?$/);
    const built = await import(pathToFileURL(entry.default).href);
    // Only a name with a capital can be a type alone.
    if (kind === '.') expect(built[owner][member], name).toBeTypeOf('function');
    else if (/^[a-z]/.test(owner)) expect(built[owner], name).toBeDefined();
    const source = resolve(entry.types.replace('dist/types', 'src').replace('.d.ts', '.js'));
    lines.push(`import type { ${owner} as Name${index} } from ${JSON.stringify(source)};`);
    if (kind === '#') lines.push(`export type Member${index} = Name${index}['${member}'];`);
  }
  const compilerOptions = { noEmit: true, emitDeclarationOnly: false, noUnusedLocals: false, rootDir: '/' };
  const folder = tempFolder({
    'names.mts': lines.join('\n'),
    'tsconfig.json': JSON.stringify({
      extends: resolve('tsconfig.json'),
      compilerOptions: { ...compilerOptions, typeRoots: [resolve('node_modules/@types')] },
      include: ['names.mts'],
    }),
  });
  const tsc = ['node_modules/typescript/bin/tsc', '-p', join(folder, 'tsconfig.json')];

  expect(lines.length).toBeGreaterThan(100);
  expect(spawnSync(process.execPath, tsc, { encoding: 'utf8' })).toMatchObject({ stdout: '', status: 0 });
});

test.each(listed.filter(inPython))('$name is shipped in $from', ({ name, from }) => {
  expect(readFileSync(`dist/python/${from}`, 'utf8')).toContain(`\ndef ${name}(`);
});
