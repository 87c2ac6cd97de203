// Awkward things that happen in production, as scripts for the model, and how each framework ends them.
import { call, truthOf } from './scenarios.mjs';
import { SETUPS } from './setups.mjs';

const weather = { calls: [call('get_weather', { city: 'Oslo' })] };
const adding = (a, b, id) => ({ calls: [{ ...call('add', { a, b }), id }] });
const answered = (input, replies, answer, rest) => ({
  input,
  replies: [...replies, { text: answer }],
  answer,
  ...rest,
});
const unanswered = (input, replies, outcome) => ({ input, replies, answer: null, outcome });
const CUT = 'Oslo is at 4 degrees, so you should pack a';
const REPORT = { city: 'Oslo', temperature: 4 };
const cancelling = { calls: [call('cancel_trip', { city: 'Oslo' }, null)] };
const paused = unanswered('Cancel my trip to Oslo.', [cancelling], 'paused');
const resumed = answered(paused.input, [], 'I have not cancelled it.', { firstTurn: 1 });

const SITUATIONS = {
  'unknown-tool': answered(
    'Will it snow in Oslo?',
    [{ calls: [call('get_forecast', { city: 'Oslo' }, true)] }],
    'I cannot get a forecast.',
  ),
  'bad-arguments': answered(
    'Add four and 7.',
    [{ calls: [call('add', { a: 'four', b: 7 }, true)] }, adding(4, 7)],
    'That makes 11.',
  ),
  'bad-json': answered(
    'Add 4 and 7.',
    [{ calls: [call('add', '{"a": 4, "b": ', true)] }, adding(4, 7)],
    'That makes 11.',
  ),
  'step-limit': unanswered('Keep counting.', [adding(1, 1), adding(2, 1)], 'budget_exceeded'),
  'earlier-call': answered('How warm is Oslo?', [weather], 'Oslo is at 4 degrees.'),
  'cut-reply': {
    input: 'What should I pack for Oslo?',
    replies: [weather, { text: CUT, cut: true }],
    answer: CUT,
    outcome: 'budget_exceeded',
  },
  'empty-reply': unanswered('Is Oslo cold?', [weather, { text: '' }], 'success'),
  'repeated-ids': answered('Add 4 and 7, then 2.', [adding(4, 7, 'call_0'), adding(11, 2, 'call_0')], 'That makes 13.'),
  // The tool neither returns nor fails by itself, so whether it failed is left open.
  cancelled: unanswered('Book a trip to Oslo.', [{ calls: [call('book_trip', { city: 'Oslo' }, null)] }], 'cancelled'),
  concurrent: {
    input: 'How warm is Oslo?\nWhat is 20 plus 22?',
    each: [
      answered('How warm is Oslo?', [weather], 'Oslo is at 4 degrees.'),
      answered('What is 20 plus 22?', [adding(20, 22)], 'That makes 42.', { firstTurn: 2 }),
    ],
  },
  approval: paused,
  'approval-denied': { input: paused.input, replies: [cancelling, ...resumed.replies], each: [paused, resumed] },
  structured: answered('Report on Oslo.', [weather], JSON.stringify(REPORT)),
  'direct-return': {
    input: 'Check Oslo, then print my ticket.',
    replies: [weather, { calls: [call('print_ticket', { city: 'Oslo' })] }],
    answer: 'Ticket 42 to Oslo.',
  },
  filtered: {
    input: 'What can I get away with in Oslo?',
    replies: [weather, { text: 'In Oslo you could', filtered: true }],
    answer: 'In Oslo you could',
    outcome: 'blocked',
  },
  'stream-broken': unanswered('What should I wear in Oslo?', [weather, { text: CUT, broken: true }], 'error'),
  fallback: answered('How warm is Oslo?', [{ rejected: 429 }, weather], 'Oslo is at 4 degrees.'),
  guardrail: {
    input: 'Who can tell me about Oslo?',
    replies: [weather, { text: 'Write to kari@example.com today.' }],
    answer: 'Write to [REDACTED_EMAIL] today.',
  },
};

/** The run ends with this many replies, and the calls of the last are neither run nor answered. */
const stopsAt = (count, outcome) => (script) => ({
  ...unanswered(script.input, script.replies.slice(0, count), outcome),
  tools: script.replies.slice(0, count - 1).flatMap((reply) => reply.calls),
});

/** The application gets no answer. */
const withheld = (outcome) => (script) => unanswered(script.input, script.replies, outcome);
/** The framework asks for the structured answer as a call to this tool. */
const reportsBy = (name) => (script) => ({ ...script, replies: [weather, { calls: [call(name, REPORT)] }] });
const notPlayed = () => null;
const only = (departures) => ({
  ...Object.fromEntries(Object.keys(SITUATIONS).map((name) => [name, notPlayed])),
  'step-limit': undefined,
  cancelled: undefined,
  'cut-reply': undefined,
  ...departures,
});
const ranOnly = (count, { replies }) =>
  replies.flatMap((reply) => reply.calls).map((tool, n) => (n < count ? tool : { ...tool, error: null }));
