// Reads the bodies that are posted to the API.
import type { IncomingMessage } from 'node:http';
import { MOST_EXPERIMENT_BYTES } from '../../analysis/experiments/limits.js';
import { MiB } from '../../core/bytes.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { Allowance } from '../../traces/receiver/allowance.js';
import { withBody } from '../../traces/receiver/body.js';

/** The limit is on the results, and the rest is small. */
const LIMIT = {
  maxBytes: MOST_EXPERIMENT_BYTES + MiB,
  advice: `An experiment holds up to ${MOST_EXPERIMENT_BYTES / MiB} MiB of results. Split the suite.`,
};
const SMALL = { maxBytes: 64 * 1024, advice: 'This address takes a few fields of JSON.' };

const allowance = new Allowance();

/** Gives `use` an experiment's JSON. Further uploads wait while those under way take the memory that is allowed. */
export function withExperiment<Result>(
  request: IncomingMessage,
  use: (json: string) => Promise<Result>,
): Promise<Result> {
  return withBody(request, LIMIT, allowance, (body) => use(new TextDecoder().decode(body)));
}

export function smallJsonOf(request: IncomingMessage): Promise<unknown> {
  // With an allowance of its own, it never waits behind an experiment.
  return withBody(request, SMALL, new Allowance(), async (body) => {
    try {
      return JSON.parse(new TextDecoder().decode(body));
    } catch (cause) {
      throw new AaaError('invalid_query', { message: `The body is not JSON: ${messageOf(cause)}.`, cause });
    }
  });
}
