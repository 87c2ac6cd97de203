import type { z } from 'zod';
import type { ScoreRecord } from '../core/score-record.js';

/**
 * How much of a batch the backend turned down for good, with its `message`, and how much the sink had no use for.
 * Nothing means none.
 */
// biome-ignore lint/suspicious/noConfusingVoidType: a sink's write need not return anything
export type Receipt = { rejected?: number; omitted?: number; message?: string } | void;

/**
 * Where scores go. Each method resolves once the backend has the batch, and has its own place in the log, so one that
 * fails holds up no other. A failed batch is sent again, unchanged, and so may be one that a crash interrupted.
 */
export interface ScoreSink {
  /** Names the sink in the status and keeps its place in the log across restarts. Never holds a secret. */
  readonly name?: string;
  /** Gets verdicts of every status. */
  write(batch: readonly ScoreRecord[], signal: AbortSignal): Receipt | Promise<Receipt>;
  /** Gets the same verdicts, to send as log events. */
  writeEvents?(batch: readonly ScoreRecord[], signal: AbortSignal): Promise<Receipt>;
  /** Gets the same verdicts, to send as spans, where `write` sends something else. */
  writeSpans?(batch: readonly ScoreRecord[], signal: AbortSignal): Receipt | Promise<Receipt>;
  /** Gets the spans that were received, as protobuf OTLP requests. */
  forward?(requests: readonly Uint8Array[], signal: AbortSignal): Promise<Receipt>;
  /** Whether its scores show as spans in the run's trace. */
  readonly makesSpans?: boolean;
  /** Called before the first write, to refuse settings that cannot work. */
  open?(): Promise<void>;
  /** Rejects if a write could not succeed now. It sends no score and changes nothing. */
  check?(signal: AbortSignal): Promise<void>;
  close?(): Promise<void>;
}

/** A kind of sink that `aaa.yaml` can name. */
export interface SinkKind<Options extends z.ZodType = z.ZodType> {
  /** Must accept its own output, which is checked again on the thread that sends. */
  options: Options;
  /** Relative paths start at `baseDir`. */
  create(options: z.output<Options>, baseDir: string): ScoreSink;
}

export type ScoreRoute = Required<Pick<ScoreSink, 'name' | 'write'>>;

/** Each of the ways in which a sink sends scores. They are delivered apart. */
export function scoreRoutes(sink: ScoreSink, name: string = sink.name ?? 'A sink'): ScoreRoute[] {
  const ways = { '': sink.write, ' (events)': sink.writeEvents, ' (spans)': sink.writeSpans };
  return Object.entries(ways).flatMap(([suffix, write]) =>
    write ? { name: name + suffix, write: write.bind(sink) } : [],
  );
}
