import { grouped } from '../../core/grouped.js';
import type { SubAgent } from '../../core/run.js';
import { hasRemoteParent, SpanKind } from '../../core/span.js';
import { labelOf } from '../dialects/content/values.js';
import { questionIn } from './conversation.js';
import type { ModelCall } from './model-calls.js';
import { isEngineAgent, overlap, pathTo, type SpanNode, type Tree } from './tree.js';
import { type SubAgentSpans, subAgentOf } from './turns.js';

/** The outermost agents and chains: the run span itself, unless that is missing or not about AI. */
export function leadsOf({ root, nodes }: Tree): SpanNode[] {
  if (root?.role === 'agent') return [root];
  const covered = new Set<SpanNode | null>();
  const leads: SpanNode[] = [];
  for (const node of nodes) {
    if (node.inside || covered.has(node.parent)) covered.add(node);
    else if (node.role === 'agent') {
      covered.add(node);
      leads.push(node);
    }
  }
  return leads;
}

/**
 * The calls whose replies are meant for the user: not those inside a tool, nor those of an agent below one that calls a
 * model itself. When that agent ends by handing over, the calls after it are.
 */
export function topCallsOf({ nodes }: Tree, calls: readonly ModelCall[]): ModelCall[] {
  const open = calls.filter((call) => !call.node.inside);
  if (open.every((call) => call.node.owner === open[0]?.node.owner) && !nodes.some((node) => node.adopted)) return open;

  const speakers = new Set(open.map((call) => call.node.owner));
  const levels = new Array<number>(nodes.length);
  for (const node of nodes) {
    const isSpeaker = node.type === 'agent' && speakers.has(node);
    levels[node.order] = (node.parent ? (levels[node.parent.order] as number) : 0) + Number(isSpeaker || node.adopted);
  }
  const isTop = (call: ModelCall): boolean => (levels[call.node.order] as number) <= 1;
  const last = open.findLastIndex(isTop);
  const handsOver = last < 0 || (open[last] as ModelCall).asksForTool();
  return open.filter((call, index) => isTop(call) || (handsOver && index > last));
}

/** The outermost agent or chain below each call into another service. Each is also a run of its own. */
function remoteAgentsIn({ root, nodes }: Tree): Set<SpanNode> {
  const remote = new Set<SpanNode>();
  const entering = new Set<SpanNode | null>();
  for (const node of nodes) {
    if (node === root || !node.parent || !(entering.has(node.parent) || hasRemoteParent(node.span))) continue;
    (node.role === 'agent' ? remote : entering).add(node);
  }
  return remote;
}

/**
 * A tool in which a model ran tools of its own holds an agent, though no span says so. The span around that work then
 * stands for it. Returns whether there was any.
 */
export function recogniseUnmarkedAgents({ nodes }: Tree, calls: readonly ModelCall[]): boolean {
  const isUnowned = ({ inside, owner }: SpanNode): boolean => owner === null && inside?.type === 'tool';
  const unowned = calls.filter(({ node }) => isUnowned(node));
  if (unowned.length === 0) return false;
  const topOf = (node: SpanNode): SpanNode | undefined => pathTo(node).findLast(({ parent }) => parent === node.inside);
  const withTools = new Set(nodes.filter((node) => node.type === 'tool' && isUnowned(node)).map(topOf));
  const tops = unowned.flatMap(({ node }) => topOf(node) ?? []).filter((top) => withTools.has(top));
  for (const top of tops) {
    if (top.type !== 'other' && top.type !== 'support') continue;
    top.role = 'agent';
    top.isUnmarked = true;
  }
  return tops.length > 0;
}

/** Where a model and the tools that it asked for lie right inside a tool, that tool's span stands for their agent. */
function toolsAsAgentsIn(calls: readonly ModelCall[]): Map<SpanNode, SubAgent> | undefined {
  let found: Map<SpanNode, SubAgent> | undefined;
  for (const call of calls) {
    const { owner, inside } = call.node;
    if (owner !== null || !inside || found?.has(inside)) continue;
    if (!call.asksForTool()) continue;
    const holdsTools = inside.type === 'tool' && inside.children.some(({ type }) => type === 'tool');
    if (!holdsTools && !inside.isUnmarked) continue;
    found ??= new Map();
    found.set(inside, { spanId: inside.span.spanId, name: null, remote: false });
  }
  return found;
}

/**
 * One agent can have two spans: the outer has its model calls, and the inner its name and tools. Unlike a sub-agent, the
 * inner has the same input and stays open while the outer calls the model. Gives the inner span of each outer one.
 */
function secondSpansIn({ nodes }: Tree, calls: readonly ModelCall[]): Map<SpanNode | undefined, SpanNode> {
  const second = new Map<SpanNode | undefined, SpanNode>();
  const inner = nodes.filter((node) => node.type === 'agent' && node.parent?.type === 'agent' && !isEngineAgent(node));
  if (inner.length === 0) return second;
  const callsOf = grouped(calls, ({ node }) => node.owner);
  for (const node of inner) {
    const outer = node.parent as SpanNode;
    if (callsOf.has(node) || node.adopted || node.span.kind === SpanKind.client) continue;
    const question = questionIn(node.prompt() ?? []);
    if (question === '' || question !== questionIn(outer.prompt() ?? [])) continue;
    const last = callsOf.get(outer)?.at(-1)?.node.span;
    if (last && node.span.startNs < last.endNs && last.endNs < node.span.endNs) second.set(outer, node);
  }
  return second;
}

