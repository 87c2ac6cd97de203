// Conversations of tau2-bench (Sierra, MIT), sent turn by turn and out of order.
import { expect, test } from 'vitest';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { seeded } from '../support/seeded.js';
import { agentSpan, modelSpan, toolSpan } from '../support/spans.js';
import { storedIn } from '../support/stored.js';
import { conversationsIn, turnsOf } from '../support/tau2.js';
import { eventually, ownTopics } from './support/kafka.js';
import { post, workersOf } from './support/pipeline.js';

const { PUBLIC_DATA } = process.env;

/** A metric whose reason tells what it was shown, and in what order. */
const SUMMARY = `import { crc32 } from 'node:zlib';
export default { name: 'summary', score({ turns, tools }) {
  const order = crc32(JSON.stringify([turns.map(([said]) => said), tools.map(({ name }) => name)]));
  return { value: 1, reason: turns.length + ' turns in order ' + order.toString(36).replace(/\\d/g, 'x') };
} };`;

/** Every other conversation repeats its history in each turn. */
function requestsOf(conversation, index) {
  const said = (role, content) => ({ role, parts: [{ type: 'text', content }] });
  const turns = turnsOf(conversation);
  return turns.map(({ input, answer, tools }, n) => {
    const [trace, from] = [`c${index}-${n}`, n * 1000];
    const before =
      index % 2 ? turns.slice(0, n).flatMap((each) => [said('user', each.input), said('assistant', each.answer)]) : [];
    const attributes = {
      'session.id': conversation.id,
      'gen_ai.input.messages': JSON.stringify([...before, said('user', input)]),
    };
    const calls = tools.map(({ name, arguments: args }, at) => {
      const call = { 'gen_ai.tool.name': name, 'gen_ai.tool.call.arguments': JSON.stringify(args) };
      return toolSpan(`tool${at}`, 'agent', { trace, from: from + at + 1, to: from + at + 2, attributes: call });
    });
    const chat = modelSpan('chat', 'agent', { trace, from: from + 900, to: from + 990, answer, attributes });
    return encodeSpans([...calls, chat, agentSpan('agent', null, { trace, from, to: from + 999, answer, attributes })]);
  });
}

test.runIf(PUBLIC_DATA)('280 conversations give 280 whole sessions, though a worker is killed', async () => {
  const conversations = conversationsIn(PUBLIC_DATA);
  const random = seeded(1);
  const unsent = conversations.flatMap(requestsOf);
  const runs = unsent.length;
  const evaluators = [{ group: 'talks', scope: 'session', idle: '2s', metrics: [{ module: './summary.mjs' }] }];
  const start = workersOf({ kafka: ownTopics(), evaluators, assembly: { quiet: '1s' } }, { 'summary.mjs': SUMMARY });
  const front = await start('ingest,store');
  const status = async () => (await fetch(`${front.url}/api/status`)).json();
  async function send(count) {
    const sender = async () => {
      while (count-- > 0) expect(await post(front.url, unsent.splice(random.below(unsent.length), 1)[0])).toBe(200);
    };
    await Promise.all(Array.from({ length: 8 }, sender));
  }

  const [first] = [await start('assemble,evaluate'), await start('assemble,evaluate')];
  await send(runs >> 2);
  await eventually(async () => expect((await status()).groups.talks.scored).toBeGreaterThan(0));
  await send(runs >> 2);
  await first.stop('SIGKILL');
  await send(unsent.length);

  const { score } = (await import(`data:text/javascript,${encodeURIComponent(SUMMARY)}`)).default;
  const wanted = conversations.map((conversation) => {
    const turns = turnsOf(conversation);
    const { reason } = score({ turns: turns.map(({ input }) => [input]), tools: turns.flatMap(({ tools }) => tools) });
    return `${conversation.id} ${reason}`;
  });
  await eventually(async () => {
    expect(await status()).toMatchObject({ lag: 0, store: { runs }, groups: { talks: { openSessions: 0 } } });
    const stored = await storedIn(front.dataFolder);
    const verdicts = stored.flatMap(({ sessionId, scores }) => scores.map(({ reason }) => `${sessionId} ${reason}`));
    expect(verdicts.sort()).toEqual(wanted.toSorted());
  });
  expect([wanted.length, (await status()).groups.talks]).toMatchObject([280, { seen: 280, scored: 280 }]);
});
