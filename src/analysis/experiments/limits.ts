import { MiB } from '../../core/bytes.js';

/** A browser is sent an experiment whole. */
export const MOST_EXPERIMENT_RUNS = 100_000;
export const MOST_EXPERIMENT_BYTES = 64 * MiB;
