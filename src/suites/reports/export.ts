// Sends a suite's runs and scores to the sinks that live traffic goes to.
import { systemClock } from '../../core/clock.js';
import { AaaError } from '../../core/errors.js';
import { grouped } from '../../core/grouped.js';
import { type Redactor, standardRedactor } from '../../core/redaction/redactor.js';
import { headerOf, type Run, type RunHeader, runIdOf } from '../../core/run.js';
import { type ScoresRecord, scoresOf, scoresRecordOf } from '../../core/score-record.js';
import type { Span } from '../../core/span.js';
import { callIdsOf } from '../../core/steps.js';
import { turnsOf } from '../../core/turns.js';
import type { Verdict } from '../../core/verdict.js';
import { captureFor } from '../../engine/capture.js';
import { fitForExport } from '../../scoring/scorer.js';
import type { ScoreSink } from '../../sinks/sink.js';
import { SinkWriter } from '../../sinks/writer.js';
import { encodeSpans } from '../../traces/otlp/encode.js';
import type { CaseResult } from '../result.js';
import { type SuiteResults, titleOf } from './results.js';

export interface ExportOptions {
  /** For the reasons. The default is the standard one, and null sends them as they are. */
  redactor?: Redactor | null;
  /** Leaves prompts, answers and tool data on the spans, for sinks that forward them. */
  captureContent?: boolean;
  warn?(message: string): void;
}

const RUNS_PER_REQUEST = 50;

/** Attributes that say what happened without saying what was said. */
const NOT_CONTENT = new RegExp(
  `^(${[
    String.raw`aaa_eval|aaa\.(case\.\w+|sequence|tenant|usage\.cost|run\.outcome)|error\.type`,
    String.raw`gen_ai\.(system|(operation|provider|agent|tool)\.name|tool\.call\.id|(request|response)\.model|usage\..+)`,
    String.raw`openinference\.span\.kind|llm\.(model_name|token_count\..+)|tool\.name|langfuse\.observation\.type`,
    String.raw`ai\.(operationId|model\.\w+|usage\..+|toolCall\.(name|id))|traceloop\.span\.kind`,
  ].join('|')})$`,
);

function withoutContent(span: Span): Span {
  const attributes = Object.keys(span.attributes).filter((key) => NOT_CONTENT.test(key));
  return {
    ...span,
    attributes: Object.fromEntries(attributes.map((key) => [key, span.attributes[key]])),
    events: [],
    status: { code: span.status.code, message: '' },
  };
}

/** A run that crashed may still meet each metric, so the case's own verdict is sent beside theirs. */
function verdictsOf({ scores, passed, error }: CaseResult): Verdict[] {
  const whole = { name: 'case_passed', version: '1', status: 'scored', value: Number(passed), code: null } as const;
  return [...scores.map((score) => ({ ...score })), { ...whole, passed, reason: error }];
}

/** Each turn of a conversation is a trace of its own, and a step's score goes to the trace that has the step. */
function recordsOf(run: Run, verdicts: Verdict[], group: string, scoredAt: number): ScoresRecord[] {
  const header = headerOf(run);
  const places = new Map<string | undefined, RunHeader>();
  const callIds = callIdsOf(run.tools);
  for (const { facts, tools, spans } of turnsOf(run)) {
    const turn = { ...header, id: runIdOf(facts.traceId, facts.spanId), traceId: facts.traceId, spanId: facts.spanId };
    for (const step of [...spans.map(({ spanId }) => spanId), ...callIds.splice(0, tools.length)])
      places.set(step, turn);
  }
  const parts = grouped(verdicts, ({ step }) => (step ? (places.get(step) ?? header) : null));
  return Array.from(parts, ([place, own]) =>
    scoresRecordOf(place ?? header, group, own, { scoredAt, subject: place ? 'step' : 'run' }),
  );
}

export async function exportReport(
  report: SuiteResults,
  sinks: readonly ScoreSink[],
  options: ExportOptions,
): Promise<void> {
  const { redactor = standardRedactor(), warn = (message) => process.emitWarning(message) } = options;
  if (report.results.some(({ run, runId }) => runId !== null && run === null)) {
    const message = `The runs of "${titleOf(report)}" were not kept, so they cannot be exported. Run the suite afresh, keeping them.`;
    throw new AaaError('runs_not_kept', { message });
  }
  const writer = await SinkWriter.open(sinks, { clock: systemClock, warn });
  const { spans: onSpans, events } = captureFor(options.captureContent);
  const scoredAt = systemClock.now();
  const forwards = sinks.some((sink) => sink.forward);
  try {
    for (let at = 0; at < report.results.length; at += RUNS_PER_REQUEST) {
      const results = report.results.slice(at, at + RUNS_PER_REQUEST);
      const spans = forwards ? results.flatMap((result) => result.spans) : [];
      if (spans.length > 0) await writer.forward([encodeSpans(onSpans || events ? spans : spans.map(withoutContent))]);
      for (const result of results) {
        if (!result.run) continue;
        const verdicts = fitForExport(verdictsOf(result), result.run, redactor?.scope());
        await writer.write(recordsOf(result.run, verdicts, titleOf(report), scoredAt).flatMap(scoresOf));
      }
    }
  } finally {
    await writer.close();
  }
}
