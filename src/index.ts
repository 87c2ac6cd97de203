export type { Case } from './core/case.js';
export { AaaError } from './core/errors.js';
export type { Completeness, Message, Outcome, Run, RunHeader, ToolCall } from './core/run.js';
export type { Span } from './core/span.js';
export type { Verdict } from './core/verdict.js';
export { contains, exactMatch, regex } from './metrics/built-in/answer.js';
export { budgeted } from './metrics/built-in/budgeted.js';
export { jsonValid } from './metrics/built-in/json-valid.js';
export { noRepeatedToolCalls, noToolErrors, outcomeIs } from './metrics/built-in/live.js';
export { numericClose } from './metrics/built-in/numeric-close.js';
export { toolCalled, toolSequence } from './metrics/built-in/trajectory.js';
export { callableMetric } from './metrics/callable.js';
export {
  type Metric,
  type MetricContext,
  type MetricResult,
  type Need,
  type Score,
  type Skip,
  type Subject,
  skip,
} from './metrics/metric.js';
export { scoreRun, versionOf } from './metrics/score-run.js';
