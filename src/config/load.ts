import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { isPlainObject } from '../core/plain-object.js';
import { configFileOf } from './file.js';
import { type Config, checkAcrossSections, configSchema } from './schema.js';
import { readYamlFile } from './yaml-file.js';

export { configFileOf };

/** Checks that need no expected value and cost nothing. */
const WITHOUT_A_FILE = { evaluators: [{ metrics: [{ outcomeIs: 'success' }, 'noToolErrors', 'noRepeatedToolCalls'] }] };

/** A file that was begun by pasting a mapping has the checks that applied without it. */
function withDefaultChecks(settings: unknown): unknown {
  return isPlainObject(settings) && settings.mapping ? { ...WITHOUT_A_FILE, ...settings } : settings;
}

/** Other sections name dimensions, and `failures` may name a model. */
function withTheirNeeds(sections: readonly string[]): (has: (...path: string[]) => boolean) => string[] {
  return (has) => {
    const namesModel = sections.includes('failures') && (has('failures', 'embedder') || has('failures', 'judge'));
    return [...sections, 'dimensions', ...(namesModel ? ['models'] : [])];
  };
}

/** With `sections`, the rest of the file is passed over, so that a command needs no key that it has no use for. */
export async function loadConfig(
  file: string | undefined,
  sections?: readonly string[],
  whole: typeof configSchema = configSchema,
): Promise<Config> {
  if (file === undefined) return { ...configFrom(WITHOUT_A_FILE), isDefault: true };
  const schema = sections
    ? whole.extend({ evaluators: whole.shape.evaluators.default([]) }).superRefine(checkAcrossSections)
    : z.preprocess(withDefaultChecks, whole.superRefine(checkAcrossSections));
  const read = sections && withTheirNeeds(sections);
  return { ...(await readYamlFile(file, schema, process.env, read)), baseDir: dirname(resolve(file)) };
}

export function configFrom(settings: unknown, baseDir = process.cwd()): Config {
  return { ...configSchema.superRefine(checkAcrossSections).parse(settings), baseDir };
}
