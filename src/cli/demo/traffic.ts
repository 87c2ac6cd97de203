// A day in the life of a made-up shop, as spans, so that the web UI has something to show. For twelve hours, half of
// the sessions have gone to release 2.4.0, which is worse than 2.3.1. A prompt that searches better went live before that.
import { randomBytes, randomInt } from 'node:crypto';
import { AaaAttribute } from '../../core/attributes.js';
import { type Span, SpanKind } from '../../core/span.js';
import { DAY_MS, HOUR_MS } from '../../core/time.js';
import { conversationOf, type Release, type Step, type Story } from './stories.js';

export const OLD_RELEASE = '2.3.1';
export const NEW_RELEASE = '2.4.0';
export const CANARY_HOURS = 12;
const SESSIONS_IN_A_DAY = 800;
const TENANTS = ['eu-store', 'us-store', 'outlet'];
/** Longer than any made-up conversation. */
export const LONGEST_MS = 150_000;
const SYSTEM_TOKENS = 620;

const said = (role: string, ...parts: object[]): object => ({ role, parts });
const textPart = (content: string): object => ({ type: 'text', content });

/** Plays a story on a clock of its own, and records its spans. */
class Recorder {
  readonly spans: Span[] = [];
  readonly #traceId = randomBytes(16).toString('hex');

  constructor(
    public now: number,
    private readonly resource: Span['resource'],
    /** The attributes of its agents' spans that say whose run it is, and on which prompt. */
    private readonly labels: Span['attributes'],
  ) {}

  agent({ agent, input, steps, answer }: Story, parent: string | null, earlier: readonly object[] = []): void {
    const messages = [...earlier, said('user', textPart(input))];
    this.#span('invoke_agent', agent, parent, answer === null ? 'The model did not answer in time.' : null, (id) => {
      for (const step of steps) this.#step(step, id, messages);
      this.#model(id, messages, answer === null ? null : said('assistant', textPart(answer)));
      return { 'gen_ai.agent.name': agent, ...this.labels };
    });
  }

  #step({ tool, args, result, failed, helper }: Step, parent: string, messages: object[]): void {
    const callId = `call_${this.spans.length}`;
    this.#model(parent, messages, said('assistant', { type: 'tool_call', id: callId, name: tool, arguments: args }));
    this.#span('execute_tool', tool, parent, failed ? result : null, (id) => {
      if (helper) this.agent(helper, id);
      this.now += randomInt(40, 400);
      messages.push(said('tool', { type: 'tool_call_response', id: callId, response: result }));
      return {
        'gen_ai.tool.name': tool,
        'gen_ai.tool.call.id': callId,
        'gen_ai.tool.call.arguments': JSON.stringify(args),
        'gen_ai.tool.call.result': result,
      };
    });
  }

  #model(parent: string, messages: object[], reply: object | null): void {
    this.#span('chat', 'shop-model', parent, reply ? null : 'timeout', (): Span['attributes'] => {
      const prompt = JSON.stringify(messages);
      const request = { 'gen_ai.request.model': 'shop-model', 'gen_ai.input.messages': prompt };
      this.now += reply ? randomInt(350, 1300) : 8000;
      if (!reply) return request;
      messages.push(reply);
      const [input, output] = [SYSTEM_TOKENS + (prompt.length >> 2), JSON.stringify(reply).length >> 2];
      return {
        ...request,
        'gen_ai.output.messages': JSON.stringify([reply]),
        'gen_ai.usage.input_tokens': input,
        'gen_ai.usage.output_tokens': output,
        [AaaAttribute.cost]: (input + 4 * output) / 1e6,
      };
    });
  }

  #span(
    operation: string,
    name: string,
    parentSpanId: string | null,
    error: string | null,
    play: (spanId: string) => Span['attributes'],
  ): void {
    const time = (): bigint => BigInt(++this.now) * 1_000_000n;
    const startNs = time();
    const span: Span = {
      ...{ traceId: this.#traceId, spanId: randomBytes(8).toString('hex'), parentSpanId, flags: 0x101, traceState: '' },
      ...{ name: `${operation} ${name}`, kind: SpanKind.internal, startNs, endNs: startNs, events: [], scope: 'demo' },
      status: { code: error === null ? 0 : 2, message: error ?? '' },
      attributes: { 'gen_ai.operation.name': operation, [AaaAttribute.sequence]: this.spans.length },
      resource: this.resource,
    };
    this.spans.push(span);
    Object.assign(span.attributes, play(span.spanId));
    span.endNs = time();
    if (parentSpanId === null) span.attributes[AaaAttribute.spanCount] = this.spans.length;
  }
}

/** The runs of one conversation, each in a trace of its own. */
export function exampleSession(
  startedAt: number,
  release: Release = { hasWorseCode: randomInt(2) === 0, hasBetterPrompt: true },
): Span[] {
  const labels = {
    [AaaAttribute.tenant]: TENANTS[randomInt(TENANTS.length)] as string,
    'gen_ai.conversation.id': `chat-${randomBytes(4).toString('hex')}`,
    'user.id': `buyer-${randomInt(100, 700)}`,
    prompt_version: release.hasBetterPrompt ? 'p8' : 'p7',
  };
  const earlier: object[] = [];
  let now = Math.floor(startedAt);
  return conversationOf(release).flatMap((story) => {
    const resource = {
      'service.name': story.service,
      'service.version': release.hasWorseCode ? NEW_RELEASE : OLD_RELEASE,
    };
    const recorder = new Recorder(now, resource, labels);
    recorder.agent(story, null, earlier);
    earlier.push(said('user', textPart(story.input)), said('assistant', textPart(story.answer ?? '')));
    now = recorder.now + randomInt(5000, 40_000);
    return recorder.spans;
  });
}

/** The sessions of the last so many hours, oldest first. The night is quieter. */
export function* exampleDay(now: number, hours: number): Generator<Span[]> {
  for (let time = now - hours * HOUR_MS; time < now - LONGEST_MS; ) {
    const hoursAgo = (now - time) / HOUR_MS;
    yield exampleSession(time, {
      hasWorseCode: hoursAgo < CANARY_HOURS && randomInt(2) === 0,
      hasBetterPrompt: hoursAgo < 14 || (hoursAgo < 18 && randomInt(2) === 0),
    });
    const busyness = 1 + 0.55 * Math.cos(((hoursAgo - 3) / 24) * 2 * Math.PI);
    time += (2 * Math.random() * (DAY_MS / SESSIONS_IN_A_DAY)) / busyness;
  }
}
