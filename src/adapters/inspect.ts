// The entry point aaa-eval/inspect. The solver itself is Python: python/aaa_inspect.py.
import type { Agent } from '../engine/agent.js';
import type { Engine } from '../engine/engine.js';

export { pythonPath } from './python-path.js';

export interface InspectTarget {
  agent: Agent;
  /** The default is a plain one. */
  engine?: Engine;
  /** Called after the sample, however it ended. */
  close?(): void | Promise<void>;
}

/** The default export of the file that `aaa_solver` is given. */
export type InspectSetup = Agent | InspectTarget | (() => Agent | InspectTarget | Promise<Agent | InspectTarget>);
