// The roles that the shapes are built from, and the shapes as plain code for frameworks with no construct for them.
import { SpanKind, trace } from '@opentelemetry/api';
import { z } from 'zod';
import { add, get_weather, INSTRUCTIONS, play, search_docs, toolOf } from './common.mjs';

export const MCP_SERVER = { command: process.execPath, args: ['mcp-server.mjs'] };

const walk = (n, city) => `Walk ${n} starts at the harbour of ${city} and follows the shore for an hour or two.`;
const read_guide = toolOf('read_guide', { city: z.string() }, async ({ city }) =>
  Array.from({ length: 8 }, (_, n) => walk(n + 1, city)).join(' '),
);

const role = (instructions, tools = {}, shape) => ({ instructions, tools, schema: shape && z.object(shape) });
export const ROLES = {
  travel: role(INSTRUCTIONS, { get_weather, add, read_guide }),
  classifier: role('You pick the specialist for a request.', {}, { label: z.enum(['forecaster', 'calculator']) }),
  forecaster: role('You look up the weather.', { get_weather }),
  calculator: role('You do the sums.', { add }),
  editor: role('You turn notes into a reply.'),
  writer: role('You write one line, and revise it on feedback.', { get_weather }),
  critic: role('You judge a draft.', {}, { valid: z.boolean(), feedback: z.string() }),
  guard: role('You screen requests.', {}, { safe: z.boolean() }),
  rewriter: role('You rewrite a question as a search query.'),
  titler: role('You give a conversation a short title.'),
  supervisor: role('You share the work among your team.'),
};

export const composedWith = (ask) => ({
  async 'fan-out'(question) {
    const notes = await Promise.all([ask('forecaster', question), ask('calculator', question)]);
    return ask('editor', notes.join('\n'));
  },
  async reviewer(question) {
    for (let prompt = question; ; ) {
      const draft = await ask('writer', prompt);
      const { valid, feedback } = await ask('critic', draft);
      if (valid) return draft;
      prompt = `${question}\nDraft: ${draft}\nFeedback: ${feedback}`;
    }
  },
  'input-guard': async (question) => ((await ask('guard', question)).safe ? ask('travel', question) : 'No.'),
  async rag(question) {
    const context = await search_docs.execute({ query: await ask('rewriter', question) });
    return ask('editor', `Answer from these documents only.\n\n${context}\n\nQuestion: ${question}`);
  },
  async 'after-answer'(question) {
    const answer = await ask('travel', question);
    await ask('titler', `User: ${question}\nAssistant: ${answer}`);
    return answer;
  },
});

function inRequest(handle) {
  const options = { kind: SpanKind.SERVER, attributes: { 'http.request.method': 'POST', 'http.route': '/chat' } };
  return trace.getTracer('web').startActiveSpan('POST /chat', options, (span) => handle().finally(() => span.end()));
}

/** Prints what the application gets back from each shape, to check the truth against. */
export function playShapes(shapes, flush) {
  return play(async (shape, question) => {
    const handle = () => shapes[shape](question);
    const got = await (process.env.COMPOSED.split(' ').includes(shape) ? inRequest(handle) : handle());
    console.log(`${shape} got ${JSON.stringify(got)}`);
  }, flush);
}
