// What autoevals' scorers need. The library does not say, and its prompts show a missing field as empty text.
import { itemsIn } from '../fields.js';

export type ScorerNeed = 'input' | 'expected' | 'context';

export interface KnownScorer {
  needs: ScorerNeed[];
  /** An argument of its prompt that only the user can give. */
  argument?: string;
  /** It calls no model, so what it sees need not be scrubbed. */
  isLocal?: boolean;
  /** Turns the answer and the expected value into what it compares. It takes text otherwise. */
  read?(value: unknown): unknown;
}

const compares: KnownScorer = { needs: ['expected'] };
const comparesLocally: KnownScorer = { ...compares, isLocal: true };
const comparesForInput: KnownScorer = { needs: ['input', 'expected'] };
const checksRetrieval: KnownScorer = { needs: ['input', 'expected', 'context'] };
const checksSources: KnownScorer = { needs: ['input', 'context'] };

export const KNOWN_SCORERS = new Map<string, KnownScorer>(
  Object.entries({
    AnswerCorrectness: comparesForInput,
    AnswerRelevancy: checksSources,
    AnswerSimilarity: compares,
    Battle: { ...compares, argument: 'instructions' },
    ClosedQA: { needs: ['input'], argument: 'criteria' },
    ContextEntityRecall: { needs: ['expected', 'context'] },
    ContextPrecision: checksRetrieval,
    ContextRecall: checksRetrieval,
    ContextRelevancy: checksSources,
    EmbeddingSimilarity: compares,
    ExactMatch: { ...comparesLocally, read: (value) => value },
    Factuality: comparesForInput,
    Faithfulness: checksSources,
    Humor: { needs: [] },
    JSONDiff: compares,
    Levenshtein: comparesLocally,
    ListContains: { ...compares, read: itemsIn },
    Moderation: { needs: [] },
    NumericDiff: { ...comparesLocally, read: (value) => (String(value).trim() === '' ? Number.NaN : Number(value)) },
    Possible: { needs: ['input'] },
    Security: { needs: [] },
    Sql: comparesForInput,
    Summary: comparesForInput,
    Translation: { ...comparesForInput, argument: 'language' },
    ValidJSON: { needs: [], isLocal: true },
  } satisfies Record<string, KnownScorer>),
);

/** Whether LLMClassifierFromTemplate made it. Its template calls an argument that is a function when it needs it. */
export function fillsTemplate(scorer: unknown): boolean {
  return String(scorer).includes('templateUsesThreadVariables(promptTemplate)');
}
