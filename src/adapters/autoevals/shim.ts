// The part of OpenAI's SDK that autoevals calls, over one of our clients.
import { AaaError } from '../../core/errors.js';
import type { LLMClient, LLMMessage, LLMRequest, LLMResponse, ToolSpec } from '../../llm/client.js';
import { type JudgeOptions, LibraryJudge } from '../judge.js';

/** What autoevals asks for when nobody named a model. */
const LIBRARY_DEFAULT_MODEL = 'gpt-5-mini';

type Tool = Pick<ToolSpec, 'name'> & Partial<ToolSpec>;
type Choice = 'auto' | 'none' | 'required';
type Turn = { role: string; content: unknown };

interface ChatParams {
  model?: string;
  messages: readonly Turn[];
  tools?: readonly { function: Tool }[];
  tool_choice?: Choice | { function: { name: string } };
  temperature?: number;
  max_tokens?: number;
  max_completion_tokens?: number;
}

interface ResponsesParams {
  model?: string;
  input: string | readonly Turn[];
  instructions?: string;
  tools?: readonly Tool[];
  tool_choice?: Choice | { name: string };
  temperature?: number;
  max_output_tokens?: number;
}

interface Endpoint<Params> {
  create(params: Params): Promise<Record<string, unknown>>;
}

export interface OpenAIShim {
  /** Its `calls`, `tokens` and `cost` are running totals. */
  readonly meter: LibraryJudge;
  readonly chat: { completions: Endpoint<ChatParams> };
  readonly responses: Endpoint<ResponsesParams>;
}

function unsupported(what: string): AaaError {
  const message = `This scorer needs ${what}, which a model client does not offer. Choose a scorer that only chats.`;
  return new AaaError('unsupported_scorer', { message });
}

function messageFrom({ role, content }: Turn): LLMMessage {
  if (typeof content !== 'string' || role === 'tool') throw unsupported('messages other than plain text');
  return { role: role === 'user' || role === 'assistant' ? role : 'system', content };
}

function toolFrom({ name, description = '', parameters = {} }: Tool): ToolSpec {
  return { name, description, parameters };
}

function callsIn({ toolCalls }: LLMResponse): { id: string; name: string; arguments: string }[] {
  return toolCalls.map(({ id, name, args }, index) => ({
    id: id ?? `call_${index}`,
    name,
    arguments: typeof args === 'string' ? args : JSON.stringify(args),
  }));
}

type Ask = (request: LLMRequest) => Promise<LLMResponse>;

async function chat(ask: Ask, params: ChatParams): Promise<Record<string, unknown>> {
  const { model, tool_choice: choice, temperature } = params;
  const response = await ask({
    model,
    messages: params.messages.map(messageFrom),
    tools: params.tools?.map((tool) => toolFrom(tool.function)),
    toolChoice: typeof choice === 'object' ? { name: choice.function.name } : choice,
    temperature,
    maxTokens: params.max_completion_tokens ?? params.max_tokens,
  });
  const calls = callsIn(response).map(({ id, ...call }) => ({ id, type: 'function', function: call }));
  const message = { role: 'assistant', content: response.content, tool_calls: calls.length > 0 ? calls : undefined };
  const choices = [{ index: 0, message, finish_reason: calls.length > 0 ? 'tool_calls' : 'stop' }];
  return { id: response.id, object: 'chat.completion', model: response.model ?? model, choices };
}

async function respond(ask: Ask, params: ResponsesParams): Promise<Record<string, unknown>> {
  const { model, input, instructions, tool_choice: choice, temperature } = params;
  const turns = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
  const response = await ask({
    model,
    messages: [...(instructions ? [{ role: 'system', content: instructions }] : []), ...turns].map(messageFrom),
    tools: params.tools?.map(toolFrom),
    toolChoice: typeof choice === 'object' ? { name: choice.name } : choice,
    temperature,
    maxTokens: params.max_output_tokens,
  });
  const { id, content: text } = response;
  const output = [
    ...(text ? [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }] : []),
    ...callsIn(response).map(({ id, ...call }) => ({ type: 'function_call', call_id: id, ...call })),
  ];
  return { id, object: 'response', model: response.model ?? model, output, output_text: text };
}

/**
 * Where Braintrust is loaded, autoevals compares a client with a new one of its class, and has Braintrust log the
 * calls if they look alike. A new one of this class is empty.
 */
class Client {
  chat = { completions: {} };
}

/** A client whose every call ends in `ask` or in an error. */
export function clientOver(ask: Ask): Omit<OpenAIShim, 'meter'> {
  return Object.assign(new Client(), {
    chat: { completions: { create: (params: ChatParams) => chat(ask, params) } },
    responses: { create: (params: ResponsesParams) => respond(ask, params) },
    embeddings: { create: () => Promise.reject(unsupported('embeddings')) },
    moderations: { create: () => Promise.reject(unsupported("OpenAI's moderation service")) },
  });
}

export function shimOver(meter: LibraryJudge): OpenAIShim {
  const ask: Ask = ({ model, ...request }) =>
    meter.ask({ ...request, model: model === LIBRARY_DEFAULT_MODEL ? undefined : model });
  return Object.assign(clientOver(ask), { meter });
}

export function isShim(value: unknown): value is OpenAIShim {
  return value instanceof Client && 'meter' in value;
}

/**
 * A `client` for autoevals that sends chat and Responses calls to `llm`. In TypeScript, where autoevals asks for its
 * own OpenAI class, the result takes that type too.
 */
export function openaiShim<Wanted = unknown>(llm: LLMClient, options?: JudgeOptions): OpenAIShim & Wanted {
  return shimOver(new LibraryJudge(llm, options)) as OpenAIShim & Wanted;
}
