// What is sent to an HTTP target.
import { type Case, fieldOf } from '../../../core/case.js';
import { AaaError } from '../../../core/errors.js';
import { isPlainObject } from '../../../core/plain-object.js';
import { someOf } from '../../../core/wording.js';
import { standIn } from '../../../engine/stand-in.js';
import { isBlank } from '../../../metrics/evidence.js';
import { historyOf, toJson } from '../../result.js';
import { recordedCallsOf } from '../replay.js';
import { type Attempt, copyOfCase } from '../target.js';
import { type BodyFunction, PLACEHOLDER } from './options.js';
import { valueAt } from './value-at.js';

/** In a list, these give their turns and not a list of them, so that a system message can go first. */
const TURNS = /^\{\{\s*(?:history|messages)\s*\}\}$/;

/** Values go into the data and not into its JSON, so no quote in a case can change the request's shape. */
function filled(template: unknown, lookUp: (path: string) => unknown): unknown {
  if (Array.isArray(template)) {
    return template.flatMap((item) =>
      typeof item === 'string' && TURNS.test(item) ? filled(item, lookUp) : [filled(item, lookUp)],
    );
  }
  if (isPlainObject(template)) {
    return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, filled(item, lookUp)]));
  }
  if (typeof template !== 'string') return template;
  const [first] = template.matchAll(PLACEHOLDER);
  if (first?.[0] === template) return lookUp(first[1] as string);
  return template.replace(PLACEHOLDER, (_whole, path: string) => {
    const value = lookUp(path);
    return typeof value === 'string' ? value : toJson(value);
  });
}

/** A list of turns, which a table's cell holds as JSON. */
function turnsIn(value: unknown): unknown[] | undefined {
  try {
    return historyOf({ history: typeof value === 'string' ? JSON.parse(value) : value });
  } catch {
    return undefined;
  }
}

/** The turns before the case's own, if there are any. A dataset keeps those written beside the input as metadata. */
function earlierTurns(input: Case['input'], { metadata }: Case): unknown {
  const beside = input.messages === undefined ? turnsIn(fieldOf(metadata, 'history')) : undefined;
  const history = isBlank(input.history) ? beside : (turnsIn(input.history) ?? input.history);
  return Array.isArray(history) && history.length === 0 ? undefined : history;
}

/** The history of an input that gives none. Its `messages`, as a simulated conversation has them, may hold one. */
function impliedHistory({ messages, task }: Case['input']): unknown[] | undefined {
  if (messages === undefined) return [];
  return Array.isArray(messages) && messages.at(-1)?.content === task ? messages.slice(0, -1) : undefined;
}

export function valuesOf(input: Case['input'], testCase: Case, repeat: number): Record<string, unknown> {
  const { id, tags, metadata } = testCase;
  const values: Record<string, unknown> = { input, case: { id, tags, metadata }, repeat, ...input };
  const history = earlierTurns(input, testCase) ?? impliedHistory(input) ?? turnsIn(input.history);
  if (history !== undefined) values.history = history;
  if (Array.isArray(history) && input.task !== undefined) {
    values.messages ??= [...history, { role: 'user', content: input.task }];
  }
  return values;
}

function dropsHistory(id: string, advice: string): AaaError {
  const message = `The case "${id}" has a history, which the request body leaves out, so the agent would be asked something else. ${advice}`;
  return new AaaError('history_dropped', { message });
}

function refuseIfDropped(paths: ReadonlySet<string>, input: Case['input'], testCase: Case): void {
  if (earlierTurns(input, testCase) === undefined) return;
  const holders = isBlank(input.history)
    ? ['case', 'case.metadata', 'case.metadata.history']
    : ['input', 'input.history'];
  if (['history', ...holders].some((path) => paths.has(path))) return;
  if (paths.has('messages') && input.messages === undefined) return;
  throw dropsHistory(testCase.id, 'Add "{{history}}" to the body, or "{{messages}}", which ends with the task.');
}

function pathsIn(template: unknown): Set<string> {
  const paths = new Set<string>();
  filled(template, (path) => paths.add(path) && '');
  return paths;
}

export function sendsRecordings(template: unknown): boolean {
  return pathsIn(template).has('recorded_tools');
}

/** Refuses, before any case is run, a body with placeholders that would lose a case's earlier turns. */
export function refuseDroppedHistory(template: unknown, cases: readonly Case[]): void {
  if (template === undefined || typeof template === 'function') return;
  const paths = pathsIn(template);
  for (const testCase of cases) refuseIfDropped(paths, testCase.input, testCase);
}

/** A function shows that it uses the history by reading it. */
async function madeBy(body: BodyFunction, attempt: Attempt): Promise<unknown> {
  const { input, repeat, signal } = attempt;
  const testCase = copyOfCase(attempt.case);
  let isUnread = !isBlank(input.history) && earlierTurns(input, testCase) !== undefined;
  for (const fields of isUnread ? [input, testCase.input] : []) {
    let { history } = fields;
    Object.defineProperty(fields, 'history', {
      get() {
        isUnread = false;
        return history;
      },
      set(given) {
        history = given;
      },
    });
  }
  const made = await body(input, { case: testCase, repeat, signal });
  // It may have passed the input on whole, to be read as it is sent.
  if (isUnread) toJson(made);
  if (isUnread) throw dropsHistory(testCase.id, 'Have the body function use input.history.');
  return made;
}

export async function bodyOf(body: unknown, attempt: Attempt): Promise<unknown> {
  const { input, repeat } = attempt;
  if (body === undefined) return input;
  if (typeof body === 'function') return madeBy(body as BodyFunction, attempt);
  const values = valuesOf(input, attempt.case, repeat);
  // Null tells the agent to use its real tools, and an empty list forbids them.
  values.recorded_tools ??= standIn.getStore() ? recordedCallsOf(attempt.case) : null;
  const paths = new Set<string>();
  const made = filled(body, (path) => {
    const value = valueAt(values, path);
    paths.add(path);
    if (value !== undefined) return value;
    const message = `The request body asks for {{${path}}}, which this case lacks. It has ${someOf(Object.keys(values))}.`;
    throw new AaaError('no_such_field', { message });
  });
  refuseIfDropped(paths, input, attempt.case);
  return made;
}
