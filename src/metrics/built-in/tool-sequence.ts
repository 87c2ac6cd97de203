import { z } from 'zod';
import { finishedCallsOf } from '../../core/tool-calls.js';
import { gapBeside, gapInTools, NO_ARGUMENTS } from '../evidence.js';
import type { Metric, SingleResult, Subject } from '../metric.js';
import { define, fail, listOf, nameOption, optionsFrom } from './define.js';
import { foundInOrder, isNamed, possibly, shortName, surely, type WantedCall } from './tool-matching.js';
import { checkPresent, expectedTools, label, type ToolOption, toolList, wantedCalls } from './wanted-calls.js';

function checkInOrder(wanted: readonly WantedCall[], run: Subject): SingleResult {
  const made = finishedCallsOf(run);
  if (foundInOrder(wanted, made, surely) === wanted.length) return true;
  const found = foundInOrder(wanted, made, possibly);
  const [missing, previous] = [wanted[found], wanted[found - 1]];
  if (!missing) return NO_ARGUMENTS;
  const gap = gapInTools(run, (name) => wanted.some((call) => isNamed(call, { name })));
  return gap ?? fail(`${label(missing)} was not called${previous ? ` after ${label(previous)}` : ''}`);
}

function checkExact(wanted: readonly WantedCall[], run: Subject): SingleResult {
  const { tools } = run;
  const gap = gapInTools(run) ?? gapBeside(run);
  // Unseen calls could fill the holes, but could not take back one that is out of place.
  if (gap && foundInOrder(tools, wanted, (call, want) => possibly(want, call)) === tools.length) return gap;
  for (const [index, call] of tools.entries()) {
    const want = wanted[index];
    if (want && possibly(want, call)) continue;
    return fail(`call ${index + 1} was ${shortName(call.name)}; expected ${want ? label(want) : 'no more calls'}`);
  }
  const missing = wanted[tools.length];
  if (missing) return fail(`call ${tools.length + 1} was never made; expected ${label(missing)}`);
  return tools.every((call, index) => surely(wanted[index] as WantedCall, call)) || NO_ARGUMENTS;
}

const SEQUENCE_CHECKS = { inOrder: checkInOrder, exact: checkExact, anyOrder: checkPresent };

const toolSequenceOptions = z
  .strictObject({
    tools: toolList.optional(),
    mode: z.enum(['inOrder', 'exact', 'anyOrder']).default('inOrder'),
    name: nameOption('tool_sequence'),
  })
  .refine(({ tools, mode }) => mode === 'exact' || !tools || listOf(tools).length > 0, {
    error: 'the list is empty, so any run would pass. To require no calls, add mode: exact',
    path: ['tools'],
  });
export type ToolSequenceOptions = z.input<typeof toolSequenceOptions>;

export const toolSequenceDefinition = define(
  { key: 'toolSequence', options: toolSequenceOptions, main: 'tools' },
  ({ tools, mode }) => {
    const fixed = tools === undefined ? null : wantedCalls(tools);
    return {
      needs: fixed ? [] : ['case'],
      score: (run) => SEQUENCE_CHECKS[mode](fixed ?? wantedCalls(expectedTools(run, mode === 'exact')), run),
    };
  },
);

/** Passes when the tools were called in this order, with others allowed between them unless `mode` is `exact`. */
export function toolSequence(...tools: string[]): Metric;
export function toolSequence(...args: [...tools: string[], options: ToolSequenceOptions]): Metric;
export function toolSequence(tools: ToolOption[], options?: ToolSequenceOptions): Metric;
export function toolSequence(...args: unknown[]): Metric {
  return toolSequenceDefinition.create(optionsFrom('tools', args));
}
