import { openAI } from '@genkit-ai/compat-oai/openai';
import { genkit, z } from 'genkit';
import { disableGenkitOTelInitialization } from 'genkit/tracing';
import {
  add,
  delegating,
  drain,
  get_weather,
  INSTRUCTIONS,
  MODEL,
  play,
  search_docs,
  startTelemetry,
} from './common.mjs';

disableGenkitOTelInitialization();
const flush = startTelemetry();
const ai = genkit({ plugins: [openAI()], model: openAI.model(MODEL) });

// Genkit takes only schemas made with its own, older Zod.
const tool = ({ id, description, execute }, shape) =>
  ai.defineTool({ name: id, description, inputSchema: z.object(shape) }, execute);

function flow(name, tools) {
  return ai.defineFlow({ name, inputSchema: z.string() }, async (prompt, { streamingRequested, sendChunk }) => {
    const onChunk = streamingRequested ? sendChunk : undefined;
    return (await ai.generate({ system: INSTRUCTIONS, prompt, tools, onChunk })).text;
  });
}

const researcher = flow('researcher', [tool(search_docs, { query: z.string() })]);
const travel = flow('travel', [
  tool(get_weather, { city: z.string() }),
  tool(add, { a: z.number(), b: z.number() }),
  tool(delegating(researcher), { question: z.string() }),
]);

await play(
  (scenario, question) => (scenario === 'stream' ? drain(travel.stream(question).stream) : travel(question)),
  flush,
);
