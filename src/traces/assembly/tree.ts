import type { Node, OpenTrace } from './open-trace.js';

/** A span and all below it, leaving out the branches that `enters` refuses. */
export function subtree(trace: OpenTrace, top: Node, enters: (node: Node) => boolean = () => true): Node[] {
  const nodes = [top];
  for (const node of nodes) {
    for (const child of trace.childrenOf(node.span.spanId)) if (enters(child)) nodes.push(child);
  }
  return nodes;
}

/** Nearest first. */
export function ancestorsOf(trace: OpenTrace, node: Node): Node[] {
  const ancestors: Node[] = [];
  for (let above = trace.parentOf(node); above; above = trace.parentOf(above)) ancestors.push(above);
  return ancestors;
}

/** For spans that are joined by spans that have arrived. */
export function nearestCommonAncestor(trace: OpenTrace, first: Node, others: readonly Node[]): Node {
  const path = [first, ...ancestorsOf(trace, first)];
  const heights = new Map(path.map((node, height) => [node, height]));
  let highest = 0;
  for (const other of others) {
    let node: Node | undefined = other;
    // A span met before leads to a height that is already accounted for.
    for (; node && !heights.has(node); node = trace.parentOf(node)) heights.set(node, 0);
    highest = Math.max(highest, (node && heights.get(node)) ?? 0);
  }
  return path[highest] as Node;
}

/** Earlier first, then longer first, so a span comes before those it could contain. */
export function byStart({ span: a }: Node, { span: b }: Node): number {
  return Number(a.startNs - b.startNs) || Number(b.endNs - a.endNs) || (a.spanId < b.spanId ? -1 : 1);
}
