import ms, { type StringValue } from 'ms';
import { z } from 'zod';

const HINT = 'expected a duration with a unit, such as 500ms, 15s, 5m or 7d';

/** A duration as users type it, read as milliseconds. A bare number is refused, since its unit would be a guess. */
export const duration = z.string(HINT).transform((text, context): number => {
  const value = /^\s*\d.*[a-z]\s*$/i.test(text) ? ms(text.trim() as StringValue) : undefined;
  if (value === undefined) context.addIssue(HINT);
  return value ?? z.NEVER;
});
