// Tool calls as their own spans record them.
import type { ToolRequest } from '../../core/run.js';
import { conflict } from '../dialects/content/values.js';
import type { ModelCall } from './model-calls.js';
import { areSameName, type Execution, isGenericTitle } from './tool-matching.js';
import { overlap, type SpanNode, type Tree } from './tree.js';

const TWIN_WINDOW = 16;
const NAME_LIST = /^[\w.:/-]+(?:, ?[\w.:/-]+)+$/;

/** Some libraries record a tool as a span of no type. It is known by its name, which a model asked for before. */
export function recogniseUntypedTools({ root, nodes }: Tree, calls: readonly ModelCall[]): void {
  const untyped = nodes.filter((node) => node.type === 'untyped' && node !== root);
  if (untyped.length === 0) return;
  const firstAsked = new Map<string, number>();
  for (const call of calls.toReversed()) for (const { name } of call.requests()) firstAsked.set(name, call.node.order);
  for (const node of untyped) {
    if (node.order > (firstAsked.get(node.span.name) ?? Number.POSITIVE_INFINITY)) node.type = 'tool';
  }
}

function isSameExecution(execution: Execution, node: SpanNode, { id, name, args }: ToolRequest): boolean {
  if (execution.name !== name || execution.spans.some(({ span }) => span.scope === node.span.scope)) return false;
  if (!overlap(execution.spans[0], node)) return false;
  return id !== null && execution.id !== null ? id === execution.id : !conflict(execution.args, args);
}

/** A span within a tool's is the same call if it repeats the name, or is named as one of its phases. */
function isPartOf({ id, name, args, spans }: Execution, node: SpanNode, seen: ToolRequest): boolean {
  if (id !== null && (seen.id ?? id) !== id && spans[0].span.scope === node.span.scope) return false;
  // A client of MCP has the server's name for the tool, to which a framework may have added.
  const isSame = name === seen.name || ('mcp.method.name' in node.span.attributes && areSameName(name, seen.name));
  return isSame ? !conflict(args, seen.args) : node.span.name.startsWith(`${spans[0].span.name}.`);
}

function isClientOf(client: SpanNode, server: SpanNode): boolean {
  return !client.isServed && overlap(client, server);
}

/** Some libraries make one span for the calls of a reply, and join their names and ids. */
function batchIn(node: SpanNode, { id, name }: ToolRequest): Execution[] {
  const [names, ids] = [name.split(/, ?/), id?.split(/, ?/)];
  return names.map((each, at) => ({
    ...{ id: (ids?.length === names.length && ids[at]) || null, name: each, args: null },
    ...{ spans: [node], isTitled: false, isMatched: false, isBatched: true },
  }));
}

/** Tool spans, with those that several instrumentations made for one call taken together. */
export function executionsIn({ nodes }: Tree): Execution[] {
  const executions: Execution[] = [];
  const enclosing = new Map<SpanNode | null, Execution>();
  for (const node of nodes) {
    const outer = enclosing.get(node.parent);
    if (node.type !== 'tool') {
      if (outer && node.type !== 'agent' && node.type !== 'model') enclosing.set(node, outer);
      continue;
    }
    const seen = { id: node.label('toolCallId'), name: node.toolName(), args: node.toolArgs(node.parent?.span) };
    if (NAME_LIST.test(seen.name)) {
      for (const execution of batchIn(node, seen)) executions.push(execution);
      continue;
    }
    const recent = executions.slice(-TWIN_WINDOW);
    // The client may put the server's name before the tool's. Its span says all that the server's does but a failure.
    const client =
      node.isServed &&
      [outer, ...recent].find((each) => each?.name.endsWith(seen.name) && isClientOf(each.spans[0], node));
    if (client) {
      if (node.failure() !== null) client.spans.push(node);
      continue;
    }
    const wraps = outer && isPartOf(outer, node, seen);
    let execution = wraps ? outer : recent.find((each) => isSameExecution(each, node, seen));
    if (execution) {
      execution.spans.push(node);
      execution.id ??= seen.id;
      execution.args ??= seen.args;
    } else {
      const isTitled = node.label('toolName') === null || isGenericTitle(seen.name);
      execution = { id: seen.id, name: seen.name, args: seen.args, spans: [node], isTitled, isMatched: false };
      executions.push(execution);
    }
    enclosing.set(node, execution);
  }
  return executions;
}
