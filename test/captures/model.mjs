// Sends a scripted reply in the wire format that a path stands for, whole or as a stream of events.
import { anthropicMessage } from './formats/anthropic.mjs';
import { awsFrame, converse } from './formats/bedrock.mjs';
import { geminiContent } from './formats/gemini.mjs';
import { ollamaChat } from './formats/ollama.mjs';
import { chatCompletion, response } from './formats/openai.mjs';

// Gemini and Bedrock name the model, and whether to stream, in the path.
const BEDROCK = /^\/model\/.+\/converse(?<stream>-stream)?$/;
const GEMINI = /^\/v1\w*\/models\/(?<model>.+):(?<stream>stream)?generateContent$/i;
const OLLAMA = '/api/chat';
const FORMATS = {
  [OLLAMA]: ollamaChat,
  '/v1/chat/completions': chatCompletion,
  '/openai/v1/chat/completions': chatCompletion,
  '/openai/deployments/gpt-4o-mini/chat/completions': chatCompletion,
  '/v1/responses': response,
  '/v1/messages': anthropicMessage,
};

export function formatAt(path) {
  if (BEDROCK.test(path)) return converse;
  return GEMINI.test(path) ? geminiContent : FORMATS[path];
}

export function sendReply(reply, turn, path, body, out) {
  const request = (GEMINI.exec(path) ?? BEDROCK.exec(path))?.groups ?? body;
  if (reply?.rejected === 429) {
    const error = { type: 'requests', code: 'rate_limit_exceeded', message: 'Rate limit reached.' };
    return out.writeHead(429, { 'content-type': 'application/json' }).end(JSON.stringify({ error }));
  }
  if (!reply || reply.rejected) {
    const error = { type: 'invalid_request_error', message: 'The model rejected the request.' };
    out.writeHead(400, { 'content-type': 'application/json', 'x-amzn-errortype': 'ValidationException' });
    out.end(JSON.stringify(BEDROCK.test(path) ? error : { error: path === OLLAMA ? error.message : error }));
    return;
  }
  const { whole, events } = formatAt(path)(reply, turn, request);
  out.writeHead(200, { 'content-type': request.stream ? 'text/event-stream' : 'application/json' });
  if (!request.stream) return out.end(JSON.stringify(whole));
  if (BEDROCK.test(path)) return out.end(Buffer.concat(events.map(awsFrame)));
  if (path === OLLAMA) return out.end(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
  // In both of OpenAI's formats the last two events close the reply.
  for (const event of reply.broken ? events.slice(0, -2) : events)
    out.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  if (reply.broken) return setTimeout(() => out.destroy(), 200);
  out.end(path === '/v1/chat/completions' ? 'data: [DONE]\n\n' : '');
}
