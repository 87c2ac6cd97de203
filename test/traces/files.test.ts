import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { jsonValuesIn } from '../../src/traces/files/json-values.js';
import { runsInFiles } from '../../src/traces/files/read.js';
import { decodeLogs, decodeSpans } from '../../src/traces/otlp/decode.js';
import { encodeLogs, encodeSpans } from '../../src/traces/otlp/encode.js';
import { jsonBytesToProtobuf, protobufToJson } from '../../src/traces/otlp/json.js';
import { observationsOf } from '../support/observations.js';
import { collect, readRuns } from '../support/recordings.js';
import { agentSpan, counted, idOf, simpleRun, span } from '../support/spans.js';
import { tempFolder } from '../support/temp.js';

const CAPTURES = 'test/fixtures/traces';
const SPANS = simpleRun('a');
const RUNS = assembleRuns(SPANS);
const otlp = (spans = SPANS) => protobufToJson('traces', encodeSpans(spans));
const line = (spans) => `${JSON.stringify(otlp(spans))}\n`;
const pretty = (value) => JSON.stringify(value, null, 2);
const read = (content, options) => readRuns([join(tempFolder({ file: content }), 'file')], options);
const base64Ids = (text) => text.replace(/(?<=Id":")\w+/g, (hex) => Buffer.from(hex, 'hex').toString('base64'));

