import { ENGINE_SCOPE } from '../../core/attributes.js';
import { Recent } from '../../core/recent.js';
import type { Message, RetrievedDocument } from '../../core/run.js';
import { type Span, StatusCode } from '../../core/span.js';
import { type Classified, classify, narrowed, type Reader } from './classify.js';
import { isCut } from './content/cuts.js';
import { documentsIn } from './content/documents.js';
import { FLATTENED, isListCut } from './content/flattened.js';
import { type KeySet, keySetOf } from './content/key-sets.js';
import { isMask, unmasked } from './content/masks.js';
import { callsMentionedOn } from './content/mentions.js';
import { messagesOf } from './content/messages.js';
import { hostedToolsOn } from './content/offers.js';
import { argumentsOf, toolRequestOf } from './content/parts.js';
import { isEmpty, promptIn, resultIn, withoutCallWrapper } from './content/payloads.js';
import type { Fault, Reply } from './content/replies.js';
import { type ToolResult, toolResultIn, withoutToolMessage } from './content/tool-results.js';
import { completedUsage, countedUsage } from './content/usage.js';
import { amountOf, decoded, type Fields, firstOf, isFields, labelOf, listOf, toolValueOf } from './content/values.js';
import type { Dialect, Field, SpanType, Usage } from './dialect.js';
import {
  declaredFailureOf,
  errorTextOf,
  failureMessageOf,
  hasErrorAttribute,
  hasException,
  hasToolsError,
} from './failures.js';
import { awaitsConfirmation, lacksToolOutcome } from './frameworks/google-adk.js';
import { mayBeStale, wasWrittenOver } from './frameworks/lite-llm.js';
import { isUnsetOutput } from './frameworks/logfire.js';
import { isJoinedStream, LOST_MESSAGE, writesUnknownCostAsZero } from './frameworks/open-lit.js';
import { isAdvisor, mayHideFailure, NO_VALUE } from './frameworks/spring-ai.js';
import { earlierRepliesOn } from './gen-ai.js';
import { attributeOf, finishReasonInEvents, firstInDetails } from './gen-ai-events.js';
import { countsLastReplyOnly, endsBeforeResult, namesToolOnOffer, omitsSubAgentTokens } from './libraries.js';
import { modelReplyOf } from './model-reply.js';
import { isHandoff } from './open-inference.js';
import { finishReasonIn, isPause } from './stops.js';
import { agentNameIn, toolNameIn } from './titles.js';

type Question = Exclude<
  keyof Dialect,
  | 'name'
  | 'keys'
  | 'ownSpansOnly'
  | 'countsOwnTokensOnly'
  | 'isUnfamiliar'
  | 'hidesToolFailure'
  | 'typeOf'
  | 'readsEvent'
  | 'value'
  | 'marks'
>;
type Answer<Method extends Question> = ReturnType<NonNullable<Dialect[Method]>>;

const RESULT_KEY = /[._](?:response|result|output)$/;
const OFFER_KEY = /(?:request\.(?:tools|functions)|^llm\.tools|tool\.definitions)(?:$|\.0\.)/;
const NO_REPLY: Reply = { messages: null, fault: null };

/** Long prompts repeat each other, so a run's would take memory by the square of its length. */
const LONG_PROMPT = 16;
const holdingLongPrompts = new Recent<Reading>(8);

/** What one span says, whatever its convention. Content is parsed when first asked for. */
export class Reading {
  type: SpanType;
  readonly #reader: Reader;
  readonly #keys: KeySet;
  /** `#reader`, with only what can answer for this span. */
  readonly #narrow: Reader;
  #prompt: Message[] | null | undefined;
  #reply: Message[] | null | undefined;
  #modelReply: Reply | undefined;
  #isPaused: boolean | undefined;
  #failure: string | null | undefined;

  constructor(
    readonly span: Span,
    { type, reader }: Classified = classify(span),
  ) {
    this.type = type;
    this.#reader = reader;
    this.#keys = keySetOf(span.attributes);
    this.#narrow = this.#keys.isCommon ? this.#keys.answer(reader, narrowed) : reader;
  }

