import { basicAuthorization } from '../../core/http-url.js';
import { checked } from '../../core/options.js';
import { otlpSink } from '../otlp.js';
import type { ScoreSink, SinkKind } from '../sink.js';
import { type LangfuseSinkOptions, langfuseSinkOptions } from './options.js';
import type { ScoreSender } from './scores.js';

export const langfuseKind: SinkKind<typeof langfuseSinkOptions> = {
  options: langfuseSinkOptions,
  create: langfuseSink,
};

/**
 * Creates a Langfuse score for each verdict, and sends its evaluator span over OTLP. The two are delivered apart,
 * since a score can be sent twice without harm and a span cannot.
 */
export function langfuseSink(given: LangfuseSinkOptions): ScoreSink {
  const { name, spans, forward, ...connection } = checked(langfuseSinkOptions, given, 'langfuseSink');
  const { baseUrl, publicKey, secretKey } = connection;
  const otlp = otlpSink({
    endpoint: `${baseUrl}/api/public/otel`,
    headers: { authorization: basicAuthorization(publicKey, secretKey), 'x-langfuse-ingestion-version': '4' },
    logs: false,
    forward,
  });
  let sender: Promise<ScoreSender> | undefined;
  return {
    name: name ?? `langfuse ${baseUrl}`,
    makesSpans: true,
    async write(batch, signal) {
      sender ??= import('./scores.js').then(({ ScoreSender }) => new ScoreSender(connection));
      return (await sender).send(batch, signal);
    },
    async check(signal) {
      const { LangfuseClient } = await import('../../traces/backends/langfuse-client.js');
      await new LangfuseClient(connection).ingest([], signal);
      if (spans || forward) await otlp.check?.(signal);
    },
    writeSpans: spans ? otlp.write : undefined,
    forward: otlp.forward,
    close: otlp.close,
  };
}
