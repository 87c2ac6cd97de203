import type { Run, ToolRequest } from '../../core/run.js';
import { isEmpty } from '../dialects/content/payloads.js';
import { failureEndsRun, hidesRunFailure, showsEndOfReply, wasForcedToAnswer } from '../dialects/libraries.js';
import { lastFinishReasonIn, type Stop, stopOfFailure, stopOfFinish } from '../dialects/stops.js';
import { answerOf, enclosing, repliedBy, SHORTEST_QUOTE, type Speakers, statedAnswerOf } from './conversation.js';
import type { FinalTool } from './final-tool.js';
import type { ModelCall } from './model-calls.js';
import { breaksOffAtTool, endsOnRequest, statesPause } from './pauses.js';
import type { Tools } from './tool-calls.js';
import { isEngineAgent, pathTo, type SpanNode, statedOutcomeOf, type Tree } from './tree.js';

type Ending = Pick<Run, 'outcome' | 'error' | 'answer'>;

export interface Work {
  tools: Tools;
  final: FinalTool | null;
  /** The run may have gone on past its last reply, in spans that are lost or to an answer that only its caller saw. */
  mayHaveGoneOn: boolean;
}

const WHY: Record<Stop, string> = {
  error: "The model's reply ended in an error.",
  cancelled: "The model's reply was aborted.",
  blocked: "The model's reply was stopped by a content filter or a guardrail.",
  budget_exceeded: 'It was cut off at a limit on tokens or steps.',
  paused: "It stopped to wait for an approval, an input or a tool's result.",
};

function failedEnding(node: SpanNode, error: string, stated: string | null): Ending {
  const outcome = stopOfFailure(node.span, error);
  // Some libraries record the error as the output, or the reply that a guardrail then held back.
  const isAnswer = stated && outcome !== 'blocked' && !stated.includes(error) && !error.includes(stated);
  return { outcome, error, answer: isAnswer ? stated : null };
}

/** Some agents catch the error of their last call, and give its message as their output. */
function repeatsFailure(answer: string, call: ModelCall | undefined): boolean {
  const message = call?.node.failureMessage();
  if (!message || Math.min(message.length, answer.length) < SHORTEST_QUOTE) return false;
  return message.includes(answer) || answer.includes(message);
}

/** Some agents give as their output the last text that the model wrote, or all of it, though that came with calls for tools. */
function isRemark(answer: string, calls: readonly ModelCall[]): boolean {
  const asking = calls.filter((call) => repliedBy(call) === null && call.requests().length > 0);
  const remarks = asking.flatMap((call) => call.reply() ?? []).map(({ content }) => content);
  return remarks.includes(answer) || remarks.join('') === answer;
}

/** A cancellation is no error to the spans that it passes through, so only the tool that it struck may show it. */
function cancelledToolAfter(call: ModelCall | undefined, nodes: readonly SpanNode[]): SpanNode | undefined {
  return nodes.slice(call?.node.order ?? nodes.length).find((node) => {
    const failure = node.type === 'tool' ? node.failure() : null;
    return failure !== null && stopOfFailure(node.span, failure) === 'cancelled';
  });
}

/** Nobody can wait to run a call whose arguments are broken JSON. */
function isMalformed({ args }: ToolRequest): boolean {
  return typeof args === 'string' && args.startsWith('{"');
}

/**
 * The span whose failure ended the run. Many libraries leave the status unset on the spans that an error passes
 * through, so a failure stands unless the model was asked again or a span above it has an answer of its own.
 */
function unhandledFailureIn({ nodes }: Tree, { topCalls }: Speakers, answer: string | null): SpanNode | undefined {
  if (nodes.every((node) => node.failure() === null)) return undefined;
  const call = topCalls.at(-1);
  const path = pathTo(call?.node);
  if (answer === null || repeatsFailure(answer, call) || isRemark(answer, topCalls)) {
    // A request that was rejected may record too little to be known as one.
    const last = call?.requests().length ? nodes.at(-1) : undefined;
    const unknown = last?.type === 'support' && !last.inside && !last.isPaused() ? [last] : [];
    const failed = [...unknown, ...path].findLast((node) => node.failure() !== null) ?? cancelledToolAfter(call, nodes);
    if (failed) return failed;
  }
  const lastStart = nodes.findLast(({ type, inside }) => type === 'agent' && !inside)?.span.startNs ?? 0n;
  const since = call?.node.span.endNs ?? lastStart;
  const around = new Set(path);
  const answered = new Set<SpanNode | null>();
  const failed = nodes.filter((node) => {
    if (node.inside || node.span.endNs < since || (node.role !== 'agent' && node.type !== 'chore')) return false;
    const failure = node.failure();
    if (failure === null || node.isPaused()) return false;
    // Work beside the conversation may fail and leave it whole.
    const isOwn = node.role === 'agent' && (around.has(node) || (answer === null && node.type === 'agent'));
    return isOwn || stopOfFailure(node.span, failure) === 'blocked' || failureEndsRun(node.span);
  });
  for (const node of failed.length > 0 ? nodes : []) {
    const isAnswered = node.role === 'agent' && node.failure() === null && statedAnswerOf(node) !== null;
    if (isAnswered || answered.has(node.parent)) answered.add(node);
  }
  return failed.findLast((node) => !answered.has(node) || failureEndsRun(node.span));
}

