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
const ALIKE = { lead: 0.1, least: 0.22, most: 0.45 };
const RARE_SHARE = 0.5;
/** Clustering takes the square of this in time. Further patterns join the nearest cluster. */
const MOST_SEEDS = 300;
/** Endings tell little, and cutting them off needs no knowledge of the language. */
const STEM_LETTERS = 6;
/** In a text of so few words, one that no other has is likely to be its point. */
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

/** Words that nearly every run has weigh less. Rare ones weigh no more than others, or details would decide. */
function weightOf(share: number): number {
  return Math.log(1 + 1 / Math.max(share, RARE_SHARE));
}

function vectorsOf(patterns: readonly Pattern[]): { vectorOf(pattern: Pattern): Vector; dimensions: number } {
  const terms = new Map<string, { at: number; runs: number; texts: number }>();
  let [total, dimensions] = [0, 0];
  const termsOf = patterns.map(({ text, leads }) => {
    total += leads.length;
    const stems = new Set(wordsOf(text).map((word) => (word.includes('_') ? word : word.slice(0, STEM_LETTERS))));
    return Array.from(stems, (stem) => {
      const term = terms.get(stem) ?? { at: 0, runs: 0, texts: 0 };
      if (++term.texts === 1) terms.set(stem, term);
      if (term.texts === 2) term.at = dimensions++;
      term.runs += leads.length;
      return term;
    });
  });
  const vectors = new Map(
    termsOf.map((own, index) => {
      // A word that no other text has is in no product, and only lengthens the vector.
      const shared = own.filter(({ texts }) => texts > 1);
      const weights = shared.map(({ runs }) => weightOf(runs / total));
      const single = weightOf(0) * (own.length > FEW_WORDS ? 1 : 2.5);
      const length = Math.sqrt(
        weights.reduce((sum, each) => sum + each ** 2, (own.length - shared.length) * single ** 2),
      );
      return [patterns[index], { at: shared.map(({ at }) => at), values: weights.map((each) => each / length) }];
    }),
  );
  return { vectorOf: (pattern) => vectors.get(pattern) as Vector, dimensions };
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
