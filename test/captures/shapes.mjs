// The ways applications are built beyond one agent with tools, as scripts for the model, and the setups that play them.
// A truth file holds what the user sent and got back, every tool that the model called, and every model call.
import { call, truthOf } from './scenarios.mjs';
import { SETUPS } from './setups.mjs';

const calling = (name, args, error) => ({ calls: [call(name, args, error)] });
const said = (text) => ({ text });
const json = (value) => ({ text: JSON.stringify(value), value });
const when = (words, ...replies) => replies.map((reply) => ({ ...reply, when: words }));
const answered = (input, replies, answer, rest) => ({ input, replies: [...replies, said(answer)], answer, ...rest });
const followedBy = (script, ...replies) => ({ ...script, replies: [...script.replies, ...replies] });

const weather = calling('get_weather', { city: 'Oslo' });
const adding = calling('add', { a: 4, b: 7 });
const FORECAST = [weather, said('The reading for Oslo is 4.')];
const SUM = [adding, said('The sum is 11.')];
const SUMMARY = said('So far: the user wants a temperature plus 7, and Oslo was found to be at 4.');
const DRAFTS = ['It is cold.', 'Oslo is at 4 degrees, so bring a coat.'];
const DOCUMENTS = ['Refunds take five days.', 'Refunds go to the original card.'];
const TEAM_ANSWER = 'Oslo is at 4 degrees, and 7 more makes 11.';
const TURNS = [
  answered('How warm is Oslo?', [weather], 'Oslo is at 4 degrees.'),
  answered('And if it gets 7 warmer?', [adding], 'Then it is 11 degrees.', { firstTurn: 2 }),
];
const days = (sentence) => Array.from({ length: 8 }, (_, day) => `On day ${day + 1} ${sentence}`).join(' ');

const reviewed = (rejection, acceptance) => ({
  input: 'Write a line about the weather in Oslo.',
  replies: [weather, said(DRAFTS[0]), rejection, said(DRAFTS[1]), acceptance],
  answer: DRAFTS[1],
});
const guarded = (verdict) => answered('Do I need a coat in Oslo?', [verdict, weather], 'Yes, it is 4 degrees there.');
const compacted = (...summary) =>
  answered('How warm is Oslo, plus 7?', [weather, adding, ...summary], 'That makes 11 degrees.');
const teamed = (...replies) => answered('Get the weather in Oslo, then add 7.', replies, TEAM_ANSWER);
/** A supervisor picks each member in turn, hears back, and answers. */
const supervised = (pick, last = said(TEAM_ANSWER)) => ({
  ...teamed(),
  replies: [pick('forecaster'), ...FORECAST, pick('calculator'), ...SUM, last],
});
/** Each member passes the conversation on, and the last one answers. */
const handedOn = (pick) => teamed(pick('forecaster'), weather, pick('calculator'), adding);
const overMcp = (name) =>
  answered(
    'Compare Oslo and Atlantis.',
    [calling(name, { city: 'Oslo' }), calling(name, { city: 'Atlantis' }, true)],
    'Oslo is at 4 degrees. Atlantis is unknown.',
  );

const SHAPES = {
  router: answered('Is it cold in Oslo?', [json({ label: 'forecaster' }), weather], 'Yes, Oslo is at 4 degrees.'),
  pipeline: answered('Write a postcard from Oslo.', FORECAST, 'Greetings from Oslo, where it is 4 degrees!'),
  'fan-out': answered(
    'How warm is Oslo, and what is 4 plus 7?',
    [...when('You look up the weather.', ...FORECAST), ...when('You do the sums.', ...SUM)],
    'Oslo is at 4 degrees, and 4 plus 7 is 11.',
  ),
  reviewer: reviewed(json({ valid: false, feedback: 'Give the figure.' }), json({ valid: true, feedback: 'Good.' })),
  // Some frameworks start the agent while its guard is still at work.
  'input-guard': guarded({ ...json({ safe: true }), when: 'You screen requests.' }),
  rag: answered('When do I get my money back?', [said('refund processing time')], 'Your refund takes five days.'),
  'follow-up': {
    input: TURNS.map((turn) => turn.input).join('\n'),
    replies: TURNS.flatMap((turn) => turn.replies),
    each: TURNS,
  },
  compaction: compacted(SUMMARY),
  mcp: overMcp('get_weather'),
  'after-answer': followedBy(
    answered('What is it like in Oslo today?', [weather], 'It is 4 degrees in Oslo.'),
    said('Weather in Oslo'),
  ),
  cut: answered(
    `${days('I am free from nine to five and would like to be outdoors, on foot.')} What should I do in Oslo?`,
    [calling('read_guide', { city: 'Oslo' })],
    `${days('take the ferry to an island, walk around it and be back by dinner.')} Enjoy your stay.`,
    { env: { OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT: '256' } },
  ),
};

const LANGGRAPH = {
  script: 'shapes_lang_graph.py',
  packages: ['langchain[mcp]==1.7.1', 'langgraph-supervisor==0.0.31'],
  own: 'router pipeline fan-out reviewer input-guard rag follow-up compaction mcp after-answer team cut',
  departures: {
    rag: { ...SHAPES.rag, documents: DOCUMENTS },
    team: supervised((name) => calling(`transfer_to_${name}`, {})),
  },
};
const OPENAI_AGENTS = {
  script: 'shapes_openai_agents.py',
  own: 'input-guard follow-up mcp team',
  departures: { team: handedOn((name) => calling(`transfer_to_${name}`, {})) },
};
const ADK = {
  script: 'shapes_adk.py',
  packages: ['google-adk[mcp]==2.17.1'],
  own: 'router pipeline fan-out reviewer follow-up compaction mcp team cut',
  departures: { team: handedOn((agent_name) => calling('transfer_to_agent', { agent_name })) },
};
const TASK = 'Do your part.';

