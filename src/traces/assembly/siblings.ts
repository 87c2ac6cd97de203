// Where a span is missing or cannot be read, nothing shows that the work around it is separate work. So a run cannot
// show the absence of a tool that such a sibling shows.
import { crc32 } from 'node:zlib';
import { ANY_TOOL } from '../../core/run.js';
import { hasRemoteParent, type Span, SpanKind } from '../../core/span.js';
import { asText } from '../dialects/content/values.js';
import { mayHaveLostType } from '../dialects/index.js';
import { Reading } from '../dialects/reading.js';
import { toolsShownBy, toolsShownOn } from '../run/shown-tools.js';
import { type Built, type Candidate, type Times, timesOf } from './candidate.js';
import type { EmittedRun, Piece } from './history.js';
import { asSpan, withLogs } from './logs.js';
import { LostCalls } from './lost-calls.js';
import { isEmitted } from './marks.js';
import type { Node, OpenTrace } from './open-trace.js';

/** Each new name revises the runs that lack it, so past this many any tool is in doubt. */
const MOST_NAMES = 20;
/** A log record does not say which service wrote it. */
const ANY_SERVICE = 0;
const UNCLAIMED = { isLoose: true, lacksCaller: false, isQueued: false, lostParent: 0, callers: [] };

function serviceOf({ resource }: Span): number {
  return crc32(asText(resource['service.name'])) || 1;
}

/** Whether spans that are plainly not about AI lead up from it to the trace's start or another service. */
function isAnchored({ kind, members, ancestors, isAmongEchoes }: Candidate): boolean {
  if (isAmongEchoes) return false;
  // A lone call may be one of a loop, wherever its missing parent is.
  const { role, parentId } = members[0] as Node;
  if ((role === 'model' || role === 'tool') && parentId !== null && ancestors.length === 0) return false;
  // Calls with no agent above them may be what directs the agents beside them.
  if (role === 'other' && kind === 'calls') return false;
  // Of a convention that is not known, any span may be an agent's.
  const unfamiliar = members.find(({ classified }) => classified?.reader.dialect.isUnfamiliar)?.span.scope;
  for (const [height, { span, role, parentId }] of [members[0] as Node, ...ancestors].entries()) {
    if (height > 0 && (role !== 'other' || span.scope === unfamiliar || mayHaveLostType(span, members))) return false;
    if (parentId === null || hasRemoteParent(span)) return true;
  }
  return false;
}

/**
 * The services that a run's call came through, unless a run of theirs holds all of it. A framework that traces through
 * callbacks makes no span current, so its tool's request hangs beside its run.
 */
function callersOf({ members, ancestors, remoteParent, completeness }: Candidate): number[] {
  const entry = remoteParent ? [members[0] as Node, ...ancestors].findIndex(({ span }) => hasRemoteParent(span)) : -1;
  const above = entry < 0 ? [] : ancestors.slice(entry);
  const isHeld = completeness !== 'partial' && above.some(({ role }) => role !== 'other' && role !== 'support');
  return isHeld ? [] : [...new Set(above.map(({ span }) => serviceOf(span)))].slice(0, MOST_NAMES);
}

function pieceOf(candidate: Candidate, tools: string[], isPartial: boolean): Piece {
  const service = serviceOf((candidate.members[0] as Node).span);
  const { span, parentId } = candidate.ancestors.at(-1) ?? (candidate.members[0] as Node);
  return {
    service,
    isLoose: isPartial || !isAnchored(candidate),
    lacksCaller: hasRemoteParent(span),
    callers: callersOf(candidate),
    isQueued: span.kind === SpanKind.consumer,
    lostParent: parentId === null ? 0 : crc32(parentId) || 1,
    tools: tools.slice(0, MOST_NAMES + 1),
  };
}

export function pieceOfRun(candidate: Candidate, { run, spans }: Built): Piece {
  // A call that shows in a run with no model call was asked for elsewhere.
  const isStep = run.modelSteps?.length === 0 && !run.toolsVisible;
  // What a run last asked for may be a handoff to its sibling.
  const mayGoOn = run.completeness === 'partial' || run.outcome === 'paused';
  return pieceOf(candidate, toolsShownBy(run, spans), mayGoOn || isStep);
}

export function digestOfNames(names: readonly string[] = []): number {
  return names.length > 0 ? crc32(names.join('\n')) : 0;
}

/** Notes the calls on held spans and log records that are in no run. */
function noteUnclaimed(trace: OpenTrace, candidates: readonly Candidate[]): void {
  const { nodes, logs, history } = trace;
  const isAllClaimed = candidates.length === 1 && candidates[0]?.members.length === nodes.size && logs.size === 0;
  if (isAllClaimed && history.unclaimed.size === 0) return;
  const claimed = new Set(candidates.flatMap(({ members }) => members.map(({ span }) => span.spanId)));
  for (const spanId of history.unclaimed.keys()) {
    if (claimed.has(spanId) || isEmitted(history.markOf(spanId))) history.unclaimed.delete(spanId);
  }
  for (const spanId of new Set([...nodes.keys(), ...logs.keys()])) {
    if (claimed.has(spanId) || isEmitted(history.markOf(spanId))) continue;
    const [node, chunks] = [nodes.get(spanId), logs.get(spanId)];
    const spans = node ? [withLogs(node.span, chunks)] : (chunks ?? []).flatMap(({ events }) => events.map(asSpan));
    const tools = [...new Set(toolsShownOn(spans.map((span) => ({ span }))))].slice(0, MOST_NAMES + 1);
    const service = node ? serviceOf(node.span) : ANY_SERVICE;
    if (tools.length > 0) history.unclaimed.set(spanId, { ...UNCLAIMED, service, tools });
    else history.unclaimed.delete(spanId);
  }
}

