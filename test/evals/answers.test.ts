import { expect, test } from 'vitest';
import { contains } from '../../src/index.js';
import { runSuite } from './suites.js';

const resultOf = async (output) => (await runSuite({ target: () => output, metrics: [contains()] })).results[0];

// The case expects "c0", which each of these holds outside its reply.
const asked = { role: 'user', content: 'c0' };
const parts = [
  { type: 'reasoning', text: 'c0' },
  { type: 'text', text: 'no' },
  { type: 'tool_use', input: 'c0' },
];

async function* streamOf(...pieces) {
  for (const piece of pieces) {
    if (piece instanceof Error) throw piece;
    yield piece;
  }
}

test.each([
  ['a list of messages', [asked, { role: 'assistant', content: 'no' }], 'no'],
  ['a message in parts', { role: 'assistant', content: parts }, 'no'],
  ['content in parts', { content: parts, usage: {} }, 'no'],
  ['messages in parts', { messages: [asked, { role: 'assistant', parts }] }, 'no'],
  ['a response with its settings', { text: { format: 'c0' }, output_text: 'no', usage: {} }, 'no'],
  [
    'a choice that only calls a tool',
    { choices: [{ message: { role: 'assistant', content: null, tool_calls: ['c0'] } }] },
    null,
  ],
  ['a stream of text', streamOf('n', 'o'), 'no'],
])('the answer in %s is only what the agent said', async (_, output, text) => {
  expect(await resultOf(output)).toMatchObject({ text, passed: false });
});

test.each([
  [{ messages: [asked] }, /end with the user's/],
  [[asked, { role: 'tool', content: 'c0' }], /end with the tool's/],
  [{ messages: [{ getType: () => 'human', content: 'c0' }] }, /end with the human's/],
  [() => 'c0', /a function/],
  [streamOf({ toolResult: 'c0' }), /other than text/],
])('what holds no reply is not scored as one: %#', async (output, message) => {
  expect(await resultOf(output)).toMatchObject({ failure: 'harness', error: expect.stringMatching(message) });
});

test('a stream that breaks is the failure of the agent', async () => {
  expect((await resultOf(streamOf('c0', new Error('cut')))).failure).toBe('agent');
});

test.each([[[{ role: 'user', name: 'Ann' }]], [{ choices: ['a', 'b'] }], [[]]])('%j is data', async (data) => {
  expect((await resultOf(data)).text).toBe(JSON.stringify(data));
});
