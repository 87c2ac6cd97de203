import type { z } from 'zod';
import { AaaError } from '../../core/errors.js';
import { describeIssues } from '../../metrics/built-in/define.js';

/** Checks options given in code against the schema that also reads them from YAML. */
export function parseOptions<Schema extends z.ZodType>(
  owner: string,
  schema: Schema,
  given: unknown,
): z.output<Schema> {
  const { success, data, error } = schema.safeParse(given);
  if (success) return data;
  throw new AaaError('invalid_options', { message: `${owner}: ${describeIssues(error.issues)}.` });
}
