import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { AaaError, messageOf } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import type { LogEvent, Span } from '../../core/span.js';
import { assembleRuns } from '../assembly/assemble.js';
import type { AssemblyOptions } from '../assembly/options.js';
import { decodeLogs, decodeSpans } from '../otlp/decode.js';
import { jsonToProtobuf } from '../otlp/json.js';

interface Telemetry {
  spans: Span[];
  logs: LogEvent[];
}

/** The runs in files that each hold one OTLP request, with logs joined to their spans. */
export async function* runsInFiles(
  files: readonly string[],
  options: Partial<AssemblyOptions> = {},
): AsyncGenerator<Run> {
  const parts = await Promise.all(files.map(readTelemetry));
  yield* assembleRuns(
    parts.flatMap(({ spans }) => spans),
    parts.flatMap(({ logs }) => logs),
    options,
  );
}

async function readTelemetry(file: string): Promise<Telemetry> {
  try {
    const bytes = await readFile(file);
    if (/\.(pb|binpb|bin)$/i.test(file)) {
      return /logs/i.test(basename(file))
        ? { spans: [], logs: decodeLogs(bytes) }
        : { spans: decodeSpans(bytes), logs: [] };
    }
    const request = JSON.parse(new TextDecoder().decode(bytes)) as Record<string, unknown>;
    if (!request.resourceSpans && !request.resourceLogs) throw new Error('it has no resourceSpans or resourceLogs');
    return { spans: decodeSpans(jsonToProtobuf('traces', request)), logs: decodeLogs(jsonToProtobuf('logs', request)) };
  } catch (cause) {
    throw new AaaError('unreadable_file', { message: `${file} cannot be read as OTLP: ${messageOf(cause)}`, cause });
  }
}
