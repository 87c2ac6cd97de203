// How a span or a reply says that it stopped short. No convention has a field for it, but libraries and providers
// use the same few words, in an exception's class, a status or a finish reason.
import type { Outcome } from '../../core/run.js';
import { type Span, StatusCode } from '../../core/span.js';
import type { KeySet } from './content/key-sets.js';
import { asText } from './content/values.js';

export type Stop = Exclude<Outcome, 'success'>;

/** Only a run or a part of one can pause. `AccountSuspended` and `KeyboardInterrupt` are something else. */
const PAUSE_CLASS =
  /(?:^\(?|\n|\.)(?:Graph|Node|Run|Agent|Workflow|Flow|Task|Tool|Call|Execution|Human|User(?=Approval|Input)){0,2}(?:Interrupt|Suspend(?:ed)?|Suspension|Paused?|Deferred|(?:Approval|Confirmation|Input)(?:Required|Needed|Pending))(?:Error|Exception|Signal)?(?:$|[(:])/;
const PAUSE_WORD =
  /^(interrupt|suspend(ed)?|pause(d|turn)?|inputrequired|requiresaction|(awaiting|pending|needs|requires)approval)$/;
const STATUS_KEY = /(run|agent|workflow|graph|task|tool)[._](status|state)$/;
const DEFERRAL_KEY = /tool[._](call[._])?(deferral|deferred|suspended|interrupted)\b/;
const PAUSE_KEY = new RegExp(`${STATUS_KEY.source}|${DEFERRAL_KEY.source}`);

const CANCELLATION =
  /^(asyncio\.)?(exceptions\.)?(CancelledError|AbortError)\b|^((\{'message': ')?Function span cancelled|(\(")?Cancelled via cancel scope|Th(e|is) operation was aborted$|Abort(ed)?(\n|$))/;
/** A guardrail that broke has blocked nothing. */
const BLOCK =
  /tripwire|guardrail.{0,40}?(triggered|tripped|blocked|violat|interven)|content[ _]?(filter|policy)|model ?refus/i;

/** By a finish reason, without case or separators. */
const FINISHES: readonly (readonly [RegExp, Stop])[] = [
  [/^(error|failed|malformed(functioncall|tooluse|modeloutput)|unexpectedtoolcall)$/, 'error'],
  [/^(user|client)?(abort(ed)?|cancel(l?ed)?|interrupted)$/, 'cancelled'],
  [/filter|safety|guardrail|tripwire|block|prohibited|recitation|toxic|^(spii|refusal)$/, 'blocked'],
  [
    /length$|^max(output|completion)?tokens$|^tokenlimit|contextwindow|(max|limit)(turns|steps|iterations)/,
    'budget_exceeded',
  ],
  [PAUSE_WORD, 'paused'],
];
/** In JSON, the quotes of a model's own text are escaped, so this finds only the fields around it. */
const FINISH_FIELD = /"(?:(?:finish|stop|done)_?reason|incomplete_details":\s*\{\s*"reason)":\s*"([\w.-]{1,40})"/i;

function bare(word: string): string {
  return word.toLowerCase().replace(/^\w+reason\.|[^a-z]/g, '');
}

/** Whether a span ended in order to wait for someone. Some libraries mark that as an error, and some as a success. */
export function isPause({ attributes, events, status }: Span, keys: KeySet): boolean {
  const words = [attributes['error.type'], attributes['langfuse.observation.status_message']];
  if (status.code === StatusCode.error) words.push(status.message);
  for (const event of events) {
    if (event.name === 'exception')
      words.push(event.attributes['exception.type'], event.attributes['exception.message']);
  }
  if (words.some((text) => typeof text === 'string' && PAUSE_CLASS.test(text))) return true;
  for (const key of keys.where(PAUSE_KEY)) {
    const value = attributes[key];
    if (!value || value === 'false' || (typeof value === 'string' && value.length > 40)) continue;
    if (DEFERRAL_KEY.test(key) || (STATUS_KEY.test(key) && PAUSE_WORD.test(bare(asText(value))))) return true;
  }
  return false;
}

/** What kind of stop a span's failure is. */
export function stopOfFailure({ attributes, events }: Span, message: string): Stop {
  const type = asText(
    attributes['error.type'] ?? events.findLast(({ name }) => name === 'exception')?.attributes['exception.type'],
  );
  if (CANCELLATION.test(type) || CANCELLATION.test(message)) return 'cancelled';
  return BLOCK.test(type) || BLOCK.test(message.slice(0, 200)) ? 'blocked' : 'error';
}

/** Null for a reply that came to its end, and for a reason that is not known. */
export function stopOfFinish(reason: string): Stop | null {
  if (reason === 'stop') return null;
  const word = bare(reason);
  return FINISHES.find(([pattern]) => pattern.test(word))?.[1] ?? null;
}

/** The finish reason inside a recorded response. That of its first choice comes first. */
export function finishReasonIn(response: unknown): string | null {
  return FINISH_FIELD.exec(asText(response))?.[1] ?? null;
}

/** The finish reason of the latest message in a framework's state. */
export function lastFinishReasonIn(state: unknown): string | null {
  const text = asText(state);
  return finishReasonIn(text.slice(text.lastIndexOf('"finish_reason"')));
}

/** Whether a finish reason says that the model asked for a tool. */
export function isToolFinish(reason: string | null): boolean {
  return /tool|function/i.test(reason ?? '');
}
