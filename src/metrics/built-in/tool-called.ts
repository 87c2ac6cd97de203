import { z } from 'zod';
import { UNKNOWN_TOOL } from '../../core/attributes.js';
import { gapBeside, gapInTools, NO_ARGUMENTS } from '../evidence.js';
import { type Metric, type Subject, skip } from '../metric.js';
import { define, fail, listOf, nameOption, optionsFrom } from './define.js';
import { isNamed, possibly, slashedTextIn, surely, type WantedCall } from './tool-matching.js';
import {
  argsOption,
  checkPresent,
  count,
  expectedTools,
  label,
  type ToolOption,
  times,
  toolList,
  wantedCalls,
} from './wanted-calls.js';

interface Limit {
  call: WantedCall;
  most: number;
}

function limitsOn(calls: readonly WantedCall[], most: number): Limit[] {
  return calls.map((call) => ({ call: { ...call, isLimit: true }, most }));
}

const HIDDEN_NAME = skip(
  'The model called a tool that the agent does not have, and its name was not recorded. Turn on content capture.',
  'no_content',
);

/** Whether a call with a withheld name could be one too many of these. It cannot be of a tool that the agent has. */
function mayHide(limited: WantedCall, { tools }: Subject): boolean {
  return tools.some(({ name }) => name === UNKNOWN_TOOL) && !tools.some(({ name }) => name === limited.name);
}

const countOption = z.int().min(0).max(10_000).optional();
const toolCalledOptions = z
  .strictObject({
    tools: toolList.optional(),
    forbidden: toolList.optional(),
    args: argsOption,
    times: countOption,
    min: countOption,
    max: countOption,
    name: nameOption('tool_called'),
  })
  .superRefine(({ tools, forbidden, args, times, min, max }, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', message, path: [key] });
    const hasTools = listOf(tools).length > 0;
    if ((tools ?? forbidden) && !hasTools && listOf(forbidden).length === 0) {
      refuse(tools ? 'tools' : 'forbidden', 'the list is empty, so nothing would be checked');
    } else if (forbidden && !hasTools && (args ?? times ?? min ?? max) !== undefined) {
      refuse('forbidden', 'args and counts apply to tools. To forbid certain arguments, list { name, args } here');
    }
    const pattern = listOf(forbidden).find((tool) => typeof tool === 'string' && /[*,|]/.test(tool));
    if (pattern) {
      const advice = 'List each tool by its whole name, or write { name } if that is one';
      refuse('forbidden', `"${pattern}" is read as one name, so it would forbid nothing. ${advice}`);
    }
    const slashed = slashedTextIn(wantedCalls(forbidden).map((call) => call.args));
    if (slashed) {
      refuse(
        'forbidden',
        `"${slashed}" could be text or a pattern. Write { regex: PATTERN }, with no slashes around it`,
      );
    }
    if (times !== undefined && (min ?? max) !== undefined) refuse('times', 'give times, or min and max, but not both');
    if (min !== undefined && max !== undefined && min > max) refuse('min', 'min is above max');
    if (min === 0 && max === undefined) refuse('min', 'any run would pass; give max as well');
  });
export type ToolCalledOptions = z.input<typeof toolCalledOptions>;

export const toolCalledDefinition = define(
  { key: 'toolCalled', options: toolCalledOptions, main: 'tools', revision: 2 },
  (options) => {
    const max = options.times ?? options.max;
    const min = options.times ?? options.min ?? (max === 0 ? 0 : 1);
    const forbidden = limitsOn(wantedCalls(options.forbidden), 0);
    const rulesFor = (tools: ToolOption | ToolOption[] | undefined): { required: WantedCall[]; limits: Limit[] } => {
      const wanted = wantedCalls(tools, options.args);
      return {
        required: wanted.flatMap((call) => Array<WantedCall>(min).fill(call)),
        limits: max === undefined ? forbidden : [...forbidden, ...limitsOn(wanted, max)],
      };
    };
    const fixedRules = (options.tools ?? options.forbidden) ? rulesFor(options.tools) : null;
    return {
      needs: fixedRules ? [] : ['case'],
      score(run) {
        const { required, limits } = fixedRules ?? rulesFor(expectedTools(run, false));
        let mayBeOver = false;
        for (const { call: wanted, most } of limits) {
          const seen = count(run.tools, (call) => surely(wanted, call));
          if (seen > most) {
            return fail(
              `${label(wanted)} was called ${times(seen)}, but ${most ? `the limit is ${most}` : 'is forbidden'}`,
            );
          }
          mayBeOver ||= wanted.args !== undefined && count(run.tools, (call) => possibly(wanted, call)) > most;
        }
        const present = checkPresent(required, run);
        if (present !== true || limits.length === 0) return present;
        if (limits.some(({ call }) => mayHide(call, run))) return gapInTools(run) ?? HIDDEN_NAME;
        const isLimited = (name: string): boolean => limits.some(({ call }) => isNamed(call, { name }));
        const gap = gapInTools(run, isLimited) ?? gapBeside(run, isLimited);
        return gap ?? (mayBeOver ? NO_ARGUMENTS : true);
      },
    };
  },
);

/** Passes when each tool was called and no forbidden one was. With neither, it checks `metadata.expected_tools`. */
export function toolCalled(...tools: string[]): Metric;
export function toolCalled(...args: [...tools: string[], options: ToolCalledOptions]): Metric;
export function toolCalled(tools: ToolOption[], options?: ToolCalledOptions): Metric;
export function toolCalled(...args: unknown[]): Metric {
  return toolCalledDefinition.create(optionsFrom('tools', args));
}
