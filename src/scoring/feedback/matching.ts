// Finds what a score from outside is about.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { sessionKeyIn, type Target, traceOf } from '../../core/feedback.js';
import type { Run } from '../../core/run.js';
import { asLaterTurn, MOST_TURNS, sessionOf, turnsAmong } from '../../core/session.js';
import { type Cursor, eachRun, type Store, type StoredRun, type StoredVerdict } from '../../store/store.js';

export type Matchable = Pick<Store, 'find' | 'session' | 'sessions'>;

export interface Match {
  /** A run, or a session in the fields of one. */
  subject: Run;
  /** All that it has had, current or not. */
  verdicts: StoredVerdict[];
  /** A run that fits better may be on its way. */
  isDoubtful?: boolean;
}

const AMBIGUOUS = 'Sessions of several tenants have this id. Send the score again with "tenant".';

/** Text says why a score cannot be recorded. */
export type Found = Match | string | undefined;

function lastToEnd(runs: readonly Run[]): Run | undefined {
  return runs.toSorted((a, b) => Number(BigInt(a.endNs) - BigInt(b.endNs))).at(-1);
}

/** A sub-agent of another service is a run too, and is nearer to its spans than its caller is. */
function runWith(spanId: string, runs: readonly Run[]): Run | undefined {
  const holders = runs.filter(({ spans }) => spans.some((span) => span.spanId === spanId));
  return runs.find((run) => run.spanId === spanId) ?? holders.sort((a, b) => a.spans.length - b.spans.length)[0];
}

async function matchInTrace(store: Matchable, traceId: string, { runId, spanId }: Target): Promise<Match | undefined> {
  const stored: StoredRun[] = [];
  for await (const each of eachRun(store, { id: runId ?? traceId, history: true })) stored.push(each);
  const runs = stored.flatMap(({ run }) => (run.withdrawn ? [] : run));
  if (runId && runs.length === 0) {
    // A late parent took it in, or the span never headed a run.
    const holder = await matchInTrace(store, traceId, { spanId: runId.slice(33) });
    return holder && runWith(runId.slice(33), [holder.subject]) ? holder : undefined;
  }
  const exact = runId ? runs[0] : spanId && runWith(spanId, runs);
  const subject = exact || lastToEnd(turnsAmong(runs));
  const found = stored.find(({ run }) => run === subject);
  if (!found) return undefined;
  const verdicts = [...found.verdicts, ...found.history].filter((each) => each.subject === 'run');
  return { subject: found.run, verdicts, isDoubtful: !exact && (found.run.remoteParent || spanId !== undefined) };
}

async function matchSession(store: Matchable, key: string): Promise<Match | undefined> {
  const session = await store.session(key);
  if (!session) return undefined;
  const runs: Run[] = [];
  for await (const { run } of eachRun(store, { sessionKey: key })) {
    if (runs.push(run.id === session.first.id ? run : asLaterTurn(run)) === MOST_TURNS) break;
  }
  if (runs.length === 0) return undefined;
  return { subject: sessionOf(runs, { key }), verdicts: [...session.verdicts, ...session.history] };
}

/** Looks for one batch of targets. */
export class Matcher {
  #keys: Promise<Map<string | null, string[]>> | undefined;

  constructor(
    private readonly store: Matchable,
    private readonly targets: readonly Target[],
  ) {}

  /** Undefined while the store does not have it. */
  async match(target: Target): Promise<Found> {
    const { store } = this;
    const { sessionId, tenant } = target;
    const traceId = traceOf(target);
    if (traceId) return matchInTrace(store, traceId, target);
    const named = await matchSession(store, sessionKeyIn(target) ?? '');
    if (named || sessionId === undefined || tenant !== undefined) return named;
    this.#keys ??= this.#keysInAnyTenant();
    const [key, other] = (await this.#keys).get(sessionId) ?? [];
    return other ? AMBIGUOUS : key ? matchSession(store, key) : undefined;
  }

  /** This reads every session, so it is done once for the batch. */
  async #keysInAnyTenant(): Promise<Map<string | null, string[]>> {
    const ids = new Set(this.targets.flatMap(({ sessionId, tenant }) => (tenant === undefined && sessionId) || []));
    const keys = new Map<string | null, string[]>();
    for (let after: Cursor | null | undefined; after !== null; await nextTurn()) {
      const page = await this.store.sessions({ sessionId: [...ids], after });
      for (const { key, owners } of page.sessions)
        keys.set(owners.sessionId, [...(keys.get(owners.sessionId) ?? []), key]);
      after = page.next;
    }
    return keys;
  }
}
