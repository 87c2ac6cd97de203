import { CLOCK_SLACK_NS } from '../../core/span.js';
import type { Node } from './open-trace.js';
import { byStart } from './tree.js';

/** How many calls in flight at once are searched. */
const WINDOW = 32;

function encloses({ span: outer }: Node, { span: inner }: Node): boolean {
  const isSameProcess = outer.resource['service.name'] === inner.resource['service.name'];
  return isSameProcess && outer.scope !== inner.scope && inner.endNs <= outer.endNs + CLOCK_SLACK_NS;
}

function isMcpCall({ role, span }: Node): boolean {
  return role === 'tool' && span.attributes['mcp.method.name'] !== undefined;
}

/**
 * A framework that traces through callbacks does not make its spans current, so a client of a model or of MCP that is
 * instrumented too puts its span beside the agent, not in it. Returns, for each such span, the agent's own span of that call.
 */
export function echoesAmong(bareCalls: readonly Node[], agentSpans: readonly Node[]): Map<Node, Node> {
  const isModel = ({ role }: Node): boolean => role === 'model';
  return new Map([
    ...paired(bareCalls.filter(isModel), agentSpans.filter(isModel)),
    ...paired(
      bareCalls.filter(isMcpCall),
      agentSpans.filter(({ role }) => role === 'tool'),
    ),
  ]);
}

function paired(calls: Node[], originals: Node[]): Map<Node, Node> {
  const upcoming = originals.sort((a, b) => byStart(b, a));
  const started: Node[] = [];
  const echoes = new Map<Node, Node>();
  for (const call of calls.sort(byStart)) {
    for (
      let next = upcoming.at(-1);
      next && next.span.startNs <= call.span.startNs + CLOCK_SLACK_NS;
      next = upcoming.at(-1)
    ) {
      started.push(upcoming.pop() as Node);
    }
    const original = started.slice(-WINDOW).find((node) => encloses(node, call));
    if (!original) continue;
    started.splice(started.lastIndexOf(original), 1);
    echoes.set(call, original);
  }
  return echoes;
}
