import { expect, test } from 'vitest';
import { Budget } from '../../src/engine/budget.js';
import { Engine } from '../../src/engine/engine.js';
import { ToolLoop } from '../../src/engine/tool-loop.js';
import { FakeLLMClient } from '../../src/llm/fake.js';
import { manualClock } from '../support/clock.js';
import { adder, doing, never } from './agents.js';

const run = (agent, budget, engine = new Engine()) => engine.run(agent, 'add 2 3', { budget, collectSpans: true });
const price = { input: 1, output: 2 };

test('a run may spend exactly its budget, and no more', async () => {
  const { steps, inputTokens, outputTokens, cost } = (await run(adder({ price }))).usage;
  for (const [limit, spent] of Object.entries({
    maxSteps: steps,
    maxTokens: inputTokens + outputTokens,
    maxCost: cost,
  })) {
    const budget = new Budget({ [limit]: spent });
    expect((await run(adder({ price }), budget)).outcome).toBe('success');
    expect((await run(adder({ price }), budget)).outcome).toBe('success');
    const over = await run(adder({ price }), { [limit]: spent * 0.99 });
    expect(over).toMatchObject({ outcome: 'budget_exceeded', answer: null });
    expect(over.error.message).toContain(limit);
  }
});

test('a call that the budget refuses is not made, but has a span', async () => {
  let calls = 0;
  const { spans } = await run(
    doing(() => calls++),
    { maxSteps: 1 },
  );
  expect(calls).toBe(0);
  expect(spans[2]).toMatchObject({ name: 'execute_tool work', attributes: { 'error.type': 'not_run' } });
  expect(spans[0].attributes['aaa.run.span_count']).toBe(3);
});

test("a child spends its parent's budget, and the parent cannot shrug that off", async () => {
  const agent = { name: 'parent', run: (_, { delegate }) => delegate(adder(), 'go').then(() => 'fine') };
  const { outcome, usage, spans } = await run(agent, { maxSteps: 2 });
  expect([outcome, usage.steps, spans[1].attributes['aaa.run.outcome']]).toEqual([
    'budget_exceeded',
    2,
    'budget_exceeded',
  ]);
});

test("a reply that breaks both a child's budget and its parent's ends the parent", async () => {
  const budget = { maxTokens: 1 };
  const agent = { name: 'parent', run: (_, { delegate }) => delegate(adder(), 'go', { budget }).then(() => 'fine') };
  expect((await run(agent, budget)).outcome).toBe('budget_exceeded');
});

test("a child's own budget ends only the child", async () => {
  const agent = doing(async (_, { delegate }) => (await delegate(adder(), 'go', { budget: { maxSteps: 1 } })).outcome);
  expect(await run(agent)).toMatchObject({ outcome: 'success', answer: 'budget_exceeded' });
});

test('a cost budget refuses a model of unknown price before calling it', async () => {
  const llm = { model: 'our-own', provider: 'us', complete: () => expect.unreachable() };
  expect(await run(new ToolLoop({ llm }), { maxCost: 1 })).toMatchObject({
    outcome: 'error',
    error: { code: 'unknown_price' },
  });
});

test('without usage, totals are unknown and a budget on them is an error', async () => {
  const agent = new ToolLoop({ llm: new FakeLLMClient(() => ({ content: 'hello', usage: null })) });
  expect((await run(agent)).usage).toMatchObject({ inputTokens: null, outputTokens: null, cost: null });
  expect((await run(agent, { maxTokens: 100 })).error.code).toBe('unknown_usage');
  expect((await run(agent, { maxCost: 1 })).error.code).toBe('unknown_usage');
});

test.each([
  ['model', new ToolLoop({ llm: new FakeLLMClient(never) })],
  ['tool', doing(never)],
  ['child', doing((_, { delegate }) => delegate(doing(never), 'go'))],
])('time runs out on a %s that never returns, and every span ends', async (_what, agent) => {
  const clock = manualClock();
  const running = run(agent, { maxTimeMs: 5000 }, new Engine({ clock }));
  await clock.advance(5000);
  const { outcome, latencyMs, spans } = await running;

  expect([outcome, latencyMs]).toEqual(['budget_exceeded', 5000]);
  expect(spans.at(-1).endNs - spans.at(-1).startNs).toBe(5_000_000_000n);
  expect(spans).toHaveLength(spans[0].attributes['aaa.run.span_count']);
});

test('a tool that outlives its run cannot start another', async () => {
  const clock = manualClock();
  const engine = new Engine({ clock });
  const llm = new FakeLLMClient(['hello']);
  const late = () => new Promise((wake) => clock.after(2000, wake)).then(() => engine.run(new ToolLoop({ llm }), 'go'));
  const running = run(doing(late), { maxTimeMs: 1000 }, engine);
  await clock.advance(3000);
  expect([(await running).outcome, llm.calls]).toEqual(['budget_exceeded', 0]);
});

test.each([{ steps: 3 }, { maxCost: Number.NaN }, { maxSteps: '3' }, { maxTimeMs: -1 }, 5, null])(
  'the budget %o is refused',
  async (budget) => {
    await expect(run(adder(), budget)).rejects.toMatchObject({ code: 'invalid_budget' });
  },
);
