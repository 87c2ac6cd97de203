// Lists that a convention spreads over many attributes, such as `prefix.0.role`. A prefix ends in a dot.
import type { Span } from '../../../core/span.js';
import { keySetOf } from './key-sets.js';
import { amountOf, type Fields } from './values.js';

/** Where conventions flatten a prompt and a reply. */
export const FLATTENED = {
  input: ['llm.input_messages.', 'gen_ai.prompt.', 'gen_ai.input.messages.'],
  output: ['llm.output_messages.', 'gen_ai.completion.', 'gen_ai.output.messages.'],
} as const;

const MAX_KEY_PARTS = 14;

/** At their limit of attributes, these SDKs drop the oldest. The others drop the newest. */
const DROPS_OLDEST: ReadonlySet<unknown> = new Set(['python', 'ruby']);

/** Where formats other than OTLP keep the count. */
const DROPPED_KEY = 'otel.dropped_attributes_count';

/** Whether the SDK set it, as opposed to an exporter or a backend on the way. */
export function isSdkAttribute(key: string): boolean {
  return !/^(?:otel\.|@jaeger@|internal\.span\.format$)/.test(key);
}

export function hasLostAttributes({ attributes, droppedAttributes }: Span): boolean {
  return Boolean(droppedAttributes || amountOf(attributes[DROPPED_KEY]));
}

/** Which end of the list the SDK may have cut off. */
function cutEndOf(span: Span, prefix: string): 'start' | 'end' | null {
  if (!hasLostAttributes(span)) return null;
  const { attributes, resource } = span;
  const end = DROPS_OLDEST.has(resource['telemetry.sdk.language']) ? 'start' : 'end';
  const keys = Object.keys(attributes).filter(isSdkAttribute);
  // Jaeger sorts them, and then any might have been next to those dropped.
  const isSorted = keys.every((key, at) => key >= (keys[at - 1] ?? ''));
  return isSorted || keys.at(end === 'start' ? 0 : -1)?.startsWith(prefix) ? end : null;
}

/** Whether the span has part of the list, and may have lost the rest. */
export function isListCut(span: Span, prefix: string): boolean {
  return cutEndOf(span, prefix) !== null && Object.keys(span.attributes).some((key) => key.startsWith(prefix));
}

/** Empty if it may have been cut, since the rest of a reply would pass for all of it. */
export function wholeList(span: Span, prefix: string): unknown[] {
  return cutEndOf(span, prefix) ? [] : unflatten(span, prefix);
}

/** Empty if its end may have been cut. A prompt that lost its start still has the latest message. */
export function listWithEnd(span: Span, prefix: string): unknown[] {
  return cutEndOf(span, prefix) === 'end' ? [] : unflatten(span, prefix);
}

/** A step of a key's path: an index, or a field's name. */
type Step = number | string;

/** Spans repeat the same few keys, so each is split once. They come from outside, so only so many are remembered. */
const MOST_REMEMBERED = 4096;
const LONGEST_REMEMBERED = 128;
const paths = new Map<string, Step[]>();

function pathOf(key: string): Step[] {
  let path = paths.get(key);
  if (path) return path;
  path = key.split('.', MAX_KEY_PARTS).map((part) => (/^\d{1,9}$/.test(part) ? Number(part) : part));
  if (paths.size < MOST_REMEMBERED && key.length <= LONGEST_REMEMBERED) paths.set(key, path);
  return path;
}

type Branch = Map<Step, unknown>;

function unflatten({ attributes }: Span, prefix: string): unknown[] {
  const keys = keySetOf(attributes).where(prefix);
  return keys.length === 0 ? [] : ((builtOf(attributes, keys, prefix, true) as unknown[] | undefined) ?? []);
}

/** The list or the object that is spread under a prefix, without the fields that were written as `null`. */
export function valueUnder(fields: Fields, prefix: string): unknown {
  const keys = Object.keys(fields).filter((key) => key.startsWith(prefix) && fields[key] !== 'null');
  return builtOf(fields, keys, prefix, false);
}

function builtOf(attributes: Fields, keys: readonly string[], prefix: string, isList: boolean): unknown {
  let root: Branch | undefined;
  const start = pathOf(prefix).length - 1;
  for (const key of keys) {
    const path = pathOf(key);
    if (isList ? typeof path[start] !== 'number' : path.length <= start) continue;
    root ??= new Map();
    let parent = root;
    for (let at = start; at < path.length - 1; at++) {
      const step = path[at] as Step;
      const child = parent.get(step);
      parent = child instanceof Map ? child : (parent.set(step, new Map()).get(step) as Branch);
    }
    const leaf = path.at(-1) as Step;
    if (!parent.has(leaf)) parent.set(leaf, attributes[key]);
  }
  return root && builtFrom(root);
}

function builtFrom(branch: unknown): unknown {
  if (!(branch instanceof Map)) return branch;
  const steps = [...branch.keys()];
  if (steps.every((step) => typeof step === 'number')) {
    return steps.sort((a, b) => a - b).map((step) => builtFrom(branch.get(step)));
  }
  const fields: Fields = {};
  for (const step of steps) if (step !== '__proto__') fields[step] = builtFrom(branch.get(step));
  return fields;
}
