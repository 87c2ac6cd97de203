// What is remembered of an erasure, so that its content is known when it comes again.

import { hash, randomBytes, randomUUID } from 'node:crypto';
import { type RunHeader, runIdOf } from '../core/run.js';
import { namedSessionKeyOf } from '../core/session.js';
import type { Mapping } from '../traces/dialects/mapping/schema.js';

/** Whose a run is, by the field that says so. */
export const OWNER_FIELDS = { session: 'sessionId', user: 'userId', tenant: 'tenant' } as const;
export type OwnerKind = keyof typeof OWNER_FIELDS;
export const OWNER_KINDS = Object.keys(OWNER_FIELDS) as OwnerKind[];
export const KINDS = ['trace', ...OWNER_KINDS] as const;
export type Kind = (typeof KINDS)[number];

export type IdsByKind = Partial<Record<Kind, string[]>>;
export type Owned = Pick<RunHeader, 'traceId' | 'sessionId' | 'userId' | 'tenant'> & { id?: string };

/**
 * A record of the topic of erasures, which has those of sign-outs too. Ids of owners are personal data, so only their
 * digests are kept.
 */
export interface Tombstone {
  /** Present when someone asked, and so waits for each store's receipt. */
  request?: { id: string; at: number; salt: string; digests: string[] };
  /** Present when more of an earlier erasure came to light. Each store gives a receipt for this id too. */
  followUp?: string;
  /** Trace ids, by the kind of id that they were erased for. */
  traces?: IdsByKind;
  /** The ids of runs in those traces. What comes later below their spans is erased at once. */
  runs?: string[];
  /** The runs of other owners that share those traces: the ids of their spans, by run id. */
  spared?: Record<string, string[]>;
  /** Those runs' sessions, by their keys with and without the tenant. A score from outside may name nothing else. */
  sessions?: string[];
  receipt?: Receipt;
}

export interface Receipt {
  store: string;
  /** Where several processes fill one store. Each must give its own, as each may have had content on its way there. */
  worker?: string;
  requests: string[];
  /** How many stored runs lost their content. */
  runs: number;
  /** Why the store could not finish. It tries again. */
  problem?: string;
}

function digestOf(salt: string, kind: OwnerKind, id: string): string {
  return hash('sha256', `${salt}\0${kind}\0${id}`).slice(0, 32);
}

const traceOf = (runId: string): string => runId.slice(0, 32);

export class Tombstones {
  /** By kind and trace id, when the trace was last erased. */
  readonly #traces = Object.fromEntries(KINDS.map((kind) => [kind, new Map()])) as Record<Kind, Map<string, number>>;
  readonly #runs = new Set<string>();
  readonly #sessions = new Set<string>();
  /** By trace id and span id, the id of a run that stays. */
  readonly #spared = new Map<string, Map<string, string>>();
  /** By salt and digest, when an owner was last erased. */
  readonly #owners = new Map<string, Map<string, number>>();
  #lastOwnerErasedAt = Number.NEGATIVE_INFINITY;
  isEmpty = true;

  /** `mapping` tells whose a span is, and what, where no convention does. */
  constructor(
    tombstones: Iterable<Tombstone> = [],
    public mapping?: Mapping,
  ) {
    for (const each of tombstones) this.add(each);
  }

  get hasOwners(): boolean {
    return this.#owners.size > 0;
  }

  /** `time` is when the log took it. */
  add(tombstone: Tombstone, time = Number.POSITIVE_INFINITY): void {
    const { request, followUp, traces = {}, runs = [], sessions = [], spared = {} } = tombstone;
    this.isEmpty &&= request === undefined && Object.keys(traces).length === 0;
    for (const kind of KINDS) {
      for (const traceId of traces[kind] ?? []) {
        this.#traces[kind].set(traceId, time);
        // An owner who was spared before may be the one who is erased now.
        if (followUp === undefined) this.#spared.delete(traceId);
      }
    }
    for (const id of runs) this.#runs.add(id);
    for (const key of sessions) this.#sessions.add(key);
    for (const [id, spanIds] of Object.entries(spared)) {
      const spans = this.#spared.get(traceOf(id)) ?? new Map<string, string>();
      for (const spanId of spanIds) spans.set(spanId, id);
      this.#spared.set(traceOf(id), spans);
    }
    if (!request?.digests.length) return;
    const { salt, digests, at } = request;
    const erasedAt = this.#owners.get(salt) ?? new Map<string, number>();
    for (const digest of digests) erasedAt.set(digest, Math.max(at, erasedAt.get(digest) ?? at));
    this.#owners.set(salt, erasedAt);
    this.#lastOwnerErasedAt = Math.max(this.#lastOwnerErasedAt, at);
  }

