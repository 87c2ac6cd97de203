// Enforces the layering described in docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs';
import { posix, sep } from 'node:path';

/** A folder may import itself and the folders before it. */
const LAYERS = `core statistics llm traces engine metrics config log store sinks scoring pipeline erasure
  datasets suites redteam simulation analysis adapters server ui cli`.split(/\s+/);

/** Packages that only some places may import. */
const OWNERS = {
  'better-sqlite3': ['log/database.ts', 'store/sqlite/statements.ts'],
  '@clickhouse': ['store/clickhouse/connection.ts'],
  kafkajs: ['log/kafka/connection.ts', 'log/kafka/requests.ts'],
};

const IMPORT = /\b(?:from|import)\s*\(?\s*'([^']+)'/g;

const files = readdirSync('src', { recursive: true })
  .map((file) => file.replaceAll(sep, '/'))
  .filter((file) => /\.tsx?$/.test(file));
const fileOfModule = new Map(files.map((file) => [file.replace(/\.tsx?$/, '.js'), file]));

function report(problem) {
  console.error(problem);
  process.exitCode = 1;
}

function checkPackage(file, specifier) {
  const owners = OWNERS[specifier.split('/')[0]];
  if (owners && !owners.includes(file)) report(`src/${file} imports ${specifier}, which only ${owners} may.`);
  // The request helper is the one place in core that reaches outside.
  if (file.startsWith('core/') && file !== 'core/http.ts' && /^node:(fs|https?|net|child_process)/.test(specifier))
    report(`src/${file} imports ${specifier}, but core does no I/O.`);
}

function checkLayer(file, target) {
  const [from, to] = [file, target].map((path) => LAYERS.indexOf(path.split('/')[0]));
  if (target.startsWith('traces/dialects/frameworks/') && !file.startsWith('traces/dialects/'))
    report(`src/${file} imports ${target}, but what is particular to a framework stays in dialects/.`);
  if (file !== 'index.ts' && (from < 0 || to > from)) report(`src/${file} imports ${target}, from a later folder.`);
}

/** The two subfolders of one folder that an import leads between, if it does. */
function subfoldersOf(file, target) {
  const [from, to] = [file, target].map((path) => path.split('/').slice(0, -1));
  const depth = from.findIndex((name, index) => name !== to[index]);
  return depth > 0 && depth < to.length ? [from, to].map((path) => `${path.slice(0, depth + 1).join('/')}/`) : null;
}

/** From each file or subfolder to those it imports, with one import that shows it. */
const edges = new Map();
const link = (from, to, example) => edges.set(from, (edges.get(from) ?? new Map()).set(to, example));

for (const file of files) {
  for (const [, specifier] of readFileSync(`src/${file}`, 'utf8').matchAll(IMPORT)) {
    const target = specifier.startsWith('.') && fileOfModule.get(posix.join(posix.dirname(file), specifier));
    if (!target) {
      checkPackage(file, specifier);
      continue;
    }
    checkLayer(file, target);
    const example = `${file} → ${target}`;
    link(file, target, example);
    const subfolders = subfoldersOf(file, target);
    if (subfolders) link(...subfolders, example);
  }
}

const done = new Set();
function findCircles(path) {
  const from = path.at(-1);
  if (done.has(from)) return;
  for (const to of edges.get(from)?.keys() ?? []) {
    if (!path.includes(to)) {
      findCircles([...path, to]);
      continue;
    }
    const circle = path.slice(path.indexOf(to));
    const imports = circle.map((node, index) => edges.get(node).get(circle[index + 1] ?? to));
    report(`${circle.join(', ')} import each other in a circle: ${imports.join('; ')}.`);
  }
  done.add(from);
}
for (const node of edges.keys()) findCircles([node]);

if (!process.exitCode) console.log(`Imports of ${files.length} files point the right way, with no circle.`);
