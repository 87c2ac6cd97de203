import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { decodeLogs, decodeSpans } from '../../src/traces/otlp/decode.js';
import { jsonBytesToProtobuf } from '../../src/traces/otlp/json.js';

/** The captures under `folder`, each as `library/scenario`. */
export function capturesIn(folder) {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.truth.json'))
    .map((file) => file.replace('.truth.json', '').replaceAll('\\', '/'));
}

function request(stem, signal) {
  const file = `${stem}.${signal}.json`;
  if (existsSync(file)) return jsonBytesToProtobuf(signal, readFileSync(file));
  return existsSync(`${file}.gz`)
    ? jsonBytesToProtobuf(signal, gunzipSync(readFileSync(`${file}.gz`)))
    : new Uint8Array();
}

export function readCapture(stem) {
  return {
    spans: decodeSpans(request(stem, 'traces')),
    logs: decodeLogs(request(stem, 'logs')),
    truth: JSON.parse(readFileSync(`${stem}.truth.json`, 'utf8')),
  };
}

/** A truth with the changes whose patterns match the capture's name. */
export function expectedOf({ noAnswer: _, composed: __, ...truth }, capture, differences) {
  const expected = { completeness: 'settled', toolsVisible: true, ...truth };
  for (const [pattern, change] of differences) if (pattern.test(capture)) Object.assign(expected, change(expected));
  return expected;
}

/** `change` is the fields to set, or a function that gives them for a tool. */
export const eachTool =
  (change) =>
  ({ tools }) => ({
    tools: tools.map((tool) => ({ ...tool, ...(typeof change === 'function' ? change(tool) : change) })),
  });
