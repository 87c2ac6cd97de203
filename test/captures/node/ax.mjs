import { ai, ax, axGlobals } from '@ax-llm/ax';
import { trace } from '@opentelemetry/api';
import { z } from 'zod';
import { add, delegating, drain, get_weather, MODEL, play, search_docs, startTelemetry } from './common.mjs';

const flush = startTelemetry();
axGlobals.tracer = trace.getTracer('travel');
const model = ai({ name: 'openai', apiKey: 'none', apiURL: process.env.OPENAI_BASE_URL, config: { model: MODEL } });

function program(tools) {
  const functions = tools.map(({ id, inputSchema, execute }) => ({
    name: id,
    description: id,
    parameters: z.toJSONSchema(inputSchema),
    func: execute,
  }));
  return ax('question:string -> answer:string', { functions });
}

const researcher = delegating(
  async (question) => (await program([search_docs]).forward(model, { question }, { stream: false })).answer,
);

await play((scenario, question) => {
  const travel = program([get_weather, add, researcher]);
  if (scenario === 'stream') return drain(travel.streamingForward(model, { question }));
  return travel.forward(model, { question }, { stream: false });
}, flush);
