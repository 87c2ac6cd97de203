// The tool calls that a check asks for. What was seen counts on any run; what was not seen counts only on a whole one.

import { z } from 'zod';
import { AaaError, messageOf } from '../../core/errors.js';
import { parseExactJson } from '../../core/exact-json.js';
import type { ToolCall } from '../../core/run.js';
import { finishedCallsOf } from '../../core/tool-calls.js';
import { gapInTools, isBlank, NO_ARGUMENTS, noExpectedValue } from '../evidence.js';
import type { SingleResult, Subject } from '../metric.js';
import { fail, listOf } from './define.js';
import { checkNotRounded } from './equality.js';
import {
  checkPatterns,
  firstUnmatched,
  isNamed,
  possibly,
  shortName,
  surely,
  type WantedCall,
} from './tool-matching.js';

const HINT = "expected a tool's name, { name, args }, or a list of these";
const toolName = z.string().regex(/\S/, "a tool's name cannot be empty");
export const argsOption = z
  .record(z.string(), z.unknown())
  .superRefine((args, context) => {
    try {
      checkPatterns(args);
    } catch (error) {
      context.addIssue(messageOf(error));
    }
  })
  .optional();
const toolOption = z.union([toolName, z.strictObject({ name: toolName, args: argsOption })], { error: HINT });
export const toolList = z.union([toolOption, z.array(toolOption)], { error: HINT });
export type ToolOption = z.input<typeof toolOption>;

export function wantedCalls(tools: ToolOption | ToolOption[] | undefined, args?: WantedCall['args']): WantedCall[] {
  return listOf(tools).map((tool) => {
    const wanted = typeof tool === 'string' ? { name: tool, args } : { name: tool.name, args: tool.args ?? args };
    checkNotRounded(wanted.args);
    return wanted.args && Object.keys(wanted.args).length > 0 ? wanted : { name: wanted.name };
  });
}

/** Other keys, such as a recorded result, do no harm. Arguments under another tool's name for them would go unchecked. */
const recordedTool = z
  .looseObject({ name: toolName, args: argsOption.nullable() })
  .refine((tool) => tool.args || !Object.keys(tool).some((key) => key !== 'args' && /arg|param|input/i.test(key)))
  .transform(({ name, args }) => ({ name, args }));
const recordedTools = z.array(z.union([toolName, recordedTool]));

/** The case's `metadata.expected_tools`: a list, or a spreadsheet cell with a JSON list or names between commas. */
export function expectedTools({ case: testCase }: Subject, mayBeEmpty: boolean): ToolOption[] {
  const given = testCase?.metadata.expected_tools;
  if (isBlank(given)) throw noExpectedValue('metadata.expected_tools');
  let tools: ToolOption[];
  try {
    const cell = typeof given === 'string' ? given.trim() : null;
    const list: unknown =
      cell === null ? given : /^[[{]/.test(cell) ? parseExactJson(cell) : cell.split(/\s*[,;\n]\s*/).filter(Boolean);
    tools = recordedTools.parse(listOf(list)) as ToolOption[];
  } catch (cause) {
    throw new AaaError('invalid_expected', { message: `The case's metadata.expected_tools: ${HINT}.`, cause });
  }
  if (tools.length === 0 && !mayBeEmpty) throw noExpectedValue('tool in metadata.expected_tools');
  return tools;
}

export function label({ name, args }: WantedCall): string {
  return args ? `${shortName(name)} with the given arguments` : shortName(name);
}

export function count(calls: readonly ToolCall[], matches: (call: ToolCall) => boolean): number {
  let total = 0;
  for (const call of calls) if (matches(call)) total++;
  return total;
}

export function times(total: number): string {
  return total === 1 ? 'once' : `${total} times`;
}

/** Checks that each wanted call has a call of its own. */
export function checkPresent(wanted: readonly WantedCall[], run: Subject): SingleResult {
  const made = finishedCallsOf(run);
  if (!firstUnmatched(wanted, made, surely)) return true;
  const missing = firstUnmatched(wanted, made, possibly);
  if (!missing) return NO_ARGUMENTS;
  const seen = count(made, (call) => surely(missing, call));
  const gap = gapInTools(run, (name) => isNamed(missing, { name }));
  return gap ?? fail(`${label(missing)} was ${seen ? `called only ${times(seen)}` : 'not called'}`);
}
