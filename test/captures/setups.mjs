// Each framework with one way to instrument it, at the versions that were captured.

/** Keeps each library from reporting to its makers or fetching from them. */
export const QUIET = {
  AGNO_TELEMETRY: 'false',
  APPLICATIONINSIGHTS_CONTROLPLANE_DISABLED: 'true',
  APPLICATIONINSIGHTS_STATSBEAT_DISABLED_ALL: 'true',
  AWS_EC2_METADATA_DISABLED: 'true',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  COPILOT_OFFLINE: 'true',
  CREWAI_DISABLE_TELEMETRY: 'true',
  CREWAI_DISABLE_VERSION_CHECK: 'true',
  CREWAI_TRACING_ENABLED: 'false',
  DD_CRASHTRACKING_ENABLED: 'false',
  DD_INSTRUMENTATION_TELEMETRY_ENABLED: 'false',
  DD_REMOTE_CONFIGURATION_ENABLED: 'false',
  DO_NOT_TRACK: '1',
  HAYSTACK_TELEMETRY_ENABLED: 'false',
  HF_HUB_OFFLINE: '1',
  LANGTRACE_ERROR_REPORTING: 'False',
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  MASTRA_TELEMETRY_DISABLED: '1',
  MICROSOFT_OTEL_SDKSTATS_DISABLED: 'true',
  MLFLOW_DISABLE_TELEMETRY: 'true',
  MLFLOW_MODEL_CATALOG_URI: '',
  NAT_TELEMETRY_ENABLED: 'false',
  TRACELOOP_TELEMETRY: 'false',
  TRACELOOP_METRICS_ENABLED: 'false',
  WANDB_ERROR_REPORTING: 'false',
};

const ALL = ['tools', 'stream', 'delegate', 'fail'];
const TOOLS_AND_FAIL = ['tools', 'fail'];
const NO_STREAM = ['tools', 'delegate', 'fail'];
const OTEL = ['opentelemetry-sdk==1.45.2', 'opentelemetry-exporter-otlp-proto-http==1.45.2'];
const LATEST_CONVENTIONS = {
  OTEL_SEMCONV_STABILITY_OPT_IN: 'gen_ai_latest_experimental',
  OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'SPAN_ONLY',
};

function python(script, base, traits = {}) {
  return (mode, packages = [], rest = {}) => ({
    script,
    mode,
    packages: [...OTEL, ...base, ...packages],
    scenarios: ALL,
    ...traits,
    ...rest,
  });
}

const langGraph = python('lang_graph.py', ['langchain==1.7.1', 'langgraph==1.3.6', 'langchain-openai==1.8.11'], {
  retriever: true,
});
const openAiAgents = python('openai_agents.py', ['openai-agents==0.30.0'], {
  scenarios: [...ALL, 'handoff'],
  delegation: ['ask_researcher', { input: 'How long do refunds take?' }],
  handoff: ['transfer_to_researcher', {}],
});
const LIKE_ADK = {
  scenarios: [...ALL, 'handoff'],
  delegation: ['researcher', { request: 'How long do refunds take?' }],
  handoff: ['transfer_to_agent', { agent_name: 'researcher' }],
};
const adk = python('adk.py', ['litellm==1.115.1'], LIKE_ADK);
const pydanticAi = python('pydantic_agents.py', []);
const strands = python('strands_agents.py', ['strands-agents[openai]==1.72.0']);
const claude = python('claude_agent.py', ['claude-agent-sdk==0.2.205'], {
  scenarios: TOOLS_AND_FAIL,
  toolPrefix: 'mcp__travel__',
});
const llamaIndex = python('llama.py', ['llama-index-core==0.14.26', 'llama-index-llms-openai==0.9.1'], {
  retriever: true,
});
const agentFramework = python('microsoft_agents.py', [
  'agent-framework-core==1.26.0',
  'agent-framework-openai==1.18.2',
]);
const smolagents = python('smol.py', ['smolagents[openai]==1.26.0'], {
  finalTool: 'final_answer',
  delegation: ['researcher', { task: 'How long do refunds take?' }],
});
const NO_SUB_AGENT = ['tools', 'stream', 'fail'];
const client = python('client_loop.py', [], { scenarios: NO_SUB_AGENT });
const gemini = python('gemini.py', ['google-genai==2.34.0'], { scenarios: NO_SUB_AGENT });
const agno = python('agno_agents.py', ['agno==3.1.10', 'openai==3.77.0']);
const bedrock = python('bedrock.py', ['boto3==1.45.11'], { scenarios: NO_SUB_AGENT });

function node(script, base, traits = {}) {
  const shared = ['zod@4.6.7', '@opentelemetry/api@1.10.0', '@opentelemetry/sdk-trace-node@2.12.2'];
  const packages = [...shared, '@opentelemetry/exporter-trace-otlp-proto@0.302.0', ...base];
  return (mode, more, rest) => ({ script, mode, packages: [...packages, ...more], scenarios: ALL, ...traits, ...rest });
}