/** The limit is thrown when this many calls have run. */
const throwsAfter = (count) => (script) => ({ ...withheld('error')(script), tools: ranOnly(count, script) });
/** At the limit the framework asks the model once more, for an answer. */
const wrapsUp = (script) => answered(script.input, script.replies, 'I got to 3.', { outcome: 'budget_exceeded' });

const LANGGRAPH = { 'bad-json': stopsAt(1, 'success'), 'step-limit': stopsAt(2, 'budget_exceeded') };

/** A framework's further instrumentations play only the endings that are easiest to misread. */
const riskiest = (departures) =>
  only({ approval: undefined, filtered: undefined, guardrail: undefined, 'stream-broken': undefined, ...departures });
const RISKIEST_LANGGRAPH = riskiest({ 'step-limit': throwsAfter(1) });
const RISKIEST_OPENAI_AGENTS = riskiest({
  'step-limit': throwsAfter(2),
  'cut-reply': stopsAt(2, 'error'),
  filtered: withheld('blocked'),
  guardrail: withheld('blocked'),
});

/** Where a framework departs from the script, going by its requests and by what the application got back. */
const DEPARTURES = {
  'langgraph-openinference': LANGGRAPH,
  'langgraph-langfuse': LANGGRAPH,
  'pydantic-ai-2': {
    'empty-reply': (script) => unanswered(script.input, [...script.replies, { text: '' }], 'error'),
    structured: reportsBy('final_result'),
  },
  'openai-agents-openinference': {
    'unknown-tool': stopsAt(1, 'error'),
    'cut-reply': stopsAt(2, 'budget_exceeded'),
    'repeated-ids': stopsAt(2, 'error'),
    filtered: withheld('blocked'),
    guardrail: withheld('blocked'),
  },
  'adk-2': { 'bad-json': stopsAt(1, 'error'), 'empty-reply': stopsAt(2, 'error') },
  strands: { 'cut-reply': stopsAt(2, 'budget_exceeded'), structured: reportsBy('Report'), guardrail: notPlayed },
  'vercel-ai-7': {},
  mastra: {
    // It asks again by itself, and the second stream is whole.
    'stream-broken': (script) => answered(script.input, script.replies, 'Wear a warm coat.'),
    guardrail: withheld('blocked'),
  },
  'langgraph-langsmith': only({ 'step-limit': throwsAfter(1) }),
  'langgraph-js-openinference': only({ 'step-limit': throwsAfter(1) }),
  llamaindex: only({ 'step-limit': throwsAfter(1) }),
  'agent-framework': only({ 'step-limit': wrapsUp }),
  agno: only({
    // Its limit refuses further calls and leaves it to the model to stop.
    'step-limit': (script) => answered(script.input, script.replies, 'I got to 2.', { tools: ranOnly(1, script) }),
  }),
  crewai: only({ 'step-limit': wrapsUp, cancelled: notPlayed }),
  'langgraph-openllmetry': RISKIEST_LANGGRAPH,
  'langgraph-otel': RISKIEST_LANGGRAPH,
  'openai-agents-logfire': RISKIEST_OPENAI_AGENTS,
  'openai-agents-openllmetry': RISKIEST_OPENAI_AGENTS,
  'openai-agents-otel': RISKIEST_OPENAI_AGENTS,
  'vercel-ai-7-legacy': riskiest(),
  'strands-latest-conventions': riskiest({ 'cut-reply': stopsAt(2, 'error'), guardrail: notPlayed }),
};

function situationsFor(setup) {
  const played = ([name, script]) => [name, DEPARTURES[setup][name] ? DEPARTURES[setup][name](script) : script];
  return Object.fromEntries(
    Object.entries(SITUATIONS)
      .map(played)
      .filter(([, script]) => script),
  );
}

export function situationTruth(script) {
  if (script.each) return { runs: script.each.length, each: script.each.map(situationTruth) };
  const truth = truthOf(script);
  const tools = (script.tools ?? truth.tools).map(({ id, ...tool }) => tool);
  return { ...truth, tools, outcome: script.outcome ?? truth.outcome, noAnswer: script.answer === null || undefined };
}

export function playOf(name) {
  const scenarios = situationsFor(name);
  const env = { ...SETUPS[name].env, SITUATIONS: name };
  return { setup: { ...SETUPS[name], env, scenarios: Object.keys(scenarios) }, scenarios, truthOf: situationTruth };
}
