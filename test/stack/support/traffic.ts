import { encodeSpans } from '../../../src/traces/otlp/encode.js';
import { agentSpan, counted, modelSpan, toolSpan } from '../../support/spans.js';

/** Passes only on a run that has all the parts of `runOf`. */
export const WHOLE_RUN = { toolSequence: { tools: ['first', 'last'], mode: 'exact' } };

/** A run in two requests' worth of spans. The run span is in the first, so a run that is settled early lacks a tool. */
export function runOf(trace, { isCounted = true, answer = 'done' } = {}) {
  const spans = [
    modelSpan('chat', 'agent', { trace, from: 1, to: 10, input: 'go', answer, tokens: [10, 2] }),
    toolSpan('first', 'agent', { trace, from: 11, to: 20 }),
    toolSpan('last', 'agent', { trace, from: 21, to: 30 }),
    agentSpan('agent', null, { trace, input: 'go', answer }),
  ];
  const [model, first, last, agent] = isCounted ? counted(spans) : spans;
  return {
    head: [model, first, agent],
    tail: [last],
    request: () => Buffer.from(encodeSpans([model, first, last, agent])),
  };
}
