import type { Completeness } from '../../core/run.js';
import { hasRemoteParent } from '../../core/span.js';
import { countedRun, countOf, meetsCount } from './counted.js';
import { echoesAmong } from './echoes.js';
import { isEmitted, Mark } from './marks.js';
import type { Node, OpenTrace } from './open-trace.js';
import type { AssemblyOptions } from './options.js';
import type { Fragment, Head, Survey } from './survey.js';
import { ancestorsOf, byStart, nearestCommonAncestor, subtree } from './tree.js';

/** A run as it would be emitted if nothing more arrived. */
export interface Candidate {
  spanId: string;
  members: Node[];
  ancestors: Node[];
  remoteParent: boolean;
  completeness: Completeness;
  /** When to emit it, on the assembler's clock. */
  due: number;
  /** Its spans with no agent above them, when it is a run of bare calls. */
  calls?: Node[];
}

/** Decides which runs a trace holds, and how long each must wait. */
export function candidatesOf(trace: OpenTrace, found: Survey, options: AssemblyOptions): Candidate[] {
  const heads = found.heads.toSorted((a, b) => byStart(a.node, b.node));
  const strays = new Strays(found);
  const runs: { head: Head; members: Node[]; adopted: Fragment[]; isMet: boolean | undefined }[] = [];
  for (const head of heads) {
    if (strays.isAdopted(head.fragment) && !head.remote) continue;
    const members = subtree(trace, head.node);
    const count = countOf(head.node);
    const isMet = count === undefined ? undefined : meetsCount(members, count);
    runs.push({ head, members, adopted: isMet ? [] : strays.adopt(head), isMet });
  }

  const echoes = joinEchoes(
    trace,
    found,
    runs.filter(({ isMet }) => !isMet),
  );
  const headless = found.fragments.filter((each) => each.broken && each.calls.length > 0 && !strays.isAdopted(each));
  const [firstHeadless] = headless.flatMap(({ calls }) => calls).sort(byStart);
  const afterSilence = trace.lastArrival + options.partialMs;
  // Calls from before a span, whose own parent is missing, suggest an agent above that span which is still running.
  const mayBeInsideAgent = (node: Node): boolean => firstHeadless !== undefined && byStart(firstHeadless, node) < 0;

  const candidates = runs.map(({ head: { node, fragment, remote }, members, adopted, isMet }): Candidate => {
    const ancestors = ancestorsOf(trace, node);
    const quietSince = lastArrivalOf(trace, members.concat(ancestors));
    if (isMet) return countedRun(node, members, 'settled', quietSince + options.quietMs);
    const isOrphan = fragment.broken && !remote;
    let due = quietSince + (isOrphan ? options.orphanMs : options.quietMs);
    if (adopted.length > 0) due = trace.lastArrival + (isOrphan ? options.partialMs : options.orphanMs);
    if (isMet === false || (isOrphan && mayBeInsideAgent(node))) due = afterSilence;
    const lacksSpans = isMet === false || adopted.length > 0 || members.some((member) => lostChildren(trace, member));
    return {
      spanId: node.span.spanId,
      members: members.concat(adopted.flatMap(({ top }) => subtree(trace, top))),
      ancestors,
      remoteParent: remote,
      completeness: lacksSpans || trace.damaged ? 'partial' : 'settled',
      due,
    };
  });

  const agents = new Set(runs.filter(({ head }) => !isBelowCall(trace, head.node)).map(({ head }) => head.node));
  const outsideRuns = (node: Node): boolean =>
    !agents.has(node) && !echoes.has(node) && !isEmitted(trace.markOf(node.span.spanId));
  for (const { top, broken, calls, support } of found.fragments) {
    if (broken || calls[0] === undefined) continue;
    const root = nearestCommonAncestor(trace, calls[0], calls.concat(support));
    const members = subtree(trace, root, outsideRuns);
    const ancestors = ancestorsOf(trace, root);
    // More calls of the same request may be cut off by a span that has not ended, or this may be a model's gateway.
    const waits = headless.length > 0 && (top.parentId === null || mayBeInsideAgent(root));
    const settlesAt = lastArrivalOf(trace, members.concat(ancestors)) + options.quietMs;
    candidates.push({
      spanId: root.span.spanId,
      members,
      ancestors,
      remoteParent: [root, ...ancestors].some(({ span }) => hasRemoteParent(span)),
      completeness: trace.damaged || (waits && top.parentId === null) ? 'partial' : 'settled',
      due: waits ? afterSilence : settlesAt,
      calls,
    });
  }

  if (firstHeadless) {
    const { top } = headless.find(({ calls }) => calls.includes(firstHeadless)) as Fragment;
    candidates.push({
      spanId: top.parentId as string,
      members: headless.flatMap((fragment) => subtree(trace, fragment.top, outsideRuns)),
      ancestors: [],
      remoteParent: false,
      completeness: 'partial',
      due: afterSilence,
      calls: headless.flatMap(({ calls }) => calls),
    });
  }
  return candidates;
}

