import { resolve } from 'node:path';
import { z } from 'zod';
import { httpHeaders, httpUrl } from '../core/http-options.js';
import { checked } from '../core/options.js';
import type { OtlpClient } from './otlp-client.js';
import type { Receipt, ScoreSink, SinkKind } from './sink.js';

const otlpSinkOptions = z.strictObject({
  /** The base URL. `/v1/traces` and `/v1/logs` are added to it. */
  endpoint: httpUrl,
  protocol: z.enum(['http/protobuf', 'http/json']).default('http/protobuf'),
  headers: httpHeaders,
  /** Certificates in PEM form, trusted in place of the system's. */
  caFile: z.string().optional(),
  compression: z.enum(['none', 'gzip']).default('none'),
  /** Also sends each score as a log event, unless the backend turns out to take no logs. */
  logs: z.boolean().default(true),
  /** `scoring` is for a backend that takes no old spans. */
  datedBy: z.enum(['run', 'scoring']).default('run'),
  /** Also relays the spans that were received. */
  forward: z.boolean().default(false),
  name: z.string().min(1).optional(),
});

export type OtlpSinkOptions = z.input<typeof otlpSinkOptions>;

export const otlpKind: SinkKind<typeof otlpSinkOptions> = {
  options: otlpSinkOptions,
  create: (options, baseDir) => otlpSink({ ...options, caFile: options.caFile && resolve(baseDir, options.caFile) }),
};

/** Sends each score as an `aaa.eval.score` span, over OTLP/HTTP. */
export function otlpSink(given: OtlpSinkOptions): ScoreSink {
  const options = checked(otlpSinkOptions, given, 'otlpSink');
  const base = new URL(options.endpoint);
  base.pathname = base.pathname.replace(/(\/v1\/(traces|logs))?\/*$/, '');

  let opening: Promise<OtlpClient> | undefined;
  const client = (): Promise<OtlpClient> => {
    opening ??= import('./otlp-client.js').then(({ OtlpClient }) => OtlpClient.open(base, options));
    return opening;
  };
  const through =
    <Batch>(send: (client: OtlpClient, batch: Batch, signal: AbortSignal) => Promise<Receipt>) =>
    async (batch: Batch, signal: AbortSignal): Promise<Receipt> =>
      send(await client(), batch, signal);

  return {
    name: options.name ?? `otlp ${base.origin}${base.pathname}`.replace(/\/$/, ''),
    makesSpans: true,
    open: async () => void (await client()),
    check: async (signal) => (await client()).check(signal),
    write: through((open, batch, signal) => open.sendScores(batch, signal)),
    writeEvents: options.logs ? through((open, batch, signal) => open.sendEvents(batch, signal)) : undefined,
    forward: options.forward ? through((open, batch, signal) => open.sendSpans(batch, signal)) : undefined,
    close: async () => (await opening?.catch(() => undefined))?.close(),
  };
}
