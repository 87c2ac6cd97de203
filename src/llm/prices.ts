import { createRequire } from 'node:module';
import type * as Catalogue from '@pydantic/genai-prices';
import { MINUTE_MS } from '../core/time.js';

/** The name of the scripted model and of its provider. No catalogue lists it. */
export const FAKE_MODEL = 'fake';

export interface TokenCounts {
  /** Includes the tokens read from and written to the cache. */
  inputTokens: number;
  cachedTokens?: number | null;
  cacheWriteTokens?: number | null;
  /** The part of `cacheWriteTokens` that is kept for an hour. */
  hourCacheWriteTokens?: number | null;
  /** Includes reasoning. */
  outputTokens: number;
}

export interface ModelCall extends TokenCounts {
  model: string | null | undefined;
  provider?: string | null;
}

/** USD per million tokens. Cache reads and writes cost as much as other input unless they have a price of their own. */
export interface Price {
  input: number;
  output: number;
  cachedInput?: number;
  cacheWrite?: number;
}

interface Listing {
  rates: Catalogue.ModelPrice;
  /** The rates depend on the date or the time of day. */
  timed: boolean;
}

const MAX_LISTINGS = 4096;
const MAX_NAME_LENGTH = 256;
/** These serve open models under their makers' names, at no list price. */
const SELF_HOSTED = /ollama|vllm|lm[-_ ]?studio|llama[._-]?cpp|local/i;

const listings = new Map<string, Listing | null>();
let catalogue: typeof Catalogue | undefined;

/**
 * What a call cost in USD, by the list prices in force at `at` (now by default). Null for a model that is not listed.
 * Matching a name in the catalogue is slow, so it is done once per model and the sum is worked out here.
 */
export function costOf(call: ModelCall, at?: number | Date): number | null {
  const { model, provider } = call;
  if (!model || model === FAKE_MODEL || provider === FAKE_MODEL || model.length > MAX_NAME_LENGTH) return null;
  const key = `${provider ?? ''}\n${model}`;
  let listing = remembered(key, model, provider, undefined);
  if (listing?.timed) {
    // Prices change on whole minutes.
    const minute = Math.floor(Number(at ?? Date.now()) / MINUTE_MS);
    const timestamp = new Date(minute * MINUTE_MS);
    if (Number.isNaN(timestamp.getTime())) return null;
    listing = remembered(`${key}\n${minute}`, model, provider, timestamp);
  }
  return listing ? costAtRates(listing.rates, call) : null;
}

/** What a call cost in USD at a price that the user gave. */
export function costAtPrice(price: Price, counts: TokenCounts): number | null {
  const { input, output, cachedInput, cacheWrite } = price;
  return costAtRates(
    { input_mtok: input, output_mtok: output, cache_read_mtok: cachedInput, cache_write_mtok: cacheWrite },
    counts,
  );
}

/** The listed provider that serves this API address, if any. */
export function providerAt(url: string): string | undefined {
  return loadCatalogue().findProvider({ providerApiUrl: url })?.id;
}

function loadCatalogue(): typeof Catalogue {
  catalogue ??= createRequire(import.meta.url)('@pydantic/genai-prices') as typeof Catalogue;
  return catalogue;
}

function remembered(key: string, model: string, provider: ModelCall['provider'], at: Date | undefined): Listing | null {
  let listing = listings.get(key);
  if (listing === undefined) {
    listing = lookUp(model, provider, at);
    if (listings.size >= MAX_LISTINGS) listings.clear();
    listings.set(key, listing);
  }
  return listing;
}

function lookUp(model: string, provider: ModelCall['provider'], timestamp: Date | undefined): Listing | null {
  const { calcPrice, findProvider } = loadCatalogue();
  if (provider && SELF_HOSTED.test(provider)) return null;
  const seller = provider ? findProvider({ providerId: provider })?.id : undefined;
  let found = seller ? calcPrice({}, model, { providerId: seller, timestamp }) : null;
  // Gateways, and any server behind an OpenAI client, name the maker in the model alone, sometimes as `maker/model`.
  if (!found && (seller === undefined || seller === 'openai')) {
    const slash = model.indexOf('/');
    const providerId = slash > 0 ? model.slice(0, slash) : undefined;
    found = calcPrice({}, model.slice(slash + 1), { providerId, timestamp });
  }
  return found && { rates: found.model_price, timed: Array.isArray(found.model.prices) };
}

function costAtRates(rates: Catalogue.ModelPrice, counts: TokenCounts): number | null {
  const { inputTokens, outputTokens } = counts;
  const read = rates.cache_read_mtok === undefined ? 0 : (counts.cachedTokens ?? 0);
  const written = rates.cache_write_mtok === undefined ? 0 : (counts.cacheWriteTokens ?? 0);
  const forAnHour = Math.min(counts.hourCacheWriteTokens ?? 0, written);
  const fresh = inputTokens - read - written;
  if (!(Math.min(fresh, read, written, outputTokens) >= 0)) return null;
  const millionths =
    fresh * rateFor(rates.input_mtok, inputTokens) +
    read * rateFor(rates.cache_read_mtok, inputTokens) +
    (written - forAnHour) * rateFor(rates.cache_write_mtok, inputTokens) +
    forAnHour * rateFor(rates.cache_write_1h_mtok ?? rates.cache_write_mtok, inputTokens) +
    outputTokens * rateFor(rates.output_mtok, inputTokens);
  const cost = millionths / 1e6 + rateFor(rates.requests_kcount, inputTokens) / 1e3;
  return Number.isFinite(cost) ? cost : null;
}

/** The size of the prompt picks one tier for the whole call. */
function rateFor(rate: Catalogue.ModelPrice[string], inputTokens: number): number {
  if (typeof rate !== 'object') return rate ?? 0;
  let tier = { start: -1, price: rate.base };
  for (const next of rate.tiers) if (inputTokens > next.start && next.start > tier.start) tier = next;
  return tier.price;
}