/** Moves the bare calls that repeat an agent's own into its run. */
function joinEchoes(trace: OpenTrace, { fragments }: Survey, runs: { members: Node[] }[]): ReadonlyMap<Node, Node> {
  const bareCalls = runs.length > 0 ? fragments.flatMap(({ broken, calls }) => (broken ? [] : calls)) : [];
  if (bareCalls.length === 0) return new Map();
  const runOf = new Map(runs.flatMap((run) => run.members.map((member) => [member, run] as const)));
  const echoes = echoesAmong(bareCalls, [...runOf.keys()]);
  for (const [echo, original] of echoes) {
    for (const node of subtree(trace, echo)) runOf.get(original)?.members.push(node);
  }
  for (const fragment of fragments) fragment.calls = fragment.calls.filter((call) => !echoes.has(call));
  return echoes;
}

function isBelowCall(trace: OpenTrace, node: Node): boolean {
  return ancestorsOf(trace, node).some(({ role }) => role === 'model' || role === 'tool');
}

function lostChildren(trace: OpenTrace, { span }: Node): boolean {
  const mark = trace.markOf(span.spanId);
  return mark === Mark.bereft || mark === Mark.absentRun || mark === Mark.aboveCalls;
}

function lastArrivalOf(trace: OpenTrace, nodes: readonly Node[]): number {
  let last = 0;
  for (const { arrival, span } of nodes) {
    last = Math.max(last, arrival.time, trace.logs.get(span.spanId)?.at(-1)?.arrival.time ?? 0);
  }
  return last;
}

/**
 * AI spans whose parent is missing. Those that began during an agent's span, in its service, are taken to be its own:
 * the agent then waits for the link between them, and is partial if that never comes.
 */
class Strays {
  readonly #sorted: Fragment[];
  readonly #adopted = new Set<Fragment>();
  readonly #adopters = new Set<Fragment>();
  #first = 0;

  constructor({ fragments, heads }: Survey) {
    const withAgent = new Set(heads.filter(({ remote }) => !remote).map(({ fragment }) => fragment));
    this.#sorted = fragments
      .filter((fragment) => fragment.broken && (fragment.calls.length > 0 || withAgent.has(fragment)))
      .sort((a, b) => byStart(a.top, b.top));
  }

  isAdopted(fragment: Fragment): boolean {
    return this.#adopted.has(fragment);
  }

  /** Call with agents in order of start. */
  adopt({ node: { span }, fragment: own }: Head): Fragment[] {
    this.#adopters.add(own);
    while ((this.#sorted[this.#first]?.top.span.startNs ?? span.startNs) < span.startNs) this.#first++;
    const adopted: Fragment[] = [];
    for (let index = this.#first; index < this.#sorted.length; index++) {
      const stray = this.#sorted[index] as Fragment;
      const { parentId, span: top } = stray.top;
      if (top.startNs > span.endNs) break;
      const isFree = !this.#adopted.has(stray) && !this.#adopters.has(stray);
      const sameService = top.resource['service.name'] === span.resource['service.name'];
      if (isFree && sameService && parentId !== own.top.parentId) adopted.push(stray);
    }
    for (const stray of adopted) this.#adopted.add(stray);
    return adopted;
  }
}
