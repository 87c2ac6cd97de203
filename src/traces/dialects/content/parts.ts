// The pieces of a message, in whichever provider's shape they were recorded. Each is accounted for: one that is not
// known is reported, since it may be a tool call.
import type { ToolRequest } from '../../../core/run.js';
import { carriesMedia, isDataUrl, isMediaName, placeholderOf } from './attachments.js';
import { asHosted } from './hosted-tools.js';
import { unprinted } from './printed.js';
import { asText, decoded, type Fields, firstOf, isFields, labelOf, listOf, plain } from './values.js';

export type Part =
  | { text: string }
  | { attachment: string }
  | { call: ToolRequest }
  | { result: string; id: string | null; failed: boolean }
  | { unknown: string };

/** `silent` is reasoning, a citation or bookkeeping: nothing that was said or done. */
type Kind = 'text' | 'media' | 'call' | 'hosted' | 'built-in' | 'result' | 'silent' | 'unknown';

/** By a part's type, or else its key, without case or separators. The first match counts. */
const KINDS: readonly (readonly [RegExp, Kind])[] = [
  [/^((input|output)?text|refusal|textplain)$/, 'text'],
  [/^(function|(custom|invalid)?(tool|function)(call|use|request)|mcpapprovalrequest)$/, 'call'],
  [/^(server|mcp|hosted|builtin)(tool)?(call|use)$/, 'hosted'],
  // These have no name but their type.
  [/^((web|file|tool|x)search|codeinterpreter|imagegeneration|computer|(local)?shell|applypatch)call$/, 'built-in'],
  [/^executablecode$/, 'built-in'],
  [/(tool|function|call|execution)(result|response|return)$|^toolerror$|(call|toolsearch)output$/, 'result'],
  [/reasoning|thinking|thought|^(summarytext|compaction|fallback|cachepoint|source|citation|stepstart)$/, 'silent'],
  [
    /^(mcp(listtools|toollisting|approvalresponse)|toolapproval(request|response)|additionaltools|itemreference)$|metadata$/,
    'silent',
  ],
];
/** The application runs these, though the provider defines them. */
const RUN_BY_CLIENT = /^(computer|(local_)?shell|apply_patch)$/;

const CALL_ID_KEYS = [
  'call_id',
  'callId',
  'toolCallId',
  'tool_call_id',
  'toolUseId',
  'tool_use_id',
  'tool_id',
  'id',
  'ref',
];
const NAME_KEYS = ['name', 'toolName', 'tool_name', 'tool.name', 'function_name', 'functionName'];
const ARGUMENT_KEYS = [
  'arguments',
  'args',
  'input',
  'tool_kwargs',
  'tool_args',
  'tool_arguments',
  'tool.args',
  'parameters',
];
const RESULT_KEYS = ['response', 'result', 'output', 'content', 'server_tool_call_response'];
const BUILT_IN_ARGUMENT_KEYS = ['code', 'language', 'queries', 'actions', 'revised_prompt'];

export const MCP_SERVER = 'mcp_server:';

/** Types come from outside, so only so many are remembered. */
const MOST_REMEMBERED = 500;
const remembered = new Map<string, Kind>();

function bareNameOf(name: string): string {
  return name.toLowerCase().replace(/[^a-z]/g, '');
}

function kindOf(name: string): Kind {
  if (name.length > 64) return 'unknown';
  let kind = remembered.get(name);
  if (kind) return kind;
  const bare = bareNameOf(name);
  kind = KINDS.find(([pattern]) => pattern.test(bare))?.[1] ?? (isMediaName(bare) ? 'media' : 'unknown');
  if (remembered.size < MOST_REMEMBERED) remembered.set(name, kind);
  return kind;
}

export function typeOfPart(part: Fields): string | null {
  const type = part.type ?? part.block_type ?? part.part_kind ?? part.kind;
  return typeof type === 'string' ? type : null;
}

/** Go writes bytes in base64, in which a JSON object starts like this. */
const BASE64_OBJECT = /^(?:eyJ[A-Za-z\d+/]+={0,2}|e30=)$/;

