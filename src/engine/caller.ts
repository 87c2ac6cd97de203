import { type Context, trace } from '@opentelemetry/api';
import { AaaAttribute, EVAL_TRACE_STATE } from '../core/attributes.js';
import type { Attributes } from '../core/span.js';

/** Whose run it is. */
export interface Identity {
  readonly tenant: string | null;
  readonly userId: string | null;
  readonly sessionId: string | null;
  readonly isEval: boolean;
}

const CONVERSATION_ID = 'gen_ai.conversation.id';
const AI_ATTRIBUTE = /^(gen_ai\.|ai\.|llm\.|openinference\.|traceloop\.span\.kind|langfuse\.observation\.type)/;

/** The API has no way to read a span's attributes, but the SDK's spans show them. */
function activeAttributes(context: Context): Attributes {
  return (trace.getSpan(context) as { attributes?: Attributes } | undefined)?.attributes ?? {};
}

export function callerIdentity(context: Context): Identity {
  const attributes = activeAttributes(context);
  const traceState = trace.getSpanContext(context)?.traceState;
  const mark = attributes[AaaAttribute.evalMark];
  return {
    tenant: idOf(attributes[AaaAttribute.tenant]),
    userId: idOf(attributes['user.id'] ?? attributes['langfuse.user.id'] ?? attributes['enduser.id']),
    sessionId: idOf(attributes[CONVERSATION_ID] ?? attributes['session.id'] ?? attributes['langfuse.session.id']),
    isEval: mark === true || mark === 'true' || traceState?.get(EVAL_TRACE_STATE.key) === EVAL_TRACE_STATE.value,
  };
}

/** Under such a span our run is part of a larger one, whose size we cannot know. */
export function callerIsAboutAi(context: Context): boolean {
  return Object.keys(activeAttributes(context)).some((key) => key !== CONVERSATION_ID && AI_ATTRIBUTE.test(key));
}

export function identityAttributes({ tenant, userId, sessionId, isEval }: Identity): Attributes {
  const attributes: Attributes = {};
  if (tenant !== null) attributes[AaaAttribute.tenant] = tenant;
  if (userId !== null) attributes['user.id'] = userId;
  if (sessionId !== null) attributes[CONVERSATION_ID] = sessionId;
  if (isEval) attributes[AaaAttribute.evalMark] = true;
  return attributes;
}

function idOf(value: unknown): string | null {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : null;
}
