import type { Usage } from '../dialect.js';
import { amountOf, decoded, firstOf, isFields } from './values.js';

/** A usage object as OpenAI or LangChain reports it, whose totals include their details. */
export function usageIn(payload: unknown): Usage | null {
  const usage = decoded(payload);
  if (!isFields(usage)) return null;
  const input = amountOf(firstOf(usage, ['prompt_tokens', 'promptTokens', 'input_tokens']));
  const output = amountOf(firstOf(usage, ['completion_tokens', 'completionTokens', 'output_tokens']));
  if (input === null && output === null) return null;
  const found = firstOf(usage, ['prompt_tokens_details', 'input_tokens_details', 'input_token_details']);
  const details = isFields(found) ? found : {};
  const cacheRead = amountOf(details.cached_tokens ?? details.cache_read);
  return { input, output, cacheRead, cacheWrite: amountOf(details.cache_creation) };
}
