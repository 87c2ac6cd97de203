import type { Run } from '../../core/run.js';
import { answerOf, type Speakers, statedAnswerOf } from './conversation.js';
import { isEngineAgent, pathTo, type SpanNode, statedOutcomeOf } from './tree.js';

type Ending = Pick<Run, 'outcome' | 'error' | 'answer'>;

const CANCELLATION = /^(asyncio\.)?(exceptions\.)?(CancelledError|AbortError)\b/;

function failedEnding(node: SpanNode, error: string, stated: string | null): Ending {
  const type = node.span.attributes['error.type'];
  const outcome = CANCELLATION.test(typeof type === 'string' ? type : error) ? 'cancelled' : 'error';
  // Some libraries record the error as the output.
  return { outcome, error, answer: stated && !stated.includes(error) && !error.includes(stated) ? stated : null };
}

/** How the run ended. A failed tool, or a failed call that was tried again, does not fail it. */
export function endingOf(root: SpanNode | null, speakers: Speakers): Ending {
  if (root === null) return { outcome: null, error: null, answer: answerOf(speakers) };
  const lead = speakers.leads.at(-1);
  const lastCall = speakers.topCalls.at(-1);

  // A run that did not succeed has only the answer it states: a reply that a guardrail held back is none.
  for (const node of lead && lead !== root ? [root, lead] : [root]) {
    const outcome = statedOutcomeOf(node);
    const failure = node.failure();
    if (outcome === 'success') {
      return { outcome, error: null, answer: isEngineAgent(node) ? statedAnswerOf(node) : answerOf(speakers) };
    }
    if (outcome) return { outcome, error: failure ?? outcome, answer: statedAnswerOf(lead) };
    if (failure !== null) return failedEnding(node, failure, lastCall?.failure() ? null : statedAnswerOf(lead));
  }

  const answer = answerOf(speakers);
  // Many libraries leave the run span's status unset when an error passes through it.
  for (const node of answer === null ? pathTo(lastCall?.node).reverse() : []) {
    const failure = node.failure();
    if (failure !== null) return failedEnding(node, failure, null);
  }
  // A stream that breaks off may say so only in its finish reason. What it had written by then is no answer.
  const brokeOff = lastCall?.first((node) => node.finishReason()) === 'error';
  if (brokeOff && (answer === null || answer === lastCall.reply()?.at(-1)?.content)) {
    return { outcome: 'error', error: "The model's reply ended in an error.", answer: null };
  }
  return { outcome: 'success', error: null, answer };
}
