// Which of the tools on offer to a model the provider runs itself.
import { ANY_TOOL } from '../../../core/run.js';
import type { Attributes } from '../../../core/span.js';
import type { KeySet } from './key-sets.js';
import { asText, decoded, isFields, labelOf, listOf } from './values.js';

const OFFERS_KEY = /tool\.definitions$|request\.tools$|^llm\.tools\.\d+\.tool\.json_schema$/;
const HOSTED =
  '(?:web|file|x|google|tool|enterprise_web)_?search|web_fetch|code_?(?:interpreter|execution)|image_generation|google_?maps|url_?context|retrieval|shell|mcp';
/** A variant or the date of a version may follow. */
const HOSTED_NAME = new RegExp(`^(?:${HOSTED})(?=$|_)`);
/** Most lists have none, and are not parsed. */
const MAY_HAVE_HOSTED = new RegExp(`"(?:${HOSTED}|name": ?null)`, 'i');

export function isBuiltInName(name: string): boolean {
  return HOSTED_NAME.exec(name)?.[0] === name;
}

function hostedNamesOf(tool: unknown): string[] {
  if (!isFields(tool) || (tool.parameters ?? tool.input_schema ?? tool.description)) return [];
  // An entry of which nothing was recorded may be an MCP server.
  if (tool.name === null && tool.type === undefined) return [ANY_TOOL];
  const label = labelOf(tool.type ?? tool.name);
  // Gemini's entry has a key for each.
  return (label === null ? Object.keys(tool).filter((key) => tool[key]) : [label]).flatMap((given) => {
    const name = HOSTED_NAME.exec(given.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`))?.[0];
    return name === 'mcp' ? ANY_TOOL : (name ?? []);
  });
}

/** Each call of a run repeats the list, which can be long. */
let lastWithNone = '';

/** An MCP server's tools can have any name. */
export function hostedToolsOn(attributes: Attributes, keys: KeySet): string[] {
  return keys.where(OFFERS_KEY).flatMap((key) => {
    const offer = attributes[key];
    if (offer === lastWithNone) return [];
    const tools = MAY_HAVE_HOSTED.test(asText(offer)) ? listOf(decoded(offer)) : [];
    const names = tools.flatMap((tool) => hostedNamesOf(decoded(tool)));
    if (names.length === 0 && typeof offer === 'string') lastWithNone = offer;
    return names;
  });
}
