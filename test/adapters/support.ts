import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { scoreRun } from '../../src/metrics/score-run.js';
import { runWith } from '../metrics/support.js';

export { caseWith } from '../metrics/support.js';

/** The verdict of one metric on a whole, successful run. */
export async function verdictOf(metric, run = {}, options = {}) {
  const whole = runWith({ history: [], messages: [], documents: [], error: null, ...run });
  return (await scoreRun(whole, [metric], options))[0];
}

/** A loopback server that counts its connections, and answers chat completions with the message that `reply` gives. */
export async function standIn(reply = () => ({ content: '' })) {
  const seen = { connections: 0, requests: [], url: '' };
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => null);
    seen.requests.push(body);
    const choices = [{ message: reply(body), finish_reason: 'stop' }];
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: 100, completion_tokens: 10 } }));
  }).on('connection', () => seen.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  seen.url = `http://127.0.0.1:${server.address().port}`;
  return seen;
}
