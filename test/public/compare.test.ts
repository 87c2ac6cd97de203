// Each conversation is a session, each of its turns a run, and the benchmark's reward a score from outside.
import { expect, test } from 'vitest';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { agentSpan, counted, modelSpan, toolSpan } from '../support/spans.js';
import { conversationsIn, turnsOf } from '../support/tau2.js';

const nanos = (time) => BigInt(Date.parse(`${time}Z`)) * 1_000_000n;

function spansOf(conversation, index) {
  const { id, version, model, setting, messages } = conversation;
  const results = new Map(messages.filter(({ role }) => role === 'tool').map((result) => [result.id, result]));
  return turnsOf(conversation).flatMap(({ input, answer, since, tools, replies }, n) => {
    // The user's last word has no reply.
    if (replies.length === 0) return [];
    const resource = { 'service.name': 'support', 'service.version': version, setting };
    const shared = { trace: `c${index}-${n}`, resource, startNs: nanos(since), endNs: nanos(replies.at(-1).timestamp) };
    const chats = replies.map(({ usage, content, tool_calls: asked = [] }, at) => {
      const parts = asked.map(({ id, name, arguments: args }) => ({ type: 'tool_call', id, name, arguments: args }));
      const output = JSON.stringify([
        { role: 'assistant', parts: content ? [{ type: 'text', content }, ...parts] : parts },
      ]);
      const attributes = { 'gen_ai.request.model': model, 'gen_ai.output.messages': output };
      return modelSpan(`chat${at}`, 'agent', {
        ...shared,
        tokens: [usage?.prompt_tokens, usage?.completion_tokens],
        attributes,
      });
    });
    const calls = tools.map(({ id, name, arguments: args }, at) => {
      const attributes = {
        'gen_ai.tool.name': name,
        'gen_ai.tool.call.id': id,
        'gen_ai.tool.call.arguments': JSON.stringify(args),
        'gen_ai.tool.call.result': results.get(id)?.content,
      };
      return toolSpan(`tool${at}`, 'agent', {
        ...shared,
        attributes,
        status: { code: results.get(id)?.error ? 2 : 0, message: '' },
      });
    });
    return [
      counted([
        ...chats,
        ...calls,
        agentSpan('agent', null, { ...shared, input, answer, attributes: { 'session.id': id } }),
      ]),
    ];
  });
}

test('gpt-4.1 is worse than its fine-tune on telecom, and retail is undecided', async () => {
  const conversations = conversationsIn(process.env.PUBLIC_DATA);
  const metrics = [{ outcomeIs: 'success' }, 'noToolErrors', 'noRepeatedToolCalls'];
  const cwd = project({ dimensions: ['setting'], evaluators: [{ group: 'checks', metrics }] });
  const server = await startServer(cwd);
  const runs = conversations.map(spansOf);
  for (const own of runs) expect((await server.send(own.flat())).status).toBe(200);
  const rewards = conversations.map(({ id, reward }) => ({
    sessionId: id,
    name: 'reward',
    value: reward,
    source: 'external',
  }));
  expect(
    (await server.post('/api/scores', JSON.stringify(rewards), { 'content-type': 'application/json' })).status,
  ).toBe(200);
  await eventually(async () => {
    const { lag, groups, feedback } = await server.status();
    expect([groups.checks.scored, feedback.recorded, lag]).toEqual([runs.flat().length, 280, 0]);
  });

  async function compare(a, b, ...settings) {
    const filters = settings.flatMap((setting) => ['--dimension', `setting=${setting}`]);
    const { code, lines } = await aaa(['compare', '--data', '.aaa', '--by', 'version', a, b, ...filters, '--json'], {
      cwd,
    });
    return { code, reward: lines.find(({ name }) => name === 'reward') };
  }
  const telecom = ['telecom', 'telecom-no-user'];
  expect(await compare('sft', 'base', ...telecom)).toMatchObject({
    code: 1,
    reward: { verdict: 'worse', a: { mean: 0.8, scored: 80 }, b: { mean: 0.475, scored: 80 } },
  });
  expect((await compare('base', 'sft', ...telecom)).reward.verdict).toBe('no_worse');
  expect(await compare('base', 'sft', 'retail')).toMatchObject({
    code: 3,
    reward: { verdict: 'undecided', difference: 0 },
  });
});
