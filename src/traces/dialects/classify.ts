import type { Span, SpanEvent } from '../../core/span.js';
import type { KeySet } from './content/key-sets.js';
import { callNamesIn } from './content/mentions.js';
import { type Dialect, FIELDS, type Field, mappedOf, type SpanType } from './dialect.js';
import { agentScope } from './frameworks/agent-scope.js';
import { beeAiJs } from './frameworks/bee-ai.js';
import { braintrust } from './frameworks/braintrust.js';
import { claudeAgent } from './frameworks/claude-agent.js';
import { effectAi } from './frameworks/effect-ai.js';
import { genkit } from './frameworks/genkit.js';
import { googleAdk } from './frameworks/google-adk.js';
import { haystack, haystackAgent } from './frameworks/haystack.js';
import { laminar } from './frameworks/laminar.js';
import { graphTypeOf, langSmith, openLlmetryLangChainJs } from './frameworks/lang-chain.js';
import { liveKit } from './frameworks/live-kit.js';
import { llamaIndex } from './frameworks/llama-index.js';
import { logfire } from './frameworks/logfire.js';
import { mastra } from './frameworks/mastra.js';
import { mlFlow } from './frameworks/ml-flow.js';
import { monocle } from './frameworks/monocle.js';
import { isStep } from './frameworks/open-lit.js';
import { openAiWorkflow } from './frameworks/openai-agents.js';
import { pydanticAi } from './frameworks/pydantic-ai.js';
import { strands } from './frameworks/strands.js';
import { vercelAi } from './frameworks/vercel-ai.js';
import { voltAgent } from './frameworks/volt-agent.js';
import { genAi, unnamedTypeOf } from './gen-ai.js';
import { langfuse } from './langfuse.js';
import { isHandoff, openInference } from './open-inference.js';
import { openLlmetry } from './open-llmetry.js';
import { borrowedTypeOf, hasOwnInput, ownKinds, ownTitles } from './own-namespace.js';

/** The first to name a span's type reads it. A framework comes before the conventions it builds on. */
const DIALECTS: readonly Dialect[] = [
  googleAdk,
  claudeAgent,
  pydanticAi,
  logfire,
  strands,
  mastra,
  genkit,
  haystack,
  haystackAgent,
  effectAi,
  openAiWorkflow,
  agentScope,
  voltAgent,
  liveKit,
  beeAiJs,
  monocle,
  llamaIndex,
  langSmith,
  openLlmetryLangChainJs,
  vercelAi,
  openInference,
  genAi,
  openLlmetry,
  mlFlow,
  ownTitles,
  langfuse,
  laminar,
  braintrust,
];

/** One dialect, with the others behind it for what it lacks: real spans mix conventions. */
export interface Reader {
  dialect: Dialect;
  dialects: readonly Dialect[];
  /** Those of `dialects` that define each method. */
  having: Partial<Record<keyof Dialect, Dialect[]>>;
  keys: Record<Field, readonly string[]>;
}

const COMMON = [genAi, ...DIALECTS.filter((each) => !each.ownSpansOnly)];

const METHODS = [...new Set(DIALECTS.flatMap(Object.keys))];

function byMethod(dialects: readonly Dialect[]): Reader['having'] {
  return Object.fromEntries(METHODS.map((method) => [method, dialects.filter((each) => method in each)]));
}

function readerFor(dialect: Dialect, behind: readonly Dialect[] = COMMON): Reader {
  const dialects = [...new Set([dialect, ...behind])];
  const keys = FIELDS.map((field) => [field, dialects.flatMap((each) => each.keys[field] ?? [])]);
  return { dialect, dialects, having: byMethod(dialects), keys: Object.fromEntries(keys) };
}

/** A reader without the keys and the dialects that spans with these keys have no use for. */
export function narrowed({ dialect, dialects: all, keys: allKeys }: Reader, keySet: KeySet): Reader {
  const dialects = all.filter((each) => each === dialect || !each.marks || keySet.where(each.marks).length > 0);
  const present = new Set(keySet.keys);
  const keys = FIELDS.map((field) => [field, allKeys[field].filter((key) => present.has(key))]);
  return { dialect, dialects, having: byMethod(dialects), keys: Object.fromEntries(keys) };
}

const READERS = DIALECTS.map((dialect) => readerFor(dialect));
const GEN_AI_READER = readerFor(genAi);
const OWN_KINDS_READER = readerFor(ownKinds);

function refined(span: Span, type: SpanType, { dialect }: Reader): SpanType {
  // The model's request for the handoff is the tool call.
  if (type === 'tool') return isHandoff(span) ? 'support' : type;
  if (type === 'untyped') return unnamedTypeOf(span) ?? type;
  if (type !== 'agent' && type !== 'chain') return type;
  if (dialect !== genAi) return graphTypeOf(span, type);
  return isStep(span) ? 'chain' : type;
}

export interface Classified {
  type: SpanType;
  reader: Reader;
}

function byConvention(span: Span): Classified {
  for (const reader of READERS) {
    const type = reader.dialect.typeOf(span);
    if (type !== null) return { type: refined(span, type, reader), reader };
  }
  const guessed = unnamedTypeOf(span);
  const own = guessed === null || hasOwnInput(span) ? ownKinds.typeOf(span) : null;
  if (own !== null) return { type: refined(span, own, OWN_KINDS_READER), reader: OWN_KINDS_READER };
  const type = guessed === null ? 'other' : refined(span, borrowedTypeOf(span) ?? guessed, GEN_AI_READER);
  return { type, reader: GEN_AI_READER };
}

/** A span that a convention calls a tool shows its outcome as that convention has it, whatever a rule adds. */
function ruleReader(rule: Dialect, known: Reader): Reader {
  const isKnownTool = (span: Span): boolean => !known.dialect.isUnfamiliar && byConvention(span).type === 'tool';
  const judgeOf = (span: Span): Dialect => (isKnownTool(span) ? known.dialect : rule);
  const hidesToolFailure = (span: Span): boolean => judgeOf(span).hidesToolFailure?.(span) ?? false;
  return readerFor({ ...rule, hidesToolFailure }, known.dialects);
}

/** For each rule of a mapping, its readers by the reader that they stand in front of. */
const mappedReaders = new WeakMap<Dialect, Map<Reader, Reader>>();

export function classify(span: Span): Classified {
  const known = byConvention(span);
  const mapped = mappedOf(span);
  if (!mapped) return known;
  const { dialect } = mapped;
  if (!dialect) return { type: 'other', reader: known.reader };
  const readers = mappedReaders.get(dialect) ?? new Map<Reader, Reader>();
  const reader = readers.get(known.reader) ?? ruleReader(dialect, known.reader);
  mappedReaders.set(dialect, readers.set(known.reader, reader));
  return { type: dialect.typeOf(span) ?? known.type, reader };
}

/** What a log record adds to a run, if anything. Of one in no known convention, that is the names of the calls it shows. */
export function keptOf<Event extends SpanEvent>(event: Event): Event | null {
  if (DIALECTS.some((dialect) => dialect.readsEvent?.(event))) return event;
  const attributes = callNamesIn(event);
  return attributes && { ...event, attributes, body: undefined };
}
