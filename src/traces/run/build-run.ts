import { type Completeness, type Run, type RunSpan, runIdOf, type Unread } from '../../core/run.js';
import { type Span, StatusCode } from '../../core/span.js';
import { plain } from '../dialects/content/values.js';
import { agentsIn, leadsOf, recogniseUnmarkedAgents, topCallsOf } from './agents.js';
import { openingOf, type Speakers, withoutFraming } from './conversation.js';
import { coverageOf } from './coverage.js';
import { recogniseDelegations } from './delegations.js';
import { addFacets } from './dimensions.js';
import { endingOf } from './ending.js';
import { conversationIn } from './exchanges.js';
import { finalToolOf, withoutCarrier } from './final-tool.js';
import { hiddenToolsIn } from './hidden-tools.js';
import { linkTurns, type ModelCall, markWholeLoops, modelCallsIn } from './model-calls.js';
import { opaqueAgentsIn } from './opaque-agents.js';
import { originOf } from './origin.js';
import { dropResumedTools, leavePausedCallsOpen, unansweredCallsOf } from './pauses.js';
import { modelStepsOf, retrievedIn } from './step-content.js';
import { toolsIn } from './tool-calls.js';
import { recogniseUntypedTools } from './tool-spans.js';
import { totalsOf } from './totals.js';
import { assignOwners, isEngineAgent, type Member, type SpanNode, treeOf } from './tree.js';
import { addSubAgentTurns, turnOf } from './turns.js';
import { checkedText, withAttachments } from './unread-content.js';
import { testimonyOf } from './witnesses.js';

export interface RunParts {
  traceId: string;
  /** The run span. It may be of any role, or absent from `spans`. */
  spanId: string;
  /** Every span of the run, in any order. */
  spans: readonly Member[];
  /** The spans above the run span, nearest first. */
  ancestors: readonly Span[];
  completeness: Completeness;
  remoteParent: boolean;
  /** The caller saw the run's answer itself, so it need not be found in the spans. */
  isAnswered?: boolean;
  dimensions?: readonly string[];
}

const UNKNOWN_TOTALS = { inputTokens: null, cachedTokens: null, outputTokens: null, cost: null };

function millisecondsIn(ns: bigint): number {
  return Number(ns / 1000n) / 1000;
}

function durationOf({ startNs, endNs }: Span): number {
  return endNs > startNs ? Number(endNs - startNs) / 1e6 : 0;
}

/** An agent's span may end as soon as it has handed its work to another thread. */
function coversWork({ span }: SpanNode, [first]: readonly ModelCall[]): boolean {
  return span.endNs >= span.startNs && !(first?.node.span.scope === span.scope && first.node.span.startNs > span.endNs);
}

/** A tool whose caller could not be read, and failed, does not show how the work ended. */
function isPartOfFailure(root: SpanNode | null, [parent]: readonly Span[]): boolean {
  if (root?.type !== 'tool' || root.isServed || root.failure() !== null) return false;
  return parent?.scope === root.span.scope && parent.status.code === StatusCode.error;
}

function scopesOf(nodes: readonly SpanNode[]): string[] {
  const scopes = new Set<string>();
  for (const { role, span } of nodes) if (role !== 'other') scopes.add(span.scope);
  return Array.from(scopes);
}

function timelineEntryOf(node: SpanNode, startNs: bigint): RunSpan {
  const { span } = node;
  return {
    spanId: span.spanId,
    parentSpanId: span.parentSpanId,
    name: span.name,
    role: node.type === 'tool' ? 'tool' : node.role,
    offsetMs: Number(span.startNs - startNs) / 1e6,
    durationMs: durationOf(span),
    error: node.failure() !== null && !node.isPaused(),
  };
}

