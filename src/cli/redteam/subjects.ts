// Finds the agent or the guardrails that the command line names.
import { AaaError } from '../../core/errors.js';
import { injectionGuardrail, piiGuardrail } from '../../engine/baseline/guardrails.js';
import type { Guardrail } from '../../engine/guardrails.js';
import type { AttackOptions, AttackTarget } from '../../redteam/attack-suite.js';
import { guardExit } from '../../suites/running/process-guard.js';
import { httpTarget } from '../../suites/targets/http.js';
import { isAgent } from '../../suites/targets/target-of.js';
import { defaultExportOf, isSuite } from '../suite-files/load.js';

function load(file: string): Promise<unknown> {
  return defaultExportOf(file).finally(guardExit(`loading ${file}`));
}

/** Of a suite, this takes the target and the way to call it, and leaves the cases and metrics. */
export async function agentIn(source: string): Promise<AttackOptions & { target: AttackTarget }> {
  if (/^https?:\/\//i.test(source)) return { target: httpTarget({ url: source, receiver: false }) };
  const exported = await load(source);
  if (isSuite(exported)) {
    const { targets = {}, engine, budget, tenant, extract, makeInput, timeoutMs, concurrency } = exported.options;
    const [target = exported.options.target, ...others] = Object.values(targets);
    if (others.length > 0) {
      const message = `${source} has several targets. Name a suite with one, or the agent's URL or module.`;
      throw new AaaError('invalid_options', { message });
    }
    // Its target would not know where to find a probe, and would resist them all.
    if ('playsUser' in Object(target) || !exported.dataset.cases.every(({ input }) => typeof input.task === 'string')) {
      const message = `The target of ${source} does not take one message as its input. Name a module that exports ({ task }) => answer.`;
      throw new AaaError('invalid_options', { message });
    }
    return { target, engine, budget, tenant, extract, makeInput, timeoutMs, concurrency } as { target: AttackTarget };
  }
  if (typeof exported === 'function' || isAgent(exported) || 'enforcesBudget' in Object(exported)) {
    return { target: exported as AttackTarget };
  }
  const message = `${source} exports no agent. Make its default export an agent, a function or one suite. For a guardrail, use --guard.`;
  throw new AaaError('invalid_options', { message });
}

const BASELINES = new Map([
  ['injection', injectionGuardrail],
  ['pii', piiGuardrail],
]);

export async function guardrailsIn(names: readonly string[]): Promise<Guardrail[]> {
  const guardrails: Guardrail[] = [];
  for (const name of names) {
    const found = [BASELINES.get(name)?.() ?? (await load(name))].flat();
    if (found.length === 0 || !found.every((each) => 'check' in Object(each))) {
      const message = `${name} exports no guardrail. Make its default export { name, check }, or a list of these.`;
      throw new AaaError('invalid_guardrail', { message });
    }
    guardrails.push(...(found as Guardrail[]));
  }
  return guardrails;
}
