// What was said in a run, and by whom. It is put together from replies and results, since each prompt repeats all
// before it.
import type { Message, SubAgent } from '../../core/run.js';
import { withoutThoughts } from '../dialects/content/thoughts.js';
import { asText } from '../dialects/content/values.js';
import { answerOf, openingOf, questionIn, type Speakers, statedAnswerOf, withoutFraming } from './conversation.js';
import { type ModelCall, requestsIn } from './model-calls.js';
import type { Tools } from './tool-calls.js';
import type { SpanNode, Tree } from './tree.js';

/** The sub-agent that each span of an agent stands for. Several spans can stand for one. */
export type SubAgentSpans = ReadonlyMap<SpanNode, SubAgent>;

export function subAgentOf({ node }: ModelCall, spans: SubAgentSpans): SubAgent | undefined {
  const holder = node.owner ?? node.inside;
  return holder ? spans.get(holder) : undefined;
}

/** What the agent's own span lists of this turn. */
function transcriptOf({ leads }: Speakers): Message[] {
  const messages = leads.at(-1)?.reply() ?? [];
  return messages.slice(messages.findLastIndex(({ role }) => role === 'user') + 1);
}

/** The Responses API makes a message of each tool call, and one more of the text beside them. */
export function asOneTurn(reply: Message[]): Message[] {
  if (reply.length < 2 || reply.some(({ role }) => role !== 'assistant')) return reply;
  const toolCalls = requestsIn(reply);
  if (toolCalls.length === 0) return [reply.find(({ content }) => content !== '') ?? (reply[0] as Message)];
  return [{ role: 'assistant', content: reply.map(({ content }) => content).join(''), toolCalls }];
}

function addReply(messages: Message[], reply: readonly Message[], tools: Tools, agent: string | null): void {
  for (const message of reply) {
    if (message.role !== 'assistant') continue;
    const content = withoutThoughts(message.content);
    messages.push(agent === null ? { ...message, content } : { ...message, content, agent });
    for (const request of message.toolCalls ?? []) {
      const result = tools.byRequest.get(request)?.result ?? null;
      if (result === null) continue;
      const told: Message = { role: 'tool', content: asText(result) };
      if (request.id !== null) told.toolCallId = request.id;
      messages.push(told);
    }
  }
}

/** An agent's turn. The replies of a sub-agent that it handed over to carry that one's name. */
export function turnOf(
  speakers: Speakers,
  tools: Tools,
  { input, answer }: { input: string | null; answer: string | null },
  subAgents?: SubAgentSpans,
): Message[] {
  const messages: Message[] = input === null ? [] : [{ role: 'user', content: input }];
  let agent: string | null = null;
  for (const call of speakers.topCalls) {
    if (speakers.openings?.has(call)) messages.push({ role: 'user', content: questionIn(call.prompt() ?? []) });
    agent = (call.node.owner && subAgents?.get(call.node.owner)?.name) ?? null;
    addReply(messages, asOneTurn(call.reply() ?? []), tools, agent);
  }
  if (speakers.topCalls.every((call) => call.reply() === null))
    addReply(messages, transcriptOf(speakers), tools, agent);
  const last = messages.at(-1);
  if (answer !== null && (last?.role !== 'assistant' || last.content !== answer)) {
    messages.push({ role: 'assistant', content: answer });
  }
  return messages;
}

/** Gives each sub-agent its instructions, its own turn and its error. */
export function addSubAgentTurns(
  { nodes }: Tree,
  calls: readonly ModelCall[],
  tools: Tools,
  spans: SubAgentSpans,
): void {
  if (spans.size === 0) return;
  const work = new Map<SubAgent, { leads: SpanNode[]; topCalls: ModelCall[] }>();
  for (const node of nodes) {
    const agent = spans.get(node);
    if (agent && !work.get(agent)?.leads.push(node)) work.set(agent, { leads: [node], topCalls: [] });
  }
  for (const call of calls) {
    const agent = subAgentOf(call, spans);
    if (agent) work.get(agent)?.topCalls.push(call);
  }
  for (const [agent, { leads, topCalls }] of work) {
    // A tool's arguments and result are not its agent's own words.
    const own = leads.filter(({ type }) => type !== 'tool');
    const speakers: Speakers = { leads: own, topCalls, firstCall: undefined, top: leads[0] };
    const [lead, lastCall] = [leads.at(-1) as SpanNode, topCalls.at(-1)];
    const failed = [lead, leads[0] as SpanNode].find((node) => node.failure() !== null && !node.isPaused());
    const error = failed?.failure() ?? (statedAnswerOf(lead) === null ? lastCall?.failure() : null);
    const { input, history } = openingOf(speakers);
    const instructions = history.filter(({ role }) => role === 'system');
    const messages = [
      ...instructions,
      ...turnOf(speakers, tools, { input: withoutFraming(input), answer: error ? null : answerOf(speakers) }),
    ];
    if (messages.length > 0) agent.messages = messages;
    if (error) agent.error = error;
  }
}
