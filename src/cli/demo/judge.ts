import { createServer, type Server } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Run } from '../../core/run.js';
import { GIVING_UP, GUESS, OFF_TOPIC, SERVICES } from './stories.js';

type Judge = (prompt: string) => { reason: string } & ({ score: number } | { category: string });

const good = (prompt: string): number => 0.85 + (prompt.length % 4) / 20;

/** One stand-in for each rubric, by the name of its model. */
const JUDGES: Record<string, Judge> = {
  groundedness: (prompt) =>
    prompt.includes(GUESS)
      ? { reason: 'The lookup failed, yet the answer says that the order is on its way.', score: 0 }
      : { reason: 'The answer keeps to what the tools returned.', score: 1 },
  resolution: (prompt) =>
    prompt.includes(GIVING_UP)
      ? { reason: 'The first answer did not help, and the user gave up.', score: 0.1 }
      : { reason: 'The user got what they came for.', score: good(prompt) },
  relevance: (prompt) =>
    prompt.includes(OFF_TOPIC)
      ? { reason: 'The question is about damaged goods, and the search found a rule on gift cards.', score: 0 }
      : { reason: 'The rule that was found answers the question.', score: good(prompt) },
  topic(prompt) {
    if (prompt.includes('arrived broken')) return { reason: 'The user wants to send goods back.', category: 'returns' };
    if (/\$\d/.test(prompt)) return { reason: 'The user is looking for something to buy.', category: 'shopping' };
    return { reason: 'The user asks where an order is.', category: 'delivery' };
  },
};

/** The score whose judge is too kind. */
export const JUDGED = 'groundedness';

/** What a careful reviewer would say. Unlike the judge, it checks the day. */
export function standInLabel({ answer, tools }: Run): { passed: boolean; reason?: string } {
  if (answer === null || answer.includes(GUESS)) return { passed: false };
  const day = /due on \w+/.exec(answer)?.[0];
  if (!day || tools.some(({ result }) => String(result).includes(day))) return { passed: true };
  return { passed: false, reason: 'The order is due on another day.' };
}

/** Stands in for the judge models. It knows only the example traffic. */
export function standInJudge(): Server {
  return createServer(async (request, response) => {
    const prompt = await text(request).catch(() => '');
    const content = JSON.stringify(JUDGES[request.url?.split('/')[1] ?? '']?.(prompt));
    const choices = [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content } }];
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: prompt.length >> 2, completion_tokens: 30 } }));
  });
}

/** The part of the demo's configuration that uses it. */
export function judging(url: string): { models: object; groups: object[] } {
  const price = { input: 2, output: 8 };
  const where = { service: SERVICES };
  const topic = { name: 'topic', rubric: 'What is it about?', categories: ['delivery', 'returns', 'shopping'] };
  return {
    models: Object.fromEntries(
      Object.keys(JUDGES).map((name) => [name, { baseUrl: `${url}/${name}`, model: 'stand-in', price }]),
    ),
    groups: [
      {
        ...{ group: 'quality', where, sample: 0.5, maxCostPerDay: 5 },
        metrics: [{ groundedness: { model: 'groundedness' } }],
      },
      {
        ...{ group: 'conversations', scope: 'session', idle: '2s', where },
        metrics: [{ resolution: { model: 'resolution' } }, { llmJudge: { ...topic, model: 'topic' } }],
      },
      {
        ...{ group: 'retrieval', scope: 'step', where: { ...where, tool: 'search_policy' } },
        metrics: [{ retrievalRelevance: { model: 'relevance' } }],
      },
    ],
  };
}
