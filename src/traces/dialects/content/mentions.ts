// The last resort against a call that goes unseen: a search of any value, whatever its shape, for what looks like one.
import type { Attributes, Span, SpanEvent } from '../../../core/span.js';
import { listsTools, MCP_SERVER, partOf, toolRequestOf, typeOfPart } from './parts.js';
import { parsePrinted } from './printed.js';
import { asText, decoded, type Fields, isFields, listOf } from './values.js';

const MAX_DEPTH = 40;
const LONGEST_KEY = 256;
/** The tools on offer and the instructions are long, and show no call. */
const SETTING_KEY = /definitions$|schema$|[._]tools$|instructions$|description$|parameters$/;
const SHORTEST_CALL = '[{"name":"a"}]'.length;
const CALLS_KEY = /(?:tool|function)[._]?calls?$/i;
/** A key, a type or a class that stands for a tool call or its result. */
const CALL_WORD = /(?:tool|function|mcp)[\w.-]{0,12}?(?:call|use|request|invocation|re(?:sult|sponse))/i;
/** Text without this is not parsed. Most that has `CALL_WORD` has only an empty list of calls. */
const ARGUMENTS_WORD =
  /\b(?:(?:tool_)?(?:arguments|args|input)|tool_kwargs|tool_call_id|toolCallId|tool_use)\\*(?:["']| ?=)/;
/** The key of a flattened call's name, which is not that of a tool on offer. */
const NAME_KEY =
  /(?:tool|function)[._]?(?:calls?|response)[._].*(?<!server[._])name$|(?<!^llm\.tools\.\d+)(?:^|[._])tool[._]?name$|^tool\.function_\w*name$/i;
const CONTENT_KEY = /input|output|request|response|message|prompt|completion|chat|history/i;
/** After the key of an attribute of which only the names of its calls were kept. */
const NAMES_ONLY = '#.tool_name';
const LOGGED_NAMES = `A log record${NAMES_ONLY}`;
const EVENT_NAME_KEYS = ['gen_ai.tool.name', LOGGED_NAMES];

function isFromUser(item: unknown): boolean {
  if (!isFields(item)) return false;
  const role = item.role ?? item['message.role'] ?? (Array.isArray(item.id) ? item.id.at(-1) : item.type);
  if (typeof role !== 'string' || !/^(user|human)/i.test(role)) return false;
  // Anthropic, Bedrock and Gemini send tools' results in the user's name, and a message that was cut may be one.
  const content = item.content ?? item.parts ?? item.blocks ?? item.kwargs ?? item.data ?? item['message.content'];
  if (!Array.isArray(content)) return content !== undefined;
  const parts = content.map(partOf);
  return (
    parts.some((part) => part && ('text' in part || 'attachment' in part)) &&
    !parts.some((part) => part && 'result' in part)
  );
}

function isNameKey(key: string): boolean {
  return (key.endsWith('name') || key.endsWith('Name')) && NAME_KEY.test(key);
}

function isDefinition(fields: Fields): boolean {
  return 'description' in fields || (isFields(fields.function) && 'description' in fields.function);
}

function mayShowCall(text: string): boolean {
  if (text.length < 2 * SHORTEST_CALL || !ARGUMENTS_WORD.test(text)) return false;
  return CALL_WORD.test(text) || text.includes('"arguments"') || text.includes('"tool_name"');
}

function callsWrittenBy(message: unknown): string[] {
  if (!isFields(message) || (message.role !== 'assistant' && message.role !== 'tool-call')) return [];
  const texts = listOf(message.content ?? message.parts).map((part) =>
    isFields(part) ? (part.text ?? part.content) : part,
  );
  return texts.flatMap((text) => callsWrittenIn(asText(text)));
}

/** What comes before the user's last message is of earlier turns. The result of a call in text only looks like one. */
function startOfTurnIn(items: readonly unknown[]): number {
  return items.findLastIndex((item, at) => isFromUser(item) && callsWrittenBy(items[at - 1]).length === 0) + 1;
}

function search(value: unknown, isUnderCalls: boolean, names: string[], depth: number): void {
  if (depth === 0) return;
  if (typeof value === 'string') {
    if (!isUnderCalls && !mayShowCall(value)) return;
    const parsed = decoded(value);
    search(parsed === value ? parsePrinted(value).value : parsed, isUnderCalls, names, depth - 1);
  } else if (Array.isArray(value)) {
    for (const item of value.slice(startOfTurnIn(value))) search(item, isUnderCalls, names, depth - 1);
  } else if (isFields(value) && !listsTools(value)) {
    for (const name of callsWrittenBy(value)) names.push(name);
    // OpenInference's flattened keys, in JSON.
    if ('message.tool_call_id' in value && typeof value['message.name'] === 'string') names.push(value['message.name']);
    // A name with arguments is enough, since a cut may have taken the type that came after them.
    const isCall =
      isUnderCalls ||
      'tool_call_id' in value ||
      'toolCallId' in value ||
      'tool_kwargs' in value ||
      'raw_input' in value ||
      'arguments' in value ||
      'tool_arguments' in value ||
      CALL_WORD.test(typeOfPart(value) ?? '');
    const call = isCall && !isDefinition(value) ? toolRequestOf(value) : null;
    // Its result names only the server.
    if (call?.name.startsWith(MCP_SERVER) && 'result' in value) return;
    if (call) names.push(call.name);
    else for (const key in value) search(value[key], CALL_WORD.test(key), names, depth - 1);
  }
}

/** The names of the tools that a value shows as called in its latest turn. It may be JSON, printed or cut. */
export function callsMentionedIn(value: unknown): string[] {
  const names: string[] = [];
  search(value, false, names, MAX_DEPTH);
  return names;
}

/** The same for those of a span's `keys` and events that are `wanted`, each name with the key that has it. */
export function callsMentionedOn(
  span: Span,
  keys: readonly string[],
  wanted: (key: string) => boolean,
): [name: string, key: string][] {
  const found: [string, string][] = [];
  const add = (key: string, value: unknown): void => {
    if (key.length > LONGEST_KEY) return;
    const isText = typeof value === 'string';
    // Most attributes are short labels or counts, which these first tests turn away.
    const isName = isText && isNameKey(key);
    if (!(isName || (isText ? value.length >= SHORTEST_CALL : typeof value === 'object')) || !wanted(key)) return;
    const names = isName
      ? value.split(/, ?/).filter((name) => /^[\w.:/-]+$/.test(name) && !name.startsWith(MCP_SERVER))
      : [];
    if (!isName && !SETTING_KEY.test(key)) search(value, CALLS_KEY.test(key), names, MAX_DEPTH);
    for (const name of names) found.push([toolRequestOf({ name })?.name ?? name, key.replace(NAMES_ONLY, '')]);
  };
  for (const key of keys) add(key, span.attributes[key]);
  for (const { name, attributes, body } of span.events) {
    if (name !== 'exception') add(name, [attributes, body]);
    for (const key of EVENT_NAME_KEYS) add(key, attributes[key]);
  }
  return found;
}

/** Adds to `kept` the names of the calls that an attribute shows, in a form that `callsMentionedOn` finds. */
export function keepCallNames(key: string, value: unknown, kept: Attributes): void {
  if (typeof value !== 'string' || key.length > LONGEST_KEY) return;
  const isContent = mayShowCall(value) && CONTENT_KEY.test(key) && !SETTING_KEY.test(key);
  if (!isContent && !(isNameKey(key) && value.length <= LONGEST_KEY)) return;
  const names = isContent ? callsMentionedIn(value) : [value];
  if (names.length > 0) kept[key + NAMES_ONLY] = [...new Set(names)].join();
}

/** The same for a log record, or null if it shows none. Its text must speak of calls: a queue's jobs have arguments too. */
export function callNamesIn({ attributes, body }: SpanEvent): Attributes | null {
  const names = [...Object.values(attributes), body].flatMap((text) =>
    typeof text === 'string' && CALL_WORD.test(text)
      ? callsMentionedIn(text.slice(Math.max(text.search(/\[?\{/), 0)))
      : [],
  );
  const named = attributes['gen_ai.tool.name'];
  if (typeof named === 'string') names.push(named);
  return names.length > 0 ? { [LOGGED_NAMES]: [...new Set(names)].join() } : null;
}

/** The forms in which models without native tool calls are told to write one: ReAct, XML tags and JSON. */
const WRITTEN_CALL =
  /^Action ?: *([\w.-]+)\s*\nAction Input ?:|<(?:function=|invoke name="|tool_name>)([\w.-]+)|["'](?:name|tool|tool_name|action)["']: ?["']([\w.-]+)["'],\s*["'](?:arguments|args|parameters|action_input|tool_input)["']:/gm;

/** The names of the tools that a reply's text asks for. */
export function callsWrittenIn(text: string): string[] {
  const names: string[] = [];
  WRITTEN_CALL.lastIndex = 0;
  for (let found = WRITTEN_CALL.exec(text); found; found = WRITTEN_CALL.exec(text)) {
    names.push(found.slice(1).find(Boolean) as string);
  }
  return names;
}