/** Arguments are JSON as text or in base64, a value, or a value as Python prints it. */
export function argumentsOf(args: unknown): unknown {
  const value = decoded(args);
  if (typeof value !== 'string') return value;
  const fields = BASE64_OBJECT.test(value) ? decoded(Buffer.from(value, 'base64').toString()) : null;
  if (isFields(fields)) return fields;
  return value.startsWith("{'") ? unprinted(value) : value;
}

export function toolRequestOf(value: unknown): ToolRequest | null {
  if (!isFields(value)) return null;
  const call = isFields(value.tool_call) ? value.tool_call : value;
  const inner = call.function ?? call.custom;
  const target = isFields(inner) ? inner : call;
  const name = labelOf(firstOf(target, NAME_KEYS) ?? inner ?? firstOf(call, NAME_KEYS));
  if (name === null) return null;
  const args = firstOf(target, ARGUMENT_KEYS);
  const request = { id: labelOf(firstOf(call, CALL_ID_KEYS)), name, args: args === '' ? {} : plain(argumentsOf(args)) };
  // OpenInference names a built-in tool's call by the type of its item.
  if (name.endsWith('_call') && !request.id?.startsWith('call_') && kindOf(name) === 'built-in')
    return builtInCall(name, { ...call, arguments: args });
  if (name.startsWith(MCP_SERVER)) return asHosted(withoutServer(request));
  return (call.providerExecuted ?? call.builtin) === true ? asHosted(request) : request;
}

/** Pydantic AI records the call of a hosted MCP tool as one of its server. */
function withoutServer(request: ToolRequest): ToolRequest {
  const { tool_name: name, tool_args: args = null } = isFields(request.args) ? request.args : {};
  return typeof name === 'string' ? { id: request.id, name, args } : request;
}

/** Whether a call or its result only lists the tools of an MCP server. */
export function listsTools(part: Fields): boolean {
  if (part.name === 'mcp_list_tools') return true;
  if (typeof part.name !== 'string' || !part.name.startsWith(MCP_SERVER)) return false;
  const body = decoded(part.arguments ?? part.args ?? part.result);
  return isFields(body) && (body.action === 'list_tools' || 'tools' in body);
}

/** The text of a block of a tool's result, or the placeholder for its media. Null for a tool's own data. */
function blockTextOf(block: unknown): string | null {
  if (!isFields(block)) return null;
  const type = typeOfPart(block) ?? (Object.keys(block).length === 1 ? (Object.keys(block)[0] as string) : '');
  const kind = kindOf(type);
  if (kind === 'text') return typeof block.text === 'string' ? block.text : null;
  return kind === 'media' && carriesMedia(block) ? placeholderOf(block, bareNameOf(type)) : null;
}

/** A tool's result with placeholders for the media in it: itself, its blocks, or those of an MCP result. */
export function withPlaceholders(result: unknown): unknown {
  if (isDataUrl(result)) return placeholderOf({ url: result }, 'file');
  const replaced = (block: unknown): unknown => {
    const text = isFields(block) && block.text === undefined ? blockTextOf(block) : null;
    return text === null ? block : { type: 'text', text };
  };
  if (Array.isArray(result)) return result.map(replaced);
  if (!isFields(result)) return result;
  if (Array.isArray(result.content)) return { ...result, content: result.content.map(replaced) };
  return (result.text === undefined ? blockTextOf(result) : null) ?? result;
}

/** Bedrock's block for a result that is data. */
function jsonBlockTextOf(block: unknown): string | null {
  return isFields(block) && 'json' in block && Object.keys(block).length === 1 ? asText(block.json) : null;
}

/** A result as text, without the AI SDK's `{type, value}` wrapper or a list of blocks around it. */
export function resultTextOf(result: unknown): string {
  const blocks = typeof result === 'string' && result.startsWith('[{"json":') ? decoded(result) : result;
  const value = isFields(result) && typeof result.type === 'string' && 'value' in result ? result.value : blocks;
  const texts = Array.isArray(value) ? value.map((block) => jsonBlockTextOf(block) ?? blockTextOf(block)) : [];
  return texts.length > 0 && !texts.includes(null) ? texts.join('\n') : asText(withPlaceholders(value));
}