/** A run that still waits is not built. Its tools' spans speak for it, with what it showed when it was last emitted. */
function pieceSoFar({ history }: OpenTrace, candidate: Candidate): Piece {
  const spans = candidate.members.filter(({ role }) => role === 'tool');
  const names = spans.map(({ span, classified }) => new Reading(span, classified).toolName());
  const earlier = history.runs.get(candidate.spanId)?.piece?.tools ?? [];
  return pieceOf(candidate, [...new Set([...earlier, ...names])], candidate.completeness === 'partial');
}

function file(byService: Map<number, Set<string>>, service: number, tools: readonly string[]): void {
  const names = byService.get(service) ?? new Set();
  byService.set(service, names);
  for (const name of tools) names.add(name);
}

/** The tools that the pieces of a trace show. Two anchored pieces, or two services, are separate unless one may have called the other. */
class ShownTools {
  readonly #all = new Map<number, Set<string>>();
  readonly #loose = new Map<number, Set<string>>();
  /** Of pieces that lack their caller, which may be any run that does not. */
  readonly #called = new Set<string>();
  /** Of pieces that a service called from outside its runs, by that service. */
  readonly #calledBy = new Map<number, Set<string>>();
  readonly #lostCalls = new LostCalls();

  /** A run with no sibling that calls a tool has no doubt, however many tools it calls itself. */
  readonly #only: Piece | undefined;

  constructor(unclaimed: Iterable<Piece>, runs: readonly (readonly [Piece, Times])[]) {
    const calling = [...unclaimed, ...runs.map(([piece]) => piece)].filter(({ tools }) => tools.length > 0);
    this.#only = calling.length === 1 ? calling[0] : undefined;
    for (const [piece, times] of runs) this.#lostCalls.add(piece, times);
    for (const { service, isLoose, lacksCaller, callers, tools } of calling) {
      for (const name of lacksCaller ? tools : []) this.#called.add(name);
      file(this.#all, service, tools);
      if (isLoose) file(this.#loose, service, tools);
      for (const caller of callers) file(this.#calledBy, caller, tools);
    }
  }

  beside(piece: Piece, times: Times): string[] {
    if (piece === this.#only) return [];
    const { service, isLoose, lacksCaller, tools } = piece;
    const byService = isLoose ? this.#all : this.#loose;
    const sets = [service, ANY_SERVICE]
      .flatMap((each) => byService.get(each) ?? [])
      .concat(this.#calledBy.get(service) ?? []);
    if (!lacksCaller && this.#called.size > 0) sets.push(this.#called);
    const callees = this.#lostCalls.toolsCalledFrom(piece, times, MOST_NAMES + 1);
    if (callees.size > 0) sets.push(callees);
    if (sets.length === 0) return [];
    if (sets.some(({ size }) => size > MOST_NAMES)) return [ANY_TOOL];
    return [...new Set(sets.flatMap((set) => [...set]))].filter((name) => !tools.includes(name)).sort();
  }
}

/** Gives the candidates that are `ready` the tools of their siblings. Returns the emitted runs for which those changed. */
export function crossSiblings(
  trace: OpenTrace,
  candidates: readonly Candidate[],
  ready: readonly Candidate[],
  build: (candidate: Candidate) => Built,
): EmittedRun[] {
  const { history } = trace;
  noteUnclaimed(trace, candidates);
  if (history.runs.size === 0 && (ready.length === 0 || candidates.length + history.unclaimed.size < 2)) return [];

  const isReady = new Set(ready);
  const pieces = new Map<Candidate, [Piece, Times]>();
  for (const each of candidates) {
    // A count proves a run whole.
    if (each.kind === 'counted') continue;
    if (isReady.has(each)) each.built = build(each);
    pieces.set(each, [each.built ? pieceOfRun(each, each.built) : pieceSoFar(trace, each), timesOf(each)]);
  }
  const emitted = [...history.runs.values()].filter(({ state }) => state === 'current' || state === 'final');
  const others = emitted.flatMap((run) => (run.piece ? [[run.piece, run] as const] : []));
  const shown = new ShownTools(history.unclaimed.values(), [...others, ...pieces.values()]);
  for (const [each, [piece, times]] of pieces) if (each.built) each.siblingTools = shown.beside(piece, times);
  return emitted.filter((run) => {
    const { state, piece, siblingsDigest = 0 } = run;
    return state === 'current' && piece && digestOfNames(shown.beside(piece, run)) !== siblingsDigest;
  });
}
