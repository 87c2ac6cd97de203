import { type Attributes, type HrTime, ROOT_CONTEXT, TraceFlags, trace } from '@opentelemetry/api';
import { SCORE_SCOPE } from '../core/attributes.js';
import { isExported, SCORE_VALUE, scoreSpan } from './score-spans.js';
import type { ScoreSink } from './sink.js';

/**
 * Records scores as spans of the application's own tracer provider, if it has one. A reason can quote the run, so it is
 * left out unless the application exports content anyway.
 */
export function applicationSink(exportsContent: () => boolean, wasSampled: (traceId: string) => boolean): ScoreSink {
  return {
    name: 'application',
    makesSpans: true,
    write(batch) {
      const tracer = trace.getTracer(SCORE_SCOPE);
      const exported = batch.filter((score) => isExported(score) && wasSampled(score.traceId));
      for (const score of exported) {
        const { name, attributes, endNs } = scoreSpan(exportsContent() ? score : { ...score, reason: null });
        const time: HrTime = [Number(endNs / 1_000_000_000n), Number(endNs % 1_000_000_000n)];
        const parent = { traceId: score.traceId, spanId: score.spanId, traceFlags: TraceFlags.SAMPLED };
        const plain = { ...attributes, [SCORE_VALUE]: score.value ?? undefined } as Attributes;
        tracer
          .startSpan(name, { startTime: time, attributes: plain }, trace.setSpanContext(ROOT_CONTEXT, parent))
          .end(time);
      }
      return { omitted: batch.length - exported.length };
    },
  };
}