  /** It shares the salt of earlier ones, so that checking an id takes one hash however many there are. */
  requestFor(ids: IdsByKind, at: number): Required<Pick<Tombstone, 'request' | 'traces'>> {
    const [salt = randomBytes(16).toString('hex')] = this.#owners.keys();
    const digests = OWNER_KINDS.flatMap((kind) => (ids[kind] ?? []).map((id) => digestOf(salt, kind, id)));
    return { request: { id: randomUUID(), at, salt, digests }, traces: { trace: ids.trace ?? [] } };
  }

  hasTrace(traceId: string): boolean {
    const { trace, session, user, tenant } = this.#traces;
    return trace.has(traceId) || session.has(traceId) || user.has(traceId) || tenant.has(traceId);
  }

  hasTraceOfAny(runIds: readonly string[] = []): boolean {
    return runIds.some((id) => this.hasTrace(traceOf(id)));
  }

  /** Whether a run of the session was erased for one of its owners. */
  hasSessionKey(key: string): boolean {
    return this.#sessions.has(key);
  }

  /** The kinds of id that a trace was erased for. */
  kindsOf(traceId: string): Kind[] {
    return KINDS.filter((kind) => this.#traces[kind].has(traceId));
  }

  /** When a trace was last erased. One that was asked for by its id takes in nothing ever again. */
  erasedAt(traceId: string): number {
    if (this.#traces.trace.has(traceId)) return Number.POSITIVE_INFINITY;
    return Math.max(...OWNER_KINDS.map((kind) => this.#traces[kind].get(traceId) ?? Number.NEGATIVE_INFINITY));
  }

  headsErasedRun(traceId: string, spanId: string): boolean {
    return this.#runs.has(runIdOf(traceId, spanId));
  }

  /** Whether a span is of a run that stays although its trace was erased. */
  isSpared(traceId: string, spanId: string): boolean {
    const run = this.#spared.get(traceId)?.get(spanId);
    return run !== undefined && !this.#runs.has(run) && !this.#traces.trace.has(traceId);
  }

  /** Whether the owner was erased at or after `time`, or without one, ever. */
  hasOwner(kind: OwnerKind, id: string | null, time = Number.MIN_SAFE_INTEGER): boolean {
    if (id === null || time > this.#lastOwnerErasedAt) return false;
    for (const [salt, erasedAt] of this.#owners) {
      if ((erasedAt.get(digestOf(salt, kind, id)) ?? Number.NaN) >= time) return true;
    }
    return false;
  }

  /** Which of a run's owners was erased at or after `time`, if any. */
  erasedOwnerOf(run: Owned, time?: number): OwnerKind | undefined {
    return OWNER_KINDS.find((kind) => this.hasOwner(kind, run[OWNER_FIELDS[kind]], time));
  }

  /** Whether a run's trace was erased. A run that shares the trace but names another owner is spared. */
  coversByTrace(run: Owned): boolean {
    const isTheirs = (kind: OwnerKind): boolean => {
      const id = run[OWNER_FIELDS[kind]];
      return this.#traces[kind].has(run.traceId) && (id === null || this.hasOwner(kind, id));
    };
    return this.#traces.trace.has(run.traceId) || this.#runs.has(run.id ?? '') || OWNER_KINDS.some(isTheirs);
  }
}

/** Gathers what a tombstone will say, each id once. */
export class Findings {
  readonly #traces = new Map<Kind, Set<string>>();
  readonly #runs = new Set<string>();
  readonly #sessions = new Set<string>();
  #spared: Record<string, string[]> = {};

  get isEmpty(): boolean {
    return this.#traces.size === 0 && Object.keys(this.#spared).length === 0;
  }

  add(kind: Kind | undefined, traceId: string, runId?: string, owners?: Pick<Owned, 'sessionId' | 'tenant'>): void {
    if (!kind) return;
    if (owners?.sessionId)
      for (const tenant of [owners.tenant, null]) this.#sessions.add(namedSessionKeyOf(owners.sessionId, tenant));
    this.#traces.set(kind, (this.#traces.get(kind) ?? new Set<string>()).add(traceId));
    if (runId !== undefined) this.#runs.add(runId);
  }

  addAll({ traces = {}, runs = [], sessions = [], spared }: Tombstone): void {
    for (const key of sessions) this.#sessions.add(key);
    for (const kind of KINDS) for (const traceId of traces[kind] ?? []) this.add(kind, traceId);
    for (const id of runs) this.#runs.add(id);
    Object.assign(this.#spared, spared);
  }

  /** Undefined if nothing was found since the last call. */
  take(): Tombstone | undefined {
    if (this.isEmpty) return undefined;
    const spared = this.#spared;
    const traces = Object.fromEntries(Array.from(this.#traces, ([kind, ids]) => [kind, [...ids]]));
    const [runs, sessions] = [[...this.#runs], [...this.#sessions]];
    this.#sessions.clear();
    this.#traces.clear();
    this.#runs.clear();
    this.#spared = {};
    return { traces, runs, spared, ...(sessions.length > 0 && { sessions }) };
  }
}