/** Whether a result says that its tool failed. */
export function saysFailed({ is_error, isError, status, outcome }: Fields): boolean {
  return (is_error ?? isError) === true || status === 'error' || status === 'failed' || outcome === 'OUTCOME_FAILED';
}

function isErrorBlock(body: unknown): boolean {
  return isFields(body) && /^error-|_tool_result_error$/.test(typeOfPart(body) ?? '');
}

function resultPart(fields: Fields): Part {
  const body = firstOf(fields, RESULT_KEYS);
  // Gemini lists the media of a result beside it.
  const media = listOf(fields.parts).flatMap((part) => blockTextOf(part) ?? []);
  // Gemini has a tool report a failure as an object with that one field.
  const isOnlyError = isFields(body) && Boolean(body.error) && Object.keys(body).length === 1;
  // A provider's own result has the provider's words for a failure.
  const isProviders = fields.builtin === true || 'server_tool_call_response' in fields;
  const isOwnError =
    isProviders && isFields(body) && (saysFailed(body) || Boolean(body.error) || isErrorBlock(body.content));
  return {
    result: [resultTextOf(body), ...media].join('\n'),
    id: labelOf(firstOf(isFields(fields.origin) ? fields.origin : fields, CALL_ID_KEYS)),
    failed:
      saysFailed(fields) ||
      isErrorBlock(body) ||
      isOwnError ||
      isOnlyError ||
      fields.error === true ||
      fields.type === 'tool-error',
  };
}

/** OpenAI's items hold a call and how it went in one. */
function hostedCall(request: ToolRequest, item: Fields): ToolRequest {
  const isImage = item.type === 'image_generation_call' && typeof item.result === 'string';
  const output = isImage ? placeholderOf(item, 'image') : firstOf(item, ['error', 'output', 'outputs', 'results']);
  return asHosted(request, {
    result: output === undefined ? null : resultTextOf(output),
    error: item.error || saysFailed(item) ? true : item.status === 'completed' || item.output ? false : null,
    approves: labelOf(item.approval_request_id),
  });
}

function argumentsIn(item: Fields): unknown {
  const given = BUILT_IN_ARGUMENT_KEYS.flatMap((key) => (item[key] ? [[key, item[key]]] : []));
  const args = firstOf(item, ['action', 'operation', 'arguments', 'input']);
  return args ?? (given.length > 0 ? Object.fromEntries(given) : null);
}

function builtInCall(type: string, item: Fields): ToolRequest {
  const name = /call$/i.test(type) ? type.replace(/[_-]?call$/i, '') : 'code_execution';
  const request = { id: labelOf(firstOf(item, CALL_ID_KEYS)), name, args: plain(decoded(argumentsIn(item))) };
  return RUN_BY_CLIENT.test(name) || item.execution === 'client' ? request : hostedCall(request, item);
}

