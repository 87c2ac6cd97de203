// Which of the tools on offer to a model the provider runs itself.
import { ANY_TOOL } from '../../../core/run.js';
import type { Attributes } from '../../../core/span.js';
import type { KeySet } from './key-sets.js';
import { asText, decoded, isFields, labelOf, listOf } from './values.js';

const OFFERS_KEY = /tool\.definitions$|request\.tools$|^llm\.tools\.\d+\.tool\.json_schema$/;
const HOSTED =
  '(?:web|file|x|google|tool|enterprise_web)_?search|web_fetch|code_?(?:interpreter|execution)|image_generation|google_?maps|url_?context|retrieval|mcp';
/** Anthropic adds the date of a version. */
const HOSTED_NAME = new RegExp(`^(${HOSTED})(?:_preview|_toolset)?(?:_[\\d_]+)?$`, 'i');
/** Most lists have none, and are not parsed. */
const MAY_HAVE_HOSTED = new RegExp(`"(?:${HOSTED}|name": ?null)`, 'i');

function hostedNameOf(tool: unknown): string | null {
  if (!isFields(tool) || (tool.parameters ?? tool.input_schema ?? tool.description) !== undefined) return null;
  // Of the tools that have a list entry, only an MCP server has no name.
  if (tool.name === null && tool.type === undefined) return ANY_TOOL;
  // Gemini's entry has a key for each.
  const given = labelOf(tool.type ?? tool.name) ?? Object.keys(tool).find((key) => tool[key]) ?? '';
  const name = HOSTED_NAME.exec(given)?.[1]?.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return name === 'mcp' ? ANY_TOOL : (name ?? null);
}

/** Each call of a run repeats the list, which can be long. */
let lastWithNone = '';

/** An MCP server's tools can have any name. */
export function hostedToolsOn(attributes: Attributes, keys: KeySet): string[] {
  return keys.where(OFFERS_KEY).flatMap((key) => {
    const offer = attributes[key];
    if (offer === lastWithNone) return [];
    const tools = MAY_HAVE_HOSTED.test(asText(offer)) ? listOf(decoded(offer)) : [];
    const names = tools.flatMap((tool) => hostedNameOf(decoded(tool)) ?? []);
    if (names.length === 0 && typeof offer === 'string') lastWithNone = offer;
    return names;
  });
}
