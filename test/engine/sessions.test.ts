import { expect, test } from 'vitest';
import { SessionManager } from '../../src/engine/sessions.js';
import { ToolLoop } from '../../src/engine/tool-loop.js';
import { FakeLLMClient } from '../../src/llm/fake.js';
import { adder } from './agents.js';

const llm = new FakeLLMClient(({ messages }) => {
  const said = messages.filter(({ role }) => role === 'user').map(({ content }) => content);
  if (said.at(-1) === 'crash') throw new Error('down');
  return said.join(',');
});
const agent = new ToolLoop({ llm });

test('turns sent together run in order, each as its own run of the session', async () => {
  const session = new SessionManager({ agent }).open();
  const turns = await Promise.all(['a', 'crash', 'b'].map((input) => session.send(input, { collectSpans: true })));

  expect(turns.map(({ answer }) => answer)).toEqual(['a', null, 'a,b']);
  expect(new Set(turns.map(({ traceId }) => traceId)).size).toBe(3);
  expect(turns[2].spans[0].attributes['gen_ai.conversation.id']).toBe(session.id);
});

test('history holds tool calls and results, and is cut by whole turns', async () => {
  const session = new SessionManager({ agent: adder(), maxTurns: 1 }).open();
  await session.send('first');
  await session.send('second');
  const history = await session.history();
  expect(history.map(({ role, content }) => `${role}:${content}`)).toEqual([
    'user:second',
    'assistant:',
    'tool:5',
    'assistant:5',
  ]);
});

test('an id continues a conversation only for its own tenant and user, until it is closed', async () => {
  const manager = new SessionManager({ agent });
  const owner = { id: 's', tenant: 'acme', userId: 'u' };
  const say = async (who, input) => (await manager.open(who).send(input)).answer;
  await say(owner, 'a');

  expect(await say({ ...owner, tenant: 'other' }, 'x')).toBe('x');
  expect(await say({ ...owner, userId: 'other' }, 'y')).toBe('y');
  expect(await say(owner, 'b')).toBe('a,b');
  await manager.open(owner).close();
  expect(await say(owner, 'c')).toBe('c');
});

test('memory forgets the conversation that has been silent longest', async () => {
  const manager = new SessionManager({ agent, maxSessions: 2 });
  for (const id of ['a', 'b', 'a', 'c']) await manager.open({ id }).send('hi');
  const lengths = await Promise.all(['a', 'b', 'c'].map(async (id) => (await manager.open({ id }).history()).length));
  expect(lengths).toEqual([4, 0, 2]);
});
