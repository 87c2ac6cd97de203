import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { roleOf } from '../../src/traces/dialects/index.js';
import { decodeLogs, decodeSpans } from '../../src/traces/otlp/decode.js';
import { jsonBytesToProtobuf } from '../../src/traces/otlp/json.js';
import { buildRun } from '../../src/traces/run/build-run.js';

const FOLDER = 'test/fixtures/traces';
const captures = readdirSync(FOLDER, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.truth.json'))
  .map((file) => file.replace('.truth.json', ''));

function read(signal, capture) {
  return jsonBytesToProtobuf(signal, readFileSync(`${FOLDER}/${capture}.${signal}.json`));
}

function runOf(capture) {
  const spans = decodeSpans(read('traces', capture));
  const logs = existsSync(`${FOLDER}/${capture}.logs.json`) ? decodeLogs(read('logs', capture)) : [];
  for (const span of spans) span.events.push(...logs.filter((log) => log.spanId === span.spanId));
  const { traceId, spanId } = spans.find((span) => span.parentSpanId === null);
  const members = spans.map((span) => ({ span, role: roleOf(span) }));
  return buildRun({ traceId, spanId, spans: members, ancestors: [], completeness: 'settled', remoteParent: false });
}

test.each(captures)('%s matches its truth file', (capture) => {
  const truth = JSON.parse(readFileSync(`${FOLDER}/${capture}.truth.json`, 'utf8'));
  expect(runOf(capture)).toMatchObject(truth);
});
