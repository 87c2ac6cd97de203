// Puts vectors together by their cosine.

/** Of length 1, or less where some of its entries were dropped. `at` holds the places of `values`. */
export interface Vector {
  at: ArrayLike<number>;
  values: ArrayLike<number>;
}

const IMAGINED_PAIRS = 10;

function addTo(dense: Float64Array, { at, values }: Vector, factor: number): void {
  for (let index = 0; index < at.length; index++) {
    const place = at[index] as number;
    dense[place] = (dense[place] as number) + (values[index] as number) * factor;
  }
}

export function dot(dense: Float64Array, { at, values }: Vector): number {
  let sum = 0;
  for (let index = 0; index < at.length; index++)
    sum += (dense[at[index] as number] as number) * (values[index] as number);
  return sum;
}

/** Its product with a vector is that vector's mean cosine with these. */
export function centreOf(vectors: readonly Vector[], dimensions: number): Float64Array {
  const centre = new Float64Array(dimensions);
  for (const vector of vectors) addTo(centre, vector, 1 / vectors.length);
  return centre;
}

/**
 * The cosine from which two of these vectors are alike: `lead` of the way from their usual cosine to 1, kept within a
 * range. Texts on one subject are all close, so no one number suits every set. A few vectors tell little of what is usual.
 */
export function thresholdFor(
  vectors: readonly Vector[],
  dimensions: number,
  { lead, least, most }: Record<'lead' | 'least' | 'most', number>,
): number {
  const centre = centreOf(vectors, dimensions);
  const count = vectors.length;
  const withSelf = (vector: Vector): number => Array.from(vector.values).reduce((sum, value) => sum + value * value, 0);
  const sum = vectors.reduce((total, vector) => total + count * dot(centre, vector) - withSelf(vector), 0);
  const usual = sum / (count * (count - 1) + IMAGINED_PAIRS);
  return Math.min(most, Math.max(least, usual + lead * (1 - usual)));
}

/**
 * Average linkage: joins the two closest clusters for as long as the mean cosine between their members is at least
 * `least`. So no chain of neighbours joins things that are unlike. Gives the indices in each cluster.
 */
export function clustersOf(vectors: readonly Vector[], dimensions: number, least: number): number[][] {
  const cosines = vectors.map(() => new Float64Array(vectors.length));
  const row = (index: number): Float64Array => cosines[index] as Float64Array;
  const dense = new Float64Array(dimensions);
  for (const [a, vector] of vectors.entries()) {
    addTo(dense, vector, 1);
    for (let b = 0; b < a; b++) row(a)[b] = row(b)[a] = dot(dense, vectors[b] as Vector);
    addTo(dense, vector, -1);
  }

  const open = new Map(vectors.map((_, index) => [index, [index]]));
  const done: number[][] = [];
  // A chain of nearest neighbours ends in a pair that is each other's nearest, which may be joined at once.
  for (const chain: number[] = []; open.size > 0; ) {
    if (chain.length === 0) chain.push(open.keys().next().value as number);
    const [a, before] = [chain.at(-1) as number, chain.at(-2)];
    const [own, cosine] = [open.get(a) as number[], row(a)];
    let [b, best] = [before, before === undefined ? -Infinity : (cosine[before] as number)];
    for (const other of open.keys()) {
      if (other !== a && (cosine[other] as number) > best) [b, best] = [other, cosine[other] as number];
    }
    if (b === undefined || best < least) {
      done.push(own);
      open.delete(chain.pop() as number);
    } else if (b !== before) chain.push(b);
    else {
      const joined = open.get(b) as number[];
      const share = own.length / (own.length + joined.length);
      open.delete(a);
      for (const other of open.keys()) {
        row(b)[other] = row(other)[b] = share * (cosine[other] as number) + (1 - share) * (row(b)[other] as number);
      }
      joined.push(...own);
      chain.length -= 2;
    }
  }
  return done;
}
