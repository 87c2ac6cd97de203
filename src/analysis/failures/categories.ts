// Writes the evaluator with which a judge tracks kinds of failure from now on.
import { Document, isSeq, visit } from 'yaml';
import type { Config } from '../../config/schema.js';
import { shortened } from '../../core/wording.js';
import { MAX_CATEGORY_LENGTH } from '../../metrics/categories.js';
import type { FailureKind } from './shapes.js';

const MOST_KINDS = 20;
const [ANOTHER, NONE] = ['another failure', 'no failure'];
const RUBRIC = `Which of these best describes what went wrong? Answer "${ANOTHER}" if something else did, and "${NONE}" if nothing did.`;

/** YAML for `aaa.yaml`, or null if there is nothing to track. */
export function categoriesYaml(kinds: readonly FailureKind[], { failures, models }: Config): string | null {
  const model = failures.judge ?? Object.keys(models).find((name) => name !== failures.embedder);
  const names = kinds
    .filter(({ by }) => by !== 'erased')
    .slice(0, MOST_KINDS)
    // A trace's text must not be able to name an environment variable, which the configuration would fill in.
    .map(({ by, kind, text }) => (by === 'score' && text ? text : kind).replace(/\$+(?=\{)/g, ''))
    .map((name) => shortened(name, MAX_CATEGORY_LENGTH - 1).trim());
  if (names.length === 0) return null;
  const categories = [...new Map([...names, ANOTHER, NONE].map((name) => [name.toLowerCase(), name])).values()];
  const llmJudge = { name: 'failure_kind', model, sees: 'trajectory', rubric: RUBRIC, categories };
  const document = new Document({
    evaluators: [{ group: 'failure_kinds', maxCostPerDay: 1, metrics: [{ llmJudge }] }],
  });
  visit(document, {
    Scalar(_key, node, path) {
      if (isSeq(path.at(-1))) node.type = 'QUOTE_DOUBLE';
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }).trimEnd();
}
