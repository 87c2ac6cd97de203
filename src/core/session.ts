// The runs of one conversation, as one subject that has the fields of a run.
import { hash } from 'node:crypto';
import { type Message, type Run, type RunHeader, revisionOf, type Unread } from './run.js';
import { turnFactsOf } from './turns.js';

/** Of a longer session the latest are read, and it is `partial`. */
export const MOST_TURNS = 1000;
/** How long a session is quiet before it is scored. */
export const DEFAULT_IDLE_MS = 30 * 60_000;

type Total = 'modelCalls' | 'steps' | 'inputTokens' | 'cachedTokens' | 'outputTokens' | 'cost' | 'latencyMs';

const ERASED_TURN: Message = { role: 'user', content: '(This turn was erased.)' };

/** 32 hex digits that name a tenant's session. A run without a session id is a session of its own. */
export function sessionKeyOf({ id, tenant, sessionId }: Pick<RunHeader, 'id' | 'tenant' | 'sessionId'>): string {
  return hash('sha256', JSON.stringify(sessionId === null ? [id] : [tenant, sessionId])).slice(0, 32);
}

export function namedSessionKeyOf(sessionId: string, tenant: string | null = null): string {
  return sessionKeyOf({ id: '', sessionId, tenant });
}

/** The `id` of the session that has this key. */
export function subjectIdOf(key: string): string {
  return `session-${key}`;
}

function byTurn(a: Pick<RunHeader, 'id' | 'startedAt'>, b: Pick<RunHeader, 'id' | 'startedAt'>): number {
  return a.startedAt - b.startedAt || (a.id < b.id ? -1 : a.id > b.id ? 1 : 0);
}

/** A sub-agent in another service is a run of its own too, but no turn. */
export function turnsAmong(runs: readonly Run[]): Run[] {
  const called = new Set(
    runs.flatMap(({ traceId, subAgents }) =>
      subAgents.flatMap(({ spanId, remote }) => (remote ? traceId + spanId : [])),
    ),
  );
  const turns = runs.filter(({ traceId, spanId }) => !called.has(traceId + spanId));
  return turns.length > 0 ? turns : [...runs];
}

/** Unknown if any turn's share is. */
function total(runs: readonly Run[], key: Total): number | null {
  return runs.some((run) => run[key] === null) ? null : runs.reduce((sum, run) => sum + (run[key] as number), 0);
}

/**
 * Turns, in order, as one run: the first request, the last reply, and all messages and calls. What later turns repeat
 * of earlier ones is left out. Its header is that of the last turn.
 */
export function joinTurns(turns: readonly Run[]): Run {
  const [first, last] = [turns[0] as Run, turns.at(-1) as Run];
  const weakest = (['partial', 'settled'] as const).find((each) => turns.some((run) => run.completeness === each));
  const unread = turns.flatMap(
    (run) => run.unread?.filter(({ field }) => field === 'tools' || run === (field === 'input' ? first : last)) ?? [],
  );
  const called = new Set(turns.flatMap((run) => run.tools.map(({ name }) => name)));
  const siblingTools = [...new Set(turns.flatMap((run) => run.siblingTools ?? []))].filter((name) => !called.has(name));
  const hiddenTools = [...new Set(turns.flatMap((run) => run.hiddenTools ?? []))];
  return {
    ...last,
    hiddenTools: hiddenTools.length > 0 ? hiddenTools : undefined,
    siblingTools: siblingTools.length > 0 ? siblingTools : undefined,
    turns: turns.map(({ input, answer }) => [input ?? '', answer ?? '']),
    turnFacts: turns.map(turnFactsOf),
    erased: turns.every(({ erased }) => erased) || undefined,
    completeness: weakest ?? 'exact',
    input: first.input,
    history: first.history,
    messages: turns.flatMap((run) => (run.erased ? ERASED_TURN : run.messages)),
    tools: turns.flatMap((run) => run.tools),
    toolsVisible: turns.every((run) => run.toolsVisible),
    documents: turns.flatMap((run) => run.documents),
    retrievals: undefined,
    modelSteps: undefined,
    subAgents: turns.flatMap((run) => run.subAgents),
    models: [...new Set(turns.flatMap((run) => run.models))],
    modelCalls: total(turns, 'modelCalls'),
    steps: total(turns, 'steps'),
    inputTokens: total(turns, 'inputTokens'),
    cachedTokens: total(turns, 'cachedTokens'),
    outputTokens: total(turns, 'outputTokens'),
    cost: total(turns, 'cost'),
    latencyMs: total(turns, 'latencyMs'),
    spans: turns.flatMap(({ spans, startedAt }) =>
      spans.map((span) => ({ ...span, offsetMs: span.offsetMs + startedAt - first.startedAt })),
    ),
    scopes: [...new Set(turns.flatMap((run) => run.scopes ?? []))],
    unread: unread.length > 0 ? unread : undefined,
  };
}

