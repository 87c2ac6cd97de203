export { AaaError } from './core/errors.js';
export type { Completeness, Message, Outcome, Run, RunHeader, ToolCall } from './core/run.js';
export type { Span } from './core/span.js';
export type { Verdict } from './core/verdict.js';
