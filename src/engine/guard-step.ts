import type { AttributeValue } from '../core/span.js';
import type { ActiveRun } from './active-run.js';
import { type Guardrail, type GuardrailContext, type Stage, screen } from './guardrails.js';
import type { StepSpan } from './step-span.js';
import { asError, RunStopped } from './stop.js';

/** Stands in the record for text that a guardrail stopped or never saw. */
export const WITHHELD = '[withheld]';

export interface Guarded {
  value: AttributeValue;
  redactedBy: Guardrail[];
  block: RunStopped | null;
  /** Whether the block ends the run, not just a tool call. */
  endsRun: boolean;
}

export function guardsAt({ guardrails }: ActiveRun, stage: Stage): readonly Guardrail[] {
  return guardrails.length === 0 ? guardrails : guardrails.filter(({ stages }) => stages?.includes(stage) ?? true);
}

/**
 * Puts a value through every guardrail of a stage, each in a span. They all run even after a block, so that what is
 * recorded has had all its redactions. One that throws ends the run: unchecked content never goes on.
 */
export async function guard(
  run: ActiveRun,
  parent: StepSpan,
  value: AttributeValue,
  where: Pick<GuardrailContext, 'stage' | 'tool'>,
): Promise<Guarded> {
  const { stage } = where;
  const guarded: Guarded = { value, redactedBy: [], block: null, endsRun: stage !== 'tool' };
  const context = { ...where, tenant: run.identity.tenant, userId: run.identity.userId, signal: run.signal };
  for (const guardrail of guardsAt(run, stage)) {
    const { name } = guardrail;
    const attributes = { 'gen_ai.operation.name': 'guardrail', 'aaa.guardrail.name': name };
    const span = run.startSpan(parent, { name: `guardrail ${name}`, attributes });
    span.attributes['aaa.guardrail.stage'] = stage;
    const screened = await span
      .within(() => screen(guardrail, guarded.value, context))
      .catch((thrown: unknown) => {
        span.end(asError(thrown));
        throw run.fail(thrown);
      });
    run.throwIfEnded();
    const { decision } = screened;
    guarded.value = screened.value;
    span.attributes['aaa.guardrail.action'] = decision.action;
    if (decision.action !== 'allow') {
      // A reason tends to quote the very text that is redacted or withheld, so it stays off the span.
      const event = { guardrail: name, stage, action: decision.action, reason: decision.reason ?? null };
      for (const { guardrailEvents } of run.lineage) guardrailEvents.push(event);
    }
    if (decision.action === 'redact') guarded.redactedBy.push(guardrail);
    if (decision.action === 'block') {
      const what = where.tool ? `the tool's ${where.tool.part}` : `the ${stage}`;
      guarded.block ??= new RunStopped('blocked', 'blocked', `Guardrail "${name}" blocked ${what}.`);
      guarded.endsRun ||= decision.endRun === true;
    }
    span.end();
  }
  return guarded;
}

/** Applies the guardrails that redacted a run's output to a model reply it may have come from. */
export async function redactLike(guarded: Guarded, text: string, context: GuardrailContext): Promise<string> {
  let value: AttributeValue = text;
  for (const guardrail of guarded.redactedBy) {
    const screened = await screen(guardrail, value, context);
    value = screened.decision.action === 'block' ? WITHHELD : screened.value;
  }
  return String(value);
}
