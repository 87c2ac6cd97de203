// Langfuse's experiment runner needs a server, so this process holds one that accepts anything.
// With TRACED set, the agent's spans are exported to it too. The checks read the return value either way.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { LangfuseClient } from '@langfuse/client';
import { agent, CONCURRENCY, cases, checks } from '../suites/job.mjs';

const server = createServer((request, response) => {
  const body = request.url.includes('projects') ? { data: [{ id: 'bench' }] } : { successes: [], errors: [] };
  request
    .resume()
    .on('end', () => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body)));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const account = { baseUrl: `http://127.0.0.1:${server.address().port}`, publicKey: 'public', secretKey: 'secret' };

async function startTracing() {
  const [{ LangfuseSpanProcessor }, { startActiveObservation }, { NodeTracerProvider }] = await Promise.all(
    ['@langfuse/otel', '@langfuse/tracing', '@opentelemetry/sdk-trace-node'].map((name) => import(name)),
  );
  const provider = new NodeTracerProvider({ spanProcessors: [new LangfuseSpanProcessor(account)] });
  provider.register();
  const observed = (name, asType) => (input, work) => {
    const record = async (observation) => {
      const output = work();
      observation.update({ input, output });
      return output;
    };
    return startActiveObservation(name, record, { asType });
  };
  return { model: observed('chat', 'generation'), tool: observed('add', 'tool'), stop: () => provider.shutdown() };
}

const tracing = process.env.TRACED ? await startTracing() : undefined;
const client = new LangfuseClient(account);
const evaluator =
  ([name, check]) =>
  async ({ output, expectedOutput }) => ({ name, value: check(output, expectedOutput) ? 1 : 0 });
const { itemResults } = await client.experiment.run({
  name: 'bench',
  data: cases().map(({ input, expected }) => ({ input, expectedOutput: expected })),
  task: ({ input }) => agent(input, tracing),
  evaluators: Object.entries(checks).map(evaluator),
  maxConcurrency: CONCURRENCY,
});
await Promise.all([client.shutdown(), tracing?.stop()]);
server.close().closeAllConnections();

const passed = itemResults.filter(({ evaluations }) => evaluations.reduce((sum, { value }) => sum + value, 0) === 3);
console.log(JSON.stringify({ passed: passed.length }));
