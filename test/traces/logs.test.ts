import { expect, test } from 'vitest';
import { withLogs } from '../../src/traces/assembly/logs.js';
import { modelSpan } from '../support/spans.js';

const log = (kind, content) => ({ name: `gen_ai.${kind}`, timeNs: 5n, attributes: {}, body: { content } });
const CONVERSATION = [
  log('system.message', 'Be brief.'),
  log('user.message', 'first'),
  log('assistant.message', 'ok'),
  log('user.message', 'second'),
  log('assistant.message', 'ok'),
  log('user.message', 'latest'),
  log('choice', 'done'),
];
const part = (from, to) => ({ events: CONVERSATION.slice(from, to) });

test.each([
  ['split with the larger part second', [part(0, 2), part(2, 7)]],
  ['split and reordered', [part(5, 7), part(2, 5), part(0, 2)]],
  ['sent in part, then whole', [part(3, 6), part(0, 7)]],
  ['sent twice', [part(0, 7), part(0, 7)]],
])('records that tie on time keep their order when %s', (_how, chunks) => {
  expect(withLogs(modelSpan('chat', null), chunks).events).toEqual(CONVERSATION);
});
