// What every store knows of a run beside its content, and how that is given out.
import { MiB } from '../core/bytes.js';
import { type Outcome, type Run, type RunHeader, revisionOf } from '../core/run.js';
import type { RunFacts, StoredRun } from './store.js';

/** The most on a page, unless a query gives a limit. */
export const PAGE = { runs: 100, facts: 1000, bytes: 8 * MiB };

export type Owners = Pick<RunHeader, 'sessionId' | 'userId' | 'tenant'>;
export const OWNERS = ['sessionId', 'userId', 'tenant'] as const;
export const NOBODY: Owners = { sessionId: null, userId: null, tenant: null };

export interface RunState extends Owners, Pick<RunHeader, 'id' | 'startedAt' | 'agent' | 'service' | 'version'> {
  outcome: Outcome | null;
  /** The newest that a run or a score has named. */
  revision: number;
  withdrawn: number;
  /** 0 while only scores have come. */
  contentRevision: number;
  erased: number;
  arrivedAt: number;
  /** When the first late notice arrived. */
  lateAt: number | null;
  model: string | null;
  /** The JSON of their pairs. */
  dimensions: string | null;
  /** It follows the session id. Without one it stays, so that an erased run keeps its place among the turns. */
  sessionKey: string | null;
}

/** As it is for a header alone. */
export function stateOf(run: RunHeader, arrivedAt: number, contentRevision: number): RunState {
  const { id, startedAt, agent, service, version, outcome, sessionId, userId, tenant } = run;
  const [revision, withdrawn, erased] = [revisionOf(run), run.withdrawn ? 1 : 0, run.erased && contentRevision ? 1 : 0];
  const dimensions = run.dimensions && !run.erased ? JSON.stringify(Object.entries(run.dimensions)) : null;
  // biome-ignore format: one shape for every run
  return { id, startedAt, agent, service, version, outcome, sessionId, userId, tenant, revision, withdrawn,
    contentRevision, erased, arrivedAt, lateAt: null, model: run.model ?? null, dimensions, sessionKey: null };
}

/** Those that `first` names, and else those of `second`. */
export function ownersOf(first: Owners, second: Owners = NOBODY): Owners {
  const { sessionId, userId, tenant } = first;
  return { sessionId: sessionId ?? second.sessionId, userId: userId ?? second.userId, tenant: tenant ?? second.tenant };
}

export function dimensionsOf({ dimensions }: RunState): RunHeader['dimensions'] {
  return dimensions === null ? undefined : Object.fromEntries(JSON.parse(dimensions));
}

/** Gives `content` the things that came after it. */
export function runOf(state: RunState, content: Run): Run {
  const run = Object.assign(content, ownersOf(state));
  if (state.lateAt !== null) run.completeness = 'partial';
  if (state.withdrawn) run.withdrawn = true;
  return run;
}

export function factsOf(state: RunState, scores: Omit<StoredRun, 'run'>): RunFacts {
  const { id, startedAt, agent, service, version, outcome } = state;
  const [model, dimensions] = [state.model ?? undefined, dimensionsOf(state)];
  return { id, startedAt, agent, service, version, model, dimensions, outcome, ...scores };
}
