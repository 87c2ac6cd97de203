import { AaaError } from '../../core/errors.js';
import type { Agent } from '../../engine/agent.js';
import { httpTarget } from './http.js';
import { agentTarget, functionTarget } from './in-process.js';
import { replaying } from './replay.js';
import type { Target, TargetFunction } from './target.js';

export function isAgent(given: unknown): given is Agent {
  const { run, name } = Object(given) as Partial<Agent>;
  return typeof run === 'function' && typeof name === 'string';
}

export function targetOf(given: unknown, replays = false): Target {
  const { open, forReplay } = Object(given) as Partial<Target>;
  const inProcess = (target: Target): Target => (replays ? replaying(target) : target);
  if (typeof given === 'function') return inProcess(functionTarget(given as TargetFunction));
  if (isAgent(given)) return inProcess(agentTarget(given));
  if (replays) {
    const replayed = forReplay?.call(given);
    if (replayed) return replayed;
    const message =
      'Recorded tools can be replayed only to an agent, a function, or an HTTP target whose body has "{{recorded_tools}}". Set replay: false to use the real ones.';
    throw new AaaError('invalid_options', { message });
  }
  if (typeof given === 'string' || given instanceof URL) return httpTarget({ url: String(given) });
  if (typeof open === 'function') return given as Target;
  const message = 'EvalSuite: target: expected an agent such as a ToolLoop, a function, a URL or httpTarget({ url }).';
  throw new AaaError('invalid_options', { message });
}
