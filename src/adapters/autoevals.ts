// The entry point aaa-eval/autoevals.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { AaaError } from '../core/errors.js';
import type { Adapter } from '../metrics/libraries.js';
import { autoevalsMetric, type Scorer } from './autoevals/metric.js';
import { KNOWN_SCORERS } from './autoevals/scorers.js';

export { type AutoevalsMetricOptions, autoevalsMetric } from './autoevals/metric.js';
export { type OpenAIShim, openaiShim } from './autoevals/shim.js';
export type { JudgeOptions } from './judge.js';

/** The project's copy comes first, since a command that was installed globally has none beside it. */
function libraryFor(baseDir: string): Record<string, Scorer> {
  const require = createRequire(import.meta.url);
  let file: string;
  try {
    file = require.resolve('autoevals', { paths: [baseDir, fileURLToPath(new URL('.', import.meta.url))] });
  } catch (cause) {
    const message = 'autoevals is not installed. Run: npm install autoevals@0.3.0';
    throw new AaaError('missing_package', { message, cause });
  }
  return require(file);
}

/** For YAML, which names one of the library's own scorers. */
export const loadMetric: Adapter['loadMetric'] = async (given, { baseDir, judge }) => {
  const { scorer, ...options } = given as { scorer: string };
  if (!KNOWN_SCORERS.has(scorer)) {
    const message = `autoevals has no scorer "${scorer}". Use one of: ${[...KNOWN_SCORERS.keys()].join(', ')}.`;
    throw new AaaError('invalid_metric', { message });
  }
  return autoevalsMetric(libraryFor(baseDir)[scorer] as Scorer, { ...options, client: judge });
};
