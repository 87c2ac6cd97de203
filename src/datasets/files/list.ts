import { isPlainObject } from '../../core/plain-object.js';
import { FileMistake } from './mistake.js';

/** The key of checks that are meant for every case, as we, Pydantic Evals or promptfoo would name it. */
function sharedChecksIn({ metrics, evaluators, defaultTest }: Record<string, unknown>): string | undefined {
  const lists = { metrics, evaluators, 'defaultTest.assert': Object(defaultTest).assert };
  return Object.entries(lists).find(([, list]) => Array.isArray(list) && list.length > 0)?.[0];
}

/** The cases of a JSON or YAML document, and the path to them: the top, `cases`, or the only list of objects. */
export function listIn(document: unknown): { rows: unknown[]; path: string[] } {
  if (Array.isArray(document) || document === null) return { rows: document ?? [], path: [] };
  const fields = isPlainObject(document) ? document : {};
  // A suite's file has a target, and applies its metrics itself.
  const checks = 'target' in fields || 'targets' in fields ? undefined : sharedChecksIn(fields);
  if (checks) {
    throw new FileMistake(
      null,
      `"${checks}" at the top of a dataset would not be applied. Give these checks to the suite, or to each case as its "metrics".`,
    );
  }
  const lists = Object.keys(fields).filter((key) => Array.isArray(fields[key]) && isPlainObject(fields[key][0]));
  const key = Array.isArray(fields.cases) ? 'cases' : lists.length === 1 ? lists[0] : undefined;
  if (key !== undefined) return { rows: fields[key] as unknown[], path: [key] };
  throw new FileMistake(null, 'expected a list of cases, at the top of the file or under the key "cases".');
}
