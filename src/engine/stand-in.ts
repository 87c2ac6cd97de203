import { AsyncLocalStorage } from 'node:async_hooks';
import type { ToolRegistry } from './tool.js';

/** Answers a tool call in place of the tool, or throws. `isSame` accepts other forms of the same arguments. */
export type StandIn = (name: string, args: unknown, isSame?: (recorded: unknown) => boolean) => unknown;

/** Set while a suite replays a case. */
export const standIn: AsyncLocalStorage<StandIn> = new AsyncLocalStorage();

/** Set while a probe runs. These take the place of tools of the same names, in child runs too. */
export const riggedTools: AsyncLocalStorage<ToolRegistry> = new AsyncLocalStorage();

/**
 * Makes a tool of any framework replayable. In a suite that replays, a call is answered from the case's recording, by
 * `name` and the first argument. Anywhere else it goes to `real`.
 */
export function replayable<Args extends unknown[], Result>(
  name: string,
  real: (...args: Args) => Result,
): (...args: Args) => Promise<Awaited<Result>> {
  return async (...args): Promise<Awaited<Result>> => {
    const answer = standIn.getStore();
    return await (answer ? (answer(name, args[0]) as Result) : real(...args));
  };
}
