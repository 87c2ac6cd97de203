import type { ToolRequest } from '../../core/run.js';
import { canonical, isFields } from '../dialects/content/values.js';
import type { ModelCall } from './model-calls.js';
import type { SpanNode } from './tree.js';

/** A tool call as a span records it. */
export interface Execution extends ToolRequest {
  /** One for each instrumentation that saw the call. */
  spans: [SpanNode, ...SpanNode[]];
  isMatched: boolean;
}

/** A tool call as a model asked for it. */
export interface Request {
  asked: ToolRequest;
  /** Null when only an agent's own messages show the request. */
  call: ModelCall | null;
  execution: Execution | null;
}

/** How many spans of one name are tried against a request, which keeps matching linear. */
const SEARCH_WINDOW = 16;

/** Whether some argument has different values. Defaults that were filled in, or `"7"` read as 7, are no conflict. */
export function conflict(asked: unknown, used: unknown): boolean {
  if (!isFields(asked) || !isFields(used)) return false;
  const loosely = (value: unknown): string => (typeof value === 'object' ? canonical(value) : String(value));
  return Object.keys(asked).some((key) => Object.hasOwn(used, key) && loosely(asked[key]) !== loosely(used[key]));
}

interface Rule {
  keyOf(call: ToolRequest): string | null;
  accepts?(asked: ToolRequest, execution: Execution): boolean;
}

/** Strictest first. Ids are not unique: some servers number the calls of each reply from zero. */
const RULES: readonly Rule[] = [
  { keyOf: ({ id, name }) => id && `${id} ${name}`, accepts: (asked, { args }) => !conflict(asked.args, args) },
  { keyOf: ({ id }) => id },
  { keyOf: ({ name, args }) => `${name} ${canonical(args)}` },
  { keyOf: ({ name }) => name, accepts: (asked, { args }) => !conflict(asked.args, args) },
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

/** Pairs each request with the span that carried it out, and returns the spans that no request accounts for. */
export function matchRequests(requests: readonly Request[], executions: Execution[]): Execution[] {
  let unmatched = executions;
  for (const rule of RULES) {
    if (unmatched.length === 0 || requests.length === 0) break;
    matchBy(rule, requests, unmatched);
    unmatched = unmatched.filter((execution) => !execution.isMatched);
  }
  return unmatched;
}