const PRINTED_CALL = /^[A-Z]\w{0,40}(?:Call|Use)(?:Block|Part)?\(\w+=/;

/** A library that does not know a part may record it as text, the way that Python prints it. */
function textPartOf(text: string): Part {
  if (text.startsWith('code=') && text.includes(' language=<Language.')) return { call: builtInCall('code', {}) };
  if (text.startsWith('outcome=<Outcome.')) return { result: text, id: null, failed: !text.includes('.OUTCOME_OK') };
  const printed = PRINTED_CALL.test(text) ? unprinted(text) : null;
  const part = isFields(printed) && typeOfPart(printed) !== null ? partOf(printed) : null;
  return part && 'call' in part ? part : { text };
}

function partOfKind(kind: Kind, type: string, body: Fields): Part | null {
  if (listsTools(body)) return null;
  switch (kind) {
    case 'text':
      return textPartOf(asText(body.content ?? body.text ?? body.refusal));
    case 'media':
      return { attachment: placeholderOf(body, bareNameOf(type)) };
    case 'call':
    case 'hosted': {
      // Gemini names a tool of its own by a constant.
      const toolType = labelOf(body.toolType ?? body.tool_type)?.toLowerCase();
      // The GenAI conventions wrap the provider's own item.
      const item = isFields(body.server_tool_call) ? body.server_tool_call : null;
      const fields = item ? { ...body, arguments: argumentsIn(item) ?? item } : body;
      const call = toolRequestOf(toolType ? { name: toolType, ...fields } : fields);
      if (!call) return { unknown: type };
      return { call: kind === 'hosted' || call.name === toolType ? hostedCall(call, item ?? body) : call };
    }
    case 'built-in':
      return { call: builtInCall(type, body) };
    case 'result':
      return resultPart(body);
    case 'silent':
      return null;
    case 'unknown':
      return { unknown: type };
  }
}

/** Gemini, Bedrock and others tell parts apart by their keys. */
function untypedPartOf(part: Fields): Part | null {
  let other: Part | null | undefined;
  for (const key in part) {
    const body = part[key];
    if (body === null || body === undefined || key === 'text') continue;
    const kind = kindOf(key);
    if (kind === 'silent') other = null;
    else if (kind !== 'unknown' && isFields(body)) return partOfKind(kind, key, key === 'function' ? part : body);
    else if (other === undefined) other = { unknown: key };
  }
  const call =
    'tool.name' in part || 'tool_arguments' in part || ('id' in part && 'arguments' in part)
      ? toolRequestOf(part)
      : null;
  if (call) return { call };
  if ('call_id' in part && 'content' in part) return resultPart(part);
  if (typeof part.text === 'string') return part.thought === true ? null : { text: part.text };
  // A serializer's own fields, such as the name of a class, start with an underscore.
  const isTextClass = (key: string): boolean => key[0] === '_' && /^text/i.test(asText(part[key]));
  if (typeof part.content === 'string' && Object.keys(part).some(isTextClass)) return { text: part.content };
  // Bedrock wraps text that has citations, or that a guardrail is to check.
  const wrapper = part.citationsContent ?? part.guardContent;
  if (!isFields(wrapper)) return other ?? null;
  const texts = listOf(wrapper.content ?? wrapper.text).map((each) => (isFields(each) ? asText(each.text) : ''));
  return { text: texts.join('') };
}

/** Null for a part that holds nothing said or done, such as reasoning. */
export function partOf(value: unknown): Part | null {
  if (typeof value === 'string') return { text: value };
  if (!isFields(value)) return null;
  // OpenInference puts a call beside the part that gives its type.
  const part = isFields(value.message_content) ? { tool_call: value.tool_call, ...value.message_content } : value;
  const type = typeOfPart(part);
  return type === null ? untypedPartOf(part) : partOfKind(kindOf(type), type, part);
}

/** What providers and libraries put in a part with text. */
const TEXT_FIELD =
  /^(?:type|text|content|refusal|id|index|phase|extras|logprobs|annotations|citations\w*|guardContent|message_content|cache_?control|provider\w+|\w*signature|_?meta(?:data)?)$/i;

/** Whether a value that may be anyone's data is surely a part. An answer in JSON can have a `type` of its own. */
export function isPart(value: unknown): boolean {
  if (!isFields(value)) return false;
  if (value.type === undefined && Object.keys(value).length > 1) return false;
  const part = partOf(value);
  return part !== null && !('unknown' in part) && (!('attachment' in part) || carriesMedia(value));
}

/** Whether a list is of parts. Beside an item of no known type, a text with fields of its own shows that it is data. */
export function areParts(items: readonly unknown[]): boolean {
  const isPlain = (item: unknown): boolean =>
    isFields(item) && (item.type !== 'text' || Object.keys(item).every((key) => !item[key] || TEXT_FIELD.test(key)));
  const parts = items.filter(isPart);
  const isUnknown = (item: unknown): boolean => 'unknown' in (partOf(item) ?? {});
  return parts.some(isPlain) || (parts.length > 0 && !items.some(isUnknown));
}
