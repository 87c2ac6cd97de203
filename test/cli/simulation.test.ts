import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { completion, scriptedServer } from '../llm/scripted-server.js';
import { aaa } from '../support/command.js';
import { tempFolder } from '../support/temp.js';

test('the example passes without a key', async () => {
  const result = await aaa(['eval', resolve('examples/simulation'), '--json'], { cwd: tempFolder() });
  expect(result).toMatchObject({ code: 0, lines: [{ runs: 2, simulation: { endings: { user_done: 2 } } }] });
});

test("the manual's YAML holds a conversation with an HTTP agent", async () => {
  const said = ['Cancel order 17.', 'Yes, cancel it. [DONE]'];
  const model = await scriptedServer((_request, index) => completion({ content: said[index] }));
  const agent = await scriptedServer((_request, index) => ({ body: { answer: ['Sure?', 'It is cancelled.'][index] } }));
  const suite = readFileSync('docs/simulation.md', 'utf8')
    .match(/```yaml\n(.*?)```/s)[1]
    .replace('http://localhost:11434', model.url)
    .replace('http://localhost:8000', agent.url);
  const { code, lines } = await aaa(['eval', '--json'], { cwd: tempFolder({ 'chat.eval.yaml': suite }) });

  expect([code, lines[0].simulation]).toEqual([0, { endings: { user_done: 1 }, cost: expect.closeTo(0.000216, 6) }]);
  const { session } = agent.requests[0].body;
  expect(agent.requests.map(({ body }) => body)).toEqual([
    { session, message: 'Cancel order 17.' },
    { session, message: 'Yes, cancel it.' },
  ]);
  expect(model.requests[0].body.messages[0].content).toMatch(/in a hurry[\s\S]*cancel order 17/);
});
