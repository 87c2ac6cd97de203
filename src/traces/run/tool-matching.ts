import type { ToolRequest } from '../../core/run.js';
import { isQualified, lettersOf } from '../../core/tool-calls.js';
import { canonical, conflict, isFields } from '../dialects/content/values.js';
import type { SpanNode } from './tree.js';

/** A tool call as a span records it. */
export interface Execution extends ToolRequest {
  /** One for each instrumentation that saw the call. */
  spans: [SpanNode, ...SpanNode[]];
  /** Its span has no name for the tool but its own title or a class, which may say more or something else. */
  isTitled: boolean;
  isMatched: boolean;
  /** Its span is that of several calls, so says nothing of how this one went. */
  isBatched?: boolean;
}

/** A tool call as a model asked for it. */
export interface Request {
  asked: ToolRequest;
  execution: Execution | null;
}

/** How many spans of one name are tried against a request, which keeps matching linear. */
export const SEARCH_WINDOW = 16;

const GENERIC_TITLE =
  /^(?:\w+[ ._])?(?:execute|call|run|invoke)[ _]?tools?$|^(?:\w+\.)?(?:function[ _])?tool[ _.]?(?:call|execution)?$|^<[\w ]+>$/i;
const TOOL_CLASS = /^(?:(?:[A-Z]\w*)?Tool|(?:[a-z_]\w*\.)*ToolNode)(?:\.\w+)?$/;

/** Whether two names are of one tool. A server's or a module's name may stand before it, and a method's after it. */
export function areSameName(a: string, b: string): boolean {
  if (a === b) return true;
  const [long, short] = a.length > b.length ? [a, b] : [b, a];
  return long.endsWith(`_${short}`) || long.endsWith(`-${short}`) || isQualified(long, short);
}

/** Whether a span's title says that a tool ran, and not which. */
export function isGenericTitle(title: string): boolean {
  return GENERIC_TITLE.test(title) || TOOL_CLASS.test(title);
}

interface Rule {
  keyOf(call: ToolRequest): string | null;
  accepts?(asked: ToolRequest, execution: Execution): boolean;
}

/** Some spans record a tool's only argument without its name. */
function soleValueOf(args: unknown): unknown {
  const values = isFields(args) ? Object.values(args) : [];
  return values.length === 1 && typeof values[0] !== 'object' ? values[0] : args;
}

/** Strictest first. Ids are not unique: some servers number the calls of each reply from zero. */
const RULES: readonly Rule[] = [
  { keyOf: ({ id, name }) => id && `${id} ${name}`, accepts: (asked, { args }) => !conflict(asked.args, args) },
  { keyOf: ({ id }) => id, accepts: (asked, { name, isTitled }) => isTitled || areSameName(asked.name, name) },
  { keyOf: ({ name, args }) => `${name} ${canonical(soleValueOf(args))}` },
  { keyOf: ({ name }) => lettersOf(name), accepts: (asked, { args }) => !conflict(asked.args, args) },
  {
    keyOf: ({ args }) => (args === null ? null : canonical(args)),
    accepts: (asked, { name }) => isQualified(name, asked.name) || isGenericTitle(name),
  },
  { keyOf: () => '', accepts: (asked, { name, args }) => isQualified(name, asked.name) && !conflict(asked.args, args) },
];

function matchBy({ keyOf, accepts }: Rule, requests: readonly Request[], executions: readonly Execution[]): void {
  // Each list is latest first, so that the earliest comes off its end.
  const waiting = new Map<string | null, Execution[]>();
  for (const execution of executions.toReversed()) {
    const key = keyOf(execution);
    if (key !== null && !waiting.get(key)?.push(execution)) waiting.set(key, [execution]);
  }
  if (waiting.size === 0) return;
  for (const request of requests) {
    const candidates = request.execution ? undefined : waiting.get(keyOf(request.asked));
    if (!candidates) continue;
    const execution = candidates.slice(-SEARCH_WINDOW).findLast((each) => accepts?.(request.asked, each) ?? true);
    if (!execution) continue;
    candidates.splice(candidates.lastIndexOf(execution), 1);
    request.execution = execution;
    execution.isMatched = true;
  }
}

/** Whether the strictest rule would take them. Most runs have a span for each request, in the same order. */
function isPlainPair({ id, name, args }: ToolRequest, execution: Execution | undefined): boolean {
  return Boolean(id) && id === execution?.id && name === execution.name && !conflict(args, execution.args);
}

/** Pairs each request with the span that carried it out, and returns the spans that no request accounts for. */
export function matchRequests(requests: readonly Request[], executions: Execution[]): Execution[] {
  if (requests.length === executions.length && requests.every(({ asked }, at) => isPlainPair(asked, executions[at]))) {
    for (const [at, request] of requests.entries()) request.execution = executions[at] as Execution;
    return [];
  }
  let unmatched = executions;
  for (const rule of RULES) {
    if (unmatched.length === 0 || requests.length === 0) break;
    matchBy(rule, requests, unmatched);
    unmatched = unmatched.filter((execution) => !execution.isMatched);
  }
  return unmatched;
}
