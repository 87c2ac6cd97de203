// A structured answer is often asked for as a tool that nothing runs: the arguments of its call are the answer.
import type { ToolRequest } from '../../core/run.js';
import { isHosted } from '../dialects/content/hosted-tools.js';
import { withoutReturnWrapper } from '../dialects/content/payloads.js';
import { asText, conflict, decoded, type Fields, isFields } from '../dialects/content/values.js';
import { runsFinalTool } from '../dialects/libraries.js';
import { enclosing, type Speakers, statedAnswerOf } from './conversation.js';
import type { Tools } from './tool-calls.js';
import type { SpanNode } from './tree.js';

const RESULT_FIELD = /structured|final|answer|response|result|output/i;
/** A real tool may return what it was given, so only such a name, of the tool or the field, shows that none was run. */
const DECLARED = /^final|^structured|^json$/i;

export interface FinalTool {
  answer: string;
  /** The tool's name, if it surely does nothing but carry the answer. */
  carrier: string | null;
}

/** Defaults may have been filled in. What is not an object has to be asked for inside one, as its `response`. */
function holds(value: unknown, args: Fields): boolean {
  const fields = isFields(value) ? value : { response: value };
  const keys = Object.keys(args);
  return keys.length > 0 && keys.every((key) => Object.hasOwn(fields, key)) && !conflict(args, fields);
}

/** What a span gave back, and the fields of its state that are named as a result. */
function resultsOf(node: SpanNode): [field: string, value: unknown][] {
  const output = withoutReturnWrapper(decoded(node.value('output')));
  const fields = isFields(output) ? Object.entries(output).filter(([key]) => RESULT_FIELD.test(key)) : [];
  return [...fields, ['', decoded(statedAnswerOf(node)) ?? output]];
}

/** Whether a transcript ends with a reply to a tool's result. A call that came before that reply is a real one. */
function isAnsweredAfterResult(node: SpanNode): boolean {
  return node.reply()?.at(-2)?.role === 'tool' && Boolean(statedAnswerOf(node));
}

/** The call in the last reply whose arguments the run gave back. */
export function finalToolOf({ leads, topCalls }: Speakers): FinalTool | null {
  const call = topCalls.at(-1);
  const requests: readonly ToolRequest[] = call?.requests().filter((request) => !isHosted(request)) ?? [];
  for (const node of requests.length > 0 ? enclosing(leads.at(-1), call) : []) {
    if (isAnsweredAfterResult(node)) break;
    for (const [field, value] of resultsOf(node)) {
      // Python may record the parsed object as it prints.
      const isPrinted = field.startsWith('structured') && typeof value === 'string' && requests.length === 1;
      const request = requests.find(({ args }) => isFields(args) && (isPrinted || holds(value, args)));
      if (!request) continue;
      const isDeclared = DECLARED.test(field) || DECLARED.test(request.name);
      const carrier = isDeclared && !runsFinalTool(node.span) ? request.name : null;
      return { answer: asText(isPrinted ? request.args : value), carrier };
    }
  }
  return null;
}

/** The run's tool calls, but for each attempt to give the answer. */
export function withoutCarrier({ list }: Tools, final: FinalTool | null): Tools['list'] {
  return final?.carrier ? list.filter(({ name, spanId }) => name !== final.carrier || spanId !== null) : list;
}
