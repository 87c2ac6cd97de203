// Metrics as YAML names them.
import { readFile } from 'node:fs/promises';
import { basename, extname, resolve } from 'node:path';
import { z } from 'zod';
import { AaaError } from '../core/errors.js';
import { describeIssues, type Issue, parseOptions } from '../core/options.js';
import { isPlainObject } from '../core/plain-object.js';
import type { Models } from '../llm/models.js';
import { containsDefinition, exactMatchDefinition, regexDefinition } from './built-in/answer.js';
import { budgetedDefinition } from './built-in/budgeted.js';
import type { Definition } from './built-in/define.js';
import { jsonValidDefinition } from './built-in/json-valid.js';
import { noRepeatedToolCallsDefinition, noToolErrorsDefinition, outcomeIsDefinition } from './built-in/live.js';
import { numericCloseDefinition } from './built-in/numeric-close.js';
import { toolCalledDefinition } from './built-in/tool-called.js';
import { toolSequenceDefinition } from './built-in/tool-sequence.js';
import { callableMetric } from './callable.js';
import { judgeDefinitions } from './judges/definitions.js';
import { type LibraryDefinition, libraryDefinitions } from './libraries.js';
import { importUserModule } from './load-module.js';
import { isMetric, type Metric, type MetricFunction } from './metric.js';
import { derive, withDistinctNames } from './names.js';
import { noLeakDefinition } from './safety/no-leak.js';
import { resistedDefinition } from './safety/resisted.js';
import { fingerprint, versionOf } from './version.js';

const DEFINITIONS = new Map<string, Definition | LibraryDefinition>(
  [
    exactMatchDefinition,
    containsDefinition,
    regexDefinition,
    numericCloseDefinition,
    jsonValidDefinition,
    outcomeIsDefinition,
    toolCalledDefinition,
    toolSequenceDefinition,
    budgetedDefinition,
    noToolErrorsDefinition,
    noRepeatedToolCallsDefinition,
    noLeakDefinition,
    resistedDefinition,
    ...judgeDefinitions,
    ...libraryDefinitions,
  ].map((definition) => [definition.key, definition]),
);

/** A metric's name alone, or an object whose one key is the name. */
export type MetricSpec = string | Record<string, unknown>;

/** Whether two names have the same letters, in any order and case, but for one more or less. */
function isNear(a: string, b: string): boolean {
  const letters = (name: string): string => [...name.toLowerCase().replace(/[^a-z]/g, '')].sort().join('');
  const [short, long] = [letters(a), letters(b)].sort((x, y) => x.length - y.length) as [string, string];
  return short === long || [...long].some((_, at) => long.slice(0, at) + long.slice(at + 1) === short);
}

function unknownMetric(key: string): string {
  const keys = [...DEFINITIONS.keys(), 'module'];
  const meant = keys.find((known) => isNear(known, key));
  return `"${key}" is not a metric. ${meant ? `Did you mean ${meant}?` : `Use one of: ${keys.join(', ')}.`}`;
}

function entryOf(spec: MetricSpec): [key: string, options: unknown] {
  return typeof spec === 'string' ? [spec, null] : (Object.entries(spec)[0] as [string, unknown]);
}

/** Whether the metric's code lies outside this package, in a user's file or another library. */
export function loadsCode(spec: MetricSpec): boolean {
  const definition = DEFINITIONS.get(entryOf(spec)[0]);
  return !definition || 'load' in definition;
}

function issuesOf(spec: unknown): Issue[] {
  const custom = (message: string, path: string[] = []): Issue[] => [{ code: 'custom', message, path }];
  if (typeof spec !== 'string' && !(isPlainObject(spec) && Object.keys(spec).length > 0)) {
    return custom('expected a metric, such as noToolErrors or toolCalled: { tools: [add] }');
  }
  const [key, options] = entryOf(spec);
  const path = typeof spec === 'string' ? [] : [key];
  const definition = DEFINITIONS.get(key);
  if (!definition && key !== 'module') return custom(unknownMetric(key), path);
  const second = typeof spec === 'string' ? undefined : Object.keys(spec)[1];
  if (second !== undefined) {
    return custom(`"${second}" stands beside "${key}". Indent it if it is an option, or start it with "- ".`, [second]);
  }
  if (!definition) return typeof options === 'string' && options ? [] : custom('expected the path of a file', path);
  // Options that were left out or given in short have no line of their own to point at.
  const isWrittenOut = isPlainObject(options);
  return (parseOptions(definition, options).issues ?? []).map((issue) =>
    isWrittenOut || issue.path.length === 0
      ? { ...issue, path: [...path, ...issue.path] }
      : { code: 'custom', message: describeIssues([issue]), path },
  );
}

function shapeOf({ options, main }: Pick<Definition, 'options' | 'main'>): z.ZodType {
  return z.union([options, z.null(), ...(main ? [options.shape[main] as z.ZodType] : [])]);
}

const entryShape = z.union([
  z.enum([...DEFINITIONS.keys()]),
  z.strictObject({ module: z.string() }),
  ...[...DEFINITIONS].map(([key, definition]) => z.strictObject({ [key]: shapeOf(definition) })),
]);

/**
 * One entry of a `metrics` list, read as plain data. The union is what JSON Schema shows. It cannot say which branch
 * was meant, so mistakes are found before it.
 */
export const metricSpec: z.ZodType<MetricSpec> = z.preprocess((spec, context) => {
  for (const issue of issuesOf(spec)) context.issues.push({ ...issue, input: spec } as z.core.$ZodRawIssue);
  return spec;
}, entryShape);

async function metricsInModule(file: string): Promise<Metric[]> {
  const exported = (await importUserModule(file)).default;
  const source = (await readFile(file, 'utf8')).replaceAll('\r\n', '\n');
  const items: unknown[] = Array.isArray(exported) && exported.length > 0 ? exported : [exported];
  return items.map((item) => {
    // Loaders make up a name for a default export that has none.
    const isNamed = typeof item === 'function' && !/^$|(^|_)default_*$/.test(item.name);
    const name = isNamed ? item.name : basename(file, extname(file));
    const metric = typeof item === 'function' ? callableMetric(item as MetricFunction, { name }) : item;
    if (isMetric(metric)) return derive(metric, { version: fingerprint([source, versionOf(metric)]) });
    throw new AaaError('invalid_metric', {
      message: `${file} exports no metric. Make its default export a function, { name, score }, or a list of these.`,
    });
  });
}

/** Makes the metrics of a `metrics` list, with distinct names. Module paths start from `baseDir`. */
export async function loadMetrics(
  specs: readonly MetricSpec[],
  { baseDir, models }: { baseDir: string; models?: Models },
): Promise<Metric[]> {
  const metrics: Metric[] = [];
  for (const spec of specs) {
    const issues = issuesOf(spec);
    if (issues.length > 0) throw new AaaError('invalid_metric', { message: describeIssues(issues) });
    const [key, options] = entryOf(spec);
    const definition = DEFINITIONS.get(key);
    if (definition && 'load' in definition) metrics.push(await definition.load(options, { baseDir, models }));
    else if (definition) metrics.push(definition.create(options, models));
    else metrics.push(...(await metricsInModule(resolve(baseDir, options as string))));
  }
  return withDistinctNames(metrics);
}
