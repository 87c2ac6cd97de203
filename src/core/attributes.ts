/** The attributes we add to the GenAI conventions. The engine writes them, and any other producer may. */
export const AaaAttribute = {
  /** On a run span: how many spans of its subtree, itself included, carry `sequence`. */
  spanCount: 'aaa.run.span_count',
  /** True on a counted span when more may follow than was counted. Its run then waits until it is quiet. */
  openEnded: 'aaa.run.open_ended',
  /** True on a counted run span that was called from another service, through spans that are not about AI. */
  remoteParent: 'aaa.run.remote_parent',
  /** A span's place in the order of starts within its run, since SDK clocks tie. */
  sequence: 'aaa.sequence',
  /** On a run span: one of `OUTCOMES`. */
  outcome: 'aaa.run.outcome',
  /** On a run span: the run's metadata, as a JSON object. */
  metadata: 'aaa.run.metadata',
  /** On a model span: what the call cost, in USD. */
  cost: 'aaa.usage.cost',
  tenant: 'aaa.tenant',
  /** True on a run that a suite started. */
  evalMark: 'aaa_eval',
} as const;

/** The `tracestate` entry that carries the eval mark to other services. */
export const EVAL_TRACE_STATE = { key: 'aaa', value: 'eval' } as const;

export const SCORE_SPAN_NAME = 'aaa.eval.score';
export const SCORE_EVENT_NAME = 'gen_ai.evaluation.result';

/** The instrumentation scope of the engine's spans and log records. */
export const ENGINE_SCOPE = 'aaa-eval';

/** Stands for the name of a tool that the agent does not have, where content is not captured. */
export const UNKNOWN_TOOL = 'unknown_tool';
/** The instrumentation scope of both. */
export const SCORE_SCOPE = 'aaa-eval';
