import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { installPython } from '../../scripts/stack/install.mjs';
import { aaa, eventually, project, startServer } from '../support/command.js';

const TOKEN = 'a-token';

test.each([
  ['as it comes', undefined, {}],
  [
    'with gzip and a token',
    TOKEN,
    { OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip', OTEL_EXPORTER_OTLP_HEADERS: `authorization=Bearer%20${TOKEN}` },
  ],
])('a Python agent with the stock gRPC exporter is scored, %s', async (_, token, variables) => {
  const cwd = project({
    token,
    evaluators: [{ metrics: [{ toolCalled: { tools: ['add'] } }] }],
    assembly: { quiet: '200ms' },
  });
  const { output } = await startServer(cwd, { args: ['--grpc-port', '0'] });
  const endpoint = await eventually(() => output.stderr.match(/"grpc":"(http:[^"]+)/)[1]);

  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, ...variables };
  await promisify(execFile)(await installPython(), ['test/stack/support/grpc_agent.py'], { env });

  const run = {
    input: 'What is 2 plus 3?',
    answer: 'It is 5.',
    inputTokens: 40,
    scores: [{ name: 'tool_called', passed: true }],
  };
  await eventually(async () => expect((await aaa(['runs', '--json'], { cwd })).lines).toMatchObject([run]));
});
