// What providers do beyond plain function calls, as scripts for the model, and the setups that play them.
import { call, truthOf } from './scenarios.mjs';
import { SETUPS } from './setups.mjs';

const weather = { calls: [call('get_weather', { city: 'Oslo' })] };
const answered = (input, replies, last) => ({ input, replies: [...replies, last], answer: last.text });
const hosting = (input, hosted, text) => answered(input, [], { hosted, text });
const thinking = () =>
  answered('Do I need a coat in Oslo?', [{ ...weather, thought: 'That depends on the weather. I will look it up.' }], {
    thought: 'Four degrees is cold for most people.',
    text: 'Yes, Oslo is at 4 degrees.',
  });

const SOURCE = { url: 'https://example.com/munch', title: 'Visiting the Munch Museum', quote: 'opens at 10' };
const CODE = 'print(17 * 23)';
/** Each provider has its own name for running code. */
const RUNS_CODE = {
  responses: call('code_interpreter', { code: CODE }),
  anthropic: call('bash_code_execution', { command: `python3 -c '${CODE}'` }),
  gemini: call('code_execution', { code: CODE }),
};

const scriptsFor = (api) => ({
  'hosted-search': hosting(
    'When does the Munch Museum open?',
    { kind: 'search', ...call('web_search', { query: 'Munch Museum opening hours' }), result: SOURCE },
    'The Munch Museum opens at 10 every day.',
  ),
  'hosted-code': hosting(
    'What do 17 nights at 23 euros cost?',
    { kind: 'code', ...RUNS_CODE[api], result: '391\n' },
    'They cost 391 euros.',
  ),
  'hosted-mcp': hosting(
    'Delete my booking B42.',
    { kind: 'mcp', ...call('delete_booking', { booking: 'B42' }), server: 'bookings', result: 'Deleted B42.' },
    'Your booking is deleted.',
  ),
  thinking: thinking(),
  'thinking-stream': thinking(),
  'cache-write': answered('How warm is Oslo?', [{ ...weather, written: 31 }], {
    text: 'Oslo is at 4 degrees.',
    written: 47,
  }),
  image: {
    ...answered('How warm is the city in this picture?', [weather], { text: 'That is Oslo, at 4 degrees.' }),
    attachments: 1,
  },
  'previous-response': answered(
    'Add 7 to the temperature in Oslo.',
    [weather, { calls: [call('add', { a: 4, b: 7 })] }],
    {
      text: 'That makes 11.',
    },
  ),
  'custom-tool': answered(
    'How many bookings do I have?',
    [{ calls: [call('run_sql', 'SELECT count(*) FROM bookings')], custom: true }],
    { text: 'You have 3 bookings.' },
  ),
});

const EVERYWHERE = ['thinking', 'thinking-stream', 'image'];
const HOSTED = ['hosted-search', 'hosted-code'];
const OFFERED = {
  responses: [...HOSTED, 'hosted-mcp', ...EVERYWHERE, 'previous-response', 'custom-tool'],
  anthropic: [...HOSTED, 'hosted-mcp', ...EVERYWHERE, 'cache-write'],
  gemini: [...HOSTED, ...EVERYWHERE],
  bedrock: [...EVERYWHERE, 'cache-write'],
  chat: EVERYWHERE,
};

/** Takes its packages and settings from the setup named `base`. */
const application =
  (script) =>
  (api, library, base, { more = [], without = [] } = {}) => ({
    script,
    api,
    mode: `${api} ${library}`,
    packages: [...SETUPS[base].packages, ...more],
    env: SETUPS[base].env,
    scenarios: OFFERED[api].filter((name) => !without.includes(name)),
  });

const client = application('features_clients.py');
const openAiAgents = application('features_openai_agents.py');
const pydanticAi = application('features_pydantic.py');
const langGraph = application('features_lang_graph.py');
const adk = application('features_adk.py');
const strands = application('features_strands.py');
const vercelAi = application('features-vercel-ai.mjs');
const mastra = application('features-mastra.mjs');
const LANGCHAIN_ANTHROPIC = { more: ['langchain-anthropic==1.9.3', 'anthropic==2.25.0'] };
const AI_SDK_ANTHROPIC = { more: ['@ai-sdk/anthropic@4.0.129'] };
/** A framework's further instrumentations play only the scenarios that are easiest to misread. */
const riskiest = (setup) => ({
  ...setup,
  scenarios: setup.scenarios.filter((name) =>
    ['hosted-search', 'hosted-mcp', 'thinking', 'cache-write'].includes(name),
  ),
});

