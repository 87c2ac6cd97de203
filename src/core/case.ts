/** One row of a dataset. */
export interface Case {
  /** Unique in its dataset. Reports and baselines pair cases by it. */
  id: string;
  /** An input that is not an object, such as a string, is held as `{ task }`. */
  input: Record<string, unknown>;
  /** Null when the case has none. */
  expected: unknown;
  tags: string[];
  metadata: Record<string, unknown>;
}
