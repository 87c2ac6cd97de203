import { MiB } from '../../core/bytes.js';
import { collect } from '../../core/collect.js';

const COLLECT_EVERY_BYTES = 4 * MiB;
let uncollected = 0;

/** Tells of bytes that kafkajs copied into buffers out of our reach. A young collection frees them before V8 starts a full one. */
export function collectAfter(bytes: number): void {
  uncollected += bytes;
  if (uncollected < COLLECT_EVERY_BYTES) return;
  uncollected = 0;
  collect({ type: 'minor' });
}
