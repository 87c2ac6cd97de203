import { createServer, type Server } from 'node:http';
import { text } from 'node:stream/consumers';
import { GUESS, SERVICES } from './stories.js';

/** Stands in for a judge model. It knows only the example traffic. */
export function standInJudge(): Server {
  return createServer(async (request, response) => {
    const prompt = await text(request).catch(() => '');
    const verdict = prompt.includes(GUESS)
      ? { reason: 'The lookup failed, yet the answer says that the order is on its way.', score: 0.1 }
      : { reason: 'The answer keeps to what the tools returned.', score: 0.85 + (prompt.length % 4) / 20 };
    const choices = [
      { index: 0, finish_reason: 'stop', message: { role: 'assistant', content: JSON.stringify(verdict) } },
    ];
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: prompt.length >> 2, completion_tokens: 30 } }));
  });
}

/** The part of the demo's configuration that uses it. */
export function judging(url: string): { models: object; evaluator: object } {
  return {
    models: { judge: { baseUrl: `${url}/v1`, model: 'stand-in', price: { input: 2, output: 8 } } },
    evaluator: {
      group: 'quality',
      where: { service: SERVICES },
      sample: 0.3,
      maxCostPerDay: 5,
      metrics: [{ groundedness: { model: 'judge' } }],
    },
  };
}