const FEATURE_SETUPS = {
  'responses-openinference': client('responses', 'openinference', 'openai-agents-chat-openinference'),
  'responses-openllmetry': client('responses', 'openllmetry', 'openai-openllmetry'),
  'responses-otel': client('responses', 'otel', 'openai-agents-otel'),
  'responses-logfire': client('responses', 'logfire', 'openai-logfire'),
  'responses-langfuse': client('responses', 'langfuse', 'openai-langfuse'),
  'anthropic-openinference': client('anthropic', 'openinference', 'anthropic-openinference'),
  'anthropic-openllmetry': client('anthropic', 'openllmetry', 'anthropic-openllmetry'),
  'anthropic-otel': client('anthropic', 'otel', 'anthropic-otel'),
  'anthropic-logfire': client('anthropic', 'logfire', 'anthropic-logfire'),
  'gemini-openinference': client('gemini', 'openinference', 'gemini-openinference'),
  'gemini-openllmetry': client('gemini', 'openllmetry', 'gemini-openllmetry'),
  'gemini-otel': client('gemini', 'otel', 'gemini-otel'),
  'openai-agents-openinference': openAiAgents('responses', 'openinference', 'openai-agents-openinference'),
  'openai-agents-openllmetry': openAiAgents('responses', 'openllmetry', 'openai-agents-openllmetry'),
  'pydantic-ai-responses': pydanticAi('responses', 'own', 'pydantic-ai-2', { without: ['custom-tool'] }),
  'pydantic-ai-anthropic': pydanticAi('anthropic', 'own', 'pydantic-ai-2', { more: ['anthropic==2.25.0'] }),
  'pydantic-ai-gemini': pydanticAi('gemini', 'own', 'pydantic-ai-2', { more: ['google-genai==2.34.0'] }),
  'langgraph-responses-openinference': langGraph('responses', 'openinference', 'langgraph-openinference'),
  'langgraph-responses-langsmith': langGraph('responses', 'langsmith', 'langgraph-langsmith'),
  'langgraph-anthropic-openinference': langGraph(
    'anthropic',
    'openinference',
    'langgraph-openinference',
    LANGCHAIN_ANTHROPIC,
  ),
  'langgraph-anthropic-langfuse': langGraph('anthropic', 'langfuse', 'langgraph-langfuse', LANGCHAIN_ANTHROPIC),
  'adk-gemini': adk('gemini', 'own', 'adk-2'),
  'strands-bedrock': strands('bedrock', 'own', 'strands'),
  'strands-chat': strands('chat', 'own', 'strands-latest-conventions'),
  'vercel-ai-responses': vercelAi('responses', 'own', 'vercel-ai-7'),
  'mastra-anthropic': mastra('anthropic', 'own', 'mastra', AI_SDK_ANTHROPIC),
  'openai-agents-logfire': riskiest(openAiAgents('responses', 'logfire', 'openai-agents-logfire')),
  'openai-agents-otel': riskiest(openAiAgents('responses', 'otel', 'openai-agents-otel')),
  'openai-agents-mlflow': riskiest(openAiAgents('responses', 'mlflow', 'openai-agents-mlflow')),
  'openai-agents-laminar': riskiest(openAiAgents('responses', 'laminar', 'openai-agents-laminar')),
  'langgraph-responses-openllmetry': riskiest(langGraph('responses', 'openllmetry', 'langgraph-openllmetry')),
  'langgraph-responses-otel': riskiest(langGraph('responses', 'otel', 'langgraph-otel')),
  'langgraph-anthropic-openllmetry': riskiest(
    langGraph('anthropic', 'openllmetry', 'langgraph-openllmetry', LANGCHAIN_ANTHROPIC),
  ),
  'langgraph-anthropic-mlflow': riskiest(langGraph('anthropic', 'mlflow', 'langgraph-mlflow', LANGCHAIN_ANTHROPIC)),
  'vercel-ai-responses-legacy': riskiest(vercelAi('responses', 'legacy', 'vercel-ai-7-legacy')),
  'vercel-ai-responses-langfuse': riskiest(vercelAi('responses', 'langfuse', 'vercel-ai-langfuse')),
  'vercel-ai-anthropic-legacy': riskiest(vercelAi('anthropic', 'legacy', 'vercel-ai-7-legacy', AI_SDK_ANTHROPIC)),
  'pydantic-ai-responses-openinference': riskiest(
    pydanticAi('responses', 'openinference', 'pydantic-ai-openinference'),
  ),
  'pydantic-ai-anthropic-openinference': riskiest(
    pydanticAi('anthropic', 'openinference', 'pydantic-ai-openinference', { more: ['anthropic==2.25.0'] }),
  ),
  'adk-1.28-gemini': riskiest(adk('gemini', 'own', 'adk-1.28')),
  'adk-gemini-openinference': riskiest(adk('gemini', 'openinference', 'adk-openinference')),
};

function featureTruth(script) {
  const tools = script.replies.flatMap(({ hosted, calls }) =>
    hosted ? [call(hosted.name, hosted.args)] : (calls ?? []),
  );
  return { ...truthOf(script), tools, attachments: script.attachments };
}

export function playOf(name) {
  const setup = { ...FEATURE_SETUPS[name] };
  const scenarios = scriptsFor(setup.api);
  for (const [index, script] of Object.values(scenarios).entries()) {
    // Some instrumentations remember replies by id, so no two in a process may share one.
    script.replies = script.replies.map((reply, turn) => ({ ...reply, id: `${index}_${turn}`, detailed: true }));
  }
  return { setup, scenarios, truthOf: featureTruth };
}
