import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { configFrom } from '../src/config/load.js';
import { readYamlFile } from '../src/config/yaml-file.js';
import { configWithSinks } from '../src/sinks/config.js';
import { tempFolder } from './support/temp.js';

const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync('docs', { recursive: true })
    .filter((file) => file.endsWith('.md'))
    .map((file) => `docs/${file}`),
];

const blocksOf = (page, language) =>
  [...readFileSync(page, 'utf8').matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code);

test.each(['README.md', 'docs/engine.md', 'docs/live.md'])(
  'the examples of %s print what their comments say',
  (page) => {
    const code = blocksOf(page, 'js').join('\n');
    const promised = [...code.matchAll(/console\.log\(.*[;,] \/\/ (.*)/g)].map(([, line]) => line);
    const printed = execFileSync(process.execPath, ['--input-type=module', '-e', code], { encoding: 'utf8', env: {} });
    expect(printed.trim().split('\n')).toEqual(promised);
  },
);

test('every whole aaa.yaml in the manual is valid', async () => {
  const examples = PAGES.flatMap((page) => blocksOf(page, 'yaml')).filter((yaml) => /^evaluators:/m.test(yaml));
  const everyVariable = new Proxy({}, { get: () => 'http://localhost' });
  expect(examples.length).toBeGreaterThan(3);
  for (const yaml of examples)
    await readYamlFile(join(tempFolder({ 'aaa.yaml': yaml }), 'aaa.yaml'), configWithSinks, everyVariable);
});

test('every link leads to a file and a heading that exist', () => {
  const anchorsOf = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the README leads to every page', () => {
  const readme = readFileSync('README.md', 'utf8');
  expect(PAGES.slice(1).filter((page) => !readme.includes(`](${page})`))).toEqual([]);
});

test('the defaults on the page of limits are those of the configuration', () => {
  const rows = [
    ...readFileSync('docs/limits.md', 'utf8').matchAll(/\| (\d+ \w+) +\| `(limits|assembly|kafka)\.(\w+)`/g),
  ];
  const { limits } = configFrom({ evaluators: [] });
  expect(rows.map(([, , , key]) => key)).toEqual(expect.arrayContaining(Object.keys(limits)));
  for (const [, value, section, key] of rows) {
    expect(configFrom({ evaluators: [], [section]: { [key]: value } })).toEqual(configFrom({ evaluators: [] }));
  }
});
