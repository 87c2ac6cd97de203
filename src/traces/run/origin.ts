import { AaaAttribute, EVAL_TRACE_STATE } from '../../core/attributes.js';
import type { RunHeader } from '../../core/run.js';
import type { Attributes, Span } from '../../core/span.js';
import { firstOf, labelOf } from '../dialects/content/values.js';
import { ownersIn } from '../dialects/identity.js';

type Origin = Pick<RunHeader, 'service' | 'version' | 'environment' | 'sessionId' | 'userId' | 'tenant' | 'isEval'>;

const EVAL_ENTRY = `${EVAL_TRACE_STATE.key}=${EVAL_TRACE_STATE.value}`;
const ENVIRONMENT_KEYS = ['langfuse.environment', 'deployment.environment.name', 'deployment.environment'];
const VERSION_KEYS = ['service.version', 'langfuse.release'];

function isMarked(attributes: Attributes): boolean {
  const mark = attributes[AaaAttribute.evalMark];
  return mark === true || mark === 'true';
}

function isEvalSpan({ attributes, traceState }: Span): boolean {
  return (
    isMarked(attributes) || (traceState !== '' && traceState.split(',').some((entry) => entry.trim() === EVAL_ENTRY))
  );
}

function firstLabel(sources: readonly Attributes[], keys: readonly string[]): string | null {
  for (const attributes of sources) {
    const label = labelOf(firstOf(attributes, keys));
    if (label !== null) return label;
  }
  return null;
}

/** Where a run comes from and whose it is. Of `spans`, the first that says so counts. */
export function originOf(spans: readonly Span[]): Origin {
  const resource = spans[0]?.resource ?? {};
  const all = spans.map((span) => span.attributes);
  all.push(resource);
  // Log records are among a span's events.
  for (const { events } of spans) for (const { attributes } of events) all.push(attributes);
  const own = [all[0] as Attributes, resource];
  const { sessionId, userId, tenant } = ownersIn(all);
  return {
    service: labelOf(resource['service.name']),
    version: firstLabel(own, VERSION_KEYS),
    environment: firstLabel(own, ENVIRONMENT_KEYS),
    sessionId,
    userId,
    tenant,
    isEval: isMarked(resource) || spans.some(isEvalSpan),
  };
}
