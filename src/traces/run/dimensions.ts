import { boundedLabel } from '../../core/labels.js';
import type { Run } from '../../core/run.js';
import type { Span } from '../../core/span.js';
import { dimensionIn } from '../dialects/identity.js';
import type { ModelCall } from './model-calls.js';

/**
 * Sets a run's `model` and `dimensions`. `last` is the call that gave the answer, where that is known. Of `spans`, which are
 * its own and those above it, the first that has a value counts, and their resources only after them all.
 */
export function addFacets(
  run: Run,
  last: ModelCall | undefined,
  spans: readonly Span[],
  names?: readonly string[],
): void {
  const model = last ? last.setting('model') : run.models.length === 1 && run.models[0];
  if (model) run.model = boundedLabel(model);
  if (!names?.length) return;
  const pairs = names.flatMap((name) => {
    for (const part of ['attributes', 'resource'] as const) {
      for (const span of spans) {
        const value = dimensionIn(span[part], name);
        if (value !== null) return [[name, boundedLabel(value)]];
      }
    }
    return [];
  });
  if (pairs.length > 0) run.dimensions = Object.fromEntries(pairs);
}
