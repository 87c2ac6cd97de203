// Turns whatever a metric returned or threw into verdicts. Anything unclear is an error, so it cannot pass.
import { AaaError, messageOf } from '../core/errors.js';
import type { Verdict } from '../core/verdict.js';
import { MAX_CATEGORY_LENGTH } from './categories.js';
import type { Score, Skip } from './metric.js';
import { type DerivedMetric, scoreNamesOf } from './names.js';
import { versionOf } from './version.js';

/** How one metric's verdicts are labelled. */
export interface Labels {
  name: string;
  scoreNames: readonly string[];
  nameSuffix: string;
  version: string;
  isJudge?: boolean;
  categories?: readonly string[];
}

function unscored(name: string, version: string, status: Verdict['status'], code: string, reason: string): Verdict {
  return { name, version, status, value: null, passed: null, reason: reason.toWellFormed(), code };
}

function withCost(verdict: Verdict, cost: unknown): Verdict {
  if (typeof cost === 'number' && cost >= 0 && cost < Infinity) verdict.cost = cost;
  return verdict;
}

function problemWith(value: unknown, passed: unknown, category: unknown): string | null {
  if (category !== null && !(typeof category === 'string' && category && category.length <= MAX_CATEGORY_LENGTH)) {
    return `The metric's \`category\` is not a name of 1 to ${MAX_CATEGORY_LENGTH} characters.`;
  }
  const isOnlyCategory = category !== null && (value === undefined || value === null);
  if (!isOnlyCategory && typeof value !== 'boolean' && !(typeof value === 'number' && value >= 0 && value <= 1)) {
    const shown = typeof value === 'number' || value === null || value === undefined ? value : `a ${typeof value}`;
    return `The metric gave ${shown} as its value. Return true, false, a number from 0 to 1, or skip(reason).`;
  }
  if (passed === null) return null;
  if (typeof passed !== 'boolean') return "The metric's `passed` is not true or false.";
  return typeof value === 'boolean' && value !== passed ? "The metric's `value` and `passed` disagree." : null;
}

/** Other tools' names for `passed`. Ignored, a fail would become a number that fails nothing. */
function misnamedMarkIn(fields: { value?: unknown; pass?: unknown; success?: unknown }): string | null {
  if (typeof fields.value === 'boolean' || (fields.pass ?? fields.success) === undefined) return null;
  return `The metric gave \`${fields.pass === undefined ? 'success' : 'pass'}\`, which is not read. Name it \`passed\`.`;
}

function outsideOf(categories: Labels['categories'], category: string | null): string | null {
  if (!categories || category === null || categories.includes(category)) return null;
  return `The metric answered "${category}", which is not one of its categories: ${categories.join(', ')}.`;
}

function fieldsOf(result: unknown, { categories }: Labels): Partial<Score & Skip> {
  const fields: Partial<Score & Skip> = typeof result === 'object' && result ? result : { value: result as boolean };
  return categories && typeof fields.value === 'string'
    ? { ...fields, value: undefined, category: fields.value }
    : fields;
}

function verdictOf(result: unknown, defaultName: string, labels: Labels): Verdict {
  const { version, nameSuffix } = labels;
  const fields = fieldsOf(result, labels);
  const { value, skipped, cost, passed = null, category = null } = fields;
  // Half of an emoji, which cutting text leaves, would come back from each store and sink as something else.
  const name = typeof fields.name === 'string' && fields.name ? fields.name.toWellFormed() + nameSuffix : defaultName;
  const reason = fields.reason === undefined || fields.reason === null ? null : String(fields.reason).toWellFormed();
  if (skipped) return withCost(unscored(name, version, 'skipped', String(skipped), reason ?? 'skipped'), cost);
  const problem =
    problemWith(value, passed, category) ??
    outsideOf(labels.categories, category) ??
    (passed === null ? misnamedMarkIn(fields) : null);
  if (problem) return withCost(unscored(name, version, 'error', 'invalid_score', problem), cost);
  const mark = typeof value === 'boolean' ? value : passed;
  // Only a category can come without a value, and then its pass mark stands for one.
  const given = value ?? mark;
  const number = given === null ? null : Number(given);
  const verdict: Verdict = { name, version, status: 'scored', value: number, passed: mark, reason, code: null };
  if (category !== null) verdict.category = category.toWellFormed();
  if (fields.lowerIsBetter === true && typeof value === 'number') verdict.lowerIsBetter = true;
  if (Number.isInteger(fields.tokens)) verdict.tokens = fields.tokens as number;
  return withCost(verdict, cost);
}

