// What each scenario of features.mjs asks of an AI SDK provider, for the applications that are built on one.
import { add, get_weather, play } from './common.mjs';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
// Only the provider would connect to it, and the scripted one does not.
const MCP_URL = 'https://example.com/mcp';

async function responses() {
  const { openai } = await import('@ai-sdk/openai');
  const mcp = openai.tools.mcp({ serverLabel: 'bookings', serverUrl: MCP_URL, requireApproval: 'never' });
  const run_sql = openai.tools.customTool({ description: 'Query the bookings.', execute: async () => '3' });
  return {
    model: openai.responses('gpt-5-mini'),
    'hosted-search': { tools: { web_search: openai.tools.webSearch() } },
    'hosted-code': { tools: { code_interpreter: openai.tools.codeInterpreter() } },
    'hosted-mcp': { tools: { mcp } },
    'custom-tool': { tools: { run_sql } },
    thinking: { providerOptions: { openai: { reasoningSummary: 'auto' } } },
  };
}

async function anthropic() {
  const provider = (await import('@ai-sdk/anthropic')).createAnthropic({ baseURL: `${process.env.CAPTURE_URL}/v1` });
  const asking = (options) => ({ providerOptions: { anthropic: options } });
  return {
    model: provider('claude-sonnet-4-5'),
    'hosted-search': { tools: { web_search: provider.tools.webSearch_20250305() } },
    'hosted-code': { tools: { code_execution: provider.tools.codeExecution_20250825() } },
    'hosted-mcp': asking({ mcpServers: [{ type: 'url', name: 'bookings', url: MCP_URL }] }),
    'cache-write': asking({ cacheControl: { type: 'ephemeral' } }),
    thinking: asking({ thinking: { type: 'enabled', budgetTokens: 1024 } }),
  };
}

/** Calls `run(scenario, request)`, and prints the answer that it returns, to check the truth against. */
export async function playFeatures(run, flush) {
  const { model, ...options } = await { responses, anthropic }[process.argv[2].split(' ')[0]]();
  await play(async (scenario, text) => {
    const picture = { type: 'file', data: PNG, mediaType: 'image/png' };
    const messages = [{ role: 'user', content: scenario === 'image' ? [{ type: 'text', text }, picture] : text }];
    const request = { model, messages, tools: { get_weather, add }, ...options[scenario.replace('-stream', '')] };
    console.log(`${scenario}: '${await run(scenario, request)}'`);
  }, flush);
}
