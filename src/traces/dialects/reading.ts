import type { Message, RetrievedDocument } from '../../core/run.js';
import { type Span, StatusCode } from '../../core/span.js';
import { documentsIn } from './content/documents.js';
import { promptIn, replyIn, resultIn, withoutCallWrapper, withoutReturnWrapper } from './content/payloads.js';
import { amountOf, decoded, type Fields, firstOf, labelOf, listOf, toolValueOf } from './content/values.js';
import { type Dialect, FIELDS, type Field, type SpanType, type Usage } from './dialect.js';
import { genAi, unnamedTypeOf } from './gen-ai.js';
import { finishReasonInEvents } from './gen-ai-events.js';
import { googleAdk } from './google-adk.js';
import { langfuse } from './langfuse.js';
import { openInference } from './open-inference.js';
import { openLlmetry } from './open-llmetry.js';
import { vercelAi } from './vercel-ai.js';

/** The first to name a span's type reads it. A framework comes before the conventions it builds on. */
const DIALECTS: readonly Dialect[] = [googleAdk, vercelAi, openInference, genAi, openLlmetry, langfuse];

/** One dialect, with the others behind it for what it lacks: real spans mix conventions. */
interface Reader {
  dialect: Dialect;
  dialects: readonly Dialect[];
  keys: Record<Field, readonly string[]>;
}

function readerFor(dialect: Dialect): Reader {
  const dialects = [...new Set([dialect, genAi, ...DIALECTS])];
  const keys = FIELDS.map((field) => [field, dialects.flatMap((each) => each.keys[field] ?? [])]);
  return { dialect, dialects, keys: Object.fromEntries(keys) };
}

const READERS = DIALECTS.map(readerFor);
const GEN_AI_READER = readerFor(genAi);

export function classify(span: Span): { type: SpanType; reader: Reader } {
  for (const reader of READERS) {
    const type = reader.dialect.typeOf(span);
    if (type !== null) return { type, reader };
  }
  return { type: unnamedTypeOf(span) ?? 'other', reader: GEN_AI_READER };
}

/** What one span says, whatever its convention. Content is parsed when first asked for. */
export class Reading {
  type: SpanType;
  readonly #reader: Reader;
  #prompt: Message[] | null | undefined;
  #reply: Message[] | null | undefined;

  constructor(readonly span: Span) {
    const { type, reader } = classify(span);
    this.type = type;
    this.#reader = reader;
  }

  get convention(): string {
    return this.#reader.dialect.name;
  }

  value(field: Field): unknown {
    return firstOf(this.span.attributes, this.#reader.keys[field]);
  }

  label(field: Field): string | null {
    return labelOf(this.value(field));
  }

  /** The messages that went in. */
  prompt(): Message[] | null {
    if (this.#prompt === undefined) this.#prompt = this.#ask('prompt') ?? promptIn(this.value('input'));
    return this.#prompt;
  }

  /** The messages that came out. */
  reply(): Message[] | null {
    if (this.#reply !== undefined) return this.#reply;
    this.#reply = this.#ask('reply') ?? (this.type === 'model' ? replyIn : resultIn)(this.value('output'));
    return this.#reply;
  }

  finishReason(): string | null {
    return labelOf(listOf(decoded(this.value('finishReason') ?? finishReasonInEvents(this.span)))[0]);
  }

  usage(): Usage | null {
    const input = amountOf(this.value('inputTokens'));
    const output = amountOf(this.value('outputTokens'));
    if (input === null && output === null) return this.#ask('usage');
    const cacheRead = amountOf(this.value('cacheReadTokens'));
    const cacheWrite = amountOf(this.value('cacheWriteTokens'));
    const cached = (cacheRead ?? 0) + (cacheWrite ?? 0);
    // Some libraries pass on Anthropic's count, which leaves the cache out.
    return { input: input !== null && input < cached ? input + cached : input, output, cacheRead, cacheWrite };
  }

  cost(): number | null {
    return amountOf(this.value('cost')) ?? this.#ask('cost');
  }

  toolName(): string {
    return this.label('toolName') ?? this.span.name.replace(/^execute_tool /, '');
  }

  toolArgs(): unknown {
    return toolValueOf(this.value('toolArgs') ?? withoutCallWrapper(decoded(this.value('input'))));
  }

  toolResult(): unknown {
    return toolValueOf(this.value('toolResult') ?? withoutReturnWrapper(decoded(this.value('output'))));
  }

  documents(): RetrievedDocument[] {
    return this.#ask('documents') ?? documentsIn(this.value('output')) ?? [];
  }

  metadata(): Fields | null {
    return this.#ask('metadata');
  }

  /** Why the span failed, or null if it did not. */
  failure(): string | null {
    const { status, attributes, events } = this.span;
    const errorType = labelOf(attributes['error.type']);
    if (status.code !== StatusCode.error && errorType === null) return this.#ask('failure');
    const exception = events.findLast(({ name }) => name === 'exception')?.attributes['exception.message'];
    return labelOf(status.message) ?? labelOf(exception) ?? errorType ?? 'error';
  }

  #ask<Method extends Question>(method: Method): Answer<Method> | null {
    for (const dialect of this.#reader.dialects) {
      const answer = dialect[method]?.(this.span);
      if (answer !== undefined && answer !== null) return answer as Answer<Method>;
    }
    return null;
  }
}

type Question = Exclude<keyof Dialect, 'name' | 'keys' | 'typeOf'>;
type Answer<Method extends Question> = ReturnType<NonNullable<Dialect[Method]>>;