const NO_SUB_AGENTS: SubAgentSpans = new Map();

type NameOf = (node: SpanNode) => string | null;

function subAgentsIn(
  tree: Tree,
  calls: readonly ModelCall[],
  own: ReadonlySet<SpanNode | undefined>,
  name: string | null,
  nameOf: NameOf,
): SubAgentSpans {
  const subAgents = new Map<SpanNode, SubAgent>();
  const candidates = tree.nodes.filter((node) => node.role === 'agent' && !own.has(node));
  if (candidates.length === 0) return subAgents;
  const remote = remoteAgentsIn(tree);
  const working = new Set<SpanNode | null>();
  const wrappers = new Set<SpanNode | null | undefined>();
  for (const node of tree.nodes) {
    if (node.type === 'model' || node.type === 'tool') working.add(node.owner);
    if (node.type === 'agent' && node.parent?.inside === node.inside) wrappers.add(node.parent.owner);
  }

  const lastCalls = new Map(calls.map((call) => [call.node.owner, call]));
  const latest = new Map<string, SpanNode>();
  let before: SpanNode | undefined;
  /** Whether the span just before is of this agent too, and stopped at a call for a tool or only marked the handoff. */
  const goesOn = (previous: SpanNode, node: SpanNode): boolean =>
    before !== undefined &&
    subAgents.get(before) === subAgents.get(previous) &&
    (lastCalls.get(before)?.endedForTool() ?? (before.children.length === 0 && node.children.length > 0));
  for (const node of candidates) {
    const isAgent = node.type === 'agent' && (!wrappers.has(node) || (node.givenName() ?? name) !== name);
    if (!remote.has(node) && !isAgent && !working.has(node)) continue;
    const agent = { spanId: node.span.spanId, name: nameOf(node), remote: remote.has(node) };
    const key = `${node.inside?.order} ${agent.name}`;
    const previous = latest.get(key);
    // A framework may open a span for each turn of an agent, and a second library one more around it.
    const isCaller = !node.inside && agent.name === name;
    const isRepeat =
      isCaller || (previous !== undefined && (node.isUnmarked || overlap(previous, node) || goesOn(previous, node)));
    // The caller may take a turn only to run the tools that the agent asked for.
    if (!isCaller || lastCalls.has(node)) before = node;
    if (isRepeat && !agent.remote && !isEngineAgent(node)) {
      if (previous) subAgents.set(node, subAgents.get(previous) as SubAgent);
      continue;
    }
    latest.set(key, node);
    subAgents.set(node, agent);
  }
  return subAgents;
}

function nameOn({ spans, wrapper }: ModelCall): string | null {
  return labelOf([...spans, wrapper].map((node) => node?.span.attributes['gen_ai.agent.name']).find(Boolean));
}

/** A sub-agent with no span of its own has the name on its model calls, unless they only inherit their caller's. */
function withNames(subAgents: SubAgentSpans, calls: readonly ModelCall[], caller: string | null): SubAgentSpans {
  if (subAgents.size === 0) return subAgents;
  const taken = new Set([caller, ...Array.from(subAgents.values(), ({ name }) => name)]);
  for (const call of calls) if (!subAgentOf(call, subAgents)) taken.add(nameOn(call));
  for (const call of calls) {
    const agent = subAgentOf(call, subAgents);
    if (agent?.name === null && !taken.has(nameOn(call))) agent.name = nameOn(call);
  }
  return subAgents;
}

export function agentsIn(
  tree: Tree,
  calls: readonly ModelCall[],
  lead: SpanNode | undefined,
  firstCall: ModelCall | undefined,
): { name: string | null; subAgents: SubAgentSpans } {
  // A span that only wraps an agent, such as a runner's, has no name of its own to give.
  const first = firstCall?.node ?? (calls.length === 0 ? tree.nodes.find(({ type }) => type === 'tool') : undefined);
  const top = lead && lead.givenName() !== null ? lead : (first?.owner ?? lead);
  const inTools = toolsAsAgentsIn(calls);
  if (top && tree.nodes.every((node) => node.role !== 'agent' || node === top) && !top.isUnmarked) {
    return { name: top.agentName(), subAgents: inTools ? withNames(inTools, calls, top.agentName()) : NO_SUB_AGENTS };
  }
  const second = secondSpansIn(tree, calls);
  const nameOf: NameOf = (node) => (node.isUnmarked ? null : (second.get(node) ?? node).agentName());
  const speaker = firstCall?.node.owner;
  const named = speaker && second.has(speaker) && speaker.agentName() === top?.agentName() ? speaker : top;
  const name = named ? nameOf(named) : (firstCall?.label('agentName') ?? null);
  const subAgents = subAgentsIn(tree, calls, new Set([lead, top, ...second.values()]), name, nameOf);
  const all = inTools ? new Map([...subAgents, ...inTools].sort(([a], [b]) => a.order - b.order)) : subAgents;
  return { name, subAgents: withNames(all, calls, name) };
}
