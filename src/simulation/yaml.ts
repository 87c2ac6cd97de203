// The `simulate` section of a suite in YAML.
import { z } from 'zod';
import { duration } from '../core/duration.js';
import { type Models, modelNamed } from '../llm/models.js';
import { OpenAIClient } from '../llm/openai.js';
import type { EvalSuite } from '../suites/suite.js';
import type { SuiteOptions } from '../suites/suite-options.js';
import type { Target } from '../suites/targets/target.js';
import { SessionEvalRunner } from './runner.js';
import { SimulatedUser, simulatedUserOptions } from './simulated-user.js';

export const simulateSettings = simulatedUserOptions.extend({
  maxTurns: z.int().min(1).optional(),
  turnTimeout: duration.refine((ms) => ms > 0, 'expected more than 0').optional(),
});

/** The suite's own timeout, if it has one, is for a whole conversation. */
export function simulatedSuite(
  {
    dataset,
    timeoutMs = Number.POSITIVE_INFINITY,
    ...options
  }: Omit<SuiteOptions, 'target' | 'targets'> & { target?: Target; targets?: Record<string, Target> },
  { model, maxTurns, turnTimeout: turnTimeoutMs, ...character }: z.output<typeof simulateSettings>,
  models: Models | undefined,
): EvalSuite {
  const user = new SimulatedUser(new OpenAIClient(modelNamed(models, model, 'simulate')), character);
  return new SessionEvalRunner({ ...options, metrics: options.metrics ?? [], user, maxTurns, turnTimeoutMs })
    .suite(dataset)
    .with({ timeoutMs });
}
