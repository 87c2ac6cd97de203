import { SpanKind } from '../../core/span.js';
import { isEngineAgent, type SpanNode, type Tree } from './tree.js';

/** The spans that have a span of this type somewhere below them. */
function spansAbove(nodes: readonly SpanNode[], type: SpanNode['type']): Set<SpanNode> {
  const above = new Set<SpanNode>();
  for (const node of nodes) {
    if (node.type !== type) continue;
    for (let at = node.parent; at && !above.has(at); at = at.parent) above.add(at);
  }
  return above;
}

/**
 * Sub-agents that did work of which no step was recorded, such as an agent that a provider hosts. An agent with
 * nothing below it may only be a step of a graph, so it must have called another service or used tokens.
 */
export function opaqueAgentsIn({ root, nodes }: Tree): SpanNode[] {
  const agents = nodes.filter((node) => node.type === 'agent' && node !== root && !isEngineAgent(node));
  if (agents.length === 0) return agents;
  const recorded = [spansAbove(nodes, 'model'), spansAbove(nodes, 'tool'), spansAbove(nodes, 'agent')];
  return agents.filter(
    (node) => !recorded.some((above) => above.has(node)) && (node.span.kind === SpanKind.client || node.usage()?.input),
  );
}
