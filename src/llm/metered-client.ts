import { hash } from 'node:crypto';
import { withLinkedSignal } from '../core/abort.js';
import { canonicalJson } from '../core/canonical-json.js';
import { AaaError } from '../core/errors.js';
import { type CallScope, currentCallScope } from './call-scope.js';
import {
  costOfCall,
  costOfResponse,
  hasKnownPrice,
  type LLMClient,
  LLMError,
  type LLMRequest,
  type LLMResponse,
} from './client.js';
import { Meter, type MeterOptions, type PaidCall } from './meter.js';
import type { Price } from './prices.js';
import { unpriced } from './spend.js';

export const DEFAULT_MAX_TOKENS = 1024;
/** For what a chat template puts around the messages. */
const TEMPLATE_TOKENS = 64;
const LIKELY_REPLY_TOKENS = 100;
const PROBE: LLMRequest = { messages: [{ role: 'user', content: 'Say OK.' }], maxTokens: 16 };

type Nicety = 'temperature' | 'responseFormat';

export interface MeteredClientOptions extends MeterOptions {
  /** Instead of the client's own model. */
  model?: string;
  /** For requests that set none, since a reply without a limit has no highest price. 1024 by default. */
  maxTokens?: number;
}

/**
 * A client for calls that are about a run and not part of it: a judge's, or a simulated user's. Inside a
 * `judgeMetric`, its calls also come under the cap, cache and patience of the suite or group.
 */
export class MeteredClient extends Meter implements LLMClient {
  readonly model: string;
  readonly #client: LLMClient;
  readonly #maxTokens: number;
  /** What this server has turned out not to take. */
  readonly #unsupported = new Set<Nicety>();

  constructor(client: LLMClient, options: MeteredClientOptions = {}) {
    super(options);
    if (typeof client?.complete !== 'function') {
      const message = 'A model client is needed here, such as new OpenAIClient({ baseUrl, model }).';
      throw new AaaError('invalid_model', { message });
    }
    // A meter inside a meter would reserve each call twice, and wait for itself.
    this.#client = client instanceof MeteredClient ? client.#client : client;
    if (client instanceof MeteredClient) this.reportTo(client);
    this.model = options.model ?? client.model;
    this.#maxTokens = options.maxTokens ?? DEFAULT_MAX_TOKENS;
    if (options.maxCost !== undefined && !this.isPriced) throw unpriced(this.model);
  }

  get provider(): string {
    return this.#client.provider;
  }

  get price(): Price | undefined {
    return this.#client.price;
  }

  get isPriced(): boolean {
    return hasKnownPrice(this.#client, this.model);
  }

  get identity(): LLMClient['identity'] {
    return this.#client.identity;
  }

  /** Unlike other clients it retries. Rejects with the code `spend_cap` when a cap leaves no room for the call. */
  async complete({ signal, ...given }: LLMRequest, scope: CallScope = currentCallScope()): Promise<LLMResponse> {
    const request = { ...given, model: given.model ?? this.model, maxTokens: given.maxTokens ?? this.#maxTokens };
    const cache = this.identity && scope.cache;
    const key = cache ? hash('sha256', canonicalJson([this.identity, request])) : '';
    const known = await cache?.get(key);
    if (known) return known as LLMResponse;
    const response = await withLinkedSignal([signal, scope.signal], (linked) =>
      this.#completeAsSupported(request, { ...scope, signal: linked }, [...this.#unsupported]),
    );
    await cache?.set(key, response);
    return response;
  }

  /** Not every server has structured output, and reasoning models take no temperature. */
  async #completeAsSupported(request: LLMRequest, scope: CallScope, without: Nicety[]): Promise<LLMResponse> {
    const sent = { ...request };
    for (const nicety of without) delete sent[nicety];
    try {
      const response = await this.pay(this.#paid(sent), scope);
      for (const nicety of without) this.#unsupported.add(nicety);
      return response;
    } catch (error) {
      if (!(error instanceof LLMError) || ![400, 422].includes(error.status ?? 0)) throw error;
      const suspect = /temperature/i.test(error.message) ? 'temperature' : 'responseFormat';
      if (sent[suspect] === undefined) throw error;
      return this.#completeAsSupported(request, scope, [...without, suspect]);
    }
  }

  #paid(request: LLMRequest): PaidCall<LLMResponse> {
    const client = this.#client;
    const { model = this.model, messages, tools, responseFormat, maxTokens = 0 } = request;
    // No tokenizer makes more than a token of a byte, whatever the language.
    const inputTokens = Buffer.byteLength(JSON.stringify([messages, tools, responseFormat])) + TEMPLATE_TOKENS;
    const plain = costOfCall(client, { inputTokens, outputTokens: maxTokens }, model);
    const caching = costOfCall(client, { inputTokens, cacheWriteTokens: inputTokens, outputTokens: maxTokens }, model);
    return {
      model,
      worstCost: plain === null ? null : Math.max(plain, caching ?? 0),
      likelyCost: () =>
        costOfCall(
          client,
          { inputTokens: inputTokens / 4, outputTokens: Math.min(maxTokens, LIKELY_REPLY_TOKENS) },
          model,
        ),
      send: (signal) => client.complete({ ...request, model: model === client.model ? undefined : model, signal }),
      usageOf: (response) => ({
        cost: costOfResponse(client, response, model),
        tokens: response.usage ? response.usage.inputTokens + response.usage.outputTokens : null,
      }),
      probe: () => this.#paid({ ...PROBE, model }),
    };
  }
}
