import type { Attributes, Span } from '../../../core/span.js';
import type { Field, Usage } from '../dialect.js';
import { estimatesInputTokens, isSpringAnthropic, omitsCacheCounts } from '../libraries.js';
import type { KeySet } from './key-sets.js';
import { hostedToolsOn } from './offers.js';
import { amountOf, asText, decoded, firstOf, isFields } from './values.js';

/** A usage object as OpenAI or LangChain reports it, whose totals include their details, or as Anthropic does. */
export function usageIn(payload: unknown): Usage | null {
  const usage = decoded(payload);
  if (!isFields(usage)) return null;
  const input = amountOf(firstOf(usage, ['prompt_tokens', 'promptTokens', 'input_tokens']));
  const output = amountOf(firstOf(usage, ['completion_tokens', 'completionTokens', 'output_tokens']));
  if (input === null && output === null) return null;
  const found = firstOf(usage, ['prompt_tokens_details', 'input_tokens_details', 'input_token_details']);
  if (!isFields(found)) {
    const [cacheRead, cacheWrite] = [
      amountOf(usage.cache_read_input_tokens),
      amountOf(usage.cache_creation_input_tokens),
    ];
    const cached = (cacheRead ?? 0) + (cacheWrite ?? 0);
    // A count under OpenAI's name includes the cache, unless it is too small to.
    const isApart = input !== null && (input < cached || usage.prompt_tokens === undefined);
    return { input: isApart ? input + cached : input, output, cacheRead, cacheWrite };
  }
  const cacheRead = amountOf(found.cached_tokens ?? found.cache_read);
  return { input, output, cacheRead, cacheWrite: amountOf(found.cache_creation) };
}

const PASS_ON_COUNTS = new Set(['@traceloop/instrumentation-anthropic', 'opentelemetry.instrumentation.bedrock']);

/** What Anthropic and Bedrock call that count. */
const RAW_CACHE_COUNT = /"cache(?:_read_input_tokens|ReadInputTokens)":/;

/**
 * Whether a span passes on the input count of Bedrock or Anthropic, with no total to show that it leaves the cache out.
 * The provider's own response shows that, if it was recorded. Without it, the instrumentations of AWS's SDKs, two of
 * OpenLLMetry's and Spring AI are known to.
 */
function countsCacheApart(span: Span, counted: number, response: unknown): boolean {
  if (span.attributes['rpc.system'] === 'aws-api' || PASS_ON_COUNTS.has(span.scope) || isSpringAnthropic(span))
    return true;
  if (typeof response !== 'string' || !RAW_CACHE_COUNT.test(response)) return false;
  const fields = decoded(response);
  const usage = isFields(fields) ? fields.usage : null;
  return isFields(usage) && counted === (usage.input_tokens ?? usage.inputTokens);
}

/** The counts that a span has as attributes of their own. */
export function countedUsage(
  span: Span,
  value: (field: Field) => unknown,
  cachedTokens: () => number | null,
): Usage | null {
  const counted = amountOf(value('inputTokens'));
  const output = amountOf(value('outputTokens'));
  if (counted === null && output === null) return null;
  const cacheRead = amountOf(value('cacheReadTokens')) ?? cachedTokens();
  const cacheWrite = amountOf(value('cacheWriteTokens'));
  if (estimatesInputTokens(span) || (cacheRead === null && omitsCacheCounts(span)))
    return { input: null, output, cacheRead, cacheWrite };
  const cached = (cacheRead ?? 0) + (cacheWrite ?? 0);
  if (counted === null || cached === 0) return { input: counted, output, cacheRead, cacheWrite };
  // Some libraries pass on the input count of Anthropic or Bedrock, which leaves the cache out.
  const leavesCacheOut =
    counted < cached ||
    countsCacheApart(span, counted, value('output')) ||
    counted + cached + (output ?? 0) === amountOf(value('totalTokens'));
  return { input: leavesCacheOut ? counted + cached : counted, output, cacheRead, cacheWrite };
}

const REASONING_COUNT = /^(?!.*(?:budget|max|cost|request))(?=.*(?:usage|token)).*(?:reasoning|thought|thinking)/i;
const HOUR_WRITE_COUNT = /^(?!.*cost).*(?:cache|ephemeral).*[._]1h/i;
/** The same count in a usage object, which may be part of a whole response. */
const HOUR_WRITE_FIELD = /"\w{0,40}(?:cache_creation|cache_write|ephemeral)_1h\w{0,20}":\s*(\d+)/;
/** These count their thinking in the total, and not in the output. */
const THINKS_APART = /gemini|grok/i;
/** A prompt is not read to find out that it is no number. */
const LONGEST_COUNT = 32;

function countUnder(attributes: Attributes, keys: readonly string[]): number | null {
  for (const key of keys) {
    const value = attributes[key];
    const count = typeof value === 'string' && value.length > LONGEST_COUNT ? null : amountOf(value);
    if (count) return count;
  }
  return null;
}

function hourWritesIn(attributes: Attributes, keys: KeySet, response: unknown): number | null {
  const objects = Object.keys(attributes).flatMap((key) => (key.includes('usage') ? [attributes[key]] : []));
  const texts = [...objects, response].filter((text) => typeof text === 'string');
  return (
    countUnder(attributes, keys.where(HOUR_WRITE_COUNT)) ??
    amountOf(texts.map((text) => HOUR_WRITE_FIELD.exec(text)?.[1]).find(Boolean))
  );
}

/**
 * Reasoning that the output count leaves out. The total shows that, or else a count too large to be part of it. Null if
 * the total has tokens that no count explains, which may be the input's or the output's.
 */
function reasoningLeftOut(
  { input, output }: Usage,
  attributes: Attributes,
  keys: KeySet,
  value: (field: Field) => unknown,
): number | null {
  if (output === null) return 0;
  const total = amountOf(value('totalTokens'));
  const surplus = total === null || input === null ? null : total - input - output;
  if (surplus !== null && surplus <= 0) return 0;
  const reasoning = countUnder(attributes, keys.where(REASONING_COUNT));
  if (reasoning !== null) return reasoning > output || (surplus ?? 0) >= reasoning ? reasoning : 0;
  if (surplus === null) return 0;
  // What Gemini's own tools add to the prompt is in the total too.
  return THINKS_APART.test(asText(value('model'))) && hostedToolsOn(attributes, keys).length === 0 ? surplus : null;
}

/** A span's counts, with what changes its price and is recorded apart from them. */
export function completedUsage(
  usage: Usage,
  attributes: Attributes,
  keys: KeySet,
  value: (field: Field) => unknown,
): Usage {
  const reasoning = reasoningLeftOut(usage, attributes, keys, value);
  if (reasoning === null) return { ...usage, input: null, output: null };
  if (reasoning > 0) usage.output = (usage.output ?? 0) + reasoning;
  const hourWrites = usage.cacheWrite ? hourWritesIn(attributes, keys, value('output')) : null;
  if (hourWrites) usage.hourCacheWrite = Math.min(hourWrites, usage.cacheWrite ?? 0);
  return usage;
}
