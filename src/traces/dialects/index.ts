import type { SpanRole } from '../../core/run.js';
import type { Span } from '../../core/span.js';
import { type Classified, classify } from './classify.js';
import type { SpanType } from './dialect.js';

export { type Classified, classify, keptOf } from './classify.js';
export { slimSpan } from './identity.js';
export { mayHaveLostType } from './libraries.js';

const ROLES: Record<SpanType, SpanRole> = {
  agent: 'agent',
  chain: 'agent',
  untyped: 'agent',
  model: 'model',
  tool: 'tool',
  retrieval: 'support',
  served: 'support',
  chore: 'support',
  support: 'support',
  other: 'other',
};

/** What a span is to a run, from the span alone and without parsing its content. */
export function roleOf(span: Span, { type }: Classified = classify(span)): SpanRole {
  return ROLES[type];
}
