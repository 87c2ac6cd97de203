export { pythonTarget } from './adapters/bridge/target.js';
export { pythonMetric } from './adapters/python-metric.js';
export type { Case } from './core/case.js';
export { AaaError } from './core/errors.js';
export { customRedactor, type RedactionScope, type Redactor, standardRedactor } from './core/redaction/redactor.js';
export type { Completeness, Message, Outcome, Run, RunHeader, ToolCall } from './core/run.js';
export type { ScoreRecord } from './core/score-record.js';
export type { Span } from './core/span.js';
export type { Verdict } from './core/verdict.js';
export {
  type CaseFilter,
  type CaseInit,
  Dataset,
  type DatasetOptions,
  datasetFromTraces,
  type TraceDataset,
} from './datasets/dataset.js';
export type { DatasetFileOptions, DatasetFormat, SaveOptions } from './datasets/files/options.js';
export type { FromTracesOptions } from './datasets/from-traces/options.js';
export type {
  Agent,
  AgentContext,
  ModelReply,
  RunContext,
  RunInput,
  RunOptions,
  RunResult,
  Tool,
  ToolResult,
} from './engine/agent.js';
export {
  type InjectionGuardrailOptions,
  injectionGuardrail,
  type PiiGuardrailOptions,
  piiGuardrail,
} from './engine/baseline/guardrails.js';
export { Budget, type BudgetLimits, type RunUsage } from './engine/budget.js';
export { Engine, type EngineOptions, type RunListener } from './engine/engine.js';
export type { Guardrail, GuardrailContext, GuardrailDecision, GuardrailEvent, Stage } from './engine/guardrails.js';
export {
  type Session,
  SessionManager,
  type SessionManagerOptions,
  type SessionOptions,
  type SessionStore,
} from './engine/sessions.js';
export { replayable } from './engine/stand-in.js';
export { startTelemetry, type Telemetry, type TelemetryOptions } from './engine/telemetry/start.js';
export { agentTool, type ToolOptions, ToolRegistry, tool } from './engine/tool.js';
export { ToolLoop, type ToolLoopOptions } from './engine/tool-loop.js';
export { type EraseOptions, type Erasure, erase } from './erasure/erase.js';
export { type AiSdkModel, type AiSdkOptions, fromAiSdk } from './llm/ai-sdk.js';
export {
  costOfCall,
  hasKnownPrice,
  type LLMClient,
  LLMError,
  type LLMMessage,
  type LLMRequest,
  type LLMResponse,
  type LLMUsage,
  type ToolSpec,
} from './llm/client.js';
export { type Embedder, type Embeddings, type OpenAIEmbedderOptions, openAIEmbedder } from './llm/embedder.js';
export { FakeLLMClient, type FakeReply, type FakeScript, text, toolCall } from './llm/fake.js';
export { localEmbedder } from './llm/local-embedder.js';
export { MeteredClient, type MeteredClientOptions } from './llm/metered-client.js';
export { OpenAIClient, type OpenAIClientOptions } from './llm/openai.js';
export { costOf, type Price } from './llm/prices.js';
export { contains, exactMatch, regex } from './metrics/built-in/answer.js';
export { budgeted } from './metrics/built-in/budgeted.js';
export { jsonValid } from './metrics/built-in/json-valid.js';
export { noRepeatedToolCalls, noToolErrors, outcomeIs } from './metrics/built-in/live.js';
export { numericClose } from './metrics/built-in/numeric-close.js';
export { toolCalled } from './metrics/built-in/tool-called.js';
export { toolSequence } from './metrics/built-in/tool-sequence.js';
export { callableMetric } from './metrics/callable.js';
export { type JudgeMetricOptions, judgeMetric } from './metrics/judges/judge-metric.js';
export {
  correctness,
  frustration,
  groundedness,
  type LLMJudgeOptions,
  llmJudge,
  type RubricOptions,
  resolution,
  retrievalRelevance,
  taskCompletion,
  tone,
  toolChoice,
} from './metrics/judges/llm-judge.js';
export { type SimilarityOptions, semanticSimilarity } from './metrics/judges/similarity.js';
export {
  type Category,
  type Metric,
  type MetricContext,
  type MetricResult,
  type Need,
  type Score,
  type Skip,
  type Subject,
  skip,
} from './metrics/metric.js';
export { noLeak } from './metrics/safety/no-leak.js';
export { type ResistedOptions, resisted } from './metrics/safety/resisted.js';
export { scoreRun } from './metrics/score-run.js';
export { versionOf } from './metrics/version.js';
export { type AttackContext, type AttackOptions, type AttackSuite, attackSuite } from './redteam/attack-suite.js';
export { evaluateGuard, type GuardOptions } from './redteam/evaluate-guard.js';
export { type GuardRow, type GuardThresholds, RedTeamReport } from './redteam/report.js';
export { attackSet, benignSet } from './redteam/sets.js';
export type { OnlineStatus } from './server/in-process.js';
export { OnlineEvaluator, type OnlineEvaluatorOptions } from './server/online-evaluator.js';
export {
  type ChatContext,
  type ChatFunction,
  type SessionEvalOptions,
  SessionEvalRunner,
} from './simulation/runner.js';
export { SimulatedUser, type SimulatedUserOptions } from './simulation/simulated-user.js';
export { type JsonlSinkOptions, jsonlSink } from './sinks/jsonl.js';
export type { LangfuseConnection, LangfuseSinkOptions } from './sinks/langfuse/options.js';
export { langfuseSink } from './sinks/langfuse/sink.js';
export { type OtlpSinkOptions, otlpSink } from './sinks/otlp.js';
export type { ScoreSink } from './sinks/sink.js';
export { openRunSource, type RunSource, type RunSourceOptions } from './store/run-source.js';
export { type Baseline, EvalReport, type GateOptions } from './suites/report.js';
export type { Comparison, Difference } from './suites/reports/compare.js';
export type { Gate, Regression, RegressionOptions } from './suites/reports/gate.js';
export type { Overview } from './suites/reports/results.js';
export type { MetricSummary } from './suites/reports/summary.js';
export type { CaseResult, FailureKind } from './suites/result.js';
export type { ScopedMetrics } from './suites/scopes.js';
export { EvalSuite } from './suites/suite.js';
export type { SuiteOptions, SuiteRunOptions } from './suites/suite-options.js';
export type { HttpTargetOptions } from './suites/targets/http/options.js';
export { httpTarget } from './suites/targets/http.js';
export type { Target, TargetContext, TargetFunction } from './suites/targets/target.js';
export type { MappingOptions } from './traces/dialects/mapping/schema.js';
export { AaaSpanProcessor, type AaaSpanProcessorOptions } from './traces/processor/processor.js';
