import { z } from 'zod';
import { duration } from '../core/duration.js';
import { oneOrMore } from '../core/one-or-more.js';
import { OUTCOMES } from '../core/run.js';
import { STEP_KINDS, type StepFilter, SUBJECTS } from '../core/verdict.js';

const names = oneOrMore(z.string()).optional();
const SHARE = 'expected a share from 0 to 1, such as 0.05 for 5%';

const RUN_FIELDS = {
  service: names,
  agent: names,
  version: names,
  model: names,
  environment: names,
  outcome: oneOrMore(z.enum(OUTCOMES)).optional(),
};
export const STEP_FIELDS = { kind: oneOrMore(z.enum(STEP_KINDS)).optional(), tool: names, subAgent: names };
const MOST_DIMENSIONS = 8;

const runFilter = z.strictObject(RUN_FIELDS);

const AMOUNT = 'expected an amount in USD, such as 5 or 0.25';
export const usd = z.number(AMOUNT).min(0, AMOUNT);

const DEFAULT_GROUP = 'aaa.eval';

function rulesOf<Filter extends z.ZodObject>(filter: Filter) {
  const rule = filter.refine((fields) => Object.keys(fields).length > 0, 'expected a rule such as outcome: error');
  return oneOrMore(rule).optional();
}

/** The settings that an evaluator group has in `aaa.yaml` and in an OnlineEvaluator alike. */
export const groupSettings = {
  group: z
    .string()
    .regex(/^[^\p{C}]{1,100}$/u, 'expected a name of at most 100 characters')
    .default(DEFAULT_GROUP),
  sample: z.number(SHARE).min(0, SHARE).max(1, SHARE).default(1),
  /** Runs that match one of these are scored whatever the sample. */
  always: rulesOf(runFilter),
  where: runFilter.optional(),
  tenant: names,
  /** How many runs are scored at once. */
  concurrency: z.int().min(1).max(1000).default(8),
  /** What the group's judges may spend while this process lives. */
  maxCost: usd.optional(),
};

const TAKEN = [...Object.keys(RUN_FIELDS), ...Object.keys(STEP_FIELDS), 'tenant'];

/** Keys of a run's metadata, or attributes of its span or resource, that runs are split by. */
export const dimensionsSchema = oneOrMore(
  z
    .string()
    .regex(/^[^\p{C}\s=,]{1,100}$/u, 'expected a key such as prompt_version')
    .refine((name) => !TAKEN.includes(name), `expected none of ${TAKEN.join(', ')}, which have a meaning already`),
).refine((all) => all.length <= MOST_DIMENSIONS, `expected at most ${MOST_DIMENSIONS} dimensions`);

const dimensionValues = oneOrMore(z.string());

/** What a group has only in `aaa.yaml`. Further keys of its filters are dimensions. */
export const scopeSettings = {
  scope: z.enum(SUBJECTS).default('run'),
  /** How long a session must be quiet before it is scored. */
  idle: duration.optional(),
  where: z
    .object({ ...RUN_FIELDS, ...STEP_FIELDS })
    .catchall(dimensionValues)
    .optional(),
  always: rulesOf(z.object(RUN_FIELDS).catchall(dimensionValues)),
  /** A run that fails one of these scores from outside is judged whatever the sample, and is in no mean. */
  onFeedback: names,
};

type Scoped = z.output<z.ZodObject<typeof scopeSettings>>;

/** Each mistake in a group's scope and filters, with its path. */
export function scopeProblems(group: Scoped, dimensions: readonly string[]): [path: PropertyKey[], message: string][] {
  const { scope, idle, where = {}, always = [] } = group;
  const known = [...Object.keys(RUN_FIELDS), ...dimensions];
  const problemsOf = (filter: object, path: PropertyKey[]): [PropertyKey[], string][] =>
    Object.keys(filter).flatMap((key) => {
      const picksSteps = path[0] === 'where' && Object.hasOwn(STEP_FIELDS, key);
      if (known.includes(key)) return [];
      const message = picksSteps
        ? `"${key}" picks steps. Add scope: step to the group.`
        : `"${key}" is not one of ${known.join(', ')}. To filter by a key of your own, list it under "dimensions".`;
      return [[[...path, key], message]];
    });
  const problems = [...problemsOf(where, ['where']), ...always.flatMap((rule, at) => problemsOf(rule, ['always', at]))];
  if (idle !== undefined && scope !== 'session')
    problems.push([['idle'], '"idle" is for a group with scope: session.']);
  if (group.onFeedback && scope === 'session')
    problems.push([['onFeedback'], '"onFeedback" picks runs, so it is not for a group with scope: session.']);
  return problems;
}

/** Parts a group's `where` into what picks its runs, and with `scope: step` what picks their steps. */
export function withSteps<Group extends Scoped>(group: Group): Group & { steps?: StepFilter } {
  if (group.scope !== 'step') return group;
  const { kind, tool, subAgent, ...where } = group.where ?? {};
  return { ...group, where, steps: { kind, tool, subAgent } };
}
