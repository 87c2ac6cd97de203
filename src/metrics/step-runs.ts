// Shows one step to a metric in the fields of a run. Each field is the step's own or null, and never the whole run's.
import type { Message, ModelStep, Outcome, Retrieval, Run, SubAgent, ToolCall, ToolRequest } from '../core/run.js';
import { callFor, type Step, type Work, workFinder } from '../core/steps.js';
import { asText, textWithCalls } from './text.js';

type Fields = Partial<Run>;

const NOTHING = {
  ...{ input: null, answer: null, error: null, outcome: null, history: [], messages: [], tools: [] },
  ...{ toolsVisible: false, models: [], modelCalls: null, steps: null, latencyMs: null },
  ...{ inputTokens: null, cachedTokens: null, outputTokens: null, cost: null },
  ...{ returned: undefined, modelSteps: undefined, retrievals: undefined, unread: undefined, siblingTools: undefined },
} satisfies Fields;

function knownText(value: unknown): string | null {
  return value === null || value === undefined ? null : asText(value);
}

function ended(error: string | undefined, answer: string | null): Fields {
  return error === undefined ? { outcome: 'success', answer } : { outcome: 'error', error };
}

/** Which call each request led to, and where in a conversation each call was asked for. */
interface Links {
  calls: Map<ToolRequest, ToolCall>;
  places: Map<ToolCall, [turn: readonly Message[], at: number]>;
}

/** Calls that look alike may have ended differently, so each is given to one request of a turn, in order. */
function linksOf(run: Run, workIn: (spanId: string) => Work): Links {
  const links: Links = { calls: new Map(), places: new Map() };
  const link = (turn: readonly Message[], candidates: readonly ToolCall[]): void => {
    const left = new Set(candidates);
    for (const [at, { toolCalls = [] }] of turn.entries()) {
      for (const request of toolCalls) {
        const call = callFor(request, left);
        if (!call || !left.delete(call)) continue;
        links.calls.set(request, call);
        if (!links.places.has(call)) links.places.set(call, [turn, at]);
      }
    }
  };
  link(run.messages, run.tools);
  for (const { spanId, messages } of run.subAgents) if (messages) link(messages, workIn(spanId).tools);
  const aside = run.modelSteps?.flatMap(({ messages = [] }) => messages) ?? [];
  link(
    aside,
    run.tools.filter((call) => !links.places.has(call)),
  );
  return links;
}

/** The conversation up to the reply that asked for a call. */
function historyBefore(call: ToolCall, { history, messages }: Run, { places }: Links): Message[] {
  const [turn = messages, at = 0] = places.get(call) ?? [];
  return [...(turn === messages ? history : []), ...turn.slice(0, at)];
}

function ofCall(call: ToolCall, run: Run, links: Links): Fields {
  const { id, name, args, error, errorMessage } = call;
  const result = knownText(call.result);
  const isWaiting = run.outcome === 'paused' && result === null;
  const outcome: Outcome | null = error === null ? (isWaiting ? 'paused' : null) : error ? 'error' : 'success';
  const messages: Message[] = [{ role: 'assistant', content: '', toolCalls: [{ id, name, args }] }];
  if (result !== null) messages.push({ role: 'tool', content: result, toolCallId: id ?? undefined });
  return {
    input: knownText(args),
    answer: error ? null : result,
    error: error ? [result, errorMessage].filter(Boolean).join('\n') || 'error' : null,
    ...{
      outcome,
      messages,
      history: historyBefore(call, run, links),
      tools: [call],
      toolsVisible: true,
      hiddenTools: undefined,
    },
  };
}

function ofRetrieval({ query, documents, error }: Retrieval, run: Run): Fields {
  const texts = documents?.map((index) => run.documents[index]?.text ?? null);
  const answer = texts && !texts.includes(null) ? texts.join('\n\n') : null;
  return { input: query, history: run.history, ...ended(error, answer) };
}

/** A total is unknown if the share of any call that was answered is. */
function usageOf(calls: readonly ModelStep[]): Fields {
  const answered = calls.filter(({ usage, error }) => usage || error === undefined);
  const [inputTokens, cachedTokens, outputTokens, cost] = [0, 1, 2, 3].map((at) => {
    const shares = answered.map(({ usage }) => usage?.[at] ?? null);
    return shares.length === 0 || shares.includes(null) ? null : (shares as number[]).reduce((a, b) => a + b);
  });
  return { inputTokens, cachedTokens, outputTokens, cost, modelCalls: calls.length };
}

