import type { IncomingMessage } from 'node:http';
import { MOST_EXPERIMENT_BYTES } from '../../analysis/experiments/limits.js';
import { MiB } from '../../core/bytes.js';
import { AaaError } from '../../core/errors.js';
import { Allowance } from '../../traces/receiver/allowance.js';
import { withBody } from '../../traces/receiver/body.js';

const allowance = new Allowance();

/** Gives `use` an experiment's JSON. Further uploads wait while those under way take the memory that is allowed. */
export function withExperiment<Result>(
  request: IncomingMessage,
  use: (json: string) => Promise<Result>,
): Promise<Result> {
  // The limit is on the results, and the rest is small.
  const reading = withBody(request, MOST_EXPERIMENT_BYTES + MiB, allowance, (body) =>
    use(new TextDecoder().decode(body)),
  );
  return reading.catch((error) => {
    const isOurs = error instanceof AaaError && error.message.includes('maxRequestBytes');
    const message = `An experiment holds up to ${MOST_EXPERIMENT_BYTES / MiB} MiB of results. Split the suite.`;
    throw isOurs ? new AaaError('too_large', { message }) : error;
  });
}
