import { z } from 'zod';
import { usd } from '../config/selection.js';
import type { Case } from '../core/case.js';
import type { Clock } from '../core/clock.js';
import type { CaseInit, Dataset } from '../datasets/dataset.js';
import type { Agent, RunInput } from '../engine/agent.js';
import type { BudgetLimits } from '../engine/budget.js';
import { Engine } from '../engine/engine.js';
import { modelsSchema } from '../llm/models.js';
import type { Metric } from '../metrics/metric.js';
import { type MappingOptions, mappingSchema } from '../traces/dialects/mapping/schema.js';
import type { CaseResult } from './result.js';
import type { ScopedMetrics } from './scopes.js';
import type { Target, TargetFunction } from './targets/target.js';
import { hasBoth, NOT_BOTH, targetsSchema } from './variants.js';

export interface SuiteOptions<Input = Record<string, unknown>, Output = unknown> {
  dataset: Dataset | readonly CaseInit[];
  /** An agent of the engine, a function, or an HTTP endpoint: its URL, or `httpTarget(…)`. */
  target?: Agent<Output> | TargetFunction<Input, Output> | Target | string | URL;
  /** In place of `target`: several variants by name, which get the same cases. The others are compared with the first. */
  targets?: Readonly<Record<string, NonNullable<SuiteOptions<Input, Output>['target']>>>;
  /** May be left out if every case has `metrics` of its own. */
  metrics?: readonly (Metric | ScopedMetrics)[];
  /** For the judges that a dataset file names. They are given as under `models` in YAML. */
  models?: z.input<typeof modelsSchema>;
  /** The default is the dataset's name. */
  name?: string;
  /** How many cases run at once. 4 by default. */
  concurrency?: number;
  /** How often each case is run. Once by default. */
  repeats?: number;
  /** For each run. Five minutes by default; `Infinity` waits for ever. */
  timeoutMs?: number;
  /** For each run of an agent of the engine. */
  budget?: BudgetLimits;
  /** What judges may spend in one run of the suite, in USD. Past it they are skipped, which fails the case. Variants get equal shares. */
  maxCost?: number;
  /** The folder for judges' replies, `.aaa/judges` by default. False asks the judges afresh. */
  judgeCache?: string | false;
  tenant?: string;
  /** How to read spans that follow no convention. Under `aaa eval`, the default is that of aaa.yaml. */
  mapping?: MappingOptions;
  /** Answers tool calls from `metadata.recorded_tools`, and fails any other. On by default if a case has that. */
  replay?: boolean;
  /** Runs an agent of the engine, with its guardrails. The default is a plain one. */
  engine?: Engine;
  /** Turns what the target returned into the answer. */
  extract?(output: Output): unknown;
  /** Turns a case into what the target is given. The default is the case's input. */
  makeInput?(testCase: Case): RunInput | Promise<RunInput>;
}

export interface SuiteRunOptions {
  engine?: Engine;
  /** Stops the suite. The report then holds the runs that had finished, and fails every gate. */
  signal?: AbortSignal;
  /** A file that gets each result as it comes. */
  journal?: string;
  /**
   * Takes the results in the journal of an unfinished run as done. Refused when the suite has changed.
   * `even-finished` is for one of several suites that were stopped together.
   */
  resume?: boolean | 'even-finished';
  /** Anything else whose change should refuse a resume, such as a hash of the agent's code. */
  revision?: string;
  /** False drops the `run` and `spans` of all but the first thousand failures, to save memory. */
  keepRuns?: boolean;
  /** A bar on stderr. The default is to show it on a terminal. */
  progress?: boolean;
  /** Gets each new result with its whole run. The next case in that slot waits for it, and a throw fails the gate. */
  onResult?(result: CaseResult): void | Promise<void>;
  clock?: Clock;
}

const aFunction = z.custom((value) => typeof value === 'function', 'expected a function').optional();
const anEngine = z.custom((value) => value instanceof Engine, 'expected an Engine').optional();
const anything = z.unknown().optional();

/** The settings that YAML can express as they are. */
export const suiteSettings = z.strictObject({
  name: z.string().min(1).optional(),
  concurrency: z.int().min(1).default(4),
  repeats: z.int().min(1).max(10_000).default(1),
  tenant: z.string().optional(),
  maxCost: usd.optional(),
  judgeCache: z.union([z.string().min(1), z.literal(false)], 'expected a folder, or false').optional(),
  replay: z.boolean().optional(),
  mapping: mappingSchema.optional(),
});

export const suiteOptions = suiteSettings
  .extend({
    dataset: z.custom((value) => typeof value === 'object' && value && Symbol.iterator in value, {
      error: 'expected a Dataset or a list of cases. Await Dataset.fromFile() and its like',
    }),
    target: anything,
    targets: targetsSchema(z.unknown()).optional(),
    metrics: z.array(z.unknown(), 'expected a list of metrics').optional(),
    models: modelsSchema.optional(),
    timeoutMs: z.custom<number>((ms) => typeof ms === 'number' && ms > 0, 'expected a number above 0').default(300_000),
    budget: anything,
    engine: anEngine,
    extract: aFunction,
    makeInput: aFunction,
  })
  .refine((options) => !hasBoth(options), NOT_BOTH);

export const runOptions = z.strictObject({
  engine: anEngine,
  signal: anything,
  journal: z.string().optional(),
  resume: z.union([z.boolean(), z.literal('even-finished')]).optional(),
  revision: z.string().optional(),
  keepRuns: z.boolean().optional(),
  progress: z.boolean().optional(),
  onResult: aFunction,
  clock: anything,
});
