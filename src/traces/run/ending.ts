import { AaaAttribute } from '../../core/attributes.js';
import { OUTCOMES, type Outcome, type Run } from '../../core/run.js';
import { answerOf, type Speakers, statedAnswerOf } from './conversation.js';
import type { SpanNode } from './tree.js';

export function statedOutcomeOf(node: SpanNode | null | undefined): Outcome | undefined {
  const stated = node?.span.attributes[AaaAttribute.outcome];
  return OUTCOMES.find((outcome) => outcome === stated);
}

const CANCELLATION = /^(asyncio\.)?(exceptions\.)?(CancelledError|AbortError)\b/;

function failed(node: SpanNode, error: string): Pick<Run, 'outcome' | 'error'> {
  const type = node.span.attributes['error.type'];
  return { outcome: CANCELLATION.test(typeof type === 'string' ? type : error) ? 'cancelled' : 'error', error };
}

/** How the run ended. A failed tool, or a failed call that was tried again, does not fail it. */
export function endingOf(root: SpanNode | null, speakers: Speakers): Pick<Run, 'outcome' | 'error' | 'answer'> {
  if (root === null) return { outcome: null, error: null, answer: answerOf(speakers) };
  const lead = speakers.leads.at(-1);
  const stated = statedAnswerOf(lead);

  for (const node of lead && lead !== root ? [root, lead] : [root]) {
    const outcome = statedOutcomeOf(node);
    const failure = node.failure();
    // A span that states its outcome states its answer too. A reply that a guardrail held back is not one.
    if (outcome === 'success' && node.role === 'agent')
      return { outcome, error: null, answer: stated ?? answerOf(speakers) };
    if (outcome === 'success') return { outcome, error: null, answer: answerOf(speakers) };
    if (outcome) return { outcome, error: failure ?? outcome, answer: stated };
    if (failure !== null)
      return {
        ...failed(node, failure),
        answer: stated && !stated.includes(failure) && !failure.includes(stated) ? stated : null,
      };
  }

  const answer = answerOf(speakers);
  // Many libraries leave the run span's status unset when the error passes through it.
  const lastCall = speakers.topCalls.at(-1)?.node;
  for (let node = answer === null ? lastCall : undefined; node && node !== root; node = node.parent ?? undefined) {
    const failure = node.failure();
    if (failure !== null) return { ...failed(node, failure), answer };
  }
  return { outcome: 'success', error: null, answer };
}
