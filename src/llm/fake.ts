import { AaaError } from '../core/errors.js';
import { checkedPrice, type LLMClient, type LLMRequest, type LLMResponse, type LLMUsage } from './client.js';
import { FAKE_MODEL, type Price } from './prices.js';

/** What a script answers: text, a response or part of one, or several of these as one reply. */
export type FakeReply = string | Partial<LLMResponse> | readonly Partial<LLMResponse>[];
export type FakeScript = (request: LLMRequest) => FakeReply | Promise<FakeReply>;

const CHARACTERS_PER_TOKEN = 4;
const TOKENS_PER_MESSAGE = 4;
const TOKENS_PER_TOOL_CALL = 12;

export function text(content: string): Partial<LLMResponse> {
  return { content };
}

/** Return several in an array to have them run in parallel. */
export function toolCall(name: string, args: unknown = {}, id: string | null = null): Partial<LLMResponse> {
  return { toolCalls: [{ id, name, args }] };
}

/** A model that follows a script: a function of the request, or a list of replies to give in turn. */
export class FakeLLMClient implements LLMClient {
  readonly provider: string = FAKE_MODEL;
  readonly model: string;
  readonly price: Price;
  /** How many requests it has had. */
  calls = 0;
  readonly #script: FakeScript | readonly FakeReply[];

  constructor(script: FakeScript | readonly FakeReply[], options: { model?: string; price?: Price } = {}) {
    this.#script = script;
    this.model = options.model ?? FAKE_MODEL;
    this.price = checkedPrice(options.price) ?? { input: 0, output: 0 };
  }

  async complete(request: LLMRequest): Promise<LLMResponse> {
    const turn = this.calls++;
    const scripted = typeof this.#script === 'function' ? this.#script(request) : this.#script[turn];
    const reply = scripted instanceof Promise ? await scripted : scripted;
    if (reply === undefined || reply === null) {
      throw new AaaError('fake_script_ended', {
        message: `The fake model's script has no reply to request ${turn + 1}. Give it text(…) or toolCall(…).`,
      });
    }
    const given = typeof reply === 'string' ? text(reply) : merged(reply);
    const { content = '', toolCalls = [] } = given;
    return Object.assign({}, given, {
      content,
      toolCalls,
      finishReason: given.finishReason ?? (toolCalls.length > 0 ? 'tool_call' : 'stop'),
      usage: given.usage === undefined ? estimatedUsage(request, content, toolCalls.length) : given.usage,
    });
  }
}

function merged(reply: Exclude<FakeReply, string>): Partial<LLMResponse> {
  if (!Array.isArray(reply)) return reply as Partial<LLMResponse>;
  const parts: Partial<LLMResponse>[] = reply;
  return Object.assign({}, ...parts, {
    content: parts.map((part) => part.content ?? '').join(''),
    toolCalls: parts.flatMap((part) => part.toolCalls ?? []),
  });
}

function estimatedUsage({ messages, maxTokens }: LLMRequest, content: string, toolCalls: number): LLMUsage {
  let characters = 0;
  for (const message of messages) characters += message.content.length;
  const written = Math.ceil(content.length / CHARACTERS_PER_TOKEN) + toolCalls * TOKENS_PER_TOOL_CALL;
  return {
    inputTokens: Math.ceil(characters / CHARACTERS_PER_TOKEN) + messages.length * TOKENS_PER_MESSAGE,
    outputTokens: Math.min(written, maxTokens ?? written),
  };
}
