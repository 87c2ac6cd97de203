import { MiB } from '../../core/bytes.js';

export interface AssemblyOptions {
  /** How long a run whose run span has ended must be quiet. */
  quietMs: number;
  /** The same when a span above it is missing and may yet turn out to be an agent. */
  orphanMs: number;
  /** The silence after which spans without a run span are emitted as a partial run. */
  partialMs: number;
  /** Names of spans that head a run although they are not about AI. */
  runSpan: readonly string[];
  maxTraceBytes: number;
  maxOpenBytes: number;
  /** How many of the latest emitted spans are remembered, at least, to tell a repeat from a new run. */
  rememberedSpans: number;
}

export const DEFAULT_ASSEMBLY: AssemblyOptions = {
  quietMs: 15_000,
  orphanMs: 5 * 60_000,
  partialMs: 30 * 60_000,
  runSpan: [],
  maxTraceBytes: 128 * MiB,
  maxOpenBytes: 640 * MiB,
  rememberedSpans: 250_000,
};
