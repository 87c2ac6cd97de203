// The runs that the format fixtures hold, as OTLP in JSON, and what their scripts share.
import { setTimeout as sleep } from 'node:timers/promises';

export function span(trace, id, parent, attributes, status = {}) {
  return {
    traceId: trace.toString(16).repeat(32),
    spanId: String(id).repeat(16),
    parentSpanId: parent ? String(parent).repeat(16) : '',
    name: attributes['gen_ai.operation.name'],
    startTimeUnixNano: `${1_700_000_000 + trace}000000000`,
    endTimeUnixNano: `${1_700_000_000 + trace}500000000`,
    status,
    attributes: Object.entries(attributes).map(([key, value]) => ({
      key,
      value: typeof value === 'number' ? { intValue: value } : { stringValue: value },
    })),
  };
}

export const said = (role, content) => JSON.stringify([{ role, parts: [{ type: 'text', content }] }]);

/** A model call, then the agent above it. `trace` is from 1 to 15. */
export function run(trace, user, status) {
  const model = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': said('user', `question of ${user}`),
    'gen_ai.output.messages': said('assistant', `answer to ${user}`),
    'aaa.sequence': 1,
  };
  const agent = {
    'gen_ai.operation.name': 'invoke_agent',
    'user.id': user,
    'aaa.sequence': 0,
    'aaa.run.span_count': 2,
  };
  return [span(trace, 2, 1, model), span(trace, 1, null, agent, status)];
}

export const requestOf = (spans) => JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] });

/** Each call to the judge costs a cent. */
export const judgedConfig = (baseUrl) => ({
  models: { judge: { baseUrl, model: 'judge', price: { input: 10, output: 0 } } },
  evaluators: [
    { group: 'checks', metrics: [{ outcomeIs: 'success' }] },
    { group: 'quality', maxCostPerDay: 5, metrics: [{ llmJudge: { model: 'judge', rubric: 'Is it polite?' } }] },
  ],
  sinks: [{ jsonl: { path: 'scores.jsonl' } }],
});
export const JUDGE_REPLY = {
  choices: [{ message: { role: 'assistant', content: '{"reason": "It is.", "score": 1}' }, finish_reason: 'stop' }],
  usage: { prompt_tokens: 1000, completion_tokens: 10 },
};

export async function until(check) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(100)) if (await check()) return;
  throw new Error(`The server did not get there: ${check}`);
}
