const START_NS = 1_800_000_000_000_000_000n;

/** An id that spells a short name, so that failures can be read. */
export const idOf = (name, length = 16) => Buffer.from(name).toString('hex').padStart(length, '0').slice(-length);
export const traceIdOf = (name) => idOf(name, 32);

const RESOURCE = { 'service.name': 'shop' };

/** `from` and `to` are milliseconds into the trace. */
export function span(name, parent, { trace = 'trace', from = 0, to = 1000, attributes = {}, ...rest } = {}) {
  return {
    traceId: traceIdOf(trace),
    spanId: idOf(name),
    parentSpanId: parent ? idOf(parent) : null,
    name,
    kind: 1,
    flags: 0x101,
    traceState: '',
    startNs: START_NS + BigInt(from) * 1_000_000n,
    endNs: START_NS + BigInt(to) * 1_000_000n,
    status: { code: 0, message: '' },
    attributes,
    events: [],
    resource: RESOURCE,
    scope: 'test',
    ...rest,
  };
}

const messages = (role, content) =>
  content === undefined ? undefined : JSON.stringify([{ role, parts: [{ type: 'text', content }] }]);

function genAi(operation, own) {
  return (name, parent, { input, answer, tokens, attributes, ...rest } = {}) =>
    span(name, parent, {
      ...rest,
      attributes: {
        'gen_ai.operation.name': operation,
        'gen_ai.input.messages': messages('user', input),
        'gen_ai.output.messages': messages('assistant', answer),
        'gen_ai.usage.input_tokens': tokens?.[0],
        'gen_ai.usage.output_tokens': tokens?.[1],
        ...own(name),
        ...attributes,
      },
    });
}

export const agentSpan = genAi('invoke_agent', (name) => ({ 'gen_ai.agent.name': name }));
export const workflowSpan = genAi('invoke_workflow', (name) => ({ 'gen_ai.workflow.name': name }));
export const modelSpan = genAi('chat', () => ({ 'gen_ai.request.model': 'small', 'gen_ai.provider.name': 'local' }));
export const toolSpan = genAi('execute_tool', (name) => ({ 'gen_ai.tool.name': name }));

/** Marks spans as the engine does. The last one is the run span. */
export function counted(spans) {
  return spans.map((each, index) => ({
    ...each,
    attributes: {
      ...each.attributes,
      'aaa.sequence': (index + 1) % spans.length,
      'aaa.run.span_count': index === spans.length - 1 ? spans.length : undefined,
    },
  }));
}

/** The same spans, as if their traces had started a moment ago. */
export function recent(spans) {
  const shift = BigInt(Date.now() - 2000) * 1_000_000n - START_NS;
  return spans.map((each) => ({ ...each, startNs: each.startNs + shift, endNs: each.endNs + shift }));
}

/** A whole run in a trace of its own: a model call, a tool, and the agent above them. */
export function simpleRun(trace, { answer = 'hello', tool = 'add', ...options } = {}) {
  return [
    modelSpan('chat', 'agent', { trace, from: 1, to: 10, input: 'hi', answer, tokens: [10, 2] }),
    toolSpan(tool, 'agent', { trace, from: 11, to: 20 }),
    agentSpan('agent', null, { trace, input: 'hi', answer, ...options }),
  ];
}
