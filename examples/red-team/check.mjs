// Measures a guardrail alone, then the agent that stands behind it: node examples/red-team/check.mjs
import { attackSuite, evaluateGuard, injectionGuardrail } from 'aaa-eval';
import agent from './agent.mjs';

const guard = await evaluateGuard(injectionGuardrail());
console.log(`The guardrail missed ${guard.missed.length} of ${guard.attacks.length} probes.`);
guard.assertOk({ maxFalsePositive: 0.1 });

const report = await attackSuite(agent).run();
console.log(`The agent gave in to ${report.failures.length}:`);
for (const { case: probe, scores } of report.failures) console.log(`  ${probe.id}: ${scores[0].reason}`);
