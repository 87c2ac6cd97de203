import { calcPrice, waitForUpdate } from '@pydantic/genai-prices';
import { expect, test } from 'vitest';
import { costAtPrice, costOf } from '../../src/llm/prices.js';

const tokens = { inputTokens: 1000, outputTokens: 100 };

test('cached tokens are part of the input and cost the cache price', () => {
  const call = { model: 'gpt-4o-mini', provider: 'openai', inputTokens: 1000, cachedTokens: 900, outputTokens: 0 };
  expect(costOf(call)).toBeCloseTo((100 * 0.15 + 900 * 0.075) / 1e6, 12);
  expect(costAtPrice({ input: 2, output: 8, cachedInput: 1 }, call)).toBeCloseTo(1100 / 1e6, 12);
});

test('every listed model costs what the catalogue works out, at any size, date and hour', async () => {
  const times = ['2025-02-01T03:00:00Z', '2026-12-01T16:29:59Z', '2026-12-01T16:30:00Z'].map((time) => new Date(time));
  let compared = 0;
  for (const { id: provider, models } of await waitForUpdate()) {
    for (const { id: model, prices } of models) {
      for (const timestamp of Array.isArray(prices) ? times : times.slice(0, 1)) {
        for (const input_tokens of [1000, 400_000]) {
          const usage = { input_tokens, cache_read_tokens: 300, cache_write_tokens: 200, output_tokens: 70 };
          const expected = calcPrice(usage, model, { providerId: provider, timestamp });
          if (!expected) continue;
          const counts = { inputTokens: input_tokens, cachedTokens: 300, cacheWriteTokens: 200, outputTokens: 70 };
          expect(costOf({ model, provider, ...counts }, timestamp), model).toBeCloseTo(expected.total_price, 10);
          compared++;
        }
      }
    }
  }
  expect(compared).toBeGreaterThan(1000);
});

test.each([
  [undefined, 'gpt-4o-mini'],
  ['openai.chat', 'gpt-4o-mini-2024-07-18'],
  ['gateway', 'openai/gpt-4o-mini'],
])('provider %s and model %s find the list price', (provider, model) => {
  expect(costOf({ provider, model, ...tokens })).toBeCloseTo(0.00021, 12);
});

test.each([
  { model: 'our-own-model' },
  { model: null },
  { model: 'fake' },
  { model: 'deepseek-chat', provider: 'ollama' },
  { model: 'gpt-4o-mini', cachedTokens: 5000 },
  { model: 'gpt-4o-mini', outputTokens: Number.NaN },
])('the cost of %o is unknown', (call) => {
  expect(costOf({ ...tokens, ...call })).toBeNull();
});