  value(field: Field): unknown {
    const { span } = this;
    const value = firstOf(span.attributes, this.#narrow.keys[field]);
    if (value !== undefined) return value;
    const inDetails = span.events.length > 0 ? firstInDetails(span, this.#reader.keys[field]) : undefined;
    return inDetails ?? this.#reader.dialect.value?.(span, field) ?? undefined;
  }

  label(field: Field): string | null {
    const label = labelOf(this.value(field));
    return field === 'model' && label === NO_VALUE ? labelOf(this.span.attributes['gen_ai.request.model']) : label;
  }

  /** Null for the name that the OpenAI Agents SDK gives every run. */
  givenName(): string | null {
    const name = this.label(this.type === 'agent' ? 'agentName' : 'workflowName');
    return name?.toLowerCase() === 'agent workflow' ? null : name;
  }

  agentName(): string | null {
    return this.givenName() ?? agentNameIn(this.span.name);
  }

  /** False where an agent's output is known to hold more than its answer. */
  mayStateAnswer(): boolean {
    return !isJoinedStream(this.span);
  }

  /** Whether the model spans below it are the turns of one loop, each counting the tokens of those before. */
  runsToolLoop(): boolean {
    return isAdvisor(this.span);
  }

  /** Whether an agent's token counts include those of the agents below it. */
  sumsSubAgents(): boolean {
    return !this.#reader.dialect.countsOwnTokensOnly && !omitsSubAgentTokens(this.span);
  }

  /** Whether it stood for several model calls in turn, and has only one of them left. */
  hidesCalls(children: readonly Reading[]): boolean {
    return wasWrittenOver(this.span, children, () => this.failure() !== null);
  }

  /** The messages that went in. */
  prompt(): Message[] | null {
    if (this.#prompt !== undefined) return this.#prompt;
    const prompt = this.#shown(this.#ask('prompt') ?? promptIn(this.value('input')));
    this.#prompt = prompt;
    const earlier = prompt && prompt.length > LONG_PROMPT && holdingLongPrompts.add(this);
    if (earlier) earlier.#prompt = undefined;
    return prompt;
  }

  /** At least the last `count` messages that went in. In a long run, reading every prompt whole would be quadratic. */
  promptEnd(count: number): Message[] | null {
    const structured = this.span.attributes['gen_ai.input.messages'];
    return Array.isArray(structured) ? messagesOf(structured.slice(-count), 'user') : this.prompt();
  }

  /** The messages that came out. */
  reply(): Message[] | null {
    if (this.type === 'model') return this.modelReply().messages;
    if (this.#reply === undefined) this.#reply = this.#shown(this.#ask('reply') ?? resultIn(this.value('output')));
    return this.#reply;
  }

  /** A model's reply, from every record of it on the span. */
  modelReply(): Reply {
    if (this.#modelReply) return this.#modelReply;
    const { span } = this;
    const shown: Message[][] = [];
    const add = (record: Message[] | null | undefined): unknown =>
      record && shown.push(this.#shown(record) as Message[]);
    for (const dialect of this.#narrow.having.reply ?? []) add(dialect.reply?.(span));
    for (const record of earlierRepliesOn(span, this.#keys)) add(record);
    const raw = this.value('output');
    this.#modelReply = modelReplyOf(span, shown, raw === undefined ? 'output' : this.#keyOf('output'), raw);
    this.#shown(this.#modelReply.messages);
    return this.#modelReply;
  }

  /** Why no messages could be read from what went in or came out, if something was recorded. */
  faultOf(side: 'input' | 'output'): Fault | null {
    const messages = `gen_ai.${side}.messages`;
    const reference = [`${messages}_ref`, `${messages}.ref`].find((key) => attributeOf(this.span, key) !== undefined);
    if (reference) return { cause: 'reference', what: reference };
    if (isCut(attributeOf(this.span, messages))) return { cause: 'cut', what: messages };
    if (isCut(this.value(side))) return { cause: 'cut', what: this.#keyOf(side) };
    const cutList = FLATTENED[side].find((prefix) => isListCut(this.span, prefix));
    if (cutList) return { cause: 'cut', what: `${cutList}*` };
    const { messages: reply, fault } = side === 'output' && this.type === 'model' ? this.modelReply() : NO_REPLY;
    return reply?.some(({ content, toolCalls }) => content || toolCalls) ? null : fault;
  }

  /** The tools that it shows as called in any form at all, each with the attribute that does. */
  mentionedCalls(keys?: RegExp): [name: string, key: string][] {
    // A handoff's span makes up a tool's name, which is not the one that the model called.
    if (isHandoff(this.span)) return [];
    const offer = namesToolOnOffer(this.span) ? 'tool.name' : null;
    const wanted = (key: string): boolean => (keys?.test(key) ?? true) && key !== offer && !mayBeStale(this.span, key);
    return callsMentionedOn(this.span, keys && this.#keys.isCommon ? this.#keys.where(keys) : this.#keys.keys, wanted);
  }

  /** Whether a model's span shows a request, and not only what came of one. */
  isRequest(): boolean {
    const isStated = this.span.attributes['gen_ai.operation.name'] !== undefined;
    return isStated || this.#reader.dialect.typeOf(this.span) !== null || this.prompt() !== null;
  }

  finishReason(): string | null {
    return labelOf(listOf(decoded(this.value('finishReason') ?? finishReasonInEvents(this.span)))[0]);
  }

  /** From each record of a reply, since an instrumentation may turn a reason that it does not know into "stop". */
  finishReasons(): string[] {
    const reasons = [this.finishReason()];
    if (this.type === 'model') {
      const raw = this.value('output');
      const isReply = this.reply()?.some(({ content }) => content === raw);
      reasons.push(
        finishReasonIn(attributeOf(this.span, 'gen_ai.output.messages')),
        isReply ? null : finishReasonIn(raw),
      );
    } else if (this.reply()?.length === 1)
      reasons.push(finishReasonIn(attributeOf(this.span, 'gen_ai.output.messages')));
    return reasons.filter((reason) => reason !== null);
  }

  /**
   * Whether a tool's span would have a result, had there been one: it records a function's input, and so its output.
   * In the GenAI conventions arguments can come alone, but not from the OpenAI Agents SDK, whose spans hold both.
   */
  wouldRecordResult(): boolean {
    const isPaired = this.value('input') !== undefined || /openai.agents/.test(this.span.scope);
    return isPaired && this.toolArgs(undefined) !== null;
  }

  /** Whether a tool's span would say so, had the tool failed. */
  wouldRecordFailure(): boolean {
    const { span } = this;
    return !(
      this.#reader.dialect.hidesToolFailure?.(span) ||
      this.#hasLooseException() ||
      hasErrorAttribute(span, this.#keys) ||
      mayHideFailure(span) ||
      endsBeforeResult(span) ||
      lacksToolOutcome(span)
    );
  }

  /** Whether an attribute is named as a tool's result, which may tell of a failure. */
  namesResult(): boolean {
    const { attributes } = this.span;
    return this.#keys.where(RESULT_KEY).some((key) => !isEmpty(attributes[key]) && !isMask(attributes[key]));
  }

  isPaused(): boolean {
    this.#isPaused ??= isPause(this.span, this.#keys) || awaitsConfirmation(this.span);
    return this.#isPaused;
  }

  usage(): Usage | null {
    const { span } = this;
    if (this.type === 'agent' && countsLastReplyOnly(span)) return null;
    const value = (field: Field): unknown => this.value(field);
    const stated =
      this.#reader.dialect.usage?.(span) ??
      countedUsage(span, value, () => this.#ask('cachedTokens')) ??
      this.#ask('usage');
    return stated && completedUsage(stated, span.attributes, this.#keys, value);
  }

  cost(): number | null {
    const cost = amountOf(this.value('cost')) ?? this.#ask('cost');
    return cost === 0 && writesUnknownCostAsZero(this.span) ? null : cost;
  }

  toolName(): string {
    return this.#reader.dialect.toolName?.(this.span) ?? this.label('toolName') ?? toolNameIn(this.span.name);
  }

  /** Whether it follows no known convention, and is read by the words of its keys. */
  isUnfamiliar(): boolean {
    return this.#reader.dialect.isUnfamiliar === true;
  }

  /** Whether a model was told of any tools. */
  offersTools(): boolean {
    return this.#keys.where(OFFER_KEY).some((key) => !isEmpty(this.span.attributes[key]));
  }

  /** The tools on offer that the provider runs. */
  hostedTools(): string[] {
    return hostedToolsOn(this.span.attributes, this.#keys);
  }

  toolArgs(parent: Span | undefined): unknown {
    const args = this.value('toolArgs') ?? this.#ask('toolArgs', parent) ?? this.value('input');
    if (isMask(args)) return null;
    const value = withoutCallWrapper(withoutToolMessage(argumentsOf(args)));
    // Some libraries record the whole call, with the tool's name.
    const call = this.span.scope === ENGINE_SCOPE ? null : toolRequestOf(value);
    return toolValueOf(call?.name === this.toolName() && isFields(call.args) ? call.args : value);
  }

  toolResult(): ToolResult {
    const own = this.#reader.dialect.toolResult?.(this.span);
    const result = own ?? this.value('toolResult') ?? this.#ask('toolResult') ?? this.value('output');
    if (this.span.scope === ENGINE_SCOPE) return { value: toolValueOf(result), isError: false };
    return toolResultIn(isMask(result) || result === LOST_MESSAGE || isUnsetOutput(this.span, result) ? null : result);
  }

  documents(): RetrievedDocument[] {
    return this.#ask('documents') ?? documentsIn(this.value('output')) ?? [];
  }

  metadata(): Fields | null {
    return this.#ask('metadata');
  }

  /** Why the span failed, or null if it did not. */
  failure(): string | null {
    if (this.#failure !== undefined) return this.#failure;
    const declared = this.type === 'chain' && hasToolsError(this.span) ? null : declaredFailureOf(this.span);
    this.#failure = declared === undefined ? (this.#ask('failure') ?? this.#thrown()) : declared;
    return this.#failure;
  }

  failureMessage(): string | null {
    return this.failure() === null ? null : failureMessageOf(this.span, this.#ask('failure'));
  }

  /** Whether it records an exception that may have ended it. One with a result and the status OK was handled. */
  #hasLooseException(): boolean {
    const { code } = this.span.status;
    if (!hasException(this.span)) return false;
    return code === StatusCode.unset || (code === StatusCode.ok && this.toolResult().value === null);
  }

  /** Such an exception ended a call that shows what it was given, and gave nothing back. */
  #thrown(): string | null {
    const isCall = this.type === 'tool' || this.type === 'model';
    if (!isCall || this.span.status.code !== StatusCode.unset || !hasException(this.span)) return null;
    const [given, returned] =
      this.type === 'tool'
        ? [this.toolArgs(undefined), this.toolResult().value]
        : [this.prompt(), this.usage() ?? this.finishReason() ?? this.reply()];
    return given !== null && returned === null ? (errorTextOf(this.span) ?? 'error') : null;
  }

  #keyOf(field: Field): string {
    return this.#reader.keys[field].find((key) => this.span.attributes[key] !== undefined) ?? field;
  }

  #shown(messages: Message[] | null): Message[] | null {
    return this.span.scope === ENGINE_SCOPE ? messages : unmasked(messages);
  }

  #ask<Method extends Question>(method: Method, parent?: Span): Answer<Method> | null {
    for (const dialect of this.#narrow.having[method] ?? []) {
      const answer = dialect[method]?.(this.span, parent);
      if (answer !== undefined && answer !== null) return answer as Answer<Method>;
    }
    return null;
  }
}
