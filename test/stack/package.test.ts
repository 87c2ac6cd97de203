import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { installPythonLibrary } from '../../scripts/stack/python.mjs';
import { otlpBackend } from '../support/backend.js';
import { aaa, eventually, startServer } from '../support/command.js';
import { atOurVersion, installPacked, pack } from './support/packed.js';

const exec = promisify(execFile);

const APPLICATIONS = [
  { name: 'SDK 2', api: '1.9.1', sdk: 'sdk-trace-base@2.12.2' },
  { name: 'SDK 3', api: '1.10.0', sdk: 'sdk-trace@3.1.2' },
];

const AGENT = `
import * as aaa from 'aaa-eval';
const agent = new aaa.ToolLoop({ name: 'greeter', llm: new aaa.FakeLLMClient(() => aaa.text('hello')), tools: [] });
const greet = () => new aaa.Engine().run(agent, 'hi');`;

const TYPED = `
import { contains, EvalSuite, type EvalReport, type Metric, tool } from 'aaa-eval';
import { z } from 'zod';
export * as deepeval from 'aaa-eval/deepeval';
export * as inspect from 'aaa-eval/inspect';
export * as ragas from 'aaa-eval/ragas';
tool({ name: 'add', input: z.object({ a: z.number() }), run: ({ a }) => a + 1 });
const metrics: Metric[] = [contains()];
const suite = new EvalSuite({ dataset: [{ id: 'a', input: 'a', expected: 'a' }], target: ({ task }) => task, metrics });
export const report: EvalReport = await suite.run();
// @ts-expect-error A number is no metric.
export const wrong: Metric = 1;`;

const scratch = mkdtempSync(join(tmpdir(), 'aaa-package-'));
afterAll(() => rmSync(scratch, { recursive: true }));

let tarball = '';
beforeAll(async () => {
  await exec('npx', ['tsc']);
  tarball = await pack(scratch);
});

describe.each(APPLICATIONS)('the package, installed in an application with OpenTelemetry $name', ({ api, sdk }) => {
  const cwd = mkdtempSync(join(scratch, 'application-'));
  const installed = { cwd, cli: join(cwd, 'node_modules/.bin/aaa') };
  const node = async (code) => (await exec(process.execPath, ['--input-type=module', '-e', code], { cwd })).stdout;

  beforeAll(async () => {
    await installPacked(cwd, tarball, [
      `@opentelemetry/api@${api}`,
      `@opentelemetry/${sdk}`,
      atOurVersion('@types/node'),
    ]);
    await exec('npm', ['pkg', 'set', 'type=module'], { cwd });
  });

  test('a Python target and a Python metric run', async () => {
    const env = { AAA_PYTHON: await installPythonLibrary('agents') };
    const folder = mkdtempSync(join(scratch, 'python-'));
    cpSync('examples/python', folder, { recursive: true });
    expect(await aaa(['eval'], { ...installed, cwd: folder, env })).toMatchObject({ code: 0 });
  });

  test('the demo runs', async () => {
    expect(await aaa(['demo', '--once'], installed)).toMatchObject({ code: 0 });
  });

  test('the suite that init writes passes, and its server takes runs from startTelemetry over each protocol', async () => {
    expect(await aaa(['init'], installed)).toMatchObject({ code: 0 });
    expect((await aaa(['eval', '--json'], installed)).lines).toMatchObject([{ runs: 2, passRate: 1 }]);

    const server = await startServer(cwd, { ...installed, args: ['--grpc-port', '0', '--data', 'data'] });
    const { grpc } = JSON.parse(server.output.stderr.match(/.*listening on.*/)[0]);
    for (const [protocol, endpoint] of Object.entries({ 'http/protobuf': server.url, 'http/json': server.url, grpc })) {
      await node(`${AGENT} process.env.OTEL_EXPORTER_OTLP_PROTOCOL = '${protocol}';
        await aaa.startTelemetry({ endpoint: '${endpoint}' }); await greet();`);
    }
    await eventually(async () => expect((await server.status()).groups.checks).toMatchObject({ seen: 3, lag: 0 }));
    for (const path of ['/', '/metrics']) expect((await fetch(server.url + path)).status).toBe(200);
  });

  test("the engine's spans reach the application's own provider", async () => {
    const printed = await node(`${AGENT}
      import { trace } from '@opentelemetry/api';
      import * as sdk from '@opentelemetry/${sdk.split('@')[0]}';
      const spanProcessors = [{ onStart() {}, onEnd: (span) => console.log(span.name) }];
      trace.setGlobalTracerProvider(new (sdk.TracerProvider ?? sdk.BasicTracerProvider)({ spanProcessors }));
      await greet();`);
    expect(printed).toContain('invoke_agent greeter');
  });

  test('the OpenAI client calls a model', async () => {
    const body = JSON.stringify({
      choices: [{ message: { role: 'assistant', content: 'hello' }, finish_reason: 'stop' }],
    });
    const model = await otlpBackend({
      answer: () => ({ status: 201, headers: { 'content-type': 'application/json' }, body }),
    });
    const printed = await node(`import * as aaa from 'aaa-eval';
      const llm = new aaa.OpenAIClient({ baseUrl: '${model.url}', model: 'small', apiKey: 'none' });
      console.log(JSON.stringify(await new aaa.Engine().run(new aaa.ToolLoop({ name: 'greeter', llm, tools: [] }), 'hi')));`);
    expect(printed).toContain('hello');
  });

  test('its types hold under --strict, with its declarations checked too', async () => {
    writeFileSync(join(cwd, 'typed.ts'), TYPED);
    const options = [
      '--strict',
      '--exactOptionalPropertyTypes',
      '--noEmit',
      '--module',
      'nodenext',
      '--target',
      'es2022',
      '--types',
      'node',
    ];
    const checking = exec(resolve('node_modules/.bin/tsc'), [...options, 'typed.ts'], { cwd });
    expect(await checking.catch((failure) => failure)).toEqual({ stdout: '', stderr: '' });
  });
});
