import { AaaAttribute } from '../../core/attributes.js';
import type { Attributes, Span } from '../../core/span.js';

/** The attributes that say whose run it is, best first. They mean the same on any span, about AI or not. */
export const IDENTITY_KEYS = {
  sessionId: [
    'langfuse.session.id',
    'session.id',
    'gen_ai.conversation.id',
    'gcp.vertex.agent.session_id',
    'traceloop.association.properties.session_id',
    'traceloop.association.properties.thread_id',
    'ai.telemetry.metadata.sessionId',
    'langsmith.metadata.session_id',
    'langsmith.metadata.thread_id',
  ],
  userId: [
    'langfuse.user.id',
    'user.id',
    'enduser.id',
    'traceloop.association.properties.user_id',
    'ai.telemetry.metadata.userId',
    'langsmith.metadata.user_id',
    'mastra.metadata.userId',
    'mastra.metadata.resourceId',
  ],
  tenant: [
    AaaAttribute.tenant,
    'tenant.id',
    'traceloop.association.properties.tenant_id',
    'ai.telemetry.metadata.tenantId',
  ],
} as const;

const KEPT_KEYS = [...new Set([...Object.values(IDENTITY_KEYS).flat(), ...Object.values(AaaAttribute)])];

/** A span that is not about AI, without what a run never reads: its queries, URLs and headers are not ours to keep. */
export function slimSpan(span: Span): Span {
  const attributes: Attributes = {};
  for (const key of KEPT_KEYS) {
    const value = span.attributes[key];
    if (value !== undefined) attributes[key] = value;
  }
  return { ...span, attributes, events: [] };
}
