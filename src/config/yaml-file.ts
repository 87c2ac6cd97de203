import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type Scalar,
  visit,
} from 'yaml';
import type { z } from 'zod';
import { AaaError, isStackOverflow, messageOf, TOO_DEEP, unreadableFile } from '../core/errors.js';
import { textCutShort } from './yaml-cuts.js';

/** `${env:NAME}` or `${env:NAME:-default}`. A second dollar sign in front keeps it as text. */
const REFERENCE = /(\$?)\$\{env:(\w+)(?::-([^}]*))?\}/g;

type Path = readonly PropertyKey[];

/** Reads a YAML file against a schema. Each mistake is reported with its line. */
export async function readYamlFile<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
  env: NodeJS.ProcessEnv = process.env,
  onlyKeys?: (has: (...path: string[]) => boolean) => readonly string[],
): Promise<z.output<Schema>> {
  const bytes = await readFile(file).catch((cause) => {
    throw unreadableFile(file, cause);
  });
  const lines = new LineCounter();
  const refuse = (mistakes: readonly { at: number; text: string }[]): never => {
    const described = mistakes.map(({ at, text }) => `${file}, line ${lines.linePos(at).line || 1}: ${text}`);
    throw new AaaError('invalid_config', { message: [...new Set(described)].join('\n') });
  };

  const text = new TextDecoder().decode(bytes);
  const document = parseDocument(text, { lineCounter: lines, merge: true, prettyErrors: false });
  const [syntax] = document.errors;
  if (text.includes('\0') || !isUtf8(bytes)) {
    refuse([{ at: Math.max(0, text.indexOf('\ufffd')), text: 'this is not UTF-8 text. Save the file as UTF-8.' }]);
  }
  if (syntax?.code === 'MULTIPLE_DOCS') {
    refuse([{ at: syntax.pos[0], text: 'a second document starts here. Remove the "---" and join the two.' }]);
  }
  if (syntax && isStackOverflow(syntax)) refuse([{ at: syntax.pos[0], text: TOO_DEEP }]);
  if (syntax) {
    const line = text.split('\n')[lines.linePos(syntax.pos[0]).line - 1] ?? '';
    const advice = /^[^{[]*[{[].*(?<!["'])\$\{env:/.test(line)
      ? ' Inside { } or [ ], put an env reference in quotes.'
      : '';
    refuse([{ at: syntax.pos[0], text: `${syntax.message}.${advice}` }]);
  }
  if (onlyKeys && isMap(document.contents)) {
    const kept = onlyKeys((...path) => document.hasIn(path));
    document.contents.items = document.contents.items.filter(({ key }) => kept.includes(String(key)));
  }
  const cut = textCutShort(document, text);
  if (cut) refuse([cut]);
  keepSoughtTextAsTyped(document);
  const expanded = expandReferences(document, env, refuse);

  const parse = (): z.ZodSafeParseResult<z.output<Schema>> => {
    try {
      return schema.safeParse(document.toJS() ?? {}, { reportInput: true });
    } catch (error) {
      return refuse([{ at: 0, text: messageOf(error) }]);
    }
  };
  let result = parse();
  if (result.error?.issues.filter((issue) => retype(document, issue, expanded)).length) result = parse();
  return result.success ? result.data : refuse(result.error.issues.flatMap((issue) => locate(document, issue)));
}

const TEXT_METRICS: ReadonlySet<string> = new Set(['contains', 'exactMatch']);

/** These metrics take numbers too, but compare text: `007` is not 7 to them, nor `1.10` 1.1. A long id must not be rounded. */
function keepSoughtTextAsTyped(document: Document): void {
  visit(document, {
    Scalar(_key, node, path) {
      if (typeof node.value !== 'number') return;
      const keys = path.filter(isPair).map(({ key }) => String(key));
      const owner = keys.findLast((key) => key !== 'value') ?? '';
      const isLongId = /^-?\d+$/.test(node.source ?? '') && !Number.isSafeInteger(node.value);
      const losesDigits = isLongId
        ? TEXT_METRICS.has(owner) || owner === 'numericClose' || keys.includes('args')
        : TEXT_METRICS.has(owner) && String(node.value) !== node.source;
      if (losesDigits) node.value = node.source;
    },
  });
}

/** Returns the scalars that it changed. */
function expandReferences(
  document: Document,
  env: NodeJS.ProcessEnv,
  refuse: (mistakes: { at: number; text: string }[]) => never,
): Set<Scalar> {
  const expanded = new Set<Scalar>();
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value !== 'string') return;
      node.value = node.value.replace(REFERENCE, (whole, escaped: string, name: string, fallback?: string) => {
        if (escaped) return whole.slice(1);
        expanded.add(node);
        const unset = { at: node.range?.[0] ?? 0, text: `the environment variable ${name} is not set, or is empty.` };
        return env[name] || (fallback ?? refuse([unset]));
      });
    },
  });
  return expanded;
}

/** `tenant: 007` is text as it was typed, and a number from the environment is a number. Says whether it changed one. */
function retype(document: Document, issue: z.core.$ZodIssue, expanded: Set<Scalar>): boolean {
  const { node } = nearest(document, issue.path);
  if (issue.code !== 'invalid_type' || !isScalar(node) || node.value === null) return false;
  if (issue.expected === 'string' && typeof node.value !== 'string') node.value = node.source;
  else if (expanded.has(node) && issue.expected !== 'string') node.value = parseDocument(String(node.value)).toJS();
  else return false;
  return true;
}

/** The deepest node on a path, and where its key or item starts. */
function nearest(document: Document, path: Path): { node: unknown; at: number } {
  let node: unknown = document.contents;
  let at = 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    const start = pair?.key ?? (isSeq(node) ? node.items[Number(step)] : undefined);
    if (!isNode(start)) break;
    node = pair ? pair.value : start;
    at = start.range?.[0] ?? at;
  }
  return { node, at };
}

function locate(document: Document, issue: z.core.$ZodIssue): { at: number; text: string }[] {
  const name = issue.path.findLast((step) => typeof step === 'string');
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({
      at: nearest(document, [...issue.path, key]).at,
      text: `"${key}" is not a setting${name ? ` of ${name}` : ''}. Check its spelling and indentation.`,
    }));
  }
  const { at } = nearest(document, issue.path);
  if (issue.code === 'invalid_type' && issue.input === undefined) return [{ at, text: `"${name}" is missing.` }];
  const message = issue.message.replace(/^Invalid (input|option): /, '').replace(/([^.?])$/, '$1.');
  return [{ at, text: name && !message.includes('"') ? `${name}: ${message}` : message }];
}
