import type { ToolRequest } from '../../../core/run.js';
import { asText, decoded, type Fields, firstOf, isFields, labelOf, plain } from './values.js';

/** A piece of a message, in whichever provider's shape it was recorded. */
export type Part = { text: string } | { call: ToolRequest } | { result: string; id: string | null };

const TEXT_TYPES = new Set(['text', 'input_text', 'output_text', 'refusal']);
const CALL_TYPES = new Set([
  'tool_call',
  'tool-call',
  'tool_use',
  'function',
  'function_call',
  'custom_tool_call',
  'server_tool_call',
  'server_tool_use',
  'mcp_call',
  'mcp_tool_use',
]);
const RESULT_TYPE = /^(\w*tool_call_response|\w*tool[-_]result|\w+_call_output|function_result|function_call_result)$/;
/** Tools that the provider runs itself, which OpenAI's Responses API names by the item's type. */
const HOSTED_CALL_TYPE =
  /^(web_search|file_search|code_interpreter|image_generation|computer|(local_)?shell|apply_patch)_call$/;

const CALL_ID_KEYS = ['call_id', 'callId', 'toolCallId', 'tool_call_id', 'toolUseId', 'tool_use_id', 'id'];
const NAME_KEYS = ['name', 'toolName', 'tool_name', 'tool.name'];
const ARGUMENT_KEYS = ['arguments', 'args', 'input', 'tool_kwargs', 'tool.args', 'server_tool_call'];
const RESULT_KEYS = ['response', 'result', 'output', 'content', 'server_tool_call_response'];

export function toolRequestOf(value: unknown): ToolRequest | null {
  if (!isFields(value)) return null;
  const call = isFields(value.tool_call) ? value.tool_call : value;
  const inner = call.function ?? call.custom;
  const target = isFields(inner) ? inner : call;
  const name = labelOf(firstOf(target, NAME_KEYS));
  if (name === null) return null;
  const args = firstOf(target, ARGUMENT_KEYS);
  return { id: labelOf(firstOf(call, CALL_ID_KEYS)), name, args: args === '' ? {} : plain(decoded(args)) };
}

/** A result as text, without the AI SDK's `{type, value}` wrapper or a list of text blocks around it. */
export function resultTextOf(result: unknown): string {
  if (isFields(result) && typeof result.type === 'string' && 'value' in result) return asText(result.value);
  if (Array.isArray(result) && result.length > 0 && result.every(isTextBlock)) {
    return result.map((block) => block.text).join('\n');
  }
  return asText(result);
}

function isTextBlock(block: unknown): block is { text: string } {
  if (!isFields(block) || typeof block.text !== 'string') return false;
  return block.type === undefined ? Object.keys(block).length === 1 : TEXT_TYPES.has(block.type as string);
}

function callPart(value: unknown): Part | null {
  const call = toolRequestOf(value);
  return call && { call };
}

function resultPart(fields: Fields): Part {
  return { result: resultTextOf(firstOf(fields, RESULT_KEYS)), id: labelOf(firstOf(fields, CALL_ID_KEYS)) };
}

/** Gemini and Bedrock tell parts apart by their keys. */
function untypedPartOf(part: Fields): Part | null {
  const call = part.function_call ?? part.functionCall ?? part.toolUse;
  if (call) return callPart(call);
  const result = part.function_response ?? part.functionResponse ?? part.toolResult;
  if (isFields(result)) return resultPart(result);
  if (part['tool.name'] !== undefined) return callPart(part);
  return typeof part.text === 'string' && part.thought !== true ? { text: part.text } : null;
}

/** Null for reasoning, images and whatever else is neither text nor about a tool. */
export function partOf(value: unknown): Part | null {
  if (typeof value === 'string') return { text: value };
  if (!isFields(value)) return null;
  const part = isFields(value.message_content) ? value.message_content : value;
  const type = part.type ?? part.block_type;
  if (typeof type !== 'string') return untypedPartOf(part);
  if (TEXT_TYPES.has(type)) return { text: asText(part.content ?? part.text ?? part.refusal) };
  if (CALL_TYPES.has(type)) return callPart(part);
  if (RESULT_TYPE.test(type)) return resultPart(part);
  if (!HOSTED_CALL_TYPE.test(type)) return null;
  return callPart({ ...part, name: type.slice(0, -'_call'.length), arguments: part.action });
}