function modelsOf(calls: readonly ModelStep[]): string[] {
  return [...new Set(calls.flatMap(({ model }) => model ?? []))];
}

/** Its input is what was new to it: the user's message, or the results of the calls before. */
function ofModelCall(step: ModelStep, run: Run, links: Links): Fields {
  const figures = { ...usageOf([step]), models: modelsOf([step]) };
  const isTop = !step.messages && !step.subAgent;
  const agent = run.subAgents.find(({ spanId }) => spanId === step.subAgent);
  const turn = step.messages ?? (step.replies && (isTop ? run.messages : agent?.messages));
  if (!turn) return { ...figures, ...(step.error !== undefined && ended(step.error, null)) };
  const places = turn.flatMap(({ role }, index) => (role === 'assistant' ? index : []));
  const [first, count] = step.replies ?? [0, places.length];
  const replies = places.slice(first, first + count).map((index) => turn[index] as Message);
  const before = turn.slice(0, places[first]);
  const start = before.findLastIndex(({ role }) => role === 'assistant' || (role === 'system' && !step.messages)) + 1;
  const sent = before.slice(start);
  const requests = replies.flatMap(({ toolCalls = [] }) => toolCalls);
  const tools = requests.map(
    (request) => links.calls.get(request) ?? { ...request, result: null, error: null, spanId: null },
  );
  const toolsVisible = run.toolsVisible && replies.length > 0;
  return {
    ...figures,
    ...ended(step.error, replies.map(textWithCalls).join('\n')),
    input: sent.map(({ content }) => content).join('\n') || null,
    history: [...(isTop ? run.history : []), ...before.slice(0, start)],
    messages: [...sent, ...replies],
    ...{ tools, toolsVisible, unread: run.unread?.filter(({ field }) => field === 'tools') },
    steps: toolsVisible ? 1 + tools.length : null,
  };
}

function ofAgent({ spanId, messages = [], error }: SubAgent, work: Work, run: Run): Fields {
  const { models, hasAskedCalls } = work;
  // The span of the tool that it ran in can stand for it.
  const tools = work.tools.filter((call) => call.spanId !== spanId);
  const turn = messages.filter(({ role }) => role !== 'system');
  const last = turn.at(-1);
  const answer = last?.role === 'assistant' && !last.toolCalls ? last.content : null;
  // Only its replies show that a tool's span beside it is not its own.
  const areRepliesKnown = models.length > 0 && models.every(({ replies, messages }) => replies ?? messages);
  const areCounted = run.modelCalls !== null && run.completeness !== 'partial' && models.length > 0;
  return {
    // What stopped the run may have stopped it too, with no error on its span.
    ...((error !== undefined || answer !== null || run.outcome === 'success') && ended(error, answer)),
    ...(areCounted && { ...usageOf(models), steps: models.length + tools.length }),
    input: turn[0]?.role === 'user' ? turn[0].content : null,
    history: messages.filter(({ role }) => role === 'system'),
    ...{ messages: turn, tools, models: modelsOf(models), completeness: run.completeness },
    toolsVisible: run.toolsVisible && hasAskedCalls && areRepliesKnown,
    unread: run.unread?.filter(({ field }) => field === 'tools'),
  };
}

/** Null for a step of which the run has only the span. */
function fieldsOf({ call, retrieval, model, agent }: Step, work: Work, run: Run, links: Links): Fields | null {
  if (call) return ofCall(call, run, links);
  if (retrieval) return ofRetrieval(retrieval, run);
  if (model) return ofModelCall(model, run, links);
  return agent && run.modelSteps ? ofAgent(agent, work, run) : null;
}

export function stepRunsOf(run: Run): (step: Step) => Run | null {
  const workIn = workFinder(run);
  const links = linksOf(run, workIn);
  return (step) => {
    const work = workIn(step.id);
    const fields = fieldsOf(step, work, run, links);
    const found = new Set(work.retrievals.flatMap(({ documents }) => documents ?? []));
    return (
      fields && {
        ...run,
        ...NOTHING,
        // Spans that are missing elsewhere take nothing from one call.
        completeness: run.completeness === 'partial' ? 'settled' : run.completeness,
        latencyMs: work.spans.find(({ spanId }) => spanId === step.id)?.durationMs ?? null,
        documents: run.documents.filter((_, index) => found.has(index)),
        spans: work.spans,
        subAgents: work.subAgents,
        ...fields,
      }
    );
  };
}
