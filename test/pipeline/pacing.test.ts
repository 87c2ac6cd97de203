import { expect, test } from 'vitest';
import { FakeLLMClient } from '../../src/llm/fake.js';
import { Topic } from '../../src/log/log.js';
import { encodeRun } from '../../src/log/records.js';
import { outcomeIs } from '../../src/metrics/built-in/live.js';
import { llmJudge } from '../../src/metrics/judges/llm-judge.js';
import { isSampled } from '../../src/scoring/selection.js';
import { PRICE, USAGE, verdictOn } from '../support/judge.js';
import { simulatedPipeline } from '../support/pipeline.js';
import { nthRun } from '../support/stored.js';

const HOUR_MS = 3_600_000;

/** Each call of its judge costs $1. */
async function judged(group) {
  const prompts = [];
  const script = ({ messages }) => {
    prompts.push(messages.at(-1).content);
    return { content: verdictOn(messages.at(-1).content), usage: USAGE };
  };
  const judge = llmJudge(new FakeLLMClient(script, { price: PRICE }), 'Is it right?');
  const pipeline = await simulatedPipeline({ groups: [{ metrics: [judge, outcomeIs()], ...group }] });
  async function emit(runs) {
    await pipeline.log.append(
      Topic.runs,
      runs.map((run) => encodeRun(run)),
    );
    while ((await pipeline.status()).groups.checks.lag > 0);
  }
  const verdicts = (name = 'judge') => pipeline.scores.filter((score) => score.name === name);
  return { pipeline, prompts, emit, verdicts };
}

const runsFrom = (first, count, fields = () => ({})) =>
  Array.from({ length: count }, (_, n) =>
    nthRun(first + n, { input: 'Hi.', answer: `No. ${first + n}.`, ...fields(n) }),
  );

test('with three times the traffic that the cap pays for, every hour is judged and the mean is that of the day', async () => {
  const { pipeline, prompts, emit, verdicts } = await judged({ maxCostPerDay: 400 });
  for (let hour = 0; hour < 24; hour++) {
    const before = prompts.length;
    await emit(runsFrom(hour * 50, 50, () => (hour >= 18 ? { answer: 'WRONG' } : {})));
    expect(prompts.length - before, `hour ${hour}`).toBeGreaterThan(0);
    // The demand of a process that is gone is in the ledger.
    await pipeline.restart({ downMs: (hour + 1) * HOUR_MS - (pipeline.clock.now() % (24 * HOUR_MS)) });
  }

  const { means, overCap, scored } = (await pipeline.status()).groups.checks;
  expect(prompts.length).toBeGreaterThan(360);
  expect(prompts.length).toBeLessThanOrEqual(400);
  // Calls that are decided together may not all fit in the day's last dollars.
  expect(overCap).toBeLessThan(4);
  expect(scored).toBe(1200);
  expect(Math.abs(means.judge - 0.75)).toBeLessThan(0.06);
  expect(verdicts().every(({ traceId, chance }) => isSampled(traceId, chance))).toBe(true);
  expect(verdicts('outcome_is').map(({ chance }) => chance)).toEqual(Array(1200).fill(1));
}, 60_000);

test('a burst that the budget easily pays for is judged whole', async () => {
  const { pipeline, emit, verdicts } = await judged({ maxCostPerDay: 125 });
  await emit(runsFrom(0, 60));
  expect(verdicts().map(({ chance }) => chance)).toEqual(Array(60).fill(1));
  expect((await pipeline.status()).groups.checks.pace).toBeUndefined();
});

test('a batch of twice what the cap pays for is judged to its end, and leaves some of the budget', async () => {
  const { emit, prompts, verdicts } = await judged({ maxCostPerDay: 300 });
  await emit(runsFrom(0, 600));
  expect(Math.min(...verdicts().map(({ chance }) => chance))).toBeGreaterThan(0.04);
  expect(prompts.length).toBeLessThan(250);
});

test('a revision keeps the chance of its run, judged or not, also on the next day', async () => {
  const { pipeline, emit, verdicts } = await judged({ maxCostPerDay: 60 });
  await pipeline.restart({ downMs: 23 * HOUR_MS });
  const runs = runsFrom(0, 120);
  await emit(runs);
  const first = verdicts().map(({ traceId, chance }) => [traceId, chance]);
  expect(first.filter(([, chance]) => chance < 1).length).toBeGreaterThan(5);
  expect((await pipeline.status()).groups.checks).toMatchObject({ overCap: 0, pace: expect.any(Number) });

  await pipeline.restart({ downMs: 2 * HOUR_MS });
  await emit(runs.map((run) => ({ ...run, revision: 2 })));
  const revised = verdicts().filter(({ revision }) => revision === 2);
  expect(revised.map(({ traceId, chance }) => [traceId, chance]).sort()).toEqual(first.sort());
});

test('a run that feedback asks for is judged once, by the judges alone, and is in no mean', async () => {
  const { pipeline, prompts, emit, verdicts } = await judged({ sample: 0.5 });
  const runs = runsFrom(0, 20, (n) => (isSampled(nthRun(n).traceId, 0.5) ? {} : { answer: 'WRONG' }));
  const asked = runs.map((run) => ({ ...run, pickedFor: 'checks' }));
  await emit([...runs, ...asked, ...runs.map((run) => ({ ...run, pickedFor: 'another' }))]);
  await pipeline.restart();
  await emit(asked);

  const leftOut = runs.filter(({ answer }) => answer === 'WRONG').length;
  expect(prompts).toHaveLength(20);
  expect(verdicts().filter(({ picked, passed }) => picked && !passed)).toHaveLength(leftOut);
  expect(verdicts('outcome_is')).toHaveLength(20 - leftOut);
  const status = (await pipeline.status()).groups.checks;
  expect(status).toMatchObject({ seen: 20, sampledOut: leftOut, picked: leftOut, judgeCost: 20, means: { judge: 1 } });
});
