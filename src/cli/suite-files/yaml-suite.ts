// A suite for a Python function or an HTTP target, described without JavaScript.
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { pythonTargetOf, pythonTargetOptions } from '../../adapters/bridge/target.js';
import { readYamlFile } from '../../config/yaml-file.js';
import type { Case } from '../../core/case.js';
import { duration } from '../../core/duration.js';
import { AaaError } from '../../core/errors.js';
import { Dataset } from '../../datasets/dataset.js';
import { datasetFileOptions } from '../../datasets/files/options.js';
import { modelsSchema } from '../../llm/models.js';
import type { Metric } from '../../metrics/metric.js';
import { withDistinctNames } from '../../metrics/names.js';
import { loadMetrics, type MetricSpec, metricSpec } from '../../metrics/registry.js';
import { simulatedSuite, simulateSettings } from '../../simulation/yaml.js';
import { isScoped, loadItem, scopedSchema } from '../../suites/scopes.js';
import { EvalSuite } from '../../suites/suite.js';
import { suiteSettings } from '../../suites/suite-options.js';
import { httpTargetOptions } from '../../suites/targets/http/options.js';
import { httpTargetOf } from '../../suites/targets/http.js';
import { hasBoth, mapTargets, NOT_BOTH, targetsSchema } from '../../suites/variants.js';

/** Text in place of the settings is short for this one. */
function shortFor(key: string): (value: unknown) => unknown {
  return (value) => (typeof value === 'string' ? { [key]: value } : value);
}

/** The rest of a case is checked as a dataset's is, and so are metrics that are not given as a list. */
function ownMetricsOf(row: unknown): unknown {
  const { metrics } = Object(row) as { metrics?: unknown };
  return Array.isArray(metrics) && metrics.length > 0 ? { metrics } : {};
}

const scopedSpec = scopedSchema(metricSpec);

/** A union cannot say which branch was meant, so mistakes are found before it. */
const item = z.preprocess(
  (spec, context) => {
    for (const issue of (isScoped(spec) ? scopedSpec : metricSpec).safeParse(spec).error?.issues ?? []) {
      context.issues.push({ ...issue, input: spec } as z.core.$ZodRawIssue);
    }
    return spec;
  },
  z.union([scopedSpec, metricSpec]),
);

async function metricsOf(items: readonly unknown[], context: Parameters<typeof loadMetrics>[1]): Promise<Metric[]> {
  const metrics: Metric[] = [];
  for (const each of items)
    metrics.push(...(await loadItem(each, (spec) => loadMetrics([spec as MetricSpec], context))));
  return withDistinctNames(metrics);
}

const targetSpec = z.unknown().transform((given, context) => {
  const isFile = typeof given === 'string' && !given.includes('://') && /\.py(:|$)/.test(given);
  const spec = shortFor(isFile ? 'python' : 'url')(given);
  const schema = ['python', 'interpreter'].some((key) => key in Object(spec)) ? pythonTargetOptions : httpTargetOptions;
  const { data, error } = schema.safeParse(spec, { reportInput: true });
  for (const issue of error?.issues ?? []) context.issues.push(issue as z.core.$ZodRawIssue);
  return data ?? z.NEVER;
});

const suiteFile = suiteSettings
  .extend({
    dataset: z.preprocess(shortFor('file'), datasetFileOptions.extend({ file: z.string().min(1) })).optional(),
    cases: z.array(z.preprocess(ownMetricsOf, z.object({ metrics: z.array(item).optional() }))).optional(),
    target: targetSpec.optional(),
    targets: targetsSchema(targetSpec).optional(),
    models: modelsSchema.optional(),
    simulate: simulateSettings.optional(),
    metrics: z.array(item).default([]),
    timeout: duration.refine((ms) => ms > 0, 'expected more than 0').optional(),
  })
  .refine((suite) => !hasBoth(suite), { message: NOT_BOTH, path: ['targets'] })
  .refine(({ target, targets }) => target ?? targets, '"target" is missing. Give it, or "targets" to compare several')
  .refine(({ dataset, cases }) => !dataset !== !cases, {
    message: 'give either "dataset", the path of a file, or "cases", a list',
    when: ({ issues }) => issues.length === 0,
  });

export async function readYamlSuite(path: string): Promise<EvalSuite> {
  const {
    dataset,
    cases = [],
    target,
    targets,
    models,
    simulate,
    metrics,
    timeout,
    ...settings
  } = await readYamlFile(path, suiteFile);
  const baseDir = dirname(resolve(path));
  const { file, ...options } = dataset ?? {};
  // Cases in the file itself are read as a dataset's are, so that `expected: 007` stays as typed.
  const loaded = await (file ? Dataset.fromFile(resolve(baseDir, file), options) : Dataset.fromYaml(path));
  // Their metrics are read as the suite's are, with references to the environment filled in.
  for (const [index, { metrics: own }] of cases.entries()) {
    if (own) (loaded.cases[index] as Case).metrics = await metricsOf(own, { baseDir, models });
  }
  if (metrics.length === 0 && !loaded.cases.some((each) => each.metrics)) {
    throw new AaaError('invalid_config', {
      message: `${path}: "metrics" is missing or empty. Give at least one metric.`,
    });
  }
  const suite = {
    ...settings,
    dataset: loaded,
    models,
    ...mapTargets({ target, targets }, (spec) =>
      'python' in spec ? pythonTargetOf(spec, baseDir) : httpTargetOf(spec),
    ),
    metrics: await metricsOf(metrics, { baseDir, models }),
    timeoutMs: timeout,
  };
  return simulate ? simulatedSuite(suite, simulate, models) : new EvalSuite(suite);
}