export function addResult(verdicts: Verdict[], result: unknown, labels: Labels): void {
  if (!Array.isArray(result)) {
    const { name, scoreNames } = labels;
    const verdict = verdictOf(result, name, labels);
    if (verdict.name !== name || scoreNames.includes(name)) verdicts.push(verdict);
    else spread(verdicts, verdict, scoreNames);
  } else if (result.length === 2 && typeof result[1] === 'string') {
    addResult(verdicts, { value: result[0], reason: result[1] }, labels);
  } else if (result.length === 0) {
    addError(verdicts, new AaaError('invalid_score', { message: 'The metric gave an empty list of scores.' }), labels);
  } else {
    const isDeclared = labels.scoreNames.length === result.length;
    for (const [index, item] of result.entries()) {
      verdicts.push(verdictOf(item, (isDeclared && labels.scoreNames[index]) || `${labels.name}.${index + 1}`, labels));
    }
  }
}

/** Records one verdict under each name, and its cost once. */
function spread(verdicts: Verdict[], { cost, ...verdict }: Verdict, names: readonly string[]): void {
  for (const [index, name] of names.entries()) verdicts.push(withCost({ ...verdict, name }, index === 0 && cost));
}

export function addError(verdicts: Verdict[], error: unknown, { name, version, scoreNames }: Labels): void {
  let verdict = unscored(name, version, 'error', 'metric_threw', 'The metric threw a value that has no text.');
  try {
    // By name, since a user's module may have loaded its own copy of the class.
    const { name: kind, code, cost } = Object(error) as AaaError & { cost?: unknown };
    const ownCode = error instanceof AaaError || kind === 'AaaError' ? code : 'metric_threw';
    verdict = withCost(unscored(name, version, 'error', ownCode, messageOf(error)), cost);
  } catch {
    // The general wording above stands.
  }
  spread(verdicts, verdict, scoreNames);
}

/** Says on each verdict from `first` on which metric gave it. */
export function attribute(verdicts: Verdict[], first: number, { name, isJudge }: Labels): void {
  for (let at = first; at < verdicts.length; at++) {
    const verdict = verdicts[at] as Verdict;
    if (isJudge) verdict.source = 'judge';
    if (verdict.name !== name) verdict.metric = name;
  }
}

export function labelsOf(metric: DerivedMetric): Labels {
  const { name, nameSuffix = '', models, categories } = metric;
  const [scoreNames, version] = [scoreNamesOf(metric), versionOf(metric)];
  return { name, scoreNames, nameSuffix, version, isJudge: Boolean(models), categories };
}

/** The same skip or error under each name that the metric is known to give. */
export function unscoredAll(labels: Labels, status: 'skipped' | 'error', code: string, reason: string): Verdict[] {
  const verdicts = labels.scoreNames.map((name) => unscored(name, labels.version, status, code, reason));
  attribute(verdicts, 0, labels);
  return verdicts;
}

/** Two verdicts of one name would overwrite each other downstream, and the one lost could be the failure. */
export function refuseRepeatedNames(verdicts: Verdict[]): void {
  const seen = new Set<string>();
  for (const [index, { name, version, cost, source, metric = name }] of verdicts.entries()) {
    if (seen.has(name)) {
      const reason = `Two scores are named "${name}". Give each its own name.`;
      const error = unscored(`${name}#${index + 1}`, version, 'error', 'duplicate_score', reason);
      verdicts[index] = withCost({ ...error, metric, ...(source && { source }) }, cost);
    }
    seen.add(name);
  }
}