/** How often the user was replied to. */
function exchangesIn(messages: readonly Message[]): number {
  const said = messages.filter(({ role }) => role === 'user' || role === 'assistant');
  return said.filter(({ role }, index) => role === 'assistant' && said[index - 1]?.role === 'user').length;
}

const openingOf = (messages: readonly Message[]): string | undefined =>
  messages.find(({ role }) => role === 'user')?.content;

const BLANK_REQUEST: Message = { role: 'user', content: '' };
const BLANK_REPLY: Message = { role: 'assistant', content: '' };

/** Each turn may repeat all before it. Of a later turn's history, a session needs the instructions, opening and length. */
export function asLaterTurn(run: Run): Run {
  const { history } = run;
  const opening: Message = { role: 'user', content: openingOf(history) ?? '' };
  const outline = Array.from({ length: exchangesIn(history) }, (_, at) => [at ? BLANK_REQUEST : opening, BLANK_REPLY]);
  return { ...run, history: [...history.filter(({ role }) => role === 'system'), ...outline.flat()] };
}

/** Whether a turn repeats more of the conversation than the turns before it hold. Another opening may be an example's. */
function lacksTurnBetween(turns: readonly Run[]): boolean {
  const first = turns[0] as Run;
  const opening = openingOf(first.history) ?? openingOf(first.messages);
  let known = exchangesIn(first.history);
  for (const { history, messages } of turns) {
    if (openingOf(history) === opening && exchangesIn(history) > known) return true;
    known += Math.max(1, exchangesIn(messages));
  }
  return false;
}

export interface SessionTerms {
  /** That of `sessionKeyOf`. An erased run no longer tells it. */
  key: string;
  revision?: number;
  /** Runs of it are missing. */
  isCut?: boolean;
}

/** The subject of `scope: session`, from the current revisions of its runs in any order. */
export function sessionOf(runs: readonly Run[], { key, revision = 1, isCut = false }: SessionTerms): Run {
  const turns = turnsAmong(runs.toSorted(byTurn).slice(-MOST_TURNS));
  const last = turns.at(-1) as Run;
  const joined = joinTurns(turns);
  const named = turns.findLast(({ erased }) => !erased) ?? last;
  const session = {
    runs: turns.flatMap(({ id, erased }) => (erased ? [] : id)),
    extent: runs.reduce((sum, run) => sum + revisionOf(run), 0),
    lastRevision: revisionOf(last),
  };
  const [first = last] = turns;
  const beganEarlier = first.sessionId !== null && first.history.some(({ role }) => role === 'user');
  const earlier: Unread = { field: 'tools', cause: 'earlier_turns', spanId: first.spanId, what: '' };
  const isPartial = isCut || runs.length > MOST_TURNS || lacksTurnBetween(turns);
  return {
    ...joined,
    ...{
      id: subjectIdOf(key),
      session,
      revision: revision > 1 ? revision : undefined,
      firstEndNs: first.endNs,
    },
    ...{ sessionId: named.sessionId, userId: named.userId, tenant: named.tenant },
    ...(beganEarlier && { toolsVisible: false, unread: [...(joined.unread ?? []), earlier] }),
    ...(isPartial && { completeness: 'partial', toolsVisible: false }),
  };
}
