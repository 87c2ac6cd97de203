// Ordinary tool loops whose words are awkward: what users, models and tools say can look like a library's own encoding.
import { call, truthOf } from './scenarios.mjs';
import { SETUPS } from './setups.mjs';

const calling = (name, args) => ({ calls: [call(name, args)] });
const answered = (input, replies, answer) => ({ input, replies: [...replies, { text: answer }], answer });
const lines = (...each) => each.join('\n');
const weather = calling('get_weather', { city: 'Oslo' });
const roll = call('roll_die', { sides: 6 });

const CONTENTS = {
  languages: answered(
    lines('「オスロは寒いですか」を訳して 🥶', 'ثم قل "مرحبا" لصديقي', `It's for the "trips\\new" folder 👩‍👩‍👧`),
    [calling('translate', { text: lines('オスロは寒いですか 🥶', 'مرحبا', `it's "trips\\new"`) })],
    lines('訳は "Is Oslo cold?" です 🇳🇴', '', `و'مرحبا' تعني "hello".`, "It's saved in trips\\new ✅"),
  ),
  'pasted-json': answered(
    '{"query": "weather in Oslo", "message": "Sent from the booking form", "user": {"id": 7, "vip": false}}',
    [weather],
    '{"answer": "4 degrees", "type": "text", "content": "Oslo is cold today.", "sources": []}',
  ),
  'json-list': answered(
    '[2026-03-14 09:26:53] [WARN] [booking] no forecast for trip 42 [city=Oslo]',
    [weather],
    '[{"name": "cause", "type": "text", "text": "The forecast was late."}, {"name": "get_weather", "type": "check", "text": "Oslo is at 4 degrees."}]',
  ),
  'bare-values': answered('42', [calling('add', { a: 40, b: 2 })], 'true'),
  'bare-none': answered('?', [weather], 'None'),
  code: answered(
    // The stack trace lacks its first line, from which capture.mjs would cut the rest of the attribute.
    lines(
      "I have Point(x=0, y=2, tags=['a'], meta={'role': 'user', 'content': None}) and p.x += 1 gives:",
      '  File "<stdin>", line 1, in <module>',
      '  File "<string>", line 4, in __setattr__',
      "dataclasses.FrozenInstanceError: cannot assign to field 'x'",
      'What should I write instead? Only the expression.',
    ),
    [calling('add', { a: 0, b: 1 })],
    'Point(x=1, y=2)',
  ),
  'about-tools': answered(
    'How does function calling work? Show me what you would send.',
    [],
    lines(
      'I reply with the name of a function and its arguments, like this:',
      '',
      '```json',
      '{"type": "function", "name": "get_weather", "arguments": {"city": "Oslo"}}',
      '```',
      '',
      'Your code runs it and sends me the result.',
    ),
  ),
  'error-words': answered(
    'The booking page shows 404. What does that mean?',
    [calling('explain_status', { code: 404 })],
    'Error: 404 is how a site says that the page does not exist. Your booking is safe.',
  ),
  'empty-result': answered('Forget my recent searches.', [calling('clear_searches', {})], 'They are gone.'),
  'message-result': answered(
    'What did support tell me about my bag?',
    [calling('get_transcript', { input: { ticket: { id: 7, topic: 'baggage' }, page: { size: 3 } } })],
    'They said that it arrives on Friday.',
  ),
  'same-twice': answered(
    'Roll two dice, then one more.',
    [{ calls: [roll, roll] }, { calls: [roll] }],
    'I rolled all three.',
  ),
  // The applications' earlier call answers this very question.
  'same-question': answered('Add 2 and 3.', [weather], 'Still 5, which is one more than the degrees in Oslo.'),
};

/** Where a framework departs from the script, going by its requests and by what the application got back. */
const DEPARTURES = {
  'adk-1.28': {
    // It takes the example out of the text, runs it as a call and asks the model again.
    'about-tools': ({ input, replies }) => ({
      ...answered(input, replies, 'That call found 4 degrees in Oslo.'),
      tools: weather.calls,
    }),
  },
  // Its application has no way to pass earlier turns.
  crewai: { 'same-question': () => null },
};

function contentTruth(script) {
  const truth = truthOf(script);
  return { ...truth, tools: script.tools ?? truth.tools };
}

export function playOf(name) {
  const played = ([scenario, script]) => [
    scenario,
    DEPARTURES[name]?.[scenario] ? DEPARTURES[name][scenario](script) : script,
  ];
  const scenarios = Object.fromEntries(
    Object.entries(CONTENTS)
      .map(played)
      .filter(([, script]) => script),
  );
  // As a situation, a run prints what the application got back.
  const env = { ...SETUPS[name].env, SITUATIONS: name, CONTENTS: name };
  return { setup: { ...SETUPS[name], env, scenarios: Object.keys(scenarios) }, scenarios, truthOf: contentTruth };
}
