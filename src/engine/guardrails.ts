import { AaaError } from '../core/errors.js';
import type { AttributeValue } from '../core/span.js';
import { RunStopped } from './stop.js';

export const STAGES = ['input', 'tool', 'output'] as const;
export type Stage = (typeof STAGES)[number];

export type GuardrailDecision =
  | { action: 'allow' }
  | { action: 'flag'; reason?: string }
  | { action: 'redact'; text: string; reason?: string }
  /** At the tool stage a block fails that one call, unless `endRun` is set. */
  | { action: 'block'; reason?: string; endRun?: boolean };

export interface GuardrailContext {
  stage: Stage;
  /** The tool stage checks a call's arguments, and later its result or error. */
  tool?: { name: string; args: unknown; part: 'arguments' | 'result' };
  tenant?: string | null;
  userId?: string | null;
  signal?: AbortSignal;
}

export interface Guardrail {
  readonly name: string;
  /** All three by default. */
  readonly stages?: readonly Stage[];
  /** A structured value arrives as its strings and numbers, one to a line. Returning nothing allows. */
  check(
    text: string,
    context: GuardrailContext,
  ): GuardrailDecision | undefined | Promise<GuardrailDecision | undefined>;
}

export interface GuardrailEvent {
  guardrail: string;
  stage: Stage;
  action: 'flag' | 'redact' | 'block';
  reason: string | null;
}

export interface Screened {
  value: AttributeValue;
  decision: GuardrailDecision;
}

const ACTIONS = ['allow', 'flag', 'redact', 'block'];

/** A misspelt stage would switch a guardrail off without a sign. */
export function checkGuardrails(guardrails: readonly Guardrail[]): void {
  for (const { name, stages = STAGES, check } of guardrails) {
    const known = Array.isArray(stages) && stages.length > 0 && stages.every((stage) => STAGES.includes(stage));
    if (name && typeof check === 'function' && known) continue;
    throw new AaaError('invalid_guardrail', {
      message: `Guardrail "${name}" needs a name and a check function, and its stages must be among ${STAGES.join(', ')}.`,
    });
  }
}

/** Asks one guardrail about a value. To redact a structured value, it is asked about each piece, so the shape holds. */
export async function screen(guard: Guardrail, value: AttributeValue, context: GuardrailContext): Promise<Screened> {
  // The keys of inputs and arguments come from a schema. Those of a result are data, like the rest of it.
  const withKeys = context.tool?.part === 'result';
  const pieces: string[] = [];
  mapPieces(value, withKeys, (piece) => void pieces.push(piece));
  const decision = await ask(guard, pieces.join('\n'), context);
  if (decision.action !== 'redact') return { value, decision };
  if (pieces.length === 1) return { value: mapPieces(value, withKeys, () => decision.text), decision };

  const redacted = new Map<string, string>();
  for (const piece of new Set(pieces)) {
    const verdict = await ask(guard, piece, context);
    if (verdict.action === 'block') return { value, decision: verdict };
    if (verdict.action === 'redact' && verdict.text !== piece) redacted.set(piece, verdict.text);
  }
  if (redacted.size === 0 && decision.text !== pieces.join('\n')) {
    return { value: null, decision: { action: 'block', reason: 'the text to redact spans several fields' } };
  }
  return { value: mapPieces(value, withKeys, (piece) => redacted.get(piece)), decision };
}

async function ask(guard: Guardrail, text: string, context: GuardrailContext): Promise<GuardrailDecision> {
  const decision = (await guard.check(text, context)) ?? { action: 'allow' };
  if (ACTIONS.includes(decision.action) && (decision.action !== 'redact' || typeof decision.text === 'string')) {
    return decision;
  }
  const message = `Guardrail "${guard.name}" must return { action } with one of ${ACTIONS.join(', ')}; redact needs text.`;
  throw new RunStopped('error', 'invalid_guardrail', message);
}

/** Copies a value, putting what `replace` returns, if anything, in place of each string and number. */
function mapPieces(
  value: AttributeValue,
  withKeys: boolean,
  replace: (piece: string) => string | undefined,
): AttributeValue {
  if (typeof value === 'string' || typeof value === 'number') return replace(String(value)) ?? value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => mapPieces(item, withKeys, replace));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      (withKeys ? replace(key) : undefined) ?? key,
      mapPieces(item, withKeys, replace),
    ]),
  );
}