describe('the same run is read from', () => {
  const { resourceSpans } = otlp();
  const oldNames = JSON.stringify(resourceSpans)
    .replaceAll('"scopeSpans"', '"instrumentationLibrarySpans"')
    .replaceAll('"scope"', '"instrumentationLibrary"');

  test.each(
    Object.entries({
      'one request': pretty(otlp()),
      'a list of requests': pretty(SPANS.map((each) => otlp([each]))),
      'lines with a byte-order mark, CRLF and gaps': `\ufeff${SPANS.map((each) => line([each])).join('\r\n\r\n')}`,
      'indented requests in a row': SPANS.map((each) => pretty(otlp([each]))).join(''),
      'JSON that starts as protobuf does': `\n${pretty(otlp())}`,
      'base64 ids': base64Ids(line()),
      'names in snake case': line().replace(/(?<=")\w+(?=":)/g, (key) =>
        key.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`),
      ),
      'lines among metrics': `{"resourceMetrics":[]}\n${line()}{}\n`,
      protobuf: encodeSpans(SPANS),
      'protobuf requests in a row': Buffer.concat(SPANS.map((each) => encodeSpans([each]))),
      'gzip in several members': Buffer.concat(SPANS.map((each) => gzipSync(line([each])))),
      'gzipped protobuf': gzipSync(encodeSpans(SPANS)),
      "Jaeger's v3 API": pretty({ result: otlp() }),
      "Tempo's API": base64Ids(JSON.stringify({ batches: resourceSpans })),
      "Tempo's v2 API": base64Ids(JSON.stringify({ trace: otlp(), metrics: {} })),
      "Grafana's download": `{"batches":${oldNames}}`,
      'a batch that was sent twice': line() + line(),
    }),
  )('%s', async (_, content) => {
    expect(await read(content)).toEqual({ runs: RUNS, notes: [] });
  });
});

// Written by the file exporter of Collector 0.165, from a metric and two captures of otel-openai.
test.each(readdirSync('test/fixtures/collector'))("the Collector's %s gives what was sent to it", async (name) => {
  const sent = ['stream', 'fail'].flatMap((each) =>
    ['traces', 'logs'].map((kind) => `${CAPTURES}/otel-openai/${each}.${kind}.json`),
  );
  const expected = await readRuns(sent);

  expect(expected.runs.map(({ input }) => typeof input)).toEqual(['string', 'string']);
  expect(await readRuns([`test/fixtures/collector/${name}`])).toEqual(expected);
});

test('times and integers written as bare numbers keep every digit', async () => {
  const agent = agentSpan('agent', null, { endNs: 1_800_000_001_000_000_001n, attributes: { 'user.id': 7 } });
  const text = line([agent])
    .replace(/(?<=Nano":)"(\d+)"/g, '$1')
    .replace('"7"', '9007199254740993');

  expect((await read(text)).runs).toMatchObject([{ endNs: '1800000001000000001', userId: '9007199254740993' }]);
});

test.each(['"2"', '"STATUS_CODE_ERROR"', '"Error"'])('the status code %s is a failure', async (code) => {
  const text = line(simpleRun('a', { status: { code: 2, message: '' } })).replace('"code":2', `"code":${code}`);

  expect(text).toContain(code);
  expect((await read(text)).runs).toMatchObject([{ outcome: 'error' }]);
  await expect(read(text.replace(`"code":${code}`, '"code":"broken"'))).rejects.toThrow(/line 1: .*status code/);
});

test('however telemetry is spread over lines, files and temporary files, the runs are those of reading it at once', async () => {
  const signals = { traces: decodeSpans, logs: decodeLogs };
  const files = readdirSync(CAPTURES, { recursive: true }).map((file) => join(CAPTURES, file));
  const [spans, logs] = Object.entries(signals).map(([signal, decode]) =>
    files
      .filter((file) => file.endsWith(`.${signal}.json`))
      .flatMap((file) => decode(jsonBytesToProtobuf(signal, readFileSync(file)))),
  );
  spans.push(...counted(simpleRun('counted')));
  const logLines = logs.map((log) =>
    JSON.stringify(protobufToJson('logs', encodeLogs([{ ...log, resource: {}, scope: '' }]))),
  );
  const expected = JSON.parse(JSON.stringify(assembleRuns(spans, logs)));
  const shuffled = fc.shuffledSubarray(spans, { minLength: spans.length });

  const property = fc.asyncProperty(
    shuffled,
    fc.nat(spans.length),
    fc.integer({ min: 1, max: 100_000 }),
    async (order, cut, memoryBytes) => {
      const lines = order.map((each) => line([each]));
      const folder = tempFolder({
        a: lines.slice(0, cut).join(''),
        b: logLines.join('\n'),
        c: lines.slice(cut).join(''),
      });
      expect(
        (
          await readRuns(
            ['c', 'a', 'b', 'a'].map((name) => join(folder, name)),
            { memoryBytes },
          )
        ).runs,
      ).toEqual(expected);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 8 });
});

test('a second copy of the logs adds no message', async () => {
  const [traces, logs] = ['traces', 'logs'].map((kind) => readFileSync(`${CAPTURES}/otel-openai/tools.${kind}.json`));

  const { runs } = await readRuns([
    tempFolder({ traces, logs: `${logs}${logs}`, copy: jsonBytesToProtobuf('logs', logs) }),
  ]);

  expect(runs).toEqual((await readRuns([tempFolder({ traces, logs })])).runs);
});

test('sorting leaves no file behind, even while it goes on', async () => {
  const [scratch, folder] = [tempFolder(), tempFolder({ file: line() + line(simpleRun('b')) })];
  vi.stubEnv('TMPDIR', scratch);
  const runs = runsInFiles([folder], { memoryBytes: 100 });
  const first = await runs.next().finally(() => vi.unstubAllEnvs());

  expect([first.done, readdirSync(scratch)]).toEqual([false, []]);
  await runs.return();
});

test('objects are found wherever the chunks of a stream end', async () => {
  const objects = fc.array(fc.dictionary(fc.string(), fc.jsonValue()));
  const property = fc.asyncProperty(objects, fc.integer({ min: 1, max: 9 }), async (values, size) => {
    const bytes = Buffer.from(pretty(values));
    const chunks = Array.from({ length: bytes.length }, (_, index) => bytes.subarray(index * size, (index + 1) * size));
    const found = await collect(jsonValuesIn(chunks));
    expect(found.map(({ bytes }) => JSON.parse(bytes))).toEqual(JSON.parse(bytes));
  });
  await fc.assert(property, { seed: 5 });
});

test("Jaeger's JSON keeps errors and short ids, and a link is no parent", async () => {
  const tag = (key, value) => ({ key, value });
  const common = { traceID: 'abc', startTime: 1_800_000_000_000_001, duration: 5, processID: 'p1' };
  const spans = [
    {
      ...common,
      spanID: '1',
      tags: [tag('gen_ai.operation.name', 'invoke_agent')],
      references: [{ refType: 'FOLLOWS_FROM', traceID: 'abc', spanID: '2' }],
    },
    {
      ...common,
      spanID: '2',
      operationName: 'execute_tool add',
      tags: [tag('gen_ai.operation.name', 'execute_tool'), tag('error', true)],
      references: [{ refType: 'CHILD_OF', traceID: 'abc', spanID: '1' }],
    },
  ];

  const { runs } = await read(
    pretty({ data: [{ traceID: 'abc', spans, processes: { p1: { serviceName: 'shop' } } }] }),
  );

  const id = `${'abc'.padStart(32, '0')}-${'1'.padStart(16, '0')}`;
  expect(runs).toMatchObject([
    { id, service: 'shop', endNs: '1800000000000006000', tools: [{ name: 'add', error: true }] },
  ]);
});

describe("Langfuse's exports", () => {
  const rows = observationsOf('a');
  const run = {
    input: 'hi',
    answer: 'hello',
    service: 'shop',
    userId: 'u1',
    inputTokens: 10,
    tools: [{ name: 'add', error: true }],
  };
  const bucketRow = (row) =>
    JSON.stringify(row)
      .replace(/(?<=")(traceId|parentObservationId|(start|end)Time|usageDetails|userId)(?=":)/g, (key) =>
        key.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`),
      )
      .replace(/T([\d:.]+)Z/g, ' $1000');

  test.each(
    Object.entries({
      'a trace from the UI': pretty({ trace: { id: rows[0].traceId }, observations: rows }),
      'a trace from the API': pretty({ id: rows[0].traceId, observations: rows }),
      'a page of observations': pretty({ data: rows, meta: {} }),
      'a table as JSON': pretty(rows),
      'a bucket export': rows.map(bucketRow).join('\n'),
    }),
  )('%s', async (_, content) => {
    expect((await read(content)).runs).toMatchObject([{ ...run, startedAt: Date.parse(rows[0].startTime) }]);
  });

  test('a run of the engine that lacks one of its spans is partial', async () => {
    const counts = { 'attributes.aaa.run.outcome': 'success', 'attributes.aaa.run.span_count': '3' };
    const numbered = rows.map((row, index) => ({
      ...row,
      metadata: { 'attributes.aaa.sequence': `${index}`, ...(index === 0 && counts) },
    }));

    expect((await read(pretty(numbered))).runs).toMatchObject([{ completeness: 'exact' }]);
    expect((await read(pretty(numbered.slice(0, 2)))).runs).toMatchObject([{ completeness: 'partial' }]);
  });

  test('a trace of an older SDK, with UUIDs and no top span, is one run', async () => {
    const id = '0b9f6c1e-7d0a-4c55-9a53-1f6f0d3f2a11';
    const steps = rows
      .slice(1)
      .map((row) => ({ ...row, id: `step ${row.name}`, traceId: id, parentObservationId: null }));

    const { runs } = await read(
      pretty({ id, name: 'chat', input: 'hi', output: 'hello', userId: 'u1', observations: steps }),
    );

    expect(runs).toMatchObject([{ ...run, service: null, traceId: id.replaceAll('-', '') }]);
  });
});

describe('bad input', () => {
  test.each([
    [`${line()}${line().slice(0, 100)}\n${line()}`, /file, line 2: /],
    [`${line()}{"resourceSpans":[\n${line()}${line()}`, /file, line 2: .* not closed/],
    [`${line()}${line().slice(0, 100)}`, /file, line 2: .* cut off/],
    [`${line()}\noops\n`, /file, line 3: /],
    [`${line()}{"level":"info"}`, /file, line 2: This is not telemetry/],
    ['{\n"resourceSpans": [\n{"a": nope}]}', /file, line 3: This is not valid JSON/],
    [`{"level":"info"}\n${line()}`, /file, line 1: This is not telemetry/],
    [`[${line()}`, /The list is cut off/],
    [encodeSpans(SPANS).subarray(0, 200), /file, byte 0: .* cut off/],
    [gzipSync(line()).subarray(0, 200), /file cannot be read: unexpected end/],
    [Buffer.from(`\ufeff${line()}`, 'utf16le'), /UTF-16/],
    ['id,input\n1,hi\n', /file is not telemetry/],
    ['{"name":"a package"}', /file is not telemetry/],
    ['[{"id":"t","timestamp":"2027-01-01","sessionId":null}]', /export the observations/],
    ['', /There is no telemetry in .*file/],
  ])('is refused with its place: %#', async (content, message) => {
    await expect(read(content)).rejects.toMatchObject({ name: 'AaaError', message: expect.stringMatching(message) });
  });

  test('in a folder, other files are passed over with a note, but damaged telemetry is not', async () => {
    const files = {
      'notes.md': '# Notes',
      'deep/run': line(),
      '.DS_Store': 'x',
      'image.png': Buffer.from('89504e470d0a1a0a', 'hex'),
    };

    expect(await readRuns([tempFolder(files)])).toEqual({
      runs: RUNS,
      notes: [expect.stringMatching(/Passed over .*image.png/), expect.stringMatching(/Passed over .*notes.md/)],
    });
    await expect(readRuns([tempFolder({ ...files, cut: line().slice(0, 90) })])).rejects.toThrow(/cut, line 1/);
  });

  test('spans with unusable ids are reported', async () => {
    const text = line([...SPANS, span('odd', 'agent')]).replace(idOf('odd'), 'not-an-id');

    expect(await read(text)).toEqual({ runs: RUNS, notes: [expect.stringMatching(/file: 1 span was left out/)] });
  });
});

describe('input past a limit is refused', () => {
  const deep = '['.repeat(50_000) + ']'.repeat(50_000);
  // A zstd frame of blocks that each repeat one space 128 KiB times: a gigabyte in 32 KB.
  const spaces = Buffer.from(`28b52ffd0038${'02001020'.repeat(8191)}03001020`, 'hex');
  const framed = Buffer.concat([Buffer.from(spaces.length.toString(16).padStart(8, '0'), 'hex'), spaces]);

  test.each([
    ['gzip of nothing but space', Buffer.concat([gzipSync(line()), gzipSync(' '.repeat(17 * 2 ** 20))]), /16 MiB/],
    ['zstd of nothing but space', spaces, /not telemetry/],
    ["a Collector's frame that expands to a gigabyte", framed, /byte 0.*over 500 MiB/],
    [
      'a deep value',
      `{"traceID":"a","spans":[{"spanID":"b","startTime":1,"tags":[{"value":${deep}}]}]}`,
      /levels deep/,
    ],
  ])('%s', (_, content, message) => expect(read(content)).rejects.toThrow(message));
});
