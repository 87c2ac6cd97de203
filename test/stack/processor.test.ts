import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { installNodeLibraries } from '../../scripts/stack/install.mjs';
import { aaa, eventually, project, startServer } from '../support/command.js';

async function expectRun(sdk, agent, quiet, run) {
  const cwd = project({ evaluators: [{ metrics: [{ outcomeIs: 'success' }] }], assembly: { quiet } });
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: (await startServer(cwd)).url };
  const args = ['test/stack/support/counted-agent.mjs', await installNodeLibraries(), sdk, agent];
  await promisify(execFile)(process.execPath, args, { env });

  const scored = { modelCalls: 2, inputTokens: 40, scores: [{ passed: true }], ...run };
  await eventually(async () => expect((await aaa(['runs', '--json'], { cwd })).lines).toMatchObject([scored]));
}

describe.each(['sdk2', 'sdk3'])('with the span processor on %s', (sdk) => {
  test.each(['generateText', 'streamText', 'openinference'])('a run of %s is scored with no wait', (agent) =>
    expectRun(sdk, agent, '1h', { completeness: 'exact', answer: 'It is 5.', tools: [{ name: 'add' }] }),
  );

  test('a run whose content would be in logs waits for them', () =>
    expectRun(sdk, 'otel-openai', '1s', { completeness: 'settled' }));
});
