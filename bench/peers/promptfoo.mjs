// The agent posts its spans to promptfoo's receiver before it answers, and two of the checks read them from there.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { evaluate } from 'promptfoo';
import { agent, CONCURRENCY, cases, STEP_LIMIT } from '../suites/job.mjs';

const probe = createServer();
await once(probe.listen(0, '127.0.0.1'), 'listening');
const { port } = probe.address();
await once(probe.close(), 'close');

async function callApi(question, { traceparent }) {
  const [, traceId, parentSpanId] = traceparent.split('-');
  const spans = [];
  const record = (name, fields, work) => {
    const time = String(BigInt(Date.now()) * 1_000_000n);
    const attributes = Object.entries(fields).map(([key, stringValue]) => ({
      key: `gen_ai.${key}`,
      value: { stringValue },
    }));
    const ids = { traceId, parentSpanId, spanId: randomBytes(8).toString('hex') };
    spans.push({ ...ids, name: `step ${name}`, kind: 1, startTimeUnixNano: time, endTimeUnixNano: time, attributes });
    return work();
  };
  const { answer } = await agent(question, {
    model: (_messages, work) => record('chat', { 'operation.name': 'chat' }, work),
    tool: ({ name, arguments: args }, work) =>
      record(
        name,
        { 'operation.name': 'execute_tool', 'tool.name': name, 'tool.call.arguments': JSON.stringify(args) },
        work,
      ),
  });
  const body = JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
  const headers = { 'content-type': 'application/json' };
  await (await fetch(`http://127.0.0.1:${port}/v1/traces`, { method: 'POST', headers, body })).text();
  return { output: answer };
}

const assert = [
  { type: 'contains', value: '{{expected}}' },
  { type: 'trajectory:tool-used', value: 'add' },
  { type: 'trace-span-count', value: { pattern: 'step *', min: 1, max: STEP_LIMIT } },
];
const suite = {
  providers: [{ id: () => 'bench', callApi }],
  prompts: ['{{input}}'],
  tests: cases().map(({ id, input, expected }) => ({ description: id, vars: { input, expected } })),
  defaultTest: { assert },
  tracing: { enabled: true, otlp: { http: { enabled: true, host: '127.0.0.1', port } } },
  writeLatestResults: true,
  sharing: false,
};
const { prompts } = await evaluate(suite, { maxConcurrency: CONCURRENCY, cache: false, showProgressBar: false });
console.log(JSON.stringify({ passed: prompts[0].metrics.testPassCount }));
