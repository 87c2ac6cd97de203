import { expect, test } from 'vitest';
import { ownersIn } from '../../src/traces/dialects/identity.js';

const MADE_UP = '01a2d57a-3390-7120-85e2-8299be9c32aa';

test.each([
  [MADE_UP, { 'session.id': 'chat-1' }, 'chat-1'],
  [MADE_UP, { 'metadata.session_id': 'chat-1' }, 'chat-1'],
  [MADE_UP, {}, MADE_UP],
  ['chat-2', { 'session.id': 'browser-1' }, 'chat-2'],
])('the conversation %s below %j is the session %s', (conversation, above, session) => {
  const own = { 'gen_ai.conversation.id': conversation };
  expect(ownersIn([own, own, above]).sessionId).toBe(session);
});