/** A reply that breaks off may say so only in its finish reason. */
function shortEndingOf({ leads, topCalls }: Speakers, answer: string | null): Ending | null {
  const call = topCalls.at(-1);
  // An agent that paused may have the span of its resumption below it.
  const agents = enclosing(leads.at(-1), call).filter(({ span }) => span.endNs >= (call?.node.span.startNs ?? 0n));
  let outcome: Stop | null = null;
  for (const node of [...(call?.spans ?? []), ...agents]) {
    for (const reason of node.finishReasons()) outcome ??= stopOfFinish(reason);
  }
  // LangChain's step around a call may have the finish reason that the call's own span lacks.
  const step = call?.spans.every((node) => node.finishReasons().length === 0) ? call.node.parent : null;
  if (step?.type === 'chain') outcome ??= stopOfFinish(lastFinishReasonIn(step.value('output')) ?? 'stop');
  const lastMessage = (): string | undefined => call?.prompt()?.at(-1)?.content;
  if (agents.some(({ span }) => wasForcedToAnswer(span, lastMessage))) outcome ??= 'budget_exceeded';
  // An agent may give an answer of its own for a reply that broke off. What it gives back on pausing is its state.
  const isReplaced = call && answer !== null && answer.trim() !== repliedBy(call)?.trim();
  if (!outcome || (isReplaced && outcome !== 'paused')) return null;
  // The text up to a limit is delivered. What was written before an error, an abort or a filter is no answer.
  return { outcome, error: WHY[outcome], answer: outcome === 'budget_exceeded' ? answer : null };
}

/** The last model call records nothing of a reply, though the one before does. It may have failed with no status set. */
function endsInSilence({ topCalls }: Speakers): boolean {
  const showsReply = (call: ModelCall): boolean =>
    call.first((node) => node.usage() ?? node.finishReason() ?? node.reply() ?? node.faultOf('output')) !== null;
  const [before, last] = [topCalls.at(-2), topCalls.at(-1)];
  return before !== undefined && last !== undefined && !showsReply(last) && showsReply(before);
}

/** The last reply has neither a finish reason nor counts, which its library records once a stream has ended. */
function isUnfinished({ leads, topCalls }: Speakers): boolean {
  const [before, last] = [topCalls.at(-2), topCalls.at(-1)];
  if (!last || last.first((node) => node.finishReason() ?? node.usage()) !== null) return false;
  const wouldShow = before?.first((node) => node.finishReason())
    ? before.usage() !== null
    : showsEndOfReply(last.node.span);
  return wouldShow && enclosing(leads.at(-1), last).every((node) => statedAnswerOf(node) === null);
}

/** With no model span to ask, a run that gave nothing back may have failed with no status set, unless its steps give nothing either. */
function returnsNothing({ root }: Tree, { firstCall }: Speakers): boolean {
  if (!firstCall && root && hidesRunFailure(root.span)) return true;
  if (firstCall || root?.type !== 'chain' || root.value('input') === undefined) return false;
  const returns = (node: SpanNode): boolean => !isEmpty(node.value('output'));
  const isAlone = root.children.length === 0 && root.prompt() !== null;
  return !returns(root) && (isAlone || root.children.some((node) => node.type === 'chain' && returns(node)));
}

/** How the run ended. A failed tool, or a failed call that was tried again, does not fail it. */
export function endingOf(tree: Tree, speakers: Speakers, { tools, final, mayHaveGoneOn }: Work): Ending {
  const { root } = tree;
  if (root === null) return { outcome: null, error: null, answer: answerOf(speakers) };
  const lead = speakers.leads.at(-1);
  const lastCall = speakers.topCalls.at(-1);

  // A run that did not succeed has only the answer it states: a reply that a guardrail held back is none.
  for (const node of lead && lead !== root ? [root, lead] : [root]) {
    const outcome = statedOutcomeOf(node);
    const failure = node.isPaused() ? null : node.failure();
    if (outcome === 'success') {
      return { outcome, error: null, answer: isEngineAgent(node) ? statedAnswerOf(node) : answerOf(speakers) };
    }
    if (outcome) return { outcome, error: failure ?? outcome, answer: statedAnswerOf(lead) };
    if (failure !== null) return failedEnding(node, failure, lastCall?.failure() ? null : statedAnswerOf(lead));
  }

  const paused: Ending = { outcome: 'paused', error: WHY.paused, answer: null };
  // What a run gives back on pausing is its state, so only a reply can be its answer.
  if (statesPause(tree, speakers)) return { ...paused, answer: lastCall ? repliedBy(lastCall) : null };
  const answer = answerOf(speakers) ?? final?.answer ?? null;
  const failed = unhandledFailureIn(tree, speakers, answer);
  if (failed) return failedEnding(failed, failed.failure() as string, null);
  const short = shortEndingOf(speakers, answer);
  if (short) return short;
  const isSilent = answer === null && !mayHaveGoneOn && (endsInSilence(speakers) || returnsNothing(tree, speakers));
  if (isSilent) return { outcome: null, error: null, answer };
  if (answer !== null && !mayHaveGoneOn && isUnfinished(speakers)) return { outcome: null, error: null, answer: null };
  if (final) return { outcome: 'success', error: null, answer };
  if (endsOnRequest(tree, speakers, tools, mayHaveGoneOn))
    return lastCall?.requests().some(isMalformed) ? { outcome: 'error', error: WHY.error, answer: null } : paused;
  const breaksOff =
    !mayHaveGoneOn &&
    breaksOffAtTool(tree, speakers, tools) &&
    (answer === null || isRemark(answer, speakers.topCalls));
  return { outcome: breaksOff ? null : 'success', error: null, answer };
}