/** Reads a run out of its spans. The result does not depend on their order. */
export function buildRun(parts: RunParts): Run {
  const { traceId, spanId, spans, ancestors, remoteParent } = parts;
  const tree = treeOf(spans, spanId);
  const { root, nodes } = tree;
  const calls = modelCallsIn(tree);
  recogniseUntypedTools(tree, calls);
  assignOwners(tree);
  if (recogniseUnmarkedAgents(tree, calls)) assignOwners(tree);
  recogniseDelegations(tree, calls);
  dropResumedTools(tree);
  linkTurns(calls);
  markWholeLoops(tree, calls);

  const leads = leadsOf(tree);
  const [lead] = leads;
  const everyone: Speakers = { leads, topCalls: topCallsOf(tree, calls), firstCall: calls[0] };
  const { speakers, unread: unclear } = parts.isAnswered
    ? { speakers: everyone, unread: [] as Unread[] }
    : conversationIn(tree, everyone);
  const testimony = testimonyOf(tree, calls, leads);
  const tools = toolsIn(tree, calls, testimony);
  const opaque = opaqueAgentsIn(tree);
  const isEngineRun = leads.length === 1 && isEngineAgent(lead);
  const showsEachCall = isEngineRun && parts.completeness !== 'partial' && opaque.length === 0;
  const coverage = coverageOf(tree, calls, lead, testimony, tools, showsEachCall);
  leavePausedCallsOpen(tree, tools);
  const final = finalToolOf(speakers);
  const toolCalls = withoutCarrier(tools, final);
  const completeness = coverage.earlierCalls === 'lost' ? 'partial' : parts.completeness;
  const mayHaveGoneOn = parts.isAnswered === true || completeness === 'partial';
  const opening = openingOf(speakers);
  const ending = endingOf(tree, speakers, { tools, final, mayHaveGoneOn });
  const { outcome, error } = isPartOfFailure(root, ancestors) ? { ...ending, outcome: null } : ending;
  const isCutOff = outcome === 'paused' || outcome === 'cancelled' || (outcome === null && root !== null);
  if (isCutOff) for (const call of unansweredCallsOf(speakers.topCalls.at(-1), tools)) call.error = null;
  const firstCall = speakers.topCalls[0] ?? calls[0];
  const asked = checkedText('input', opening.input, lead, firstCall);
  const answered = checkedText('answer', ending.answer, leads.at(-1), speakers.topCalls.at(-1));
  const input = unclear.some(({ field }) => field === 'input')
    ? null
    : withAttachments(withoutFraming(asked.text), firstCall);
  const answer = unclear.length > 0 ? null : answered.text;
  const { name, subAgents } = agentsIn(tree, calls, lead, speakers.topCalls[0]);
  addSubAgentTurns(tree, calls, tools, subAgents);

  const members = nodes.map((node) => node.span);
  const outermost = [root?.span ?? members[0], lead === root ? undefined : lead?.span].filter(
    (span) => span !== undefined,
  );
  const above = outermost.concat(ancestors);
  const origin = originOf(above.concat(members.filter((span) => !outermost.includes(span))));
  const startNs = outermost[0]?.startNs ?? 0n;
  const last = root?.span ?? members.toSorted((a, b) => Number(a.endNs - b.endNs)).at(-1);
  const startedAt = millisecondsIn(startNs);
  const hasAllCalls = coverage.earlierCalls === 'none';
  const usages: Parameters<typeof totalsOf>[4] = new Map();
  const sums = totalsOf(tree, calls, opaque, startedAt, usages);
  const { models } = sums;
  const totals = hasAllCalls ? sums : UNKNOWN_TOTALS;
  // An agent that shows none of its work made calls that cannot be counted.
  const areCounted =
    hasAllCalls && calls.length > 0 && opaque.length === 0 && !calls.some((call) => call.hidesOthers());
  const modelCalls = areCounted ? calls.length : null;
  const toolsVisible = completeness !== 'partial' && opaque.length === 0 && coverage.toolsVisible;
  const unread = unclear.concat(asked.unread, answered.unread, toolsVisible ? [] : coverage.unread);
  const { documents, retrievals } = retrievedIn(nodes);

  const run: Run = {
    id: runIdOf(traceId, spanId),
    traceId,
    spanId,
    agent: name,
    service: origin.service,
    version: origin.version,
    environment: origin.environment,
    sessionId: origin.sessionId,
    userId: origin.userId,
    tenant: origin.tenant,
    isEval: origin.isEval,
    remoteParent,
    completeness,
    outcome,
    startedAt,
    endNs: String(last?.endNs ?? 0n),
    input,
    answer,
    error,
    history: opening.history,
    messages: turnOf(speakers, tools, { input, answer }, subAgents),
    tools: toolCalls,
    toolsVisible,
    documents,
    subAgents: subAgents.size > 0 ? [...new Set(subAgents.values())] : [],
    modelSteps: modelStepsOf(calls, speakers.topCalls, subAgents, usages),
    models,
    modelCalls,
    steps: modelCalls === null ? null : modelCalls + toolCalls.length,
    inputTokens: totals.inputTokens,
    cachedTokens: totals.cachedTokens,
    outputTokens: totals.outputTokens,
    cost: totals.cost,
    latencyMs: root && coverage.earlierCalls !== 'elsewhere' && coversWork(root, calls) ? durationOf(root.span) : null,
    metadata: plain(lead?.metadata() ?? {}) as Run['metadata'],
    spans: nodes.map((node) => timelineEntryOf(node, startNs)),
    scopes: scopesOf(nodes),
  };
  if (retrievals) run.retrievals = retrievals;
  const hiddenTools = hiddenToolsIn(calls, tools);
  if (hiddenTools.length > 0) run.hiddenTools = hiddenTools;
  if (unread.length > 0) run.unread = unread;
  addFacets(run, unclear.length > 0 ? undefined : speakers.topCalls.at(-1), above, parts.dimensions);
  return run;
}
