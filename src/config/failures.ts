// The `failures` section: a model that finds which reasons say the same.
import { z } from 'zod';
import { usd } from './selection.js';

export const failuresSection = z
  .strictObject({
    /** Each is a name under `models`. */
    embedder: z.string().min(1).optional(),
    judge: z.string().min(1).optional(),
    /** The mean cosine of their embeddings from which reasons say the same. Without it, one is found for each score. */
    similarity: z.number().min(0).max(1).optional(),
    maxCostPerDay: usd.default(1),
  })
  .refine(({ embedder, judge }) => !(embedder && judge), 'give either "embedder" or "judge"');

export function failuresProblems(
  section: z.output<typeof failuresSection>,
  models: object,
): [path: PropertyKey[], message: string][] {
  return (['embedder', 'judge'] as const).flatMap((key) => {
    const name = section[key];
    return name === undefined || Object.hasOwn(models, name) ? [] : [[[key], `"${name}" is not under "models"`]];
  });
}
