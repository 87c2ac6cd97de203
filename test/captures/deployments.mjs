// Agents as they are deployed, among the other telemetry of a service, and the setups that play them.
// A truth file holds what the user sent and got back, every tool that was called and every request to the model, in
// whichever process. Each agent is behind an instrumented server on loopback, except in `worker`.
import { sendReply } from './model.mjs';
import { call, truthOf } from './scenarios.mjs';
import { SETUPS } from './setups.mjs';

const calling = (name, args, error) => ({ calls: [call(name, args, error)] });
// Without `detailed`, the Responses API streams no pieces of text.
const said = (text) => ({ text, detailed: true });
const answered = (input, replies, answer, rest) => ({ input, replies: [...replies, said(answer)], answer, ...rest });

const weather = calling('get_weather', { city: 'Oslo' });
const cancelling = calling('cancel_trip', { city: 'Bergen' });
const adding = (a, b) => calling('add', { a, b });
const RESEARCH = [calling('search_docs', { query: 'refunds' }), said('Five days.')];
const QUESTION = 'How long do refunds take?';
const ADVICE = 'Oslo is at 4 degrees, so bring a coat and gloves.';
const JOBS = [
  answered('How warm is Oslo?', [weather], 'Oslo is at 4 degrees.'),
  answered('Cancel my trip to Bergen.', [cancelling], 'Your trip is cancelled.', { firstTurn: 2 }),
  answered('What is 20 plus 22?', [adding(20, 22)], 'That makes 42.', { firstTurn: 4 }),
];

const smallTalk = (first, count) =>
  Array.from({ length: count }, (_, n) => [
    { role: 'user', content: `Is day ${first + n} free?` },
    { role: 'assistant', content: `Day ${first + n} is free.` },
  ]).flat();
const EARLIER_CALL = { name: 'cancel_trip', arguments: '{"city":"Bergen"}' };
/** 70 messages. The call is in the middle, so it survives a limit that drops either end. */
const HISTORY = [
  ...smallTalk(1, 17),
  { role: 'user', content: 'Cancel my trip to Bergen.' },
  { role: 'assistant', tool_calls: [{ id: 'call_earlier', type: 'function', function: EARLIER_CALL }] },
  { role: 'tool', tool_call_id: 'call_earlier', content: 'Cancelled.' },
  { role: 'assistant', content: 'Your trip is cancelled.' },
  ...smallTalk(18, 16),
];

const delegated = (delegation) =>
  answered('When will I get my refund?', [calling(...delegation), ...RESEARCH], 'Your refund takes five days.', {
    subAgents: ['researcher'],
  });

const scriptsFor = ({ delegation = ['ask_researcher', { question: QUESTION }], readsOn }) => ({
  web: answered('How warm is Oslo?', [weather], 'Oslo is at 4 degrees.'),
  sse: answered('What should I wear in Oslo?', [weather], ADVICE),
  // The client leaves with the first word. Unless the framework `readsOn`, the last reply never reports its tokens.
  disconnect: {
    input: 'What should I pack for Oslo?',
    replies: [weather, { ...said(ADVICE), stalls: true, broken: !readsOn }],
    answer: null,
    more: { outcome: 'cancelled', received: 'Oslo' },
  },
  'long-loop': answered(
    'Count up, and cancel my trip to Bergen on the way.',
    Array.from({ length: 30 }, (_, n) => (n === 2 ? cancelling : adding(n, 1))),
    'I got to 30, and your trip is cancelled.',
  ),
  'long-history': answered('How warm is Oslo?', [weather], 'Oslo is at 4 degrees.'),
  'remote-agent': delegated(delegation),
  // `unexported` is the part of the truth that only the silent process knew.
  'remote-silent': { ...delegated(delegation), unexported: { replies: RESEARCH, firstTurn: 1 } },
  'mcp-http': answered(
    'Compare Oslo and Atlantis.',
    [weather, calling('get_weather', { city: 'Atlantis' }, true)],
    'Oslo is at 4 degrees. Atlantis is unknown.',
  ),
  stacked: answered('How warm is Oslo, plus 7?', [weather, adding(4, 7)], 'That makes 11 degrees.'),
  worker: { input: JOBS.map((job) => job.input).join('\n'), replies: JOBS.flatMap((job) => job.replies), each: JOBS },
  retry: answered('Is it cold in Oslo?', [{ rejected: 429 }, weather], 'Yes, Oslo is at 4 degrees.'),
  // The user gets a 504. The tool neither returns nor fails by itself, so whether it failed is left open.
  timeout: {
    input: 'Book a trip to Oslo.',
    replies: [calling('book_trip', { city: 'Oslo' }, null)],
    answer: null,
    more: { outcome: 'timeout' },
  },
});

