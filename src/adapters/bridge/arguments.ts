// What a Python target is called with, and how the calls of its tools are matched to a recording.
import { canonicalJson } from '../../core/canonical-json.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { isPlainObject } from '../../core/plain-object.js';
import { someOf } from '../../core/wording.js';
import type { StandIn } from '../../engine/stand-in.js';
import { valuesOf } from '../../suites/targets/http/body.js';
import type { Attempt } from '../../suites/targets/target.js';
import type { Parameter } from './pool.js';

type Fields = Record<string, unknown>;

export interface Arguments {
  args: unknown[];
  kwargs: Fields;
  dropsHistory: boolean;
}

/** The first parameter gets the task, and each other one the value of its name. */
export function argumentsOf(name: string, parameters: Parameter[], attempt: Attempt, traceId: string): Arguments {
  const { input } = attempt;
  const values: Fields = { session_id: input.sessionId ?? traceId, ...valuesOf(input, attempt.case, attempt.repeat) };
  const [first, ...others] = parameters as [Parameter, ...Parameter[]];
  const isNamed = first.name === 'messages' || (input.task === undefined && Object.hasOwn(input, first.name));
  const main = isNamed ? values[first.name] : (input.task ?? input);
  const [args, kwargs]: [unknown[], Fields] =
    first.kind === 'KEYWORD_ONLY' ? [[], { [first.name]: main }] : [[main], {}];
  for (const { name: key, kind, isRequired } of others) {
    if (kind.startsWith('VAR_')) continue;
    const isKnown = Object.hasOwn(values, key);
    if (isKnown && kind === 'POSITIONAL_ONLY') args.push(values[key]);
    else if (isKnown) kwargs[key] = values[key];
    else if (isRequired) {
      const message = `${name} asks for "${key}", which this case lacks. It has ${someOf(Object.keys(values))}.`;
      throw new AaaError('no_such_field', { message });
    }
  }
  const hasHistory = Array.isArray(values.history) && values.history.length > 0;
  // An agent that is told its session may keep the turns itself.
  const holders = ['history', 'messages', ...(input.sessionId ? ['session_id'] : [])];
  const isGiven = main === input || parameters.some((each) => holders.includes(each.name));
  return { args, kwargs, dropsHistory: hasHistory && !isGiven };
}

export interface ToolQuestion {
  name: string;
  args: Fields;
  defaults: Fields;
}

/** A recording has what the model sent, and the function gets what the framework made of that. */
export function answerTool(standIn: StandIn, { name, args, defaults }: ToolQuestion): object {
  const inFull = (given: Fields): string => canonicalJson({ ...defaults, ...given });
  // The fields of a tool's only parameter are offered to the model as the tool's own.
  const [only, ...more] = Object.values(args);
  const unwrapped = more.length === 0 && isPlainObject(only) ? canonicalJson(only) : undefined;
  const isSame = (recorded: unknown): boolean =>
    isPlainObject(recorded) && (inFull(recorded) === inFull(args) || canonicalJson(recorded) === unwrapped);
  try {
    return { result: standIn(name, args, isSame) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}
