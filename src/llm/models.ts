// The `models` section of a configuration or of a suite in YAML.

import { z } from 'zod';
import { AaaError } from '../core/errors.js';
import { isHttpUrl } from '../core/http-url.js';

const rate = z.number('expected USD per million tokens').min(0);

const model = z.strictObject({
  /** Of a server that speaks OpenAI's API. */
  baseUrl: z
    .string('expected a URL such as http://localhost:11434/v1')
    .refine(isHttpUrl, 'expected a URL such as http://localhost:11434/v1'),
  model: z.string("expected the model's name on that server").min(1),
  apiKey: z.string().trim().optional(),
  price: z
    .strictObject({ input: rate, output: rate, cachedInput: rate.optional(), cacheWrite: rate.optional() })
    .optional(),
  provider: z.string().optional(),
  headers: z.record(z.string(), z.string()).optional(),
  extraBody: z.record(z.string(), z.unknown()).optional(),
});

export const modelsSchema = z.record(z.string(), model);

export type ModelSettings = z.output<typeof model>;
export type Models = Record<string, ModelSettings>;

/** The settings to make an OpenAIClient from. The name may be left out when there is only one model. */
export function modelNamed(models: Models = {}, name: string | undefined, owner: string): ModelSettings {
  const names = Object.keys(models);
  const chosen = name ?? (names.length === 1 ? names[0] : undefined);
  if (chosen !== undefined && names.includes(chosen)) return models[chosen] as ModelSettings;
  const problem = name === undefined ? `${owner} needs a "model".` : `${owner}: "${name}" is not under "models".`;
  const advice =
    names.length > 0 ? `Use one of: ${names.join(', ')}.` : 'Add one under "models", with its baseUrl and model.';
  throw new AaaError('invalid_model', { message: `${problem} ${advice}` });
}
