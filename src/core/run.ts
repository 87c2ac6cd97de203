export const OUTCOMES = ['success', 'error', 'blocked', 'budget_exceeded', 'cancelled', 'paused'] as const;
export type Outcome = (typeof OUTCOMES)[number];

/**
 * How sure we are that a run is whole. `exact`: as many spans arrived as the run span counts. `settled`: the run span
 * ended and nothing more came. `partial`: spans are known to be missing.
 */
export type Completeness = 'exact' | 'settled' | 'partial';

/**
 * What a span is to a run. `agent` covers workflows and chains too. `support` is about AI but makes no run by itself:
 * retrieval, embeddings, a guardrail, creating an agent. `other` is not about AI.
 */
export type SpanRole = 'agent' | 'model' | 'tool' | 'support' | 'other';

export interface ToolRequest {
  id: string | null;
  name: string;
  args: unknown;
}

/** One message of a conversation. A tool's result has the role `tool`. */
export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string;
  toolCalls?: ToolRequest[];
  toolCallId?: string;
  /** The name of the sub-agent that said it, in a turn that was handed over. */
  agent?: string;
}

/** A conversation, as pairs of a message and its reply. */
export type Turns = readonly (readonly [user: string, agent: string])[];

export interface ToolCall extends ToolRequest {
  result: unknown;
  /** Null when no span and no result says how it ended, and while it waits in a paused run. */
  error: boolean | null;
  /** Why it failed, where its span says something that `result` does not. */
  errorMessage?: string;
  spanId: string | null;
}

export interface RetrievedDocument {
  id: string | null;
  text: string | null;
  score: number | null;
}

export interface SubAgent {
  spanId: string;
  name: string | null;
  /** It ran in another service, so it is also a run of its own. Sums over runs should count it once. */
  remote: boolean;
  /** Its instructions and its own turn, where the trace shows them. */
  messages?: Message[];
  /** Why it failed, if it did. */
  error?: string;
}

/** One request to a model. Its text is elsewhere in the run, unless it was part of no agent's turn. */
export interface ModelStep {
  spanId: string;
  model: string | null;
  /** Absent when it has no counts of its own. The cost is in USD. */
  usage?: [input: number | null, cached: number | null, output: number | null, cost: number | null];
  /** The `spanId` of the sub-agent that made it. */
  subAgent?: string;
  /** Its place among the assistant's messages: those of its sub-agent, or else the run's. */
  replies?: [first: number, count: number];
  /** In place of `replies`: the last message that it was sent, and its reply. */
  messages?: Message[];
  error?: string;
}

export interface Retrieval {
  /** For a tool that the mapping names as a retrieval, the id of that step. */
  spanId: string;
  query: string | null;
  /** Indices in the run's `documents`. Null when what it found was not recorded. */
  documents: number[] | null;
  error?: string;
}

/** A span as a run's timeline shows it, without content. */
export interface RunSpan {
  spanId: string;
  parentSpanId: string | null;
  name: string;
  role: SpanRole;
  /** Milliseconds after the run's start. */
  offsetMs: number;
  durationMs: number;
  error: boolean;
}

export const ANY_TOOL = '*';

/** Something that the telemetry has, or points to, and that could not be read. It leaves `field` unknown. */
export interface Unread {
  field: 'input' | 'answer' | 'tools';
  /**
   * `cut`: by a limit on attributes. `reference`: stored elsewhere. `unknown_part`: a reply has a part of an unknown
   * type. `unknown_shape`: the value is in no known form. `contradiction`: two records of one thing differ.
   * `unexplained_call`: a call shows where it cannot be counted. `unnamed_call`: nothing says which tool a call was of.
   * `unmapped_*`: a user's mapping does not say what a span is, where a reply's calls are, or which tool a span is of.
   * `several_conversations`: its model calls are not one conversation, and no span states the field.
   * `last_chunk`: only the end of a streamed reply was recorded.
   * `earlier_turns`: a session began before the first of its runs that is known.
   */
  cause:
    | 'cut'
    | 'last_chunk'
    | 'reference'
    | 'unknown_part'
    | 'unknown_shape'
    | 'contradiction'
    | 'unexplained_call'
    | 'unnamed_call'
    | 'unmapped_span'
    | 'unmapped_calls'
    | 'unmapped_name'
    | 'several_conversations'
    | 'earlier_turns';
  spanId: string;
  /** The name of the attribute, the type of the part, or the number of conversations. Never content. */
  what: string;
}

