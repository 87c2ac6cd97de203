// An agent with a scripted model, so it needs no key. Every fourth question makes its tool fail.
import { setTimeout as sleep } from 'node:timers/promises';
import { Engine, FakeLLMClient, startTelemetry, ToolLoop, text, tool, toolCall } from 'aaa-eval';
import { z } from 'zod';

const telemetry = await startTelemetry({ serviceName: 'example-agent', captureContent: true });

const divide = tool({
  name: 'divide',
  description: 'Divide one number by another.',
  input: z.object({ a: z.number(), b: z.number() }),
  run({ a, b }) {
    if (b === 0) throw new Error('Cannot divide by zero.');
    return a / b;
  },
});

const llm = new FakeLLMClient(({ messages }) => {
  const { role, content } = messages.at(-1);
  if (role === 'tool') return text(`The tool says: ${content}`);
  const [a, b] = content.match(/\d+/g).map(Number);
  return toolCall('divide', { a, b });
});

const agent = new ToolLoop({ name: 'calculator', llm, tools: [divide] });
const engine = new Engine();

const runs = Number(process.env.AGENT_RUNS ?? Number.POSITIVE_INFINITY);
for (let run = 1; run <= runs; run++) {
  const { traceId, answer } = await engine.run(agent, `What is ${run * 6} divided by ${run % 4}?`);
  console.log(traceId, answer);
  if (run < runs) await sleep(5000);
}
await telemetry.shutdown();
