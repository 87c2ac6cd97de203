// The tool runner of Anthropic's client, which traces itself.
import Anthropic from '@anthropic-ai/sdk';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { add, asking, delegating, get_weather, INSTRUCTIONS, play, search_docs, startTelemetry } from './common.mjs';

const flush = startTelemetry();
const client = new Anthropic();

// The runner takes only text or content blocks as a result.
const asText = (result) => (typeof result === 'string' ? result : JSON.stringify(result));
const runnable = ({ id, execute, ...rest }) =>
  betaZodTool({ name: id, ...rest, run: (args) => execute(args).then(asText) });

async function ask(tools, messages, stream = false) {
  const request = { model: 'claude-sonnet-4-5', max_tokens: 100, system: INSTRUCTIONS, messages, stream };
  const { content } = await client.beta.messages.toolRunner({ ...request, tools: tools.map(runnable) });
  return content[0].text;
}

const ask_researcher = delegating((content) => ask([search_docs], [{ role: 'user', content }]));
await play(
  (scenario, question) => ask([get_weather, add, ask_researcher], asking(question), scenario === 'stream'),
  flush,
);