/** What a session's header has beyond that of its last run. */
interface SessionFacts {
  /** The ids of the runs whose content was read, in order. Erasing one of them removes the session's reasons. */
  runs: string[];
  /** The sum of its runs' revisions. It rises as more arrives, however often the session was scored on the way. */
  extent: number;
  /** The revision of its last run. */
  lastRevision: number;
}

/** What identifies and selects a run. It holds no prompts or answers. */
export interface RunHeader {
  /** `traceId-spanId`. */
  id: string;
  traceId: string;
  spanId: string;
  agent: string | null;
  service: string | null;
  /** The service's version. */
  version: string | null;
  environment: string | null;
  /** The model that had the last word. Absent where none is known. */
  model?: string;
  /** The values that it has of the configured `dimensions`. Absent if it has none. */
  dimensions?: Record<string, string>;
  sessionId: string | null;
  userId: string | null;
  tenant: string | null;
  /** Started by a suite, and so never scored online. */
  isEval: boolean;
  /** Called from another service. */
  remoteParent: boolean;
  completeness: Completeness;
  /** Null when the run span never arrived. */
  outcome: Outcome | null;
  /** Milliseconds since the epoch. */
  startedAt: number;
  /** The run span's end, exact, in nanoseconds since the epoch. */
  endNs: string;
  /** Its content and the ids of its user, session and tenant were removed on request. */
  erased?: true;
  /** It rises each time more of the run arrives after it was emitted. Absent on the first, which is 1. */
  revision?: number;
  /** On a later revision, the `endNs` of the first, for whatever needs a time that no revision moves. */
  firstEndNs?: string;
  /** A late parent made its spans part of another run, so neither it nor its verdicts count any more. */
  withdrawn?: true;
  /** On a copy in `aaa.runs`, the group that feedback asked to judge the run. Every other reader passes over the copy. */
  pickedFor?: string;
  /** Only on a session. Its `id` and `revision` are then its own, and the other fields are those of its last run. */
  session?: SessionFacts;
}

/** One agent run, as plain JSON. Whatever was not recorded is null, never 0 or empty. */
export interface Run extends RunHeader {
  /** The latest user message. */
  input: string | null;
  answer: string | null;
  /** Why the run did not succeed. */
  error: string | null;
  /** What came before the input: system instructions and earlier turns. */
  history: Message[];
  /** The top agent's turn, from the input on. */
  messages: Message[];
  /** In the order the model asked for them, those of sub-agents included. */
  tools: ToolCall[];
  /** Whether a tool call would have shown in `tools`. When false, a tool's absence proves nothing. */
  toolsVisible: boolean;
  /**
   * Tools that are not among `tools`, and that its trace shows where a missing or unreadable span leaves open whose work
   * they were. Their absence proves nothing. Absent when there is none, and `ANY_TOOL` alone when there are many.
   */
  siblingTools?: string[];
  /**
   * Tools that the model's provider runs, that were on offer, and whose calls may not have been recorded. Their absence
   * proves nothing. Absent when there is none, and `ANY_TOOL` alone for an MCP server's.
   */
  hiddenTools?: string[];
  documents: RetrievedDocument[];
  /** Absent when there was none. */
  retrievals?: Retrieval[];
  subAgents: SubAgent[];
  /** Absent on a session, on an erased run, and on a run that was stored in format 1. */
  modelSteps?: ModelStep[];
  models: string[];
  modelCalls: number | null;
  /** Model calls plus tool calls. */
  steps: number | null;
  /** Includes `cachedTokens`. */
  inputTokens: number | null;
  cachedTokens: number | null;
  /** Includes reasoning. */
  outputTokens: number | null;
  /** USD. */
  cost: number | null;
  latencyMs: number | null;
  metadata: Record<string, unknown>;
  spans: RunSpan[];
  /** The instrumentation scopes of its AI spans, which tell the libraries that recorded it. */
  scopes?: string[];
  /** Why fields are unknown though something was recorded. Absent when all was read. */
  unread?: Unread[];
  /** Only while a suite scores it, if the target gave back more than the answer: all of that, as text to search. */
  returned?: () => string;
  /** Only on a run that stands for a whole session. */
  turns?: Turns;
  /** One for each of `turns`. */
  turnFacts?: TurnFacts[];
}

