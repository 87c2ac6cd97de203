// A function in a user's Python file: where it is, what it imports, and which interpreter runs it.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { AaaError } from '../../core/errors.js';

const IMPORT = /^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|(?:\\\r?\n|[^\n#;])+)/gm;
const IS_WINDOWS = process.platform === 'win32';

export interface PythonCode {
  file: string;
  /** The name that it is imported by. */
  module: string;
  /** The folders that its imports start from. */
  roots: string[];
  /** The file and the user's files that it imports, in base64 by path. */
  sources: Record<string, string>;
  /** A hash of the sources, wherever they are checked out. */
  revision: string;
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Splits `FILE.py:FUNCTION`. */
export function functionAt(reference: string, baseDir: string): { file: string; name: string } {
  const colon = reference.lastIndexOf(':');
  const file = resolve(baseDir, reference.slice(0, colon));
  if (isFile(file)) return { file, name: reference.slice(colon + 1) };
  throw new AaaError('module_not_found', { message: `There is no file at ${file}. Check the path.` });
}

/** Each package on the way to a module is run too. */
function filesOf(parts: readonly string[], root: string): string[] {
  const paths = parts.map((_, at) => join(root, ...parts.slice(0, at + 1)));
  return paths.flatMap((path) => [`${path}.py`, join(path, '__init__.py')]).filter(isFile);
}

function importedBy(file: string, source: string, roots: readonly string[]): string[] {
  return [...source.matchAll(IMPORT)].flatMap(([, from = '', list = '']) => {
    const dots = from.search(/[^.]|$/);
    const starts = dots > 0 ? [resolve(file, '../'.repeat(dots))] : roots;
    return (list.replace(/#.*/g, '').match(/[\w.*]+/g) ?? []).flatMap((name) =>
      starts.flatMap((root) => filesOf(`${from}.${name}`.split('.').filter(Boolean), root)),
    );
  });
}

export function readCode(file: string, baseDir: string): PythonCode {
  let top = dirname(file);
  while (isFile(join(top, '__init__.py')) && top !== dirname(top)) top = dirname(top);
  const parts = relative(top, file).slice(0, -'.py'.length).split(sep);
  const roots = [...new Set([top, resolve(baseDir), resolve('.')])];
  const searched = [...roots, dirname(file), ...roots.map((root) => join(root, 'src'))];
  const sources: Record<string, string> = {};
  const hash = createHash('sha256');
  const files = new Set([file, ...filesOf(parts, top)]);
  for (const each of files) {
    const bytes = readFileSync(each);
    sources[each] = bytes.toString('base64');
    const text = bytes.toString().replace(/^\uFEFF/, '');
    hash.update(`${text.replaceAll('\r\n', '\n')}\0`);
    for (const imported of importedBy(each, text, searched)) files.add(imported);
  }
  return { file, module: parts.join('.'), roots, sources, revision: hash.digest('hex') };
}

function pythonIn(environment: string): string {
  return IS_WINDOWS ? join(environment, 'Scripts', 'python.exe') : join(environment, 'bin', 'python');
}

/** Links are not followed: an environment's interpreter is a link to one that has none of its packages. */
export function commandOf(interpreter: string, baseDir: string): string {
  return basename(interpreter) === interpreter ? interpreter : resolve(baseDir, interpreter);
}

/** The one that is named, else the active environment's, else that of the project's `.venv`, else the system's. */
export function interpreterFor(named: string | undefined, baseDir: string): string {
  const { AAA_PYTHON, VIRTUAL_ENV } = process.env;
  if (named) return commandOf(named, baseDir);
  if (AAA_PYTHON) return commandOf(AAA_PYTHON, '.');
  if (VIRTUAL_ENV && existsSync(pythonIn(VIRTUAL_ENV))) return pythonIn(VIRTUAL_ENV);
  for (let folder = resolve(baseDir); ; folder = dirname(folder)) {
    const python = pythonIn(join(folder, '.venv'));
    if (existsSync(python)) return python;
    const isTop = folder === resolve('.') || folder === dirname(folder);
    if (isTop || ['.git', 'pyproject.toml'].some((mark) => existsSync(join(folder, mark)))) break;
  }
  return IS_WINDOWS ? 'python' : 'python3';
}
