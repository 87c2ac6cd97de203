// A function in a user's Python file as a metric.
import { systemClock } from '../core/clock.js';
import { AaaError } from '../core/errors.js';
import { checked } from '../core/options.js';
import { callableMetric } from '../metrics/callable.js';
import { type PythonMetricSettings, pythonMetricOptions } from '../metrics/libraries.js';
import type { Metric, MetricContext, MetricResult, Subject } from '../metrics/metric.js';
import { functionAt, interpreterFor, readCode } from './bridge/code.js';
import type { PythonPool } from './bridge/pool.js';

interface Scored {
  value?: MetricResult;
  failure?: string;
  read: (keyof Subject)[];
}

/** The metrics of one file share its processes. */
const pools = new Map<string, PythonPool>();

async function score(pool: PythonPool, name: string, subject: Subject, context: MetricContext): Promise<MetricResult> {
  // By descriptor, since reading `text` or `tools` would count as needing them.
  const fields = Object.entries(Object.getOwnPropertyDescriptors(subject));
  const run = Object.fromEntries(fields.map(([key, { value }]) => [key, value ?? null]));
  const { signal } = context;
  const taking = pool.take(signal);
  context.excuse?.(taking);
  const child = await taking;
  let scored: Scored | undefined;
  try {
    scored = await child.call<Scored>({ op: 'score', name, run }, { signal, clock: systemClock });
  } finally {
    pool.giveBack(child, scored !== undefined);
  }
  // What Python read is now read here, so that a check without its evidence is skipped as any other is.
  for (const key of scored.read) void subject[key];
  if (scored.failure) throw new AaaError('metric_threw', { message: `${name} raised ${scored.failure}` });
  return scored.value as MetricResult;
}

export async function loadMetric(settings: PythonMetricSettings, { baseDir }: { baseDir: string }): Promise<Metric> {
  const { file, name } = functionAt(settings.function, baseDir);
  const [python, code] = [interpreterFor(settings.interpreter, baseDir), readCode(file, baseDir)];
  const { PythonPool } = await import('./bridge/pool.js');
  const key = [python, file, code.revision].join('\0');
  const pool = pools.get(key) ?? new PythonPool(python, code);
  pools.set(key, pool);
  const described = await pool.describe(name);
  const metric = callableMetric(settings.name ?? name, (subject, context) => score(pool, name, subject, context), {
    ...described.settings,
  });
  return { ...metric, options: [name, code.revision] };
}

/** Makes a metric of `FILE.py:FUNCTION`, which is given the run as a dict. Paths start from the working folder. */
export function pythonMetric(reference: string, options: Omit<PythonMetricSettings, 'function'> = {}): Promise<Metric> {
  return loadMetric(checked(pythonMetricOptions, { ...options, function: reference }, 'pythonMetric'), {
    baseDir: '.',
  });
}
