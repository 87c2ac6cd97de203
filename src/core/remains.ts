// What stays of an erased run and its scores. Each field that stays is named, so a new one is dropped until someone
// decides otherwise.
import { headerOf, type Run, type RunHeader } from './run.js';
import type { ScoresRecord } from './score-record.js';

export const ERASED = 'erased';

export function erasedHeader(run: RunHeader): RunHeader {
  return { ...headerOf(run), sessionId: null, userId: null, tenant: null, dimensions: undefined, erased: true };
}

export function erasedRun(run: Run): Run {
  const { models, modelCalls, steps, inputTokens, cachedTokens, outputTokens, cost, latencyMs } = run;
  return {
    ...erasedHeader(run),
    ...{ models, modelCalls, steps, inputTokens, cachedTokens, outputTokens, cost, latencyMs },
    subAgents: run.subAgents.map(({ spanId, name, remote }) => ({ spanId, name, remote })),
    ...{ input: null, answer: null, error: null, history: [], messages: [], documents: [], metadata: {} },
    // A name that no tool answered to is the model's own text.
    tools: run.tools.map(({ name, error, spanId }) => {
      return { id: null, name: error === false ? name : ERASED, args: null, result: null, error, spanId };
    }),
    toolsVisible: false,
    spans: run.spans.map(({ spanId, parentSpanId, role, offsetMs, durationMs, error }) => {
      return { spanId, parentSpanId, name: role, role, offsetMs, durationMs, error };
    }),
  };
}

export function erasedScores(record: ScoresRecord): ScoresRecord {
  return { ...withoutReasons(record), run: erasedHeader(record.run) };
}

/** For a session of which an earlier turn was erased. */
export function withoutReasons(record: ScoresRecord): ScoresRecord {
  const { run, group, chance, pace, subject, scoredAt } = record;
  const verdicts = record.verdicts.map((verdict) => {
    const { id, name, version, status, value, passed, code, cost, tokens, lowerIsBetter } = verdict;
    const { source, metric, category, byAbsence, replaces, step, key, picked, chance: own } = verdict;
    return {
      ...{ id, name, version, status, value, passed, reason: null, code, cost, tokens, lowerIsBetter },
      ...{ source, metric, category, byAbsence, replaces, step, key, picked },
      ...(own !== undefined && { chance: own }),
    };
  });
  return { run, group, chance, pace, subject, scoredAt, verdicts };
}
