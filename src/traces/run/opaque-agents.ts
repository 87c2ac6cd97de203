import { SpanKind } from '../../core/span.js';
import { isEngineAgent, type SpanNode, spansAbove, type Tree } from './tree.js';

/**
 * Sub-agents that did work of which no step was recorded, such as an agent that a provider hosts. An agent with
 * nothing below it may only be a step of a graph, so it must have called another service or used tokens.
 */
export function opaqueAgentsIn({ root, nodes }: Tree): SpanNode[] {
  const agents = nodes.filter((node) => node.type === 'agent' && node !== root && !isEngineAgent(node));
  if (agents.length === 0) return agents;
  const recorded = [spansAbove(nodes, 'model'), spansAbove(nodes, 'tool'), spansAbove(nodes, 'agent')];
  const callsOut = ({ span, children }: SpanNode): boolean =>
    span.kind === SpanKind.client || children.some((child) => child.span.scope.startsWith('a2a'));
  return agents.filter((node) => !recorded.some((above) => above.has(node)) && (callsOut(node) || node.usage()?.input));
}