const mastra = node('mastra.mjs', [], { delegation: ['agent-researcher', { prompt: 'How long do refunds take?' }] });
const vercelAi = node('vercel-ai.mjs', []);
const AI_SDK_7 = ['ai@7.1.21', '@ai-sdk/openai@4.0.145', '@ai-sdk/otel@1.0.185'];
const LANGCHAIN_JS = ['langchain@1.6.7', '@langchain/core@1.5.1', '@langchain/openai@1.8.5'];
const langGraphJs = node('langgraph.mjs', LANGCHAIN_JS);
const openAiJs = node('openai.mjs', ['openai@6.49.0'], { scenarios: NO_SUB_AGENT });
const autoGen = python(
  'autogen_agents.py',
  ['autogen-agentchat==0.7.5', 'autogen-ext[openai]==0.7.5', 'httpx==0.28.1'],
  {
    delegation: ['researcher', { task: 'How long do refunds take?' }],
  },
);
const JAVA_SDK = ['exporter-otlp', 'sdk', 'api'].map((name) => `io.opentelemetry:opentelemetry-${name}:1.68.0`);
const SPRING_AI_2 = [
  ...JAVA_SDK,
  'com.fasterxml.jackson.core:jackson-annotations:2.21',
  'io.micrometer:micrometer-tracing-bridge-otel:1.8.0',
  ...['openai', 'client-chat'].map((name) => `org.springframework.ai:spring-ai-${name}:2.0.2`),
];
const JAVA_AGENT = {
  packages: ['io.opentelemetry:opentelemetry-api:1.68.0', 'io.opentelemetry.javaagent:opentelemetry-javaagent:2.34.0'],
  env: {
    JAVA_TOOL_OPTIONS: '-javaagent:lib/opentelemetry-javaagent-2.34.0.jar',
    OTEL_BSP_SCHEDULE_DELAY: '50',
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true',
    // This would trace the request that fetches each question.
    OTEL_INSTRUMENTATION_HTTP_URL_CONNECTION_ENABLED: 'false',
    OTEL_METRICS_EXPORTER: 'none',
  },
};
// With a later API than its own, Sentry's tracer does nothing.
const SENTRY = [
  '@sentry/node@10.78.1',
  '@opentelemetry/api@1.9.1',
  '@opentelemetry/sdk-trace-node@2.12.2',
  '@opentelemetry/exporter-trace-otlp-proto@0.223.3',
  'zod@4.6.7',
];
const MLFLOW_EXPORT = { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf', OTEL_BSP_SCHEDULE_DELAY: '50' };
const LANGSMITH_EXPORT = { LANGSMITH_TRACING: 'true', LANGSMITH_TRACING_MODE: 'otel', LANGSMITH_API_KEY: 'none' };
// OpenLIT would trace the request that fetches each question.
const UNTRACED_QUESTIONS = { OTEL_PYTHON_URLLIB_EXCLUDED_URLS: '/begin/' };
const OPENAI_LLMETRY = 'opentelemetry-instrumentation-openai==0.62.4';
const OPENAI_INFERENCE = 'openinference-instrumentation-openai==0.1.81';
const ANTHROPIC_CONTENT = { ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE: 'content' };
// Only its instrumentors are started, since its launcher asks the cloud's metadata service.
const AWS_DISTRO = 'aws-opentelemetry-distro==0.22.0';

export const SETUPS = {
  'langgraph-openinference': langGraph('openinference', ['openinference-instrumentation-langchain==0.1.90']),
  'langgraph-stacked': langGraph('stacked', ['openinference-instrumentation-langchain==0.1.90', OPENAI_INFERENCE]),
  'langgraph-openllmetry': langGraph('openllmetry', ['opentelemetry-instrumentation-langchain==0.62.4']),
  'langgraph-langfuse': langGraph('langfuse', ['langfuse==5.4.0']),
  'langgraph-langsmith': langGraph('langsmith', ['langsmith==0.18.5']),
  'langgraph-otel': langGraph('otel', ['opentelemetry-instrumentation-genai-langchain==1.3b0'], {
    env: LATEST_CONVENTIONS,
  }),
  'langgraph-mlflow': langGraph('mlflow', ['mlflow==3.19.0'], {
    env: {
      MLFLOW_ENABLE_OTEL_GENAI_SEMCONV: 'true',
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf',
      OTEL_BSP_SCHEDULE_DELAY: '50',
    },
  }),
  'langgraph-openlit': langGraph('openlit', [], {
    packages: ['openlit==1.45.0', 'langchain==1.7.1', 'langgraph==1.3.6', 'langchain-openai==1.8.11'],
  }),
  'openai-agents-openinference': openAiAgents('openinference', ['openinference-instrumentation-openai-agents==2.6.0']),
  'openai-agents-chat-openinference': openAiAgents('openinference chat', [
    'openinference-instrumentation-openai-agents==2.6.0',
    OPENAI_INFERENCE,
  ]),
  'openai-agents-openllmetry': openAiAgents('openllmetry', ['opentelemetry-instrumentation-openai-agents==0.62.4']),
  'openai-agents-logfire': openAiAgents('logfire', ['logfire==6.3.0']),
  'openai-agents-otel': openAiAgents(
    'otel',
    ['opentelemetry-instrumentation-genai-openai-agents==1.3b0', 'opentelemetry-instrumentation-genai-openai==1.3b0'],
    { env: { ...LATEST_CONVENTIONS, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'SPAN_AND_EVENT' } },
  ),
  'adk-2': adk('own', ['google-adk==2.17.1'], {
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'SPAN_ONLY' },
  }),
  'adk-2-logs': adk('own', ['google-adk==2.17.1'], {
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'EVENT_ONLY' },
  }),
  'adk-1.28': adk('own', [], {
    packages: ['google-adk==1.28.0', 'litellm==1.115.1'],
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
  }),
  'adk-1.14': adk('own', ['google-adk==1.14.1'], { scenarios: ['stream', 'delegate', 'fail', 'handoff'] }),
  'adk-openinference': adk('openinference', ['google-adk==2.17.1', 'openinference-instrumentation-google-adk==1.1.2']),
  'pydantic-ai-2': pydanticAi('', ['pydantic-ai-slim[openai]==2.85.0']),
  'pydantic-ai-0': pydanticAi('', [], {
    packages: ['pydantic-ai-slim[openai]==0.8.1', 'opentelemetry-exporter-otlp-proto-http==1.37.0'],
  }),
  'strands-1.0': strands('', [], { packages: [...OTEL, 'strands-agents[openai]==1.0.1'] }),
  strands: strands(''),
  'strands-latest-conventions': strands('', [], { env: LATEST_CONVENTIONS }),
  'agent-framework': agentFramework(''),
  'semantic-kernel': python('kernel.py', [])('', [], {
    packages: ['semantic-kernel==1.45.0', 'opentelemetry-exporter-otlp-proto-http==1.39.1'],
    toolPrefix: 'travel-',
    delegation: ['travel-ask_researcher', { question: 'How long do refunds take?' }],
    env: { SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE: 'true' },
  }),
  autogen: autoGen('', [OPENAI_LLMETRY]),
  smolagents: smolagents('', ['openinference-instrumentation-smolagents==0.1.43']),
  llamaindex: llamaIndex('', ['openinference-instrumentation-llama-index==4.6.1']),
  crewai: python('crew.py', ['crewai==1.15.44', 'openinference-instrumentation-crewai==1.1.21', OPENAI_INFERENCE], {
    scenarios: ['tools', 'delegate'],
  })(''),
  'claude-agent-openinference': claude('openinference', ['openinference-instrumentation-claude-agent-sdk==0.1.22']),
  'claude-agent': claude('own'),
  agno: agno('', ['openinference-instrumentation-agno==1.0.15']),
  'openai-openllmetry': client('openai openllmetry', [
    'openai==3.77.0',
    'traceloop-sdk==0.62.4',
    'httpx==0.28.1',
    'requests==2.32.5',
  ]),
  'openai-openllmetry-0.40': client('openai openllmetry', [], {
    packages: ['openai==1.109.1', 'traceloop-sdk==0.40.14', 'wrapt==1.17.3'],
  }),
  'openai-otel-logs': client(
    'openai otel',
    ['openai==2.54.0', 'opentelemetry-instrumentation-openai-v2==2.3b0', 'wrapt==1.17.3'],
    {
      env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
    },
  ),
  'openai-langfuse': client('openai langfuse', ['openai==3.77.0', 'langfuse==5.4.0']),
  litellm: client('openai litellm', ['litellm==1.115.1'], {
    scenarios: TOOLS_AND_FAIL,
    env: { USE_OTEL_LITELLM_REQUEST_SPAN: 'true' },
  }),
  'openai-logfire': client('openai logfire', ['openai==3.77.0', 'logfire==6.3.0']),
  'anthropic-openllmetry': client('anthropic openllmetry', [
    'anthropic==2.25.0',
    'traceloop-sdk==0.62.4',
    'httpx==0.28.1',
    'requests==2.32.5',
  ]),
  'anthropic-openinference': client('anthropic openinference', [
    'anthropic==2.25.0',
    'openinference-instrumentation-anthropic==3.1.0',
  ]),
  mastra: mastra('', [
    '@mastra/core@1.85.0',
    '@mastra/observability@1.23.1',
    '@mastra/otel-exporter@1.5.1',
    '@ai-sdk/openai@4.0.145',
  ]),
  'mastra-1.4': mastra(
    '',
    ['@mastra/core@1.4.0', '@mastra/observability@1.2.0', '@mastra/otel-exporter@1.0.3', '@ai-sdk/openai@2.0.140'],
    { scenarios: ['tools', 'stream', 'fail'] },
  ),
  'vercel-ai-5': vercelAi('', ['ai@5.0.299', '@ai-sdk/openai@2.0.140']),
  'vercel-ai-7': vercelAi('OpenTelemetry', AI_SDK_7),
  'vercel-ai-7-legacy': vercelAi('LegacyOpenTelemetry', AI_SDK_7),
  'langgraph-js-openinference': langGraphJs('', ['@arizeai/openinference-instrumentation-langchain@4.2.1']),
  'langgraph-js-openllmetry': langGraphJs('openllmetry', ['@traceloop/instrumentation-langchain@0.27.0']),
  'langgraph-js-openllmetry-request': langGraphJs('openllmetry request', [
    '@traceloop/instrumentation-langchain@0.27.0',
  ]),
  'vercel-ai-openinference': vercelAi('OpenTelemetry OpenInferenceBatchSpanProcessor', [
    ...AI_SDK_7,
    '@arizeai/openinference-vercel@2.8.1',
    '@opentelemetry/semantic-conventions@1.41.1',
  ]),
  'openai-agents-js-openinference': node('openai-agents.mjs', ['@openai/agents@0.20.0'], {
    scenarios: [...ALL, 'handoff'],
    delegation: ['ask_researcher', { input: 'How long do refunds take?' }],
    handoff: ['transfer_to_researcher', {}],
  })('', ['@arizeai/openinference-instrumentation-openai-agents@0.2.15']),
  voltagent: node(
    'voltagent.mjs',
    ['@voltagent/core@2.10.0', '@voltagent/logger@2.0.2', 'ai@6.0.347', '@ai-sdk/openai@3.0.141'],
    {
      delegation: ['delegate_task', { task: 'How long do refunds take?', targetAgents: ['researcher'] }],
      // Otherwise it downloads a list of models.
      env: { NODE_ENV: 'production' },
    },
  )('', []),
  'strands-js': node('strands.mjs', [
    '@strands-agents/sdk@1.16.0',
    'openai@6.49.0',
    '@modelcontextprotocol/sdk@1.32.3',
  ])('', []),
  'adk-js': node('adk.mjs', ['@google/adk@2.0.0'], {
    delegation: ['researcher', { request: 'How long do refunds take?' }],
  })('', []),
  'tanstack-ai': node('tanstack.mjs', ['@tanstack/ai@1.11.0', '@tanstack/ai-openai@1.2.1'], {
    scenarios: TOOLS_AND_FAIL,
  })('', []),
  'anthropic-js-openllmetry': node('anthropic.mjs', ['@anthropic-ai/sdk@0.80.0'], { scenarios: TOOLS_AND_FAIL })('', [
    '@traceloop/instrumentation-anthropic@0.27.0',
  ]),
  livekit: python('livekit_agents.py', ['livekit-agents==1.8.9', 'livekit-plugins-openai==1.8.9'])('', [], {
    scenarios: TOOLS_AND_FAIL,
  }),
  'openai-laminar': client('openai laminar', ['openai==3.77.0', 'lmnr==0.8.2']),
  agentscope: python('agent_scope.py', ['agentscope==2.0.11'])(''),
  'gemini-otel': gemini('', ['opentelemetry-instrumentation-google-genai==1.3b0'], { env: LATEST_CONVENTIONS }),
  'llamaindex-otel': llamaIndex(
    'otel',
    ['opentelemetry-instrumentation-genai-llama-index==1.3b0', 'opentelemetry-instrumentation-genai-openai==1.3b0'],
    { env: LATEST_CONVENTIONS },
  ),
  'bedrock-otel': bedrock('otel', ['opentelemetry-instrumentation-botocore==0.66b2'], {
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
  }),
  'bedrock-openllmetry': bedrock('openllmetry', ['opentelemetry-instrumentation-bedrock==0.62.4'], {
    // It fails on a stream without its instruments. No exporter of metrics is set up.
    env: { TRACELOOP_METRICS_ENABLED: 'true' },
  }),
  'bedrock-openinference': bedrock('openinference', ['openinference-instrumentation-bedrock==0.1.61']),
  'gemini-openllmetry': gemini('openllmetry', ['opentelemetry-instrumentation-google-generativeai==0.62.4']),
  'gemini-openinference': gemini('openinference', ['openinference-instrumentation-google-genai==1.4.14']),
  'litellm-openinference': client('openai litellm-openinference', [
    'litellm==1.115.1',
    'openinference-instrumentation-litellm==0.1.51',
  ]),
  'agno-openllmetry': agno('openllmetry', ['opentelemetry-instrumentation-agno==0.62.4', OPENAI_LLMETRY]),
  'langgraph-js-langfuse': langGraphJs('langfuse', [
    '@langfuse/langchain@5.11.1',
    '@langfuse/otel@5.11.1',
    '@opentelemetry/exporter-trace-otlp-http@0.302.0',
  ]),
  pipecat: python('pipecat_bot.py', ['pipecat-ai[openai]==1.14.0'], { scenarios: TOOLS_AND_FAIL })(''),
  mistral: python('mistral_loop.py', ['mistralai==3.14.0'], { scenarios: NO_SUB_AGENT })('', [], {
    // The other value, `dedicated`, sends the spans to Mistral.
    env: { MISTRAL_SDK_TELEMETRY: 'global' },
  }),
  haystack: python('haystack_agents.py', ['haystack-ai==3.4.1', 'opentelemetry-haystack==2.0.0'])('', [], {
    env: { HAYSTACK_CONTENT_TRACING_ENABLED: 'true' },
  }),
  'llamaindex-openllmetry': llamaIndex('openllmetry', ['opentelemetry-instrumentation-llamaindex==0.62.4']),
  'llamaindex-openllmetry-openai': llamaIndex('openllmetry openai', [
    'opentelemetry-instrumentation-llamaindex==0.62.4',
    OPENAI_LLMETRY,
  ]),
  'crewai-openllmetry': python('crew.py', ['crewai==1.15.44', 'opentelemetry-instrumentation-crewai==0.62.4'], {
    scenarios: NO_STREAM,
  })('openllmetry', [OPENAI_LLMETRY]),
  'openai-js-sentry': node('sentry.mjs', [], { scenarios: NO_SUB_AGENT })('', [], {
    packages: [...SENTRY, 'openai@6.49.0'],
  }),
  'effect-ai': node('effect.mjs', ['effect@3.22.0', '@effect/ai@0.37.0', '@effect/ai-openai@0.41.0'], {
    scenarios: NO_STREAM,
  })('', [
    '@effect/experimental@0.61.0',
    '@effect/platform@0.97.0',
    '@effect/rpc@0.76.0',
    '@effect/opentelemetry@0.64.1',
    '@opentelemetry/semantic-conventions@1.41.1',
  ]),
  'langgraph-loongsuite': langGraph(
    'loongsuite',
    ['loongsuite-instrumentation-langchain==0.9.0', 'loongsuite-instrumentation-langgraph==0.9.0'],
    { env: LATEST_CONVENTIONS },
  ),
  'langgraph-monocle': langGraph('monocle', ['monocle-apptrace==0.8.15']),
  'openai-agents-traceai': openAiAgents('traceai', ['traceai-openai-agents==0.1.6']),
  'autogen-openinference': autoGen('openinference', ['openinference-instrumentation-autogen-agentchat==0.1.22']),
  'anthropic-otel': client(
    'anthropic otel-genai',
    ['anthropic==2.25.0', 'opentelemetry-instrumentation-genai-anthropic==1.3b0'],
    { env: LATEST_CONVENTIONS },
  ),
  beeai: python('bee.py', ['beeai-framework==0.1.85', 'openinference-instrumentation-beeai==0.1.30'], {
    finalTool: 'final_answer',
    finalArgument: 'response',
  })(''),
  'openai-js-openlit': openAiJs('openlit', ['openlit@1.15.0']),
  'strands-openinference': strands('openinference', ['openinference-instrumentation-strands-agents==0.1.12']),
  'agno-otel': agno('otel', ['opentelemetry-instrumentation-genai-agno==1.3b0'], { env: LATEST_CONVENTIONS }),
  'langgraph-splunk': langGraph('splunk', [], {
    packages: [
      ...['langchain==1.7.1', 'langgraph==1.3.6', 'langchain-openai==1.8.11'],
      ...['splunk-otel-instrumentation-langchain==0.1.16', 'opentelemetry-exporter-otlp-proto-http==1.38.0'],
    ],
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
  }),
  mirascope: python('mira.py', [])('', [], {
    packages: ['mirascope[openai,anthropic,google,ops]==2.8.2', 'wrapt==1.17.3'],
    scenarios: NO_SUB_AGENT,
  }),
  'azure-inference': python('azure_inference.py', ['azure-ai-inference[opentelemetry]==1.0.0b9'], {
    scenarios: TOOLS_AND_FAIL,
  })(''),
  'groq-openllmetry': client('openai groq-openllmetry', ['groq==1.7.0', 'opentelemetry-instrumentation-groq==0.62.4'], {
    scenarios: TOOLS_AND_FAIL,
  }),
  ax: node('ax.mjs', ['@ax-llm/ax@24.0.21'], {
    // A tool that fails ends the run, so `tools` cannot be played.
    scenarios: ['stream', 'delegate', 'fail'],
  })('', []),
  'openai-agents-otel-0.1': openAiAgents('openllmetry', ['opentelemetry-instrumentation-openai-agents-v2==0.1.0'], {
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'span_and_event' },
  }),
  'pydantic-ai-openinference': pydanticAi('openinference', [
    'pydantic-ai-slim[openai]==2.85.0',
    'openinference-instrumentation-pydantic-ai==0.1.30',
  ]),
  'agent-framework-openinference': agentFramework('openinference', [
    'openinference-instrumentation-agent-framework==0.1.13',
  ]),
  'smolagents-otel': smolagents('otel', ['opentelemetry-instrumentation-genai-smolagents==1.2b0'], {
    env: LATEST_CONVENTIONS,
  }),
  'groq-openinference': client(
    'openai groq-openinference',
    ['groq==1.7.0', 'openinference-instrumentation-groq==0.1.33'],
    {
      scenarios: TOOLS_AND_FAIL,
    },
  ),
  'openai-elastic': client(
    'openai elastic',
    ['openai==2.54.0', 'elastic-opentelemetry-instrumentation-openai==1.2.0'],
    {
      env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
    },
  ),
  'litellm-openllmetry': client('openai litellm-openllmetry', [
    'litellm==1.115.1',
    'opentelemetry-instrumentation-litellm==0.62.4',
  ]),
  'llamaindex-js-openllmetry': node(
    'llama.mjs',
    [
      'llamaindex@0.12.1',
      '@llamaindex/core@0.6.23',
      '@llamaindex/env@0.1.31',
      '@llamaindex/openai@0.4.23',
      '@llamaindex/workflow@1.1.25',
    ],
    // A rejected request ends the process.
    { scenarios: ['tools', 'stream'] },
  )('', ['@traceloop/instrumentation-llamaindex@0.27.0']),
  'anthropic-js-openinference': node('anthropic.mjs', ['@anthropic-ai/sdk@0.80.0'], { scenarios: TOOLS_AND_FAIL })(
    '@arizeai/openinference-instrumentation-anthropic',
    ['@arizeai/openinference-instrumentation-anthropic@0.2.8'],
  ),
  'langgraph-traceai': langGraph('traceai', ['traceai-langchain==0.2.0']),
  'openai-agents-splunk': openAiAgents('openllmetry', [], {
    packages: [
      'openai-agents==0.30.0',
      'splunk-otel-instrumentation-openai-agents==0.1.5',
      'opentelemetry-exporter-otlp-proto-http==1.38.0',
    ],
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
  }),
  'llamaindex-splunk': llamaIndex('splunk', [], {
    packages: [
      ...['llama-index-core==0.14.26', 'llama-index-llms-openai==0.9.1'],
      ...['splunk-otel-instrumentation-llamaindex==0.1.2', 'opentelemetry-exporter-otlp-proto-http==1.38.0'],
    ],
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
  }),
  'llamaindex-own': llamaIndex('own', ['llama-index-observability-otel==0.7.0']),
  'agno-openlit': agno('openlit', [], { packages: ['openlit==1.45.0', 'agno==3.1.10'] }),
  'adk-loongsuite': adk(
    'loongsuite',
    ['google-adk==2.17.1', 'loongsuite-instrumentation-google-adk==0.9.0', 'opentelemetry-instrumentation==0.66b2'],
    {
      env: LATEST_CONVENTIONS,
    },
  ),
  'mistral-openinference': python('mistral_loop.py', ['mistralai==3.14.0'], { scenarios: NO_SUB_AGENT })(
    'openinference',
    ['openinference-instrumentation-mistralai==2.2.2'],
  ),
  'qwen-agent': python('qwen.py', [
    'qwen-agent==0.0.34',
    'numpy==2.4.6',
    'soundfile==0.14.0',
    'tqdm==4.70.2',
    'python-dateutil==4.0.0',
  ])('', ['opentelemetry-instrumentation-genai-qwen-agent==1.3b0'], { env: LATEST_CONVENTIONS }),
  openhands: python('open_hands.py', [], { scenarios: NO_SUB_AGENT, pythonVersion: '3.12' })('', [], {
    packages: ['openhands-sdk==1.58.2', 'lmnr==0.7.67'],
    env: { OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/protobuf' },
  }),
  'fast-agent': python('fast_agents.py', [], { pythonVersion: '3.12' })('', [], {
    packages: ['fast-agent-mcp==0.10.48'],
    // It always streams.
    scenarios: NO_STREAM,
    delegation: ['agent__researcher', { message: 'How long do refunds take?' }],
  }),
  upsonic: python('up_sonic.py', ['upsonic==0.77.3', 'sentry-sdk==2.75.0', 'openai==3.77.0'], {
    delegation: ['ask_researcher', { request: 'How long do refunds take?' }],
  })(''),
  'nemo-agent-toolkit': python('nemo.py', ['nvidia-nat[langchain,opentelemetry]==1.9.0'], {
    delegation: ['researcher', { input_message: 'How long do refunds take?' }],
  })(''),
  'iqai-adk': node('iqai.mjs', ['@iqai/adk@0.5.9', 'langfuse@3.38.6'], {
    ...LIKE_ADK,
    delegation: ['researcher', { input: 'How long do refunds take?' }],
  })('', []),
  'copilot-sdk': node('copilot.mjs', ['@github/copilot-sdk@1.0.34'], { scenarios: NO_SUB_AGENT })('', []),
  'mcp-agent': python('mcp_agents.py', ['mcp-agent[openai]==0.2.6', 'mcp==1.26.0'], { scenarios: NO_STREAM })(''),
  wayflow: python('way_flow.py', ['wayflowcore==26.3.1'], { scenarios: NO_STREAM })(''),
  'genkit-python': python('gen_kit.py', ['genkit==0.12.0', 'genkit-openai==0.12.0'], {
    // A tool that fails ends the flow, so `tools` cannot be played.
    scenarios: ['stream', 'delegate', 'fail'],
  })(''),
  griptape: python('grip_tape.py', ['griptape[drivers-observability-opentelemetry]==1.13.0'], {
    scenarios: NO_SUB_AGENT,
    toolPrefix: 'Travel_',
  })(''),
  'vercel-ai-laminar': vercelAi('laminar', [...AI_SDK_7, '@lmnr-ai/lmnr@0.8.46']),
  'langgraph-azure': langGraph('azure', ['langchain-azure-ai[opentelemetry]==1.2.12']),
  'beeai-js': node('bee.mjs', [], { scenarios: NO_STREAM, finalTool: 'final_answer', finalArgument: 'response' })('', [
    'zod@3.25.76',
    'beeai-framework@0.1.13',
    '@ai-sdk/openai@1.3.24',
    '@arizeai/openinference-instrumentation-beeai@1.5.30',
  ]),
  'deepagents-langsmith': python('deep.py', ['deepagents==0.7.32', 'langchain-openai==1.8.11'], {
    delegation: ['task', { description: 'How long do refunds take?', subagent_type: 'researcher' }],
  })('', ['langsmith==0.18.5']),
  'camel-langtrace': python('camel_agents.py', [])('', [], {
    packages: [
      ...['camel-ai==0.2.90', 'mcp==1.26.0', 'openai==3.77.0'],
      ...['langtrace-python-sdk==3.8.21', 'importlib-metadata==8.7.0'],
    ],
  }),
  'openai-agents-agentops': openAiAgents('agentops', [], {
    // Its exporter uses a field that the latest OTLP exporter no longer has.
    packages: ['openai-agents==0.30.0', 'agentops==0.4.21', 'opentelemetry-exporter-otlp-proto-http==1.37.0'],
  }),
  'ollama-openllmetry': python('ollama_loop.py', ['ollama==0.6.3'], { scenarios: NO_SUB_AGENT })('', [
    'opentelemetry-instrumentation-ollama==0.62.4',
  ]),
  'langgraph-microsoft': langGraph('microsoft', ['microsoft-opentelemetry==1.5.0'], {
    // Without a list, its Azure detectors ask the cloud's metadata service.
    env: { OTEL_EXPERIMENTAL_RESOURCE_DETECTORS: 'otel' },
  }),
  'langgraph-js-langwatch': langGraphJs('langwatch', ['langwatch@0.16.1']),
  'mastra-arize': mastra('arize', [
    '@mastra/core@1.85.0',
    '@mastra/observability@1.23.1',
    '@mastra/otel-exporter@1.5.1',
    '@mastra/arize@1.3.29',
    '@ai-sdk/openai@4.0.145',
  ]),
  'vercel-ai-sentry': vercelAi('sentry', [], {
    packages: [...SENTRY, 'ai@6.0.347', '@ai-sdk/openai@3.0.141'],
  }),
  'langchain4j-quarkus': {
    script: 'QuarkusApp.java',
    quarkusVersion: '3.33.2',
    packages: [
      'io.quarkiverse.langchain4j:quarkus-langchain4j-openai:1.10.0',
      'io.quarkus:quarkus-opentelemetry:3.33.2',
    ],
    // A stream leaves its span current on the thread, so whatever followed it would join its trace.
    scenarios: [...NO_STREAM, 'stream'],
  },
  'spring-ai-1': {
    script: 'SpringAi1.java',
    packages: [
      ...JAVA_SDK,
      'io.micrometer:micrometer-tracing-bridge-otel:1.8.0',
      ...['openai', 'client-chat'].map((name) => `org.springframework.ai:spring-ai-${name}:1.1.8`),
    ],
    scenarios: TOOLS_AND_FAIL,
  },
  'eino-apmplus': {
    script: 'eino.go',
    packages: [
      'github.com/cloudwego/eino@v0.9.24',
      'github.com/cloudwego/eino-ext/components/model/openai@v0.1.7',
      'github.com/cloudwego/eino-ext/callbacks/apmplus@v0.0.2',
      'go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp@v1.34.0',
    ],
    scenarios: ALL,
    delegation: LIKE_ADK.delegation,
    env: { OTEL_BSP_SCHEDULE_DELAY: '50' },
  },
  'adk-java': {
    script: 'Adk.java',
    packages: ['com.google.adk:google-adk:1.8.0'],
    ...LIKE_ADK,
  },
  'openai-java-otel': {
    script: 'ClientLoop.java',
    packages: ['com.openai:openai-java:4.109.0', ...JAVA_AGENT.packages],
    scenarios: NO_SUB_AGENT,
    env: JAVA_AGENT.env,
  },
  'bedrock-java-otel': {
    script: 'Bedrock.java',
    packages: ['software.amazon.awssdk:bedrockruntime:2.59.7', ...JAVA_AGENT.packages],
    scenarios: TOOLS_AND_FAIL,
    env: JAVA_AGENT.env,
  },
  'spring-ai-2': {
    script: 'SpringAi.java',
    packages: SPRING_AI_2,
    scenarios: TOOLS_AND_FAIL,
  },
  koog: {
    script: 'Koog.java',
    packages: [...JAVA_SDK, 'ai.koog:koog-agents-jvm:1.1.1'],
    scenarios: NO_STREAM,
  },
  'agentscope-java': {
    script: 'AgentScope.java',
    packages: [
      ...JAVA_SDK,
      'io.opentelemetry:opentelemetry-api-incubator:1.68.0-alpha',
      ...['core', 'extensions-model-openai'].map((name) => `io.agentscope:agentscope-${name}:2.0.0`),
    ],
    scenarios: ALL,
    delegation: ['call_researcher', { message: 'How long do refunds take?' }],
  },
  'genkit-go': {
    script: 'genkit.go',
    packages: [
      'github.com/firebase/genkit/go@v1.4.0',
      'go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp@v1.48.0',
    ],
    // A tool that fails ends the flow, so `tools` cannot be played.
    scenarios: ['stream', 'delegate', 'fail'],
  },
  'adk-go': { script: 'adk.go', packages: ['google.golang.org/adk@v1.0.0'], ...LIKE_ADK },
  'trpc-agent-go': {
    script: 'trpc.go',
    packages: ['trpc.group/trpc-go/trpc-agent-go@v1.0.0'],
    ...LIKE_ADK,
    // After a handoff the first agent goes on asking the model, so the script cannot be played.
    scenarios: ALL,
  },
  'spring-ai-alibaba': {
    script: 'SpringAiAlibaba.java',
    packages: [
      ...JAVA_SDK,
      'io.micrometer:micrometer-tracing-bridge-otel:1.8.0',
      ...['core', 'databind'].map((name) => `com.fasterxml.jackson.core:jackson-${name}:2.19.4`),
      'com.alibaba.cloud.ai:spring-ai-alibaba-agent-framework:1.1.2.0',
      'org.springframework.ai:spring-ai-openai:1.1.2',
    ],
    scenarios: ALL,
    processEach: true,
    delegation: ['researcher', { input: 'How long do refunds take?' }],
  },
  'openai-agents-mlflow': openAiAgents('mlflow', ['mlflow==3.19.0'], {
    env: MLFLOW_EXPORT,
  }),
  mellea: python('mellea_agents.py', [], { finalTool: 'final_answer', pythonVersion: '3.12' })('', [], {
    packages: ['mellea[telemetry]==0.8.0'],
    env: {
      MELLEA_TRACES_ENABLED: 'true',
      MELLEA_TRACES_OTLP: 'true',
      MELLEA_TRACES_CONTENT: 'true',
      OTEL_BSP_SCHEDULE_DELAY: '50',
    },
  }),
  blades: {
    script: 'blades.go',
    packages: [
      'github.com/go-kratos/blades@v0.4.0',
      ...['openai', 'otel'].map((name) => `github.com/go-kratos/blades/contrib/${name}@v0.3.0`),
      'go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp@v1.48.0',
    ],
    // A tool that fails ends the run, so `tools` cannot be played.
    scenarios: ['stream', 'delegate', 'fail'],
    delegation: LIKE_ADK.delegation,
  },
  'semantic-kernel-java': {
    script: 'KernelApp.java',
    packages: [...JAVA_SDK, 'com.microsoft.semantic-kernel:semantickernel-aiservices-openai:1.4.2'],
    scenarios: TOOLS_AND_FAIL,
    processEach: true,
    toolPrefix: 'travel-',
  },
  'gemini-cli': node('gemini-cli.mjs', ['@google/gemini-cli@0.61.0', '@modelcontextprotocol/sdk@1.32.3'], {
    // It always streams.
    scenarios: TOOLS_AND_FAIL,
    toolPrefix: 'mcp_travel_',
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
  })('', []),
  'langgraph-trulens': langGraph('trulens', [
    'trulens-core[otlp]==2.16.0',
    'trulens-apps-langgraph==2.16.0',
    'trulens-feedback==2.16.0',
  ]),
  'openai-promptflow': client('openai promptflow', [], {
    packages: ['promptflow-tracing==1.18.5', 'openai==2.54.0', 'opentelemetry-exporter-otlp-proto-http==1.38.0'],
    // To count the tokens of a stream it downloads a vocabulary.
    scenarios: TOOLS_AND_FAIL,
    env: { PF_DISABLE_TRACING: 'false' },
  }),
  codex: node('codex.mjs', ['@openai/codex@0.169.0', '@modelcontextprotocol/sdk@1.32.3'], {
    // It always streams, and after a rejected request it exits without exporting.
    scenarios: ['tools'],
    toolNamespace: 'mcp__travel',
  })('', []),
  'llamaindex-mlflow': llamaIndex('mlflow', ['mlflow==3.19.0'], { env: MLFLOW_EXPORT }),
  'adk-go-2': {
    script: 'adk2.go',
    packages: ['google.golang.org/adk/v2@v2.0.0'],
    ...LIKE_ADK,
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
  },
  'vercel-ai-langfuse': vercelAi('langfuse', [
    ...AI_SDK_7,
    '@langfuse/vercel-ai-sdk@5.11.1',
    '@langfuse/otel@5.11.1',
    '@opentelemetry/exporter-trace-otlp-http@0.302.0',
  ]),
  'openai-agents-weave': openAiAgents('weave', ['weave==0.54.0']),
  'langgraph-datadog': langGraph('datadog', ['ddtrace==4.16.0'], {
    env: { OTEL_TRACES_EXPORTER: 'otlp', OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf' },
  }),
  'openai-agents-laminar': openAiAgents('laminar', ['lmnr==0.8.2']),
  'spring-ai-java-otel': {
    script: 'SpringAiStacked.java',
    packages: [...new Set([...SPRING_AI_2, ...JAVA_AGENT.packages])],
    scenarios: NO_SUB_AGENT,
    processEach: true,
    env: JAVA_AGENT.env,
  },
  'crewai-openlit': python('crew.py', [], { scenarios: NO_STREAM })('openlit', [], {
    // The latest CrewAI needs a later OpenTelemetry than OpenLIT allows.
    packages: ['crewai==1.15.30', 'openlit==1.45.0'],
    env: UNTRACED_QUESTIONS,
  }),
  'openai-langsmith': client('openai langsmith', ['openai==3.77.0', 'langsmith==0.18.5']),
  'pydantic-ai-mlflow': pydanticAi('mlflow', ['pydantic-ai-slim[openai]==2.85.0', 'mlflow==3.19.0'], {
    env: MLFLOW_EXPORT,
  }),
  'anthropic-logfire': client('anthropic logfire', ['anthropic==2.25.0', 'logfire==6.3.0']),
  'pydantic-ai-langfuse': pydanticAi('langfuse', ['pydantic-ai-slim[openai]==2.85.0', 'langfuse==5.4.0']),
  'smolagents-mlflow': smolagents('mlflow', ['mlflow==3.19.0'], { env: MLFLOW_EXPORT }),
  'langchain4j-braintrust': {
    script: 'LangChain4j.java',
    packages: [
      ...['langchain4j', 'langchain4j-open-ai'].map((name) => `dev.langchain4j:${name}:1.24.0`),
      'dev.braintrust:braintrust-sdk-java:0.3.6',
    ],
    scenarios: ALL,
  },
  'openai-js-langsmith': openAiJs('langsmith', ['langsmith@0.14.0'], { env: LANGSMITH_EXPORT }),
  'bedrock-js-openinference': node('bedrock.mjs', ['@aws-sdk/client-bedrock-runtime@3.1199.0'], {
    scenarios: NO_SUB_AGENT,
  })('', ['@arizeai/openinference-instrumentation-bedrock@0.5.1']),
  'pydantic-ai-openlit': pydanticAi('openlit', [], {
    // OpenLIT does not notice the slim package, and the latest full one needs a later OpenAI client than it allows.
    packages: ['pydantic-ai==2.31.1', 'openlit==1.45.0'],
    env: UNTRACED_QUESTIONS,
  }),
  'crewai-mlflow': python('crew.py', ['crewai==1.15.44'], { scenarios: NO_STREAM })('mlflow', ['mlflow==3.19.0'], {
    env: MLFLOW_EXPORT,
  }),
  // It cannot be imported with the latest client.
  'mistral-openllmetry': python('mistral_loop.py', ['mistralai==1.9.11'], { scenarios: NO_SUB_AGENT })('openllmetry', [
    'opentelemetry-instrumentation-mistralai==0.62.4',
  ]),
  'gemini-logfire': gemini('logfire', ['logfire[google-genai]==6.3.0'], {
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
  }),
  'adk-agentops': adk('agentops', [], {
    packages: [
      'google-adk==2.17.1',
      'litellm==1.115.1',
      'agentops==0.4.21',
      'opentelemetry-exporter-otlp-proto-http==1.39.1',
    ],
  }),
  'openai-agents-langsmith': openAiAgents('langsmith', ['langsmith==0.18.5'], {
    env: { LANGSMITH_TRACING: 'true', LANGSMITH_TRACING_MODE: 'otel' },
  }),
  'agno-mlflow': agno('mlflow', ['mlflow==3.19.0', 'openinference-instrumentation-agno==1.0.15'], {
    env: MLFLOW_EXPORT,
  }),
  'strands-monocle': strands('monocle', ['monocle-apptrace==0.8.15']),
  'haystack-langfuse': python('haystack_agents.py', ['haystack-ai==3.4.1'])(
    'langfuse',
    ['langfuse-haystack==8.0.0', 'langfuse==5.4.0'],
    {
      env: { HAYSTACK_CONTENT_TRACING_ENABLED: 'true', LANGFUSE_PUBLIC_KEY: 'pk', LANGFUSE_SECRET_KEY: 'none' },
    },
  ),
  'langgraph-langwatch': langGraph('langwatch', ['langwatch==1.4.0']),
  'pydantic-ai-netra': pydanticAi('netra', [], {
    // Under Pydantic AI 2 its wrapper throws at the end of every run.
    packages: ['pydantic-ai==1.44.0', 'netra-sdk==1.2.2'],
    // A flush does not reach its exporter.
    env: { ...UNTRACED_QUESTIONS, OTEL_BSP_SCHEDULE_DELAY: '50' },
  }),
  'mastra-langfuse': mastra('langfuse', [
    '@mastra/core@1.85.0',
    '@mastra/observability@1.23.1',
    '@mastra/otel-exporter@1.5.1',
    '@mastra/langfuse@1.5.8',
    '@opentelemetry/exporter-trace-otlp-http@0.302.0',
    '@ai-sdk/openai@4.0.145',
  ]),
  'langgraph-js-openlit': langGraphJs('openlit', ['openlit@1.15.0']),
  'spring-ai-braintrust': {
    script: 'SpringAiBraintrust.java',
    packages: [
      ...JAVA_SDK,
      ...['openai', 'client-chat'].map((name) => `org.springframework.ai:spring-ai-${name}:1.1.8`),
      'io.micrometer:micrometer-tracing-bridge-otel:1.8.0',
      'dev.braintrust:braintrust-sdk-java:0.3.6',
    ],
    scenarios: ALL,
  },
  'mastra-laminar': mastra('laminar', [
    '@mastra/core@1.85.0',
    '@mastra/observability@1.23.1',
    '@mastra/otel-exporter@1.5.1',
    '@mastra/laminar@1.3.2',
    '@ai-sdk/openai@4.0.145',
  ]),
  'claude-agent-js-openinference': node('claude-agent.mjs', ['@anthropic-ai/claude-agent-sdk@0.3.358'], {
    scenarios: TOOLS_AND_FAIL,
    toolPrefix: 'mcp__travel__',
  })('', ['@arizeai/openinference-instrumentation-claude-agent-sdk@0.3.1']),
  'langgraph-js-sentry': langGraphJs('sentry request', [], { packages: [...SENTRY, ...LANGCHAIN_JS] }),
  'vercel-ai-openllmetry': vercelAi('openllmetry', [
    'ai@6.0.347',
    '@ai-sdk/openai@3.0.141',
    '@traceloop/node-server-sdk@0.27.0',
  ]),
  'adk-langsmith': adk('langsmith', ['google-adk==2.17.1', 'langsmith[google-adk]==0.18.5'], {
    env: LANGSMITH_EXPORT,
  }),
  'smolagents-openlit': smolagents('openlit', [], {
    packages: ['smolagents[openai]==1.26.0', 'openlit==1.45.0'],
    env: UNTRACED_QUESTIONS,
  }),
  'openai-agents-monocle': openAiAgents('monocle', ['monocle-apptrace==0.8.15'], {
    // Under its wrapper a tool that fails ends the run, so `tools` cannot be played.
    scenarios: ['stream', 'delegate', 'fail', 'handoff'],
  }),
  'autogen-mlflow': autoGen('mlflow', ['mlflow==3.19.0'], { env: MLFLOW_EXPORT }),
  'agno-agentops': agno('agentops', [], {
    packages: ['agno==3.1.10', 'openai==3.77.0', 'agentops==0.4.21', 'opentelemetry-exporter-otlp-proto-http==1.37.0'],
  }),
  'pydantic-ai-respan': pydanticAi('respan', [
    'pydantic-ai==2.85.0',
    'respan-ai==4.2.4',
    'respan-tracing==2.24.0',
    'respan-instrumentation-pydantic-ai==0.1.4',
  ]),
  'langgraph-laminar': langGraph('laminar', ['lmnr==0.8.2']),
  'strands-mlflow': strands('mlflow', ['mlflow==3.19.0'], { env: MLFLOW_EXPORT }),
  'adk-monocle': adk('monocle', ['google-adk==2.17.1', 'monocle-apptrace==0.8.15']),
  'openai-agents-openlit': openAiAgents('openlit', [], {
    // The latest Agents SDK needs a later OpenAI client than OpenLIT allows.
    packages: ['openai-agents==0.20.0', 'openlit==1.45.0'],
    env: UNTRACED_QUESTIONS,
  }),
  'smolagents-traceai': smolagents('traceai', ['traceai-smolagents==0.1.5']),
  'crewai-agentops': python('crew.py', [], { scenarios: NO_STREAM })('agentops', [], {
    // Its exporter uses a field that the OTLP exporter of the latest CrewAI no longer has.
    packages: ['crewai==1.15.28', 'agentops==0.4.21', 'opentelemetry-exporter-otlp-proto-http==1.42.1'],
  }),
  'mastra-otel-bridge': mastra('bridge', [
    '@mastra/core@1.85.0',
    '@mastra/observability@1.23.1',
    '@mastra/otel-exporter@1.5.1',
    '@mastra/otel-bridge@1.5.4',
    '@ai-sdk/openai@4.0.145',
  ]),
  'vercel-ai-posthog': vercelAi('posthog', [
    ...AI_SDK_7,
    '@posthog/ai@8.13.1',
    '@opentelemetry/exporter-trace-otlp-http@0.302.0',
  ]),
  'openai-openinference': client('openai openinference', ['openai==3.77.0', OPENAI_INFERENCE]),
  'openai-js-otel': openAiJs(
    'otel',
    [
      '@opentelemetry/instrumentation-openai@0.22.0',
      '@opentelemetry/instrumentation@0.300.0',
      '@opentelemetry/sdk-logs@3.0.0',
      '@opentelemetry/exporter-logs-otlp-proto@0.300.0',
    ],
    { env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' } },
  ),
  'openai-js-langfuse': openAiJs('langfuse', [
    ...['openai', 'tracing', 'otel'].map((name) => `@langfuse/${name}@5.11.1`),
    '@opentelemetry/exporter-trace-otlp-http@0.302.0',
  ]),
  'openai-js-openllmetry': openAiJs('openllmetry', ['@traceloop/node-server-sdk@0.27.0']),
  'vercel-ai-langsmith': vercelAi('langsmith', ['ai@6.0.347', '@ai-sdk/openai@3.0.141', 'langsmith@0.14.0'], {
    env: LANGSMITH_EXPORT,
  }),
  'genkit-js': node('genkit.mjs', ['genkit@1.42.0', '@genkit-ai/compat-oai@1.42.0'], {
    // A tool that fails ends the flow, so `tools` cannot be played.
    scenarios: ['stream', 'delegate', 'fail'],
  })('', []),
  'dspy-openinference': python('ds_py.py', ['dspy==3.4.1'], { scenarios: NO_STREAM, finalTool: 'submit' })('', [
    'litellm==1.115.1',
    'openinference-instrumentation-dspy==0.1.48',
    'openinference-instrumentation-litellm==0.1.51',
  ]),
  ag2: python('ag2_agents.py', ['ag2[openai,tracing]==1.2.1'], {
    delegation: ['task_researcher', { objective: 'How long do refunds take?' }],
  })(''),
  'spring-ai-anthropic': {
    script: 'SpringAiAnthropic.java',
    packages: [...SPRING_AI_2, 'org.springframework.ai:spring-ai-anthropic:2.0.2'],
    scenarios: NO_SUB_AGENT,
    processEach: true,
  },
  'openai-go': {
    script: 'openai.go',
    packages: [
      'github.com/openai/openai-go/v3@v3.105.0',
      'go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp@v1.48.0',
    ],
    scenarios: ALL,
  },
  anthropic: python('anthropic_runner.py', ['anthropic==2.25.0'])('', [], { env: ANTHROPIC_CONTENT }),
  'anthropic-js': node('anthropic-runner.mjs', ['@anthropic-ai/sdk@1.25.0'])('', [], { env: ANTHROPIC_CONTENT }),
  'anthropic-go': {
    script: 'anthropic.go',
    packages: [
      'github.com/anthropics/anthropic-sdk-go/v2@v2.19.0',
      'go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp@v1.48.0',
    ],
    scenarios: ALL,
    env: ANTHROPIC_CONTENT,
  },
  'anthropic-java': {
    script: 'AnthropicRunner.java',
    packages: [...JAVA_SDK, 'com.anthropic:anthropic-java:3.19.0'],
    scenarios: ALL,
    env: ANTHROPIC_CONTENT,
  },
  'langgraph-aws': langGraph('aws', [], {
    packages: [AWS_DISTRO, 'langchain==1.7.1', 'langgraph==1.3.6', 'langchain-openai==1.8.11'],
  }),
  'openai-agents-aws': openAiAgents('aws', [], { packages: [AWS_DISTRO, 'openai-agents==0.30.0'] }),
  'langgraph-confident': langGraph('confident', ['confident-trace==0.1.11']),
  'openai-judgeval': client('openai judgeval', ['openai==3.77.0', 'judgeval==1.6.0']),
  'ag2-0.14-openinference': python('ag2_classic.py', ['ag2[openai]==0.14.0'], { scenarios: NO_STREAM })('', [
    'openinference-instrumentation-ag2==0.1.12',
    OPENAI_INFERENCE,
  ]),
  'crewai-aws': python('crew.py', [], { scenarios: NO_STREAM })('aws', [], {
    // The latest CrewAI needs a later OpenTelemetry than the distribution allows.
    packages: [AWS_DISTRO, 'crewai==1.15.30'],
  }),
};

/** The same setups with content capture switched off, which each library shows in its own way. */
const WITHOUT_CONTENT = {
  'langgraph-openinference': { OPENINFERENCE_HIDE_INPUTS: 'true', OPENINFERENCE_HIDE_OUTPUTS: 'true' },
  'langgraph-openllmetry': { TRACELOOP_TRACE_CONTENT: 'false' },
  'langgraph-langsmith': { LANGSMITH_HIDE_INPUTS: 'true', LANGSMITH_HIDE_OUTPUTS: 'true' },
  'openai-agents-openinference': { OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA: 'false' },
  'openai-otel-logs': {},
  'adk-2': {},
  haystack: {},
  'adk-1.28': { ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS: 'false' },
  strands: { OTEL_SEMCONV_STABILITY_OPT_IN: 'gen_ai_unredacted_attributes=' },
};
for (const [name, env] of Object.entries(WITHOUT_CONTENT)) {
  SETUPS[`${name}-no-content`] = { ...SETUPS[name], env, scenarios: ['tools'] };
}
