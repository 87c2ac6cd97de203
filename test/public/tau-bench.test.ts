// Conversations of a gpt-4o airline agent, recorded and published by Sierra in tau-bench (MIT).
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { callableMetric, EvalSuite, FakeLLMClient, ToolRegistry, tool } from '../../src/index.js';

const records = JSON.parse(readFileSync(join(process.env.PUBLIC_DATA, 'tau-bench/gpt-4o-airline.json'), 'utf8'));
const recordOf = ({ aaa_case, aaa_repeat }) =>
  records.find(({ task_id, trial }) => String(task_id) === aaa_case && trial === aaa_repeat);

const callsIn = (message) =>
  (message.tool_calls ?? []).map(({ id, function: { name, arguments: args } }) => ({
    id,
    name,
    args: JSON.parse(args),
  }));

/** Says what the recorded model said, and has each tool return what it returned then. */
const replayer = {
  name: 'airline',
  async run(_input, { metadata, callModel, callTool }) {
    const { traj } = recordOf(metadata);
    const messages = [];
    let answer = '';
    for (const [index, message] of traj.entries()) {
      const content = message.content ?? '';
      if (message.role === 'system' || message.role === 'user') messages.push({ role: message.role, content });
      if (message.role !== 'assistant') continue;
      const reply = await callModel(new FakeLLMClient([{ content, toolCalls: callsIn(message) }]), { messages });
      messages.push(reply.message);
      answer = content || answer;
      for (const [at, call] of reply.toolCalls.entries()) {
        const tools = new ToolRegistry([tool({ name: call.name, run: () => traj[index + 1 + at].content })]);
        messages.push((await callTool(tools, call)).message);
      }
    }
    return answer;
  },
};

test('the replayed conversations give the published pass^k, and every tool call is read back from spans', async () => {
  const report = await new EvalSuite({
    dataset: records
      .filter(({ trial }) => trial === 0)
      .map(({ task_id, traj }) => ({ id: task_id, input: traj[1].content })),
    target: replayer,
    metrics: [callableMetric('reward', ({ metadata }) => recordOf(metadata).reward === 1)],
    repeats: 4,
  }).run();

  expect(report.results.map(({ outcome }) => outcome)).toEqual(Array(200).fill('success'));
  expect(report.results.flatMap(({ tools }) => tools)).toHaveLength(1164);
  for (const { run, tools } of report.results) {
    const recorded = recordOf(run.metadata).traj.flatMap(callsIn);
    expect(tools).toEqual(recorded.map(({ name, args }) => ({ name, args, error: false })));
  }
  const shown = (chances) => Object.values(chances).map((chance) => chance.toFixed(3));
  expect(shown(report.passHatK)).toEqual(['0.420', '0.273', '0.220', '0.200']);
  expect(shown(report.passAtK)).toEqual(['0.420', '0.567', '0.660', '0.720']);
  expect(report.flaky).toHaveLength(26);
});
