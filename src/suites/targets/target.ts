import type { Case } from '../../core/case.js';
import type { Clock } from '../../core/clock.js';
import type { Run } from '../../core/run.js';
import type { Span } from '../../core/span.js';
import type { BudgetLimits } from '../../engine/budget.js';
import type { Engine } from '../../engine/engine.js';
import { copyData } from '../../metrics/private-view.js';
import type { Mapping } from '../../traces/dialects/mapping/schema.js';
import type { CaseResult } from '../result.js';

/** One run of one case, as a target is asked for it. */
export interface Attempt {
  readonly case: Case;
  readonly repeat: number;
  /** The attempt's own copy. */
  readonly input: Case['input'];
  /** How its spans are read, where they follow no convention. */
  readonly mapping?: Mapping;
  /** Aborts when the case times out or the suite is stopped. */
  readonly signal: AbortSignal;
  readonly hasTimedOut: boolean;
  /** Times it out if it is overdue, for when no timer can fire. */
  checkTime(): void;
  /** Settles as `work` does, or rejects as soon as `signal` aborts. */
  unlessStopped<Result>(work: () => Result | PromiseLike<Result>): Promise<Result>;
  /** Holds its time limit during a wait that is not the agent's doing, and then starts it afresh. */
  excuse<Result>(wait: Promise<Result>): Promise<Result>;
  /** Fails the run whatever its scores are, even after they were given. False when its suite has already ended. */
  spoil(kind: 'agent' | 'harness', message: string): boolean;
}

export interface Observation {
  run: Run;
  spans: readonly Span[];
  turns?: CaseResult['turns'];
  /** The run of each turn, when `run` is a whole conversation. */
  turnRuns?: readonly Run[];
  simulation?: CaseResult['simulation'];
  /** What the harness knows of why evidence is missing. It opens the reason of each skip. */
  advice?: string;
}

/** The target has answered, and spans are still to come. Its place among the concurrent cases is free again. */
export interface Pending {
  later: Promise<Observation>;
}

export interface TargetSettings {
  /** Turns what the target returned into the answer. */
  extract(output: unknown): string | null | PromiseLike<string | null>;
  engine: Engine | undefined;
  budget: BudgetLimits | undefined;
  tenant: string | undefined;
  clock: Clock;
  /** Aborts when the suite is stopped. */
  signal: AbortSignal;
  /** Told, as the target closes, of the runs whose late work it is about to wait for. */
  onLateWait(attempts: readonly Attempt[]): void;
}

export interface OpenTarget {
  /** Must settle soon after the attempt's signal aborts. A rejection is a harness error; a failed agent is a run. */
  perform(attempt: Attempt): Promise<Observation | Pending>;
  /** Unless the suite was stopped, it may first wait for work that the cases left behind and that could spoil them. */
  close(): void | Promise<void>;
}

/** A way to run cases and see what happened. */
export interface Target {
  /** The settings that decide its answers. A journal is not resumed after they change. */
  readonly identity: unknown;
  /** Whether it can hold a run to the suite's `budget`. */
  readonly enforcesBudget: boolean;
  /** Throws if it could not run one of these cases as it stands. */
  checkCases?(cases: readonly Case[]): void;
  /** Rejects if it would fail to open. It may cost as much as opening does. */
  tryOpening?(): Promise<void>;
  /** The same target with its tools answered from the cases' recordings, if that can be done. */
  forReplay?(): Target | undefined;
  open(settings: TargetSettings): Promise<OpenTarget>;
}

export interface TargetContext {
  case: Case;
  /** From 0. */
  repeat: number;
  signal: AbortSignal;
}

/** Its return value is the answer, and the OpenTelemetry spans that it starts are the run. */
export type TargetFunction<Input = Record<string, unknown>, Output = unknown> = (
  input: Input,
  context: TargetContext,
) => Output | PromiseLike<Output>;

/** For users' code, which could otherwise change what the metrics expect and what the next repeat is given. */
export function copyOfCase(testCase: Case): Case {
  return copyData(testCase, new Map()) as Case;
}