const contrib = (name) => `opentelemetry-instrumentation-${name}==0.66b2`;
const SERVICE = {
  py: ['fastapi==0.170.12', 'uvicorn==0.59.0', 'httpx==0.28.1', ...['fastapi', 'httpx', 'sqlite3'].map(contrib)],
  mjs: [
    'express@5.3.0',
    '@opentelemetry/instrumentation-express@0.74.1',
    '@opentelemetry/instrumentation-http@0.303.0',
    '@opentelemetry/instrumentation-undici@0.35.1',
    '@opentelemetry/resources@2.12.2',
  ],
};
const OPENAI_LLMETRY = 'opentelemetry-instrumentation-openai==0.62.4';
const OPENAI_INFERENCE = 'openinference-instrumentation-openai==0.1.81';
// When its caller is cancelled the graph stops, but the node at work reads the model's reply to the end.
const LANGGRAPH = { script: 'deployments_lang_graph.py', readsOn: true };

/** `stacked` comes last, because the second instrumentation stays on. */
const PLAYERS = {
  'langgraph-openinference': {
    ...LANGGRAPH,
    packages: ['langchain[mcp]==1.7.1', OPENAI_LLMETRY],
    plays: 'web disconnect long-loop long-history remote-agent mcp-http worker retry stacked',
  },
  'langgraph-openllmetry': {
    ...LANGGRAPH,
    packages: [OPENAI_INFERENCE],
    plays: 'sse disconnect long-history remote-agent worker stacked',
  },
  'langgraph-langfuse': {
    ...LANGGRAPH,
    plays: 'web disconnect remote-agent worker timeout',
  },
  'openai-agents-openinference': {
    script: 'deployments_openai_agents.py',
    packages: [OPENAI_LLMETRY],
    plays: 'sse disconnect long-loop long-history remote-silent mcp-http retry timeout stacked',
  },
  'pydantic-ai-2': {
    script: 'deployments_pydantic.py',
    packages: ['pydantic-ai-slim[mcp]==2.85.0', OPENAI_INFERENCE],
    plays: 'web disconnect long-loop remote-agent mcp-http worker retry timeout stacked',
  },
  'adk-2': {
    script: 'deployments_adk.py',
    packages: ['google-adk[a2a,mcp]==2.17.1', OPENAI_INFERENCE],
    plays: 'sse disconnect long-history remote-agent remote-silent mcp-http worker stacked',
    delegation: ['researcher', { request: QUESTION }],
  },
  strands: {
    script: 'deployments_strands.py',
    packages: ['strands-agents[a2a]==1.72.0', OPENAI_LLMETRY],
    plays: 'web disconnect long-history remote-agent mcp-http timeout stacked',
  },
  'vercel-ai-7': {
    script: 'deployments-vercel-ai.mjs',
    plays: 'sse disconnect long-loop remote-agent worker retry timeout',
  },
  mastra: {
    script: 'deployments-mastra.mjs',
    plays: 'web long-history remote-silent worker timeout',
  },
  'mastra-otel-bridge': { script: 'deployments-mastra.mjs', plays: 'sse disconnect remote-agent' },
  'openai-openinference': {
    script: 'deployments_client_loop.py',
    plays: 'web long-loop long-history remote-agent worker retry',
  },
  'openai-openllmetry-0.40': {
    script: 'deployments_client_loop.py',
    plays: 'sse long-loop long-history worker retry',
  },
};

/** A reply that `stalls` waits after its first word. Only the application's hanging up leaves it `broken`. */
function send(reply, turn, path, body, out) {
  if (!reply?.stalls) return sendReply(reply, turn, path, body, out);
  const pieces = [];
  const keep = (piece) => pieces.push(piece);
  const held = { writeHead: out.writeHead.bind(out), write: keep, end: keep };
  sendReply({ ...reply, broken: false }, turn, path, body, held);
  const sent = pieces.findIndex((piece) => piece.includes(`"${reply.text.slice(0, 4)}"`)) + 1;
  out.write(pieces.slice(0, sent).join(''));
  const rest = setTimeout(() => {
    reply.finished = true;
    out.end(pieces.slice(sent).join(''));
  }, 2000);
  out.on('close', () => clearTimeout(rest));
}

function deploymentTruth(script) {
  if (script.each) return { runs: script.each.length, each: script.each.map(deploymentTruth) };
  const stalled = script.replies.find((reply) => reply.stalls);
  if (stalled && stalled.broken === Boolean(stalled.finished))
    throw new Error(`The application ${stalled.broken ? 'read' : 'dropped'} the stalled reply, against its script.`);
  const { tools, modelCalls, inputTokens, outputTokens } = truthOf(script.unexported ?? script);
  const unexported = script.unexported && { tools, modelCalls, inputTokens, outputTokens };
  return { ...truthOf(script), noAnswer: script.answer === null || undefined, unexported, ...script.more };
}

export function playOf(name) {
  const { script, packages = [], plays } = PLAYERS[name];
  const setup = {
    ...SETUPS[name],
    script,
    packages: [...SETUPS[name].packages, ...SERVICE[script.split('.')[1]], ...packages],
    env: { ...SETUPS[name].env, EARLIER_MESSAGES: JSON.stringify(HISTORY) },
    scenarios: plays.split(' '),
  };
  return { setup, scenarios: scriptsFor(PLAYERS[name]), truthOf: deploymentTruth, send };
}
