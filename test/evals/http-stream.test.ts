import { once } from 'node:events';
import { createServer } from 'node:http';
import { createUIMessageStream, createUIMessageStreamResponse } from 'ai';
import { expect, onTestFinished, test } from 'vitest';
import { contains, httpTarget } from '../../src/index.js';
import { runSuite } from './suites.js';

async function resultOf(body, answer, type = 'text/event-stream; charset=utf-8') {
  const server = createServer((_, response) => {
    response.writeHead(200, { 'content-type': type });
    for (const byte of Buffer.from(body)) response.write(Buffer.of(byte));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const target = httpTarget({ url: `http://127.0.0.1:${server.address().port}`, answer, receiver: false });
  return (await runSuite({ target, metrics: [contains('5 €')] })).results[0];
}

const events = (...all) =>
  all.map((each) => `data: ${typeof each === 'string' ? each : JSON.stringify(each)}\n\n`).join('');
const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
const deltas = (type, ...pieces) => pieces.map((delta) => ({ type, delta }));

test.each([
  [
    'chat completions',
    events(chunk({ reasoning_content: 'hm' }), chunk({ content: '5' }), chunk({ content: ' €' }), '[DONE]'),
  ],
  ['chat completions without [DONE]', events(chunk({ content: '5 €' }), chunk({}, 'stop'))],
  [
    'responses',
    events(
      ...deltas('response.function_call_arguments.delta', '{}'),
      ...deltas('response.output_text.delta', '5', ' €'),
      { type: 'response.completed', response: { error: null } },
    ),
  ],
  [
    'messages',
    events(...deltas('content_block_delta', { thinking: 'hm' }, { text: '5' }, { text: ' €' }), {
      type: 'message_stop',
    }),
  ],
  [
    'AG-UI',
    events(...deltas('TOOL_CALL_ARGS', '{}'), ...deltas('TEXT_MESSAGE_CONTENT', '5', ' €'), { type: 'RUN_FINISHED' }),
  ],
  ['plain text', ': ping\r\n\r\nevent: status\r\ndata: busy\r\n\r\ndata: 5\r\n\r\ndata:  €'],
  ['quoted text', events('"5"', '" €"')],
  [
    'a field that is named',
    events({ token: '5' }, { type: 'tool_result', token: 'x', error: 'retried' }, { token: ' €' }),
    'token',
  ],
  ['the last event', events({ output: '5' }, { output: '5 €' }, '[DONE]'), '-1.output'],
])('the answer is read from %s', async (_, body, answer = undefined) => {
  expect(await resultOf(body, answer)).toMatchObject({ text: '5 €', passed: true });
});

test('the answer is read from a stream that the AI SDK wrote', async () => {
  const stream = createUIMessageStream({
    execute({ writer }) {
      writer.write({ type: 'reasoning-start', id: 'r' });
      writer.write({ type: 'reasoning-delta', id: 'r', delta: 'hm' });
      writer.write({ type: 'text-start', id: 't' });
      for (const delta of ['5', ' €']) writer.write({ type: 'text-delta', id: 't', delta });
      writer.write({ type: 'text-end', id: 't' });
    },
  });
  expect((await resultOf(await createUIMessageStreamResponse({ stream }).text())).text).toBe('5 €');
});

test.each([
  [events(chunk({ content: '5 €' })), 'agent', /before the reply was finished/],
  [events(chunk({ content: '5 €' }), { error: { message: 'overloaded' } }, '[DONE]'), 'agent', /overloaded/],
  ['data: 5 €\n\nevent: error\ndata: crashed\n\n', 'agent', /crashed/],
  [events({ echo: '5 €' }), 'harness', /Set the target's "answer"/],
  ['', 'harness', /no text/],
])('the stream %j does not pass', async (body, failure, message) => {
  expect(await resultOf(body)).toMatchObject({ failure, error: expect.stringMatching(message) });
});

test('events that are sent as plain text are not scored whole', async () => {
  const { failure, error } = await resultOf(events({ type: 'tool_result', output: '5 €' }), undefined, 'text/plain');
  expect([failure, error]).toEqual(['harness', expect.stringContaining('text/event-stream')]);
});
