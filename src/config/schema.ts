import { z } from 'zod';
import { MiB } from '../core/bytes.js';
import { duration } from '../core/duration.js';
import { httpUrl } from '../core/http-options.js';
import { oneOrMore } from '../core/one-or-more.js';
import { STANDARD_KINDS } from '../core/redaction/finding.js';
import { modelsSchema } from '../llm/models.js';
import { metricSpec } from '../metrics/registry.js';
import { type AssemblyOptions, DEFAULT_ASSEMBLY } from '../traces/assembly/options.js';
import { mappingSchema } from '../traces/dialects/mapping/schema.js';
import { alertProblems, alertSchema } from './alerts.js';
import { failuresProblems, failuresSection } from './failures.js';
import { kafkaSection } from './kafka.js';
import { dimensionsSchema, groupSettings, scopeProblems, scopeSettings, usd, withSteps } from './selection.js';
import { sourcesSection } from './sources.js';
import { storeSection } from './store.js';

const SIZE = /^(\d+(?:\.\d+)?) ?(?:([KMGT])i?)?B?$/i;

/** Bytes, or a number with a unit. MB and MiB both mean 2^20 bytes. */
const size = z
  .string('expected a size such as 64MiB')
  .regex(SIZE, 'expected a size such as 64MiB')
  .transform((text) => {
    const [, amount, unit = ' '] = SIZE.exec(text) ?? [];
    return Math.floor(Number(amount) * 1024 ** ' KMGT'.indexOf(unit.toUpperCase()));
  })
  .refine((bytes) => bytes >= 1024, 'expected at least 1KiB');

/** A key with nothing under it, as is left when its entries are commented out, is the same as no key. */
export function optional<Schema extends z.ZodType>(
  schema: Schema,
  otherwise: z.input<Schema>,
): z.ZodType<z.output<Schema>> {
  return z.preprocess((value) => value ?? otherwise, schema).prefault(otherwise);
}

const evaluator = z.strictObject({
  ...groupSettings,
  ...scopeSettings,
  metrics: z.array(metricSpec).min(1, 'expected at least one metric'),
  /** Where the group starts the first time it runs. */
  from: z.enum(['latest', 'earliest']).default('latest'),
  /** What the group's judges may spend in a UTC day, over all its workers and restarts. */
  maxCostPerDay: usd.optional(),
  /** For one metric on one run, and for a judge's first attempt. */
  timeout: duration.refine((ms) => ms > 0, 'expected more than 0').prefault('2m'),
});

const evaluators = z.array(evaluator.transform(withSteps)).superRefine((all, context) => {
  for (const [index, { group }] of all.entries()) {
    if (all.findIndex((other) => other.group === group) === index) continue;
    context.addIssue({
      code: 'custom',
      path: [index, 'group'],
      message: `"${group}" names two groups. Give each its own "group".`,
    });
  }
});

/** The defaults of these depend on the log. */
type LogBounds = 'maxOpenBytes' | 'maxReviseBytes';
type AssemblySettings = Omit<AssemblyOptions, LogBounds | 'mapping'> & Partial<Pick<AssemblyOptions, LogBounds>>;

const assembly = z
  .strictObject({
    quiet: duration.optional(),
    orphanAfter: duration.optional(),
    partialAfter: duration.optional(),
    reviseFor: duration.optional(),
    runSpan: oneOrMore(z.string()).optional(),
    maxTraceBytes: size.optional(),
    maxOpenBytes: size.optional(),
    maxReviseBytes: size.optional(),
  })
  .transform(({ quiet, orphanAfter, partialAfter, reviseFor, ...rest }): AssemblySettings => {
    const quietMs = quiet ?? DEFAULT_ASSEMBLY.quietMs;
    const orphanMs = Math.max(quietMs, orphanAfter ?? DEFAULT_ASSEMBLY.orphanMs);
    const partialMs = Math.max(quietMs, partialAfter ?? Math.max(orphanMs, DEFAULT_ASSEMBLY.partialMs));
    const { maxOpenBytes: _, maxReviseBytes: __, ...defaults } = DEFAULT_ASSEMBLY;
    return { ...defaults, ...rest, quietMs, orphanMs, partialMs, reviseMs: reviseFor ?? defaults.reviseMs };
  });

