import type { z } from 'zod';
import { AaaError } from '../core/errors.js';
import { describeIssues, parseOptions } from '../metrics/built-in/define.js';

/** Refuses unknown keys too, since a misspelt gate or limit would otherwise check nothing. */
export function checked<Schema extends z.ZodObject>(options: Schema, given: unknown, what: string): z.output<Schema> {
  const { data, issues } = parseOptions({ options }, given);
  if (issues) throw new AaaError('invalid_options', { message: `${what}: ${describeIssues(issues)}` });
  return data as z.output<Schema>;
}
