// Runs and verdicts published by Sierra in tau2-bench, and root causes written by the authors of AgentRx (all MIT).
// They go through a server as spans and as scores from outside, and are then sorted by the command.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { agentSpan, counted, toolSpan, traceIdOf } from '../support/spans.js';

const rowsOf = (path) =>
  gunzipSync(readFileSync(join(process.env.PUBLIC_DATA, path)))
    .toString()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

function spansOf({ messages = [], version = '1', setting, error }, index) {
  const common = { trace: `run${index}`, resource: { 'service.name': 'tau', 'service.version': version, setting } };
  const from = index * 10_000;
  const calls = messages.flatMap(({ role, tool_calls }, at) =>
    (role === 'assistant' ? (tool_calls ?? []) : []).map((call, nth) => {
      const { name, arguments: args } = call.function ?? call;
      const { content } = messages[at + 1 + nth] ?? {};
      const attributes = {
        'gen_ai.tool.name': name,
        'gen_ai.tool.call.arguments': typeof args === 'string' ? args : JSON.stringify(args),
        'gen_ai.tool.call.result': content,
      };
      const status = { code: content?.startsWith('Error') ? 2 : 0, message: '' };
      return toolSpan(`t${at}.${nth}`, 'agent', { ...common, from: from + at, to: from + at + 1, attributes, status });
    }),
  );
  const said = (who) => messages.filter(({ role, content }) => role === who && content).map(({ content }) => content);
  const texts = { input: said('user')[0] ?? 'Help', answer: said('assistant').at(-1) ?? 'Done' };
  const status = { code: error ? 2 : 0, message: error ?? '' };
  return counted([...calls, agentSpan('agent', null, { ...common, ...texts, from, to: from + 9000, status })]);
}

/** Each run has its `scores`, as a name, whether it passed, and a reason. Gives a function that runs the command. */
async function stored(runs) {
  const cwd = project({ dimensions: ['setting'], evaluators: [{ metrics: [{ outcomeIs: 'success' }] }] });
  const server = await startServer(cwd, { args: ['--no-grpc'] });
  await server.send(runs.flatMap(spansOf));
  const scores = runs.flatMap((run, index) =>
    run.scores.map(([name, passed, reason]) => ({
      traceId: traceIdOf(`run${index}`),
      source: 'external',
      name,
      passed,
      reason,
    })),
  );
  await server.post('/api/scores', JSON.stringify(scores), { 'content-type': 'application/json' });
  await eventually(async () => {
    const { trends } = await (await fetch(`${server.url}/api/overview?range=all`)).json();
    expect(trends.reduce((sum, { total }) => sum + total.scored, 0)).toBe(runs.length + scores.length);
  });
  await server.stop();
  return async (...flags) => (await aaa(['failures', '--data', '.aaa', '--json', ...flags], { cwd })).lines;
}

function unmet({ env_assertions, action_checks, db_check, reward_basis }) {
  const assertion = env_assertions?.find(({ met }) => !met)?.env_assertion.func_name;
  const action = action_checks?.find(({ action_match }) => !action_match)?.action.name;
  if (assertion) return `${assertion} does not hold`;
  if (action) return `${action} was not called as expected`;
  return db_check?.db_match === false && reward_basis.includes('DB') ? 'the database differs' : undefined;
}

test('between a model and its fine-tune, kinds change in telecom, and none does in retail', async () => {
  const failures = await stored(
    rowsOf('tau2-versions/runs.jsonl.gz').map((run) => ({
      ...run,
      error: run.termination_reason.endsWith('_stop') ? undefined : run.termination_reason,
      scores: [['reward', run.reward === 1, run.reward === 1 ? undefined : unmet(run.reward_info)]],
    })),
  );
  const between = (...settings) =>
    failures('--by', 'version', 'base', 'sft', ...settings.flatMap((name) => ['--dimension', `setting=${name}`]));
  const telecom = await between('telecom', 'telecom-no-user');
  expect(telecom.reduce((sum, { runs }) => sum + runs, 0)).toBe(58);
  expect(telecom[0]).toMatchObject({
    kind: 'Failed the score reward: assert_can_send_mms does not hold',
    a: { runs: 22 },
    b: { runs: 10 },
  });
  expect(telecom[0].goesWith[0].behaviour).toBe('call transfer_to_human_agents');
  expect(telecom.slice(0, 3).map(({ change }) => change)).toEqual(['shrank', 'shrank', 'shrank']);
  expect(telecom.filter(({ change }) => change === 'grew')).toMatchObject([{ text: 'max_steps', runs: 5 }]);
  expect(new Set((await between('retail')).map(({ change }) => change))).toEqual(new Set(['unclear']));
});

test("a judge's reasons, of which no two are alike, fall into a few kinds", async () => {
  const failures = await stored(
    rowsOf('tau2-judged/verdicts.jsonl.gz').map(({ domain, judges }) => ({
      setting: domain,
      scores: Object.entries(judges).map(([name, { verdict, justification }]) => [
        name,
        !/^(fail|uns|partial)/.test(verdict),
        justification,
      ]),
    })),
  );
  const kinds = await failures('--metric', 'quick_triage_v1');
  const leading = kinds.slice(0, 5);
  expect(kinds.reduce((sum, { runs }) => sum + runs, 0)).toBe(85);
  expect(leading.reduce((sum, { runs }) => sum + runs, 0)).toBeGreaterThan(50);
  for (const theme of [/loop|repeat/, /transfer|escalate/])
    expect(leading.map(({ kind }) => kind)).toContainEqual(expect.stringMatching(theme));
});

test('the root causes that people wrote are all listed, in small kinds', async () => {
  const rows = rowsOf('agentrx/runs.jsonl.gz');
  const failures = await stored(
    rows
      .filter(({ set, reward }) => set === 'failed' || reward === 1)
      .map((run) => ({ ...run, scores: [['reward', run.reward === 1, run.annotation?.failure_summary]] })),
  );
  const kinds = await failures();
  expect(kinds.reduce((sum, { runs }) => sum + runs, 0)).toBe(29);
  expect(kinds[0].runs).toBeLessThanOrEqual(8);
});