/**
 * `own` lists the shapes built with the framework's constructs, and `composed` those written in plain code inside a
 * request's span. `structuredBy` is the tool through which the framework asks for a structured reply.
 */
const PLAYERS = {
  'langgraph-openinference': LANGGRAPH,
  'langgraph-openllmetry': { ...LANGGRAPH, own: 'router fan-out reviewer rag follow-up compaction team cut' },
  'langgraph-langfuse': { ...LANGGRAPH, own: 'pipeline reviewer input-guard rag compaction mcp after-answer cut' },
  'langgraph-langsmith': { ...LANGGRAPH, own: 'input-guard follow-up mcp after-answer team' },
  'openai-agents-openinference': {
    ...OPENAI_AGENTS,
    own: 'input-guard follow-up mcp team cut',
    composed: 'router fan-out reviewer',
  },
  'openai-agents-logfire': OPENAI_AGENTS,
  'openai-agents-openllmetry': OPENAI_AGENTS,
  'pydantic-ai-2': {
    script: 'shapes_pydantic.py',
    packages: ['pydantic-ai-slim[mcp]==2.85.0'],
    own: 'follow-up compaction mcp cut',
    composed: 'router pipeline rag after-answer',
    structuredBy: 'final_result',
  },
  'adk-2': ADK,
  'adk-openinference': { ...ADK, own: 'follow-up mcp team' },
  crewai: {
    script: 'shapes_crew.py',
    own: 'router pipeline fan-out reviewer team cut',
    departures: {
      team: supervised((coworker) => calling('delegate_work_to_coworker', { task: TASK, context: 'Oslo', coworker })),
    },
  },
  'vercel-ai-7': {
    script: 'shapes-vercel-ai.mjs',
    packages: ['@ai-sdk/mcp@2.0.108', '@modelcontextprotocol/sdk@1.32.3'],
    own: 'compaction mcp cut',
    composed: 'fan-out reviewer input-guard rag after-answer',
    departures: { compaction: compacted() },
  },
  mastra: {
    script: 'shapes-mastra.mjs',
    packages: ['@mastra/memory@1.41.2', '@mastra/mcp@2.11.0', '@modelcontextprotocol/sdk@1.32.3'],
    // Its exporter does not read the limit that `cut` sets.
    own: 'router pipeline fan-out reviewer input-guard follow-up mcp after-answer team',
    departures: {
      'input-guard': guarded(json({ categories: null, reason: null })),
      mcp: overMcp('travel_get_weather'),
      team: supervised((name) => calling(`agent-${name}`, { prompt: TASK })),
    },
  },
  strands: {
    script: 'shapes_strands.py',
    own: 'fan-out reviewer follow-up mcp team cut',
    structuredBy: 'Verdict',
    departures: {
      // The swarm starts with a member, which finishes its turn before the next one takes over.
      team: teamed(
        weather,
        calling('handoff_to_agent', { agent_name: 'calculator', message: TASK }),
        said('Handed over.'),
        adding,
      ),
    },
  },
  'agent-framework': {
    script: 'shapes_microsoft.py',
    packages: ['agent-framework-orchestrations==1.4.2', 'mcp==2.4.1', 'tenacity==9.1.4'],
    own: 'pipeline fan-out follow-up compaction mcp team',
    departures: {
      team: supervised(
        (next_speaker) => json({ terminate: false, reason: 'Not done.', next_speaker }),
        json({ terminate: true, reason: 'Done.', final_message: TEAM_ANSWER }),
      ),
    },
  },
  autogen: {
    script: 'shapes_autogen.py',
    own: 'reviewer team',
    departures: {
      reviewer: reviewed(said('Give the figure.'), said('APPROVE')),
      team: teamed(said('forecaster'), ...FORECAST, said('calculator'), adding),
    },
  },
  llamaindex: {
    script: 'shapes_llama.py',
    own: 'rag team',
    departures: {
      rag: { ...SHAPES.rag, documents: DOCUMENTS },
      team: teamed(weather, calling('handoff', { to_agent: 'calculator', reason: TASK }), adding),
    },
  },
};

/** Which of several equal agents is a sub-agent is a matter of view, so the truth leaves that out. */
function shapeTruth(script) {
  if (script.each) return { runs: script.each.length, each: script.each.map(shapeTruth) };
  return { ...truthOf(script), subAgents: undefined, composed: script.composed };
}

export function playOf(name) {
  const { script, packages = [], own, composed = '', departures, structuredBy } = PLAYERS[name];
  const asAsked = (reply) => (structuredBy && reply.value ? calling(structuredBy, reply.value) : reply);
  const scriptOf = (shape) => {
    const played = departures?.[shape] ?? SHAPES[shape];
    const isComposed = composed.split(' ').includes(shape);
    return { ...played, replies: played.replies.map(asAsked), composed: isComposed || undefined };
  };
  const shapes = `${own} ${composed}`.trim().split(' ');
  const setup = {
    ...SETUPS[name],
    script,
    packages: [...SETUPS[name].packages, ...packages],
    env: { ...SETUPS[name].env, COMPOSED: composed },
    scenarios: shapes,
  };
  return { setup, scenarios: Object.fromEntries(shapes.map((shape) => [shape, scriptOf(shape)])), truthOf: shapeTruth };
}