const redaction = z.strictObject({
  enabled: z.boolean().default(true),
  patterns: z.record(z.string(), z.string()).optional(),
  secretKeys: oneOrMore(z.string()).optional(),
  keep: oneOrMore(z.enum(STANDARD_KINDS)).optional(),
  /** A file whose default export is a Redactor, used in place of the standard one. */
  module: z.string().optional(),
});

const limits = z.strictObject({
  maxRequestBytes: size.refine((bytes) => bytes <= 256 * MiB, 'expected at most 256MiB').prefault('64MiB'),
  /** How far the assembler may fall behind before senders are asked to wait. */
  maxBacklogBytes: size.prefault('1GiB'),
  minFreeDiskBytes: size.prefault('256MiB'),
});

const ui = z.strictObject({
  /** Where people reach the web UI, for the links in alerts. The default is the address that the server listens on. */
  url: httpUrl.optional(),
  /** By name, where a browser finds a trace. The default is a link to each Jaeger or Langfuse that is configured. */
  links: z
    .record(
      z.string().min(1),
      httpUrl.refine((url) => url.includes('{traceId}'), "expected {traceId} in it, where the trace's id goes"),
    )
    .optional(),
});

/** Without either limit, stored runs are never deleted. */
const retention = z.strictObject({
  maxAge: duration.refine((ms) => ms > 0, 'expected more than 0').optional(),
  maxSize: size.refine((bytes) => bytes >= MiB, 'expected at least 1MiB').optional(),
});
export type Retention = z.output<typeof retention>;

const token = z.string().trim().min(1).optional();

export const configSchema = z.strictObject({
  $schema: z.string().optional(),
  dimensions: z.preprocess((value) => value ?? undefined, dimensionsSchema.optional()),
  models: optional(modelsSchema, {}),
  evaluators,
  /** Each kind of sink brings its own options. See `sinks/config.ts`. */
  sinks: optional(z.array(z.unknown()), []),
  alerts: optional(z.array(alertSchema).max(100, 'expected at most 100 alerts'), []),
  failures: optional(failuresSection, {}),
  sources: optional(sourcesSection, {}),
  assembly: optional(assembly, {}),
  mapping: z.preprocess((value) => value ?? undefined, mappingSchema.optional()),
  redaction: optional(redaction, {}),
  limits: optional(limits, {}),
  retention: optional(retention, {}),
  kafka: optional(kafkaSection, {}),
  store: optional(storeSection, {}),
  ui: optional(ui, {}),
  /** Bearer tokens: to send telemetry, to scrape /metrics, to read everything, to label runs, and to change what is stored. */
  token,
  metricsToken: token,
  readToken: token,
  reviewToken: token,
  adminToken: token,
  /** Names that the server answers to, beside addresses and localhost. */
  allowedHosts: oneOrMore(z.string()).optional(),
});

/** What no single section can check. */
export function checkAcrossSections(config: z.output<typeof configSchema>, context: z.RefinementCtx): void {
  for (const [index, group] of config.evaluators.entries()) {
    for (const [path, message] of scopeProblems(group, config.dimensions ?? []))
      context.addIssue({ code: 'custom', path: ['evaluators', index, ...path], message });
  }
  for (const [path, message] of failuresProblems(config.failures, config.models))
    context.addIssue({ code: 'custom', path: ['failures', ...path], message });
  for (const [index, rule] of config.alerts.entries()) {
    for (const [path, message] of alertProblems(rule, config.dimensions ?? []))
      context.addIssue({ code: 'custom', path: ['alerts', index, ...path], message });
  }
}

/** Plain data, so it can be handed to other threads. */
export type Config = z.output<typeof configSchema> & {
  /** Where its relative paths start. */
  baseDir: string;
  /** No file was found, so the default checks apply. */
  isDefault?: true;
};
export type EvaluatorConfig = Config['evaluators'][number];

/** For editors. */
export function jsonSchemaOf(schema: typeof configSchema): object {
  return z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      if (!jsonSchema.oneOrMore) return;
      const { oneOrMore: _, ...list } = jsonSchema;
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      jsonSchema.anyOf = [list.items as z.core.JSONSchema.JSONSchema, list];
    },
  });
}
