import type { SubAgent } from '../../core/run.js';
import { hasRemoteParent } from '../../core/span.js';
import type { ModelCall } from './model-calls.js';
import { isEngineAgent, overlap, type SpanNode, type Tree } from './tree.js';
import type { SubAgentSpans } from './turns.js';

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
  const handsOver = last < 0 || (open[last] as ModelCall).requests().length > 0;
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

function subAgentsIn(tree: Tree, own: readonly (SpanNode | undefined)[], name: string | null): SubAgentSpans {
  const subAgents = new Map<SpanNode, SubAgent>();
  const candidates = tree.nodes.filter((node) => node.role === 'agent' && !own.includes(node));
  if (candidates.length === 0) return subAgents;
  const remote = remoteAgentsIn(tree);
  const working = new Set<SpanNode | null>();
  const wrappers = new Set<SpanNode | null | undefined>();
  for (const node of tree.nodes) {
    if (node.type === 'model' || node.type === 'tool') working.add(node.owner);
    if (node.type === 'agent' && node.parent?.inside === node.inside) wrappers.add(node.parent.owner);
  }

  const latest = new Map<string, SpanNode>();
  for (const node of candidates) {
    const isAgent = node.type === 'agent' && (!wrappers.has(node) || (node.givenName() ?? name) !== name);
    if (!remote.has(node) && !isAgent && !working.has(node)) continue;
    const agent = { spanId: node.span.spanId, name: node.agentName(), remote: remote.has(node) };
    const key = `${node.inside?.order} ${agent.name}`;
    const previous = latest.get(key);
    // A framework may open a span for each turn of an agent, and a second library one more around it.
    const isRepeat = (!node.inside && agent.name === name) || (previous !== undefined && overlap(previous, node));
    if (isRepeat && !agent.remote && !isEngineAgent(node)) {
      if (previous) subAgents.set(node, subAgents.get(previous) as SubAgent);
      continue;
    }
    latest.set(key, node);
    subAgents.set(node, agent);
  }
  return subAgents;
}

export function agentsIn(
  tree: Tree,
  lead: SpanNode | undefined,
  firstCall: ModelCall | undefined,
): { name: string | null; subAgents: SubAgentSpans } {
  // A span that only wraps an agent, such as a runner's, has no name of its own to give.
  const top = lead && lead.givenName() !== null ? lead : (firstCall?.node.owner ?? lead);
  const name = top ? top.agentName() : (firstCall?.label('agentName') ?? null);
  return { name, subAgents: subAgentsIn(tree, [lead, top], name) };
}
