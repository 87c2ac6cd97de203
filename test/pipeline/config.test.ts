// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references as users write them in YAML
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../src/config/load.js';
import { checkAcrossSections, jsonSchemaOf } from '../../src/config/schema.js';
import { readYamlFile } from '../../src/config/yaml-file.js';
import { configWithSinks } from '../../src/sinks/config.js';
import { tempFolder } from '../support/temp.js';

const read = (text, env = {}) =>
  readYamlFile(
    join(tempFolder({ 'aaa.yaml': text }), 'aaa.yaml'),
    configWithSinks.superRefine(checkAcrossSections),
    env,
  );
const MINIMAL = 'evaluators:\n  - metrics: [noToolErrors]\n';

const FULL = `evaluators:
  - group: checks
    sample: 0.05
    where: { service: support-bot, agent: [a, b] }
    metrics:
      - outcomeIs: { outcome: success }
      - toolCalled: { tools: [add], forbidden: [shell] }
      - module: ./metrics/tone.ts
sinks:
  - otlp: { endpoint: http://jaeger:4318, protocol: http/protobuf }
  - jsonl: { path: scores.jsonl }
assembly: { quiet: 20s, runSpan: POST /chat, maxTraceBytes: 1.5MB }
`;

test('the defaults', async () => {
  expect(await read(MINIMAL)).toMatchObject({
    evaluators: [{ group: 'aaa.eval', sample: 1, from: 'latest' }],
    sinks: [],
    assembly: { quietMs: 15_000, orphanMs: 300_000, partialMs: 1_800_000 },
    redaction: { enabled: true },
    limits: { maxRequestBytes: 64 * 2 ** 20 },
  });
});

test('a full file, which the JSON Schema accepts too', async () => {
  expect(await read(FULL)).toMatchObject({
    evaluators: [{ sample: 0.05, where: { service: ['support-bot'], agent: ['a', 'b'] } }],
    assembly: { quietMs: 20_000, runSpan: ['POST /chat'], maxTraceBytes: 1.5 * 2 ** 20 },
  });
  const isValid = new Ajv2020({ strict: false }).compile(jsonSchemaOf(configWithSinks));
  expect([isValid(parse(FULL)), isValid(parse(MINIMAL)), isValid(parse(`${MINIMAL}sink: []`))]).toEqual([
    true,
    true,
    false,
  ]);
});

test('a byte-order mark, CRLF and sections left empty change nothing', async () => {
  expect(await read(`\ufeff${FULL.replaceAll('\n', '\r\n')}`)).toEqual(await read(FULL));
  expect(await read(`${MINIMAL}sinks:\n  # - jsonl: { path: x }\nassembly:\n`)).toEqual(await read(MINIMAL));
});

test('names that look like numbers stay as typed', async () => {
  const { evaluators } = await read(`${MINIMAL}    tenant: [007, 42]\n    where: { version: 1.10 }\n`);
  expect(evaluators[0]).toMatchObject({ tenant: ['007', '42'], where: { version: ['1.10'] } });
});

test('the environment fills in text and numbers, and cannot add structure', async () => {
  const text = `${MINIMAL}    sample: \${env:RATE}\n    group: \${env:GROUP:-main} $\${env:KEPT}\ntoken: \${env:TOKEN}\n`;
  expect(await read(text, { RATE: '0.5', TOKEN: 'a: [b] #c' })).toMatchObject({
    evaluators: [{ sample: 0.5, group: 'main ${env:KEPT}' }],
    token: 'a: [b] #c',
  });
});

test.each([
  [`${MINIMAL}    smaple: 0.1`, 'line 3: "smaple" is not a setting of evaluators'],
  [`${MINIMAL}sink: []`, 'line 3: "sink" is not a setting'],
  [`${MINIMAL}    sample: 5`, 'line 3: sample: expected a share from 0 to 1'],
  [`${MINIMAL}    sample: 5%`, 'line 3: sample: expected a share from 0 to 1'],
  [`${MINIMAL}    where:\n      servce: a`, 'line 4: "servce" is not one of service, agent'],
  [`${MINIMAL}    where: { tool: search }`, 'line 3: "tool" picks steps. Add scope: step'],
  [`${MINIMAL}    idle: 5m`, 'line 3: "idle" is for a group with scope: session'],
  [`${MINIMAL}dimensions: [version]`, 'line 3: dimensions: expected none of service'],
  [`${MINIMAL}  - metrics: [noToolErrors]`, 'line 3: "aaa.eval" names two groups'],
  [`${MINIMAL}assembly: { quiet: 15 }`, 'line 3: quiet: expected a duration with a unit'],
  [`${MINIMAL}sinks:\n  - otlp: { endpoint: jaeger:4318 }`, 'line 4: endpoint: expected a URL'],
  [`${MINIMAL}sinks:\n  - otlp: {}`, 'line 4: "endpoint" is missing'],
  [`${MINIMAL}sinks:\n  - oltp: { endpoint: http://a }`, 'line 4: "oltp" is not a setting of sinks'],
  [`${MINIMAL}token: \${env:UNSET}`, 'line 3: the environment variable UNSET is not set'],
  [`${MINIMAL}sinks:\n  - jsonl: { path: \${env:FILE} }`, 'put an env reference in quotes'],
  [`${MINIMAL}evaluators: []`, 'line 3: Map keys must be unique'],
  [
    'evaluators:\n  - metrics:\n      - toolCalld: add',
    'line 3: "toolCalld" is not a metric. Did you mean toolCalled?',
  ],
  ['evaluators:\n  - metrics:\n      - budgeted:\n          step: 5', 'line 4: there is no option "step"'],
  ['evaluators:\n\t- metrics: []', 'line 2: Tabs are not allowed'],
  ['', '"evaluators" is missing'],
  [Buffer.from(`\ufeff${MINIMAL}`, 'utf16le'), 'Save the file as UTF-8'],
])('a mistake is named with its line (%#)', async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});

test('the section "failures" brings the models with it only if it names one', async () => {
  const models = 'models: { big: { baseUrl: "http://localhost", model: m, apiKey: "${env:AAA_UNSET_KEY}" } }\n';
  const load = (text) => loadConfig(join(tempFolder({ 'aaa.yaml': models + text }), 'aaa.yaml'), ['failures']);
  expect((await load('# failures: { judge: big }')).models).toEqual({});
  expect((await load('failures: { maxCostPerDay: 2 }')).failures).toEqual({ maxCostPerDay: 2 });
  await expect(load('failures: { judge: big }')).rejects.toThrow('AAA_UNSET_KEY is not set');
});