/** How a turn of a session ended, and how many of the session's calls, documents and spans are its own. */
export interface TurnFacts extends Pick<Run, 'traceId' | 'spanId' | 'outcome' | 'error' | 'erased'> {
  hasInput: boolean;
  hasAnswer: boolean;
  tools: number;
  documents: number;
  spans: number;
}

/** Says that spans of a run came when it could no longer be revised, and whose they were. It holds no content. */
export interface LateNotice extends Pick<RunHeader, 'id' | 'traceId' | 'spanId' | 'sessionId' | 'userId' | 'tenant'> {
  /** The span was above the run, not in it. It says whose run it was, and overturns no verdict. */
  ownerOnly?: true;
  /** The run's start, which tells whether it is from before an erasure of its owner. */
  startedAt?: number;
}

export function revisionOf({ revision = 1 }: Pick<RunHeader, 'revision'>): number {
  return revision;
}

/** Text that sorts as runs do: by their start, then their id. */
export function sortKeyOf({ startedAt, id }: Pick<RunHeader, 'startedAt' | 'id'>): string {
  return `${startedAt.toFixed(3).padStart(20, '0')}${id}`;
}

export function runIdOf(traceId: string, spanId: string): string {
  return `${traceId}-${spanId}`;
}

/** The header of the run that a subject's scores belong to: its own, or that of a session's last run. */
export function anchorOf(header: RunHeader): RunHeader {
  if (!header.session) return header;
  const { session, withdrawn: _, firstEndNs: __, ...last } = header;
  return { ...last, id: runIdOf(last.traceId, last.spanId), revision: session.lastRevision };
}

const FIELDS = ['service', 'agent', 'version', 'model', 'environment', 'outcome', 'tenant'] as const;

/** What a run has for one of the fields that filters name, or else for a dimension. */
export function facetOf(run: Partial<RunHeader>, name: string): string | null {
  const own = FIELDS.find((field) => field === name);
  if (own) return run[own] ?? null;
  return run.dimensions && Object.hasOwn(run.dimensions, name) ? (run.dimensions[name] as string) : null;
}

export function headerOf(run: RunHeader): RunHeader {
  return {
    id: run.id,
    traceId: run.traceId,
    spanId: run.spanId,
    agent: run.agent,
    service: run.service,
    version: run.version,
    environment: run.environment,
    model: run.model,
    dimensions: run.dimensions,
    sessionId: run.sessionId,
    userId: run.userId,
    tenant: run.tenant,
    isEval: run.isEval,
    remoteParent: run.remoteParent,
    completeness: run.completeness,
    outcome: run.outcome,
    startedAt: run.startedAt,
    endNs: run.endNs,
    erased: run.erased,
    revision: run.revision,
    firstEndNs: run.firstEndNs,
    withdrawn: run.withdrawn,
    pickedFor: run.pickedFor,
    session: run.session,
  };
}

/** Null unless both counts are known. */
export function tokensOf({ inputTokens, outputTokens }: Pick<Run, 'inputTokens' | 'outputTokens'>): number | null {
  return inputTokens === null || outputTokens === null ? null : inputTokens + outputTokens;
}
