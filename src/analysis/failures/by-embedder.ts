// Sorts reasons by the cosine of their embeddings.
import { MiB } from '../../core/bytes.js';
import { AaaError } from '../../core/errors.js';
import { Lru } from '../../core/lru.js';
import { type Embedder, MeteredEmbedder } from '../../llm/embedder.js';
import { clustersOf, thresholdFor } from '../../statistics/clusters.js';
import { idOf, seedsAmong } from './alike.js';
import type { Pattern } from './leads.js';
import { type SortFamily, textsToSend } from './scrubbed.js';

/** Chosen with all-MiniLM-L6-v2 on a judge's real reasons. */
const ALIKE = { lead: 0.22, least: 0.35, most: 0.66 };
const MOST_SEEDS = 300;
const BATCH = 32;

function unitOf(given: ArrayLike<number> | undefined): Float32Array {
  const vector = Float32Array.from(given ?? []);
  const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
  if (length > 0 && Number.isFinite(length)) return vector.map((value) => value / length);
  throw new AaaError('invalid_embedding', { message: 'It did not give a vector for each text.' });
}

export function byEmbedder(embedder: Embedder, similarity: number | undefined): SortFamily {
  const metered = new MeteredEmbedder(embedder);
  const known = new Lru<string, Float32Array>(32 * MiB);
  return async (patterns, scrub, scope) => {
    const seeds = seedsAmong(patterns, MOST_SEEDS);
    const unknown = await textsToSend(
      seeds.filter((seed) => !known.get(idOf(seed))),
      scrub,
    );
    for (let from = 0; from < unknown.length; from += BATCH) {
      const batch = unknown.slice(from, from + BATCH);
      const vectors = await metered.embed(
        batch.map(({ text }) => text),
        scope,
      );
      for (const [index, { pattern }] of batch.entries()) {
        const vector = unitOf(vectors[index]);
        known.set(idOf(pattern), vector, vector.byteLength);
      }
    }
    const embedded = seeds.flatMap((pattern) => {
      const values = known.get(idOf(pattern));
      return values ? { pattern, values } : [];
    });
    const dimensions = Math.max(0, ...embedded.map(({ values }) => values.length));
    const places = Int32Array.from({ length: dimensions }, (_, index) => index);
    const vectors = embedded.map(({ values }) => ({ at: places.subarray(0, values.length), values }));
    return clustersOf(vectors, dimensions, similarity ?? thresholdFor(vectors, dimensions, ALIKE)).map((own) => ({
      patterns: own.map((index) => embedded[index]?.pattern as Pattern),
    }));
  };
}
