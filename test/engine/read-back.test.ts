import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Engine } from '../../src/engine/engine.js';
import { SessionManager } from '../../src/engine/sessions.js';
import { tool } from '../../src/engine/tool.js';
import { toolCall } from '../../src/llm/fake.js';
import { roleOf } from '../../src/traces/dialects/index.js';
import { buildRun } from '../../src/traces/run/build-run.js';
import { manualClock } from '../support/clock.js';
import { add, adder, calling, never } from './agents.js';

function readBack({ traceId, spanId, spans }) {
  const members = spans.map((span) => ({ span, role: roleOf(span) }));
  return buildRun({ traceId, spanId, spans: members, ancestors: [], completeness: 'exact', remoteParent: false });
}

test("a session's second turn reads back as a run of its own", async () => {
  const session = new SessionManager({ agent: adder({ instructions: 'Be brief.' }) }).open({ tenant: 'acme' });
  await session.send('first');
  const run = readBack(await session.send('second', { collectSpans: true, metadata: { plan: 'pro' } }));

  expect(run).toMatchObject({ input: 'second', answer: '5', tenant: 'acme', sessionId: session.id, steps: 3 });
  expect(run.metadata).toEqual({ plan: 'pro' });
  expect(run.tools).toMatchObject([{ name: 'add', args: { a: 2, b: 3 }, result: 5, error: false }]);
  expect(run.history.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'tool', 'assistant']);
});

test('a blocked answer does not read back', async () => {
  const guardrails = [{ name: 'stop', stages: ['output'], check: () => ({ action: 'block' }) }];
  const run = readBack(await new Engine({ guardrails }).run(adder(), 'go', { collectSpans: true }));
  expect(run.outcome).toBe('blocked');
  expect(run.answer).toBeNull();
});

test('however a tree of runs ends, its spans are whole and agree with its result', async () => {
  const { plan } = fc.letrec((tie) => ({
    plan: fc.array(fc.oneof({ maxDepth: 2 }, fc.constantFrom('add', 'missing', 'slow', 'stuck'), tie('plan')), {
      minLength: 1,
      maxLength: 3,
    }),
  }));
  const limits = fc.record({ maxSteps: fc.nat(20), maxTokens: fc.nat(400) }, { requiredKeys: [] });

  const property = fc.asyncProperty(
    plan,
    limits,
    fc.nat(30),
    fc.boolean(),
    async (steps, budget, cancelMs, guarded) => {
      const clock = manualClock();
      const agentFor = (plan) =>
        calling(
          plan.map((step) =>
            Array.isArray(step) ? toolCall('child', { plan: step }) : toolCall(step, { a: 1, b: 2 }),
          ),
          tools,
          { price: { input: 1, output: 2 } },
        );
      const tools = [
        add,
        tool({ name: 'stuck', run: never }),
        tool({ name: 'slow', run: () => new Promise((done) => clock.after(10, done)) }),
        tool({ name: 'child', run: async ({ plan }, { delegate }) => (await delegate(agentFor(plan), 'go')).answer }),
      ];
      const controller = new AbortController();
      clock.after(cancelMs, () => controller.abort());
      const engine = new Engine({ clock, guardrails: guarded ? [{ name: 'lenient', check() {} }] : [] });
      const running = engine.run(agentFor(steps), 'go', { budget, signal: controller.signal, collectSpans: true });
      await clock.advance(30);
      const result = await running;
      const { spans, outcome, usage } = result;

      expect(spans).toHaveLength(spans[0].attributes['aaa.run.span_count']);
      expect(spans.every(({ endNs }) => endNs > 0n && endNs <= spans[0].endNs)).toBe(true);
      expect(usage.steps).toBeLessThanOrEqual(budget.maxSteps ?? Infinity);
      const run = readBack(result);
      expect(run.outcome).toBe(outcome);
      if (outcome !== 'success') return;
      const { steps: taken, inputTokens, outputTokens } = usage;
      expect(run).toMatchObject({ answer: result.answer, steps: taken, inputTokens, outputTokens });
      expect(run.cost).toBeCloseTo(usage.cost, 12);
    },
  );
  await fc.assert(property, { seed: 11, numRuns: 300 });
});
