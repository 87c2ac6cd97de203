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
