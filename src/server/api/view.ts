// What a view of the API is given, and the checks that views share.
import type { z } from 'zod';
import type { Config } from '../../config/schema.js';
import type { Clock } from '../../core/clock.js';
import { AaaError } from '../../core/errors.js';
import { FACET_FIELDS } from '../../core/labels.js';
import type { Store } from '../../store/store.js';
import { type Period, periodOf, type rangeParameters } from './parameters.js';

export interface ViewContext {
  /** Only a view that takes POST may write to it. */
  store: Store;
  config: Config;
  clock: Clock;
  dataFolder?: string | null;
}

export interface ViewRequest {
  /** The URL's query, for `parsed`. */
  query: string;
  /** The last part of a path such as runs/ID, or empty. */
  id: string;
  /** The JSON of a POST. */
  body?: unknown;
}

/** It runs on the query thread. Its answer is sent as JSON. */
export type View = (context: ViewContext, request: ViewRequest) => Promise<unknown>;

export async function periodIn(
  { store, clock }: Omit<ViewContext, 'config'>,
  given: z.output<typeof rangeParameters>,
): Promise<Period> {
  return periodOf(given, clock.now(), await store.extent());
}

/** An answer that was not split would be taken for one in which no run has a value. */
export async function checkSplit({ store, config }: Omit<ViewContext, 'clock'>, by: string): Promise<void> {
  const known = [...FACET_FIELDS, ...(config.dimensions ?? [])];
  if (known.includes(by) || Object.hasOwn((await store.facets()).dimensions, by)) return;
  const message = `A filter cannot be used. by: expected one of ${known.join(', ')}, or a key listed under "dimensions".`;
  throw new AaaError('invalid_query', { message });
}
