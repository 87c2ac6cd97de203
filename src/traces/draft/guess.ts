// Guesses what each span of a trace is.
import { grouped } from '../../core/grouped.js';
import type { Span } from '../../core/span.js';
import { classify } from '../dialects/classify.js';
import { mappedOf } from '../dialects/dialect.js';
import type { Rule } from '../dialects/mapping/schema.js';
import { isGenericTitle } from '../run/tool-matching.js';
import {
  agentSidesOf,
  type Entry,
  entriesOf,
  isContent,
  kindsOf,
  modelFactsOf,
  ownersOf,
  sidesOf,
  toolNamesOf,
  wordsOf,
} from './attributes.js';

type Type = Rule['type'];

export interface Guess {
  span: Span;
  /** Null where only a person can tell whether it is a tool's. */
  type: Type | null;
  /** The attribute and value that say what it is. */
  kind?: readonly [string, string];
  /** What the names of all its like start with. */
  prefix?: string;
  settings: Record<string, unknown>;
  content: Entry[];
}

/** A search that a model asks for is a tool call too, so that word comes first. */
const TYPE_WORDS: readonly (readonly [Type, RegExp])[] = [
  ['tool', /^(tool|function|fn|action|skill|capability)$/],
  ['model', /^(llm|model|completion|inference|generation|generate|chat)$/],
  ['retrieval', /^(retriev\w*|rag|documents|docs|chunks|passages)$/],
  ['agent', /^(agent|assistant|workflow|flow)$/],
];
const TOOL_PREFIX =
  /^.*?\b(?:\w+_)?(?:tool|function|fn|action|skill|capability)s?(?:[_.](?:call|run|invoke))?[ .:/]+(?=\w)/i;

function typeNamed(...names: string[]): Type | undefined {
  const words = names.flatMap(wordsOf);
  return TYPE_WORDS.find(([, pattern]) => words.some((word) => pattern.test(word)))?.[0];
}

/** A wrong name would let a ban on the tool pass, so a span's name is taken only if no attribute could be meant. */
function toolGuess(span: Span, entries: readonly Entry[]): Pick<Guess, 'type' | 'prefix' | 'settings'> {
  const { likely, possible } = toolNamesOf(entries);
  const settings = sidesOf(entries);
  if (likely) return { type: 'tool', settings: { name: likely, ...settings } };
  const prefix = TOOL_PREFIX.exec(span.name)?.[0];
  const title = span.name.slice(prefix?.length);
  const isVague = isGenericTitle(span.name) || /^(call|run|exec|execute|invoke|step|use|dispatch)$/i.test(title);
  if (isVague || (possible && !prefix)) return { type: null, settings: {} };
  return { type: 'tool', prefix, settings: { name: { span: `${prefix ?? ''}*` }, ...settings } };
}

function guessOf(span: Span, isTop: boolean, hasWork: boolean): Guess {
  const all = entriesOf(span);
  // Of a type and a subtype, the second says more.
  const kind = kindsOf(all).findLast(([, value]) => typeNamed(value));
  const entries = all.filter(([name]) => name !== kind?.[0]);
  const base = { span, kind, content: entries.filter(isContent) };
  const facts = modelFactsOf(entries);
  const sides = sidesOf(entries);
  const known = classify(span).type;
  const isModel = Boolean(facts.inputTokens ?? facts.outputTokens ?? (facts.model && sides.output));

  let type = TYPE_WORDS.find(([each]) => each === known)?.[0] ?? (kind && typeNamed(kind[1]));
  if (type === undefined && isTop && hasWork) type = 'agent';
  // An agent's span may name its model too, and hides a whole tool loop.
  if (type === undefined && isModel && !hasWork && typeNamed(span.name) !== 'agent') type = 'model';
  type ??= typeNamed(span.name) ?? typeNamed(...entries.map(([name]) => name));
  if (type === 'model' && hasWork && known !== 'model') type = undefined;
  if (isTop && !isModel && !kind && known !== 'model' && type !== 'tool') type = 'agent';
  if (type === 'agent' && !isTop && !kind && known !== 'agent') type = undefined;
  if (type === undefined && !hasWork && sides.input && sides.output) type = 'tool';

  switch (type) {
    case 'agent':
      return { ...base, type, settings: { ...agentSidesOf(entries), ...ownersOf(entries) } };
    case 'model':
      return { ...base, type, settings: { ...sides, ...facts } };
    case 'retrieval':
      return { ...base, type, settings: sides };
    case 'tool': {
      const name = known === 'tool' && classify(span).reader.keys.toolName.find((key) => span.attributes[key]);
      return { ...base, ...(name ? { type, settings: { name, ...sides } } : toolGuess(span, entries)) };
    }
    default:
      return { ...base, type: null, settings: {} };
  }
}

/** A guess for each span that has content which nothing reads, and for each of no known type below such a span. */
export function guessesIn(spans: readonly Span[]): Guess[] {
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  const children = grouped([...byId.values()], ({ parentSpanId }) => byId.get(parentSpanId ?? ''));
  const topDown = [...(children.get(undefined) ?? [])];
  for (const span of topDown) for (const child of children.get(span) ?? []) topDown.push(child);

  const isKnown = (span: Span): boolean => !['other', 'untyped'].includes(classify(span).type);
  const withContent = new Set(topDown.filter((span) => !mappedOf(span) && entriesOf(span).some(isContent)));
  const isActive = (span: Span): boolean => withContent.has(span) || isKnown(span);
  const withWork = new Set<Span | undefined>();
  for (const span of topDown.toReversed()) {
    if (withWork.has(span) || isActive(span)) withWork.add(byId.get(span.parentSpanId ?? ''));
  }
  const inRun = new Set<Span | undefined>();
  return topDown.flatMap((span) => {
    const isInside = inRun.has(byId.get(span.parentSpanId ?? ''));
    // The span around several steps is their agent's, also if it has no content.
    const isAround =
      !mappedOf(span) &&
      (children.get(span) ?? []).filter((child) => isActive(child) || withWork.has(child)).length > 1;
    if (isInside || isActive(span) || (isAround && withContent.size > 0)) inRun.add(span);
    const isOpen = withContent.has(span) || (inRun.has(span) && !isKnown(span) && !mappedOf(span));
    return isOpen ? [guessOf(span, !isInside, withWork.has(span))] : [];
  });
}
