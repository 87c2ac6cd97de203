import type { SubAgent } from '../../core/run.js';
import { hasRemoteParent } from '../../core/span.js';
import type { ModelCall } from './model-calls.js';
import type { SpanNode, Tree } from './tree.js';

/** The outermost agents and chains: the run span itself, unless that is missing or not about AI. */
export function leadsOf({ root, nodes }: Tree): SpanNode[] {
  if (root?.role === 'agent') return [root];
  const covered = new Set<SpanNode | null>();
  const leads: SpanNode[] = [];
  for (const node of nodes) {
    if (node.aside || covered.has(node.parent)) covered.add(node);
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
  const open = calls.filter((call) => !call.node.aside);
  const speakers = new Set(open.map((call) => call.node.owner));
  if (speakers.size < 2 && !nodes.some((node) => node.adopted)) return open;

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

function givenNameOf(node: SpanNode): string | null {
  return node.label(node.type === 'agent' ? 'agentName' : 'workflowName');
}

function nameOf(node: SpanNode): string | null {
  return givenNameOf(node) ?? (node.span.name.replace(/^invoke_(agent|workflow) /, '') || null);
}

export interface Agents {
  name: string | null;
  subAgents: SubAgent[];
}

export function agentsIn({ root, nodes }: Tree, lead: SpanNode | undefined, firstCall: ModelCall | undefined): Agents {
  // A span that only wraps an agent, such as a runner's, has no name of its own to give.
  const top = lead && givenNameOf(lead) !== null ? lead : (firstCall?.node.owner ?? lead);
  const name = top ? nameOf(top) : (firstCall?.label('agentName') ?? null);

  const working = new Set<SpanNode | null>();
  const wrappers = new Set<SpanNode | null>();
  const remote = new Set<SpanNode>();
  const enteringService = new Set<SpanNode | null>();
  for (const node of nodes) {
    if (node.type === 'model' || node.type === 'tool') working.add(node.owner);
    if (node.type === 'agent' && givenNameOf(node.parent?.owner ?? node) === null)
      wrappers.add(node.parent?.owner ?? null);
    if (node === root || !(enteringService.has(node.parent) || (node.parent && hasRemoteParent(node.span)))) continue;
    (node.role === 'agent' ? remote : enteringService).add(node);
  }

  const subAgents: SubAgent[] = [];
  for (const node of nodes) {
    if (node.owner !== node && !remote.has(node)) continue;
    const isAgent = working.has(node) || (node.type === 'agent' && !wrappers.has(node));
    const outer = node.parent?.type === 'tool' ? null : node.parent?.owner;
    // A framework may open a span for each turn of an agent, and a second library one more around it.
    const isRepeat = nameOf(node) === (outer && outer !== root ? nameOf(outer) : node.aside ? null : name);
    const isOwn = node === top || node === lead || (isRepeat && node.sequence === null);
    if (remote.has(node) || (isAgent && !isOwn)) {
      subAgents.push({ spanId: node.span.spanId, name: nameOf(node), remote: remote.has(node) });
    }
  }
  return { name, subAgents };
}
