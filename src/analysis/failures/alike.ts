// Puts together the patterns of one family that say the same: by their words, or as a model finds.
import { hash } from 'node:crypto';
import { centreOf, clustersOf, dot, thresholdFor, type Vector } from '../../statistics/clusters.js';
import type { Pattern } from './leads.js';
import { wordsOf } from './wording.js';

export interface Cluster {
  /** The most typical first. */
  patterns: Pattern[];
  /** What a judge called it. */
  name?: string;
}

/** Chosen on a judge's real reasons. */
const ALIKE = { lead: 0.1, least: 0.2, most: 0.4 };
/** Clustering takes the square of this in time. Further patterns join the nearest cluster. */
const MOST_SEEDS = 300;
/** Endings tell little, and cutting them off needs no knowledge of the language. */
const STEM_LETTERS = 6;
/** In a text of so few words, one that no other has is more likely its point than a value. */
const FEW_WORDS = 8;

export function idOf({ family, text }: Pattern): string {
  return hash('sha256', `${family}\n${text}`).slice(0, 12);
}

/** The commonest, and among equals a choice that hardly changes as more runs come. */
export function seedsAmong(patterns: readonly Pattern[], most: number): Pattern[] {
  return patterns
    .map((pattern) => ({ pattern, id: idOf(pattern) }))
    .sort((a, b) => b.pattern.leads.length - a.pattern.leads.length || (a.id < b.id ? -1 : 1))
    .slice(0, most)
    .map(({ pattern }) => pattern);
}

/** A word weighs more the fewer texts have it. One that a single text has is more likely a value, and weighs little. */
function vectorsOf(patterns: readonly Pattern[]): { vectorOf(pattern: Pattern): Vector; dimensions: number } {
  const stems = patterns.map(({ text }) => [
    ...new Set(wordsOf(text).map((word) => (word.includes('_') ? word : word.slice(0, STEM_LETTERS)))),
  ]);
  const counts = new Map<string, number>();
  for (const own of stems) for (const stem of own) counts.set(stem, (counts.get(stem) ?? 0) + 1);
  const terms = new Map<string, { at: number; weight: number }>();
  for (const [stem, count] of counts) {
    if (count > 1) terms.set(stem, { at: terms.size, weight: Math.log(1 + patterns.length / count) });
  }
  const vectors = new Map(
    stems.map((own, index) => {
      const shared = own.map((stem) => terms.get(stem)).filter((term) => term !== undefined);
      const length = Math.sqrt(
        shared.reduce(
          (sum, { weight }) => sum + weight ** 2,
          (own.length - shared.length) * (own.length > FEW_WORDS ? 1 : 8),
        ),
      );
      return [patterns[index], { at: shared.map(({ at }) => at), values: shared.map(({ weight }) => weight / length) }];
    }),
  );
  return { vectorOf: (pattern) => vectors.get(pattern) as Vector, dimensions: terms.size };
}

/** `given` is how a model sorted some of the patterns. The others follow them by their words. */
export function clustersAmong(patterns: readonly Pattern[], given?: readonly Cluster[]): Cluster[] {
  const placed = new Set(given?.flatMap((cluster) => cluster.patterns));
  const staysApart = (pattern: Pattern): boolean => pattern.isSetPhrase && !placed.has(pattern);
  const apart = patterns.filter(staysApart).map((pattern): Cluster => ({ patterns: [pattern] }));
  const free = patterns.filter((pattern) => !staysApart(pattern));
  const { vectorOf, dimensions } = vectorsOf(free);

  const seeds = seedsAmong(free, MOST_SEEDS);
  const least = thresholdFor(seeds.map(vectorOf), dimensions, ALIKE);
  if (!given) for (const seed of seeds) placed.add(seed);
  const found: readonly Cluster[] =
    given ??
    clustersOf(seeds.map(vectorOf), dimensions, least).map((own) => ({
      patterns: own.map((index) => seeds[index] as Pattern),
    }));
  const clusters = found.map(({ name, patterns: own }) => {
    return { name, patterns: [...own], centre: centreOf(own.map(vectorOf), dimensions) };
  });
  for (const pattern of free) {
    if (placed.has(pattern)) continue;
    const vector = vectorOf(pattern);
    // A model's cluster is looser in its words than one that was made of words.
    let [nearest, best]: [Cluster | undefined, number] = [undefined, given ? least / 2 : least];
    for (const cluster of clusters) {
      const cosine = dot(cluster.centre, vector);
      if (cosine >= best) [nearest, best] = [cluster, cosine];
    }
    if (nearest) nearest.patterns.push(pattern);
    else apart.push({ patterns: [pattern] });
  }

  const typicalFirst = clusters.map(({ name, patterns: own, centre }): Cluster => {
    // Of two that are as typical, the shorter makes the better name.
    const scored = own.map((pattern) => {
      const worth =
        (dot(centre, vectorOf(pattern)) * Math.sqrt(pattern.leads.length)) / (pattern.text.length + 100) ** 0.25;
      return { pattern, worth };
    });
    return { name, patterns: scored.sort((a, b) => b.worth - a.worth).map(({ pattern }) => pattern) };
  });
  return [...typicalFirst, ...apart];
}
